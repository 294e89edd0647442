"""Lays out an executable plugin: a launcher, and beside it a folder with Python, the packages and the provider."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata, resources
from pathlib import Path

from packaging.requirements import Requirement

from purvey._cli.shipping import bytecode, environment, files, interpreter, wheels
from purvey._cli.shipping.archives import Contents, under
from purvey._cli.shipping.dependencies import Dependencies
from purvey._cli.shipping.files import Choice
from purvey._cli.shipping.platforms import PYTHON, Platform
from purvey._cli.shipping.project import Project
from purvey._shipped import MANIFEST

# Debian's shell drops a variable with a name like `my-token`, so this hands those to `sitecustomize`. Bash keeps them.
# `command -p` needs no PATH.
_SHELL = r"""#!/bin/sh
if [ -z "$BASH_VERSION" ] && [ -r /proc/$$/environ ]; then
    _purvey_dropped=$(command -p sed -zn '/^[A-Za-z_][A-Za-z0-9_]*=/!s/$/\x01/p' /proc/$$/environ 2>/dev/null)
    export _purvey_dropped
fi
"""
# `-I` makes Python ignore the user's PYTHON* variables and packages.
_LAUNCHER = """\
_purvey_self=$0
case $_purvey_self in */*) ;; *) _purvey_self=./$_purvey_self ;; esac
while [ -L "$_purvey_self" ]; do
    _purvey_link=$(command -p readlink "$_purvey_self") || exit
    case $_purvey_link in
    /*) _purvey_self=$_purvey_link ;;
    *) _purvey_self=${_purvey_self%/*}/$_purvey_link ;;
    esac
done
exec "${_purvey_self%/*}/@PYTHON@" -I -c '@MAIN@' "$@"
"""
_MAIN = "from purvey._built import main; main()"
_CHILD = f'exec "${{0%/*}}/python{PYTHON}" -E -s "$@"\n'
"""This is `sys.executable`, so that a Python which the plugin starts also ignores the user's variables."""


def runtime(project: Project) -> str:
    """The folder is named after the plugin, so that several plugins can be unpacked into one folder on PATH."""
    return f"{project.provider.name}-runtime"


def launcher(project: Project, platform: Platform) -> str:
    return f"pulumi-resource-{project.provider.name}{'.exe' * (platform.system == 'windows')}"


def packages(
    project: Project, chosen: Choice, dependencies: Dependencies, platform: Platform
) -> tuple[list[Choice], list[str]]:
    """The files of each package that the plugin needs, and a line for each package that the platform lacks."""
    found: list[Choice] = []
    lacking: list[str] = []

    @contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except wheels.NoWheel as error:
            lacking.append(str(error))

    def fetch(requirement: Requirement) -> metadata.Distribution | None:
        with noting():
            return wheels.fetch(requirement, platform, project.folder)
        return None

    needed, usage = dependencies.needed(platform, fetch), dependencies.usage
    if own := dependencies.own:
        found.append(Choice(wheels.description(environment.installed()[own]), []))
        if own in usage.loaded | usage.imported:  # Its code is outside the provider's folder.
            needed[own] = environment.installed()[own]
    for package in needed.values():
        with noting():
            found.append(Choice(wheels.contents(package, platform, project.folder), []))
    for path in sorted(usage.loose.union(*map(environment.editable_modules, needed.values()))):
        if path.parent not in project.roots:
            found.append(files.of_package(path, project, chosen))
            with noting():
                wheels.check_portable(path.name, found[-1].files, platform)
    for file in sorted(project.own_modules()):
        with noting():
            wheels.check_portable(file.name, {file.name: file}, platform)
    return found, lacking


def lay_out(
    project: Project, chosen: Choice, needed: list[Choice], replies: dict[str, bytes], platform: Platform
) -> Contents:
    site = f"python/{interpreter.standard_library(platform)}/site-packages"
    # The SDKs that `pulumi package add` has written to `sdks` are among the packages.
    own, sources = project.own_modules(), set(map(environment.local_source, environment.installed().values()))
    provider = {
        name: file
        for name, file in chosen.files.items()
        if file in own or not (name.startswith("sdks/") and project.roots[0] / "sdks" / name.split("/")[1] in sources)
    }
    left_out = [f"provider/{name}" for name in chosen.left_out]

    contents = under("python", interpreter.lay_out(platform)) | under("replies", replies) | under("provider", provider)
    # Bytecode has a folder of its own, since a component may deploy any folder of the provider or of a package.
    contents |= under("bytecode/provider", bytecode.apart(provider, own=True))
    for package in needed:
        kept = {
            name: file
            for name, file in package.files.items()
            if not name.startswith(("purvey/_cli/", "purvey/testing/"))
        }
        contents |= under(site, kept) | under("bytecode/packages", bytecode.apart(kept))
        left_out += [f"{site}/{name}" for name in package.left_out]
    startup = {"sitecustomize.py": Path(__file__).with_name("sitecustomize.py").read_bytes()}
    contents |= under(f"python/{interpreter.standard_library(platform)}", startup | bytecode.beside(startup))
    contents[MANIFEST] = files.manifest(project, "provider", left_out)

    python = f"{runtime(project)}/python/{interpreter.program(platform)}"
    if platform.system == "windows":
        program = _windows_launcher(python)
        # This file makes every start of this Python ignore the user's variables and registry.
        contents["python/python._pth"] = b".\nDLLs\nLib\nimport site\n"
        licences = wheels.description(metadata.distribution("distlib"))
        contents |= {
            f"python/licenses/distlib/{Path(name).name}": file for name, file in licences.items() if "LICENSE" in name
        }
    else:
        program = (_SHELL + _LAUNCHER).replace("@PYTHON@", python).replace("@MAIN@", _MAIN).encode()
        contents["python/bin/python"] = (_SHELL + _CHILD).encode()
    return under(runtime(project), contents) | {launcher(project, platform): program}


def _windows_launcher(python: str) -> bytes:
    """distlib's program, which pip also uses for commands. It has Python run the zip file at its own end."""
    script = io.BytesIO()
    with zipfile.ZipFile(script, "w") as archive:
        entry = zipfile.ZipInfo("__main__.py")
        entry.create_system = 0
        archive.writestr(entry, _MAIN)
    line = "#!<launcher_dir>\\" + python.replace("/", "\\") + " -I\n"
    return (resources.files("distlib") / "t64.exe").read_bytes() + line.encode() + script.getvalue()
