"""Lays out a source plugin, for which Pulumi makes a virtual environment on the user's machine."""

import os
import re
from importlib.metadata import Distribution
from pathlib import Path

import yaml
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from purvey._cli.errors import Refused
from purvey._cli.origin import origin, requirement_for
from purvey._cli.shipping import declarations, environment, files
from purvey._cli.shipping.archives import Contents, read
from purvey._cli.shipping.dependencies import Dependencies
from purvey._cli.shipping.platforms import PLATFORMS
from purvey._cli.shipping.project import Project
from purvey._shipped import MANIFEST

_PLUGIN = b"runtime:\n  name: python\n  options:\n    toolchain: pip\n"
_MAIN = b"""\
from purvey._built import load

if __name__ == "__main__":
    load()
"""


def lay_out(project: Project, chosen: files.Choice, dependencies: Dependencies) -> tuple[Contents, list[str]]:
    """The project with any missing file that Pulumi needs, and what it requires that other machines do not have."""
    if project.folder is None:
        raise Refused(
            f"--source packs a provider's folder, and {project.entry} is an installed module; "
            "give the provider's folder or file as TARGET"
        )
    contents = chosen.files | {MANIFEST: files.manifest(project, ".", chosen.left_out)}
    if project.entry != "__main__.py":
        if "__main__.py" in contents:
            raise Refused(
                f"Pulumi starts a source plugin from its __main__.py, and would not run {project.entry}; "
                "give the folder as TARGET, or pass --exclude __main__.py"
            )
        contents["__main__.py"] = _MAIN
    _check_toolchain(contents, read(contents.setdefault("PulumiPlugin.yaml", _PLUGIN)))

    declared = project.pyproject.project.dependencies
    if "requirements.txt" in contents:
        text = declarations.text_of(project.folder / "requirements.txt")
        listed = [*declarations.listed(project.folder / "requirements.txt")]
        given = [line for _, line in listed]
        if not {Path(os.path.normpath(file)) for file, _ in listed} <= set(contents.values()):
            text = "\n".join(given)  # It includes a file that the plugin lacks.
    else:
        # Pulumi's pip toolchain reads pyproject.toml only if there is no requirements.txt.
        given = declared if project.pyproject.build_system is None else ["."]
        text = "\n".join(given)
    # A list with hashes is complete and pinned, or pip would refuse it.
    pins = [] if any("--hash" in line for line in given) else _pins(project, dependencies, given)
    lines = [*text.splitlines(), *["# The versions that this plugin was tested with."] * bool(pins), *pins]
    contents["requirements.txt"] = "".join(f"{line}\n" for line in lines).encode()
    local = [line for line in dict.fromkeys([*declared, *given, *pins]) if re.search(r"\bfile:/", line)]
    return contents, local + sorted(map(str, dependencies.usage.loose))


def _pins(project: Project, dependencies: Dependencies, given: list[str]) -> list[str]:
    """A line for each package, under a marker if only some systems need the package or can have this version."""
    # pip refuses two addresses for one package, even if they lead to the same commit.
    installs_project = any(re.fullmatch(r"(-e *)?\./?(\[.*)?", line) for line in given)
    stated = [*given, *project.pyproject.project.dependencies * installs_project]
    addressed = {canonicalize_name(found[1]) for line in stated if (found := re.match(r"([\w.-]+)(\[.*])? *@", line))}
    needed = {platform: dependencies.needed(platform, whole=True) for platform in PLATFORMS.values()}
    pins = []
    for name in sorted({name for each in needed.values() for name in each} - addressed):
        package = environment.installed()[name]
        pin, address = requirement_for(package), origin(package).get("url")
        if (source := environment.local_source(package)) and source.is_relative_to(project.roots[0]):
            address = source.relative_to(project.roots[0]).as_posix()
            pin = f"./{address}"
        if address and any(address in line.replace("\\", "/") for line in given):
            continue
        conditions = _python_versions(package)
        if len(users := [platform for platform, each in needed.items() if name in each]) < len(needed):
            where = (
                f'sys_platform == "{each.sys_platform}" and platform_machine == "{each.machine}"' for each in users
            )
            conditions.append(f"({' or '.join(where)})")
        pins.append(f"{pin} ; {' and '.join(conditions)}" if conditions and not address else pin)
    return pins


def _python_versions(package: Distribution) -> list[str]:
    """Markers for the Pythons on which this version installs. A user's Python may be another than the author's."""
    limits = sorted(SpecifierSet("".join(package.metadata.get_all("Requires-Python", []))), key=str)
    narrow = [each for each in limits if not all(map(each.contains, ("3.11.0", "3.99")))]
    return [f'python_full_version {each.operator} "{each.version}"' for each in narrow]


def _check_toolchain(contents: Contents, settings: bytes) -> None:
    """uv and Poetry do not read requirements.txt, so only their own lock file can pin the versions."""
    try:
        toolchain = yaml.safe_load(settings)["runtime"]["options"]["toolchain"]
    except (TypeError, KeyError):
        return
    except yaml.YAMLError as error:
        raise Refused(f"PulumiPlugin.yaml: {' '.join(str(error).split())}") from None
    if toolchain in ("uv", "poetry") and f"{toolchain}.lock" not in contents:
        raise Refused(
            f"PulumiPlugin.yaml chooses {toolchain}, which would install untested versions without {toolchain}.lock; "
            f"run `{toolchain} lock`, and pass --include {toolchain}.lock if Git ignores that file"
        )
