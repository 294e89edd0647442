"""Runs PyInstaller, to make a folder with the executable, Python and every dependency.

The author's own files stay out of PyInstaller's archive. They are copied beside it in the project's layout, so that
`__file__`, imports by name and tracebacks all work as they do under `python FILE`.
"""

import compileall
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from py_compile import PycInvalidationMode
from typing import Any, NamedTuple

from purvey._cli.errors import Refused
from purvey._cli.shipping import files, installed
from purvey._cli.shipping.project import Project, import_root

_SPEC = """\
import json, pathlib
from purvey._cli.shipping.freezing import amend

plan = json.loads(pathlib.Path(SPECPATH, "plan.json").read_bytes())
analysis = Analysis(**plan["analysis"])
amend(analysis, plan["sources"], plan["distributions"])
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, upx=False, **plan["executable"])
COLLECT(program, analysis.binaries, analysis.datas, upx=False, name="plugin")
"""

_HOOKS = {
    # PyInstaller's own hook also collects pydantic's plugins for mypy and Hypothesis, which pull in those tools.
    "pydantic": """\
from PyInstaller.utils.hooks import collect_submodules
hiddenimports = collect_submodules("pydantic", lambda name: name.split(".")[1:2] not in (["v1"], ["mypy"]))
excludedimports = ["mypy", "hypothesis", "rich"]
""",
    "grpc": """\
from PyInstaller.utils.hooks import collect_data_files
datas = collect_data_files("grpc", includes=["**/*.pem"])
excludedimports = ["grpc_tools"]
""",
}
_NEVER = ("purvey._cli", "purvey.testing", "_distutils_hack", "readline")
"""Modules that are never bundled. A plugin has no terminal, and GNU Readline would bring its licence along."""


class Bundle(NamedTuple):
    folder: Path
    executable: Path
    recordings: Path
    """The folder for recorded replies. Until the build has written them, the plugin derives its schema itself."""


def freeze(project: Project, chosen: Sequence[Path], work: Path) -> Bundle:
    name = project.provider.name
    # Leave out the SDKs that `pulumi package add` writes to `sdks`. The provider imports their installed copies.
    own = project.own_modules()
    chosen = [f for f in chosen if f.parts[0] != "sdks" or (project.folder and project.folder / f in own)]
    sources = work / "provider"
    files.copy(project, chosen, sources)
    # The folder is named after the plugin, so that several plugins can be unpacked into one folder on PATH.
    contents = f"{name}-runtime"
    plan = {
        "analysis": _analysis(project, chosen, sources, work / "hooks"),
        "executable": {"name": f"pulumi-resource-{name}", "contents_directory": contents},
        "sources": str(sources),
        "distributions": [project.pyproject.project.name or "purvey"],
    }
    (work / "plan.json").write_text(json.dumps(plan))
    (work / "plugin.spec").write_text(_SPEC)
    command = [sys.executable, "-m", "PyInstaller", "--log-level=WARN", "--distpath=.", "plugin.spec"]
    # Do not compress the modules. Decompressing them would take a twelfth of every start, and the plugin's archive is
    # compressed as a whole.
    env = {"PYINSTALLER_ZLIB_COMPRESSION_LEVEL": "0", **os.environ}
    done = subprocess.run(
        command, cwd=work, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise Refused("PyInstaller failed:\n" + "\n".join(done.stderr.splitlines()[-15:]))

    home = work / "plugin" / contents / "purvey-plugin"
    home.mkdir()
    (home / "entry.json").write_text(json.dumps(project.entry))
    shutil.move(sources, home / "provider")
    # Unpacking changes the files' times, which would make ordinary bytecode stale.
    compileall.compile_dir(
        home / "provider", ddir="", force=True, quiet=2, invalidation_mode=PycInvalidationMode.CHECKED_HASH
    )
    executable = f"pulumi-resource-{name}{'.exe' if sys.platform == 'win32' else ''}"
    return Bundle(work / "plugin", work / "plugin" / executable, home / "replies")


def _analysis(project: Project, chosen: Sequence[Path], sources: Path, hooks: Path) -> dict[str, Any]:
    own = project.own_modules()
    modules = {name: file for name, file in project.loaded.items() if file not in own}
    whole = installed.top_level_names(project.dependencies())
    whole |= {name for name in modules if "." not in name and installed.is_sdk(name)}
    if project.folder is None:
        whole.add(project.entry.partition(":")[0].partition(".")[0])
    for top in whole:
        modules |= installed.all_modules(top)

    package = project.provider._package()
    # Only components and methods need `pulumi`, and a parameterized plugin may turn out to have them. This drops only
    # purvey's own import of `pulumi`, so it is still bundled if other code imports it.
    unused = [] if package.components or package.methods or package.factory else ["pulumi"]
    hooks.mkdir()
    for module, text in (_HOOKS | {"purvey": f"excludedimports = {unused}"}).items():
        (hooks / f"hook-{module}.py").write_text(text)

    # Give PyInstaller a copy of the launcher, because it searches a script's folder for modules.
    scripts = [shutil.copy(Path(__file__).with_name("launcher.py"), hooks.parent / "purvey_launcher.py")]
    if project.entry.endswith(".py"):
        # The entry file is listed as a script only so that PyInstaller follows its imports. It cannot be a hidden
        # import, because its name may not be a valid module name.
        scripts.append(shutil.copy(sources / project.entry, hooks.parent / "purvey_entry.py"))
    # An editable install may be found by an import hook, which PyInstaller does not consult.
    roots = {str(import_root(name, file)) for name, file in modules.items() if "." not in name}
    return {
        "scripts": list(map(str, scripts)),
        "pathex": [str(sources), *sorted(roots - set(sys.path)), *_added_to_path(project)],
        "hiddenimports": sorted({*modules, *installed.modules_among(chosen, sources)}),
        "hookspath": [str(hooks)],
        "excludes": list(_NEVER),
    }


def _added_to_path(project: Project) -> list[str]:
    """The folders that the provider's code or PYTHONPATH has put on `sys.path`."""
    standard = (sys.prefix, sys.base_prefix)
    paths = [Path(entry).absolute() for entry in sys.path]
    return [str(path) for path in paths if path != project.folder and not any(map(path.is_relative_to, standard))]


def amend(analysis: Any, sources: str, distributions: Sequence[str]) -> None:
    """Corrects what PyInstaller has collected. The spec file calls this after the imports have been followed."""
    tops = {name.partition(".")[0] for name, _, _ in analysis.pure} - sys.stdlib_module_names
    analysis.pure[:] = [entry for entry in analysis.pure if not Path(entry[1] or "").is_relative_to(sources)]
    # The multiprocessing hook would import that module at every start, to support spawning, which a plugin cannot do.
    unwanted = ("purvey_entry", "pyi_rth_multiprocessing")
    analysis.scripts[:] = [entry for entry in analysis.scripts if entry[0] not in unwanted]

    modules = {name: Path(file) for name, file, _ in analysis.pure if file}
    taken = {entry[0] for entry in (*analysis.datas, *analysis.binaries)}
    for place, file in (*installed.data_files(modules), *installed.metadata_files({*tops, *distributions})):
        if str(place) not in taken:
            analysis.datas.append((str(place), str(file), "DATA"))
    # PyInstaller copies some metadata by itself. Drop the file that says where the author installed a package from.
    analysis.datas[:] = [entry for entry in analysis.datas if not Path(entry[0]).match("*.dist-info/direct_url.json")]
    # Drop the links into a Linux wheel's `.libs` folder. The wheel finds its libraries without them, and each link
    # would become a second copy in the archive.
    for table in (analysis.datas, analysis.binaries):
        table[:] = [entry for entry in table if not (entry[2] == "SYMLINK" and Path(entry[1]).match("*.libs/*"))]
