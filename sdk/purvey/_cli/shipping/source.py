"""Lays out a source plugin, for which Pulumi makes a virtual environment on the user's machine."""

import re
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from purvey._cli.errors import Refused
from purvey._cli.origin import purvey_requirement
from purvey._cli.shipping import files
from purvey._cli.shipping.project import Project

_PLUGIN = "runtime:\n  name: python\n  options:\n    toolchain: pip\n"
_RUN_FILE = """\
import sys
from importlib import util
from pathlib import Path

from purvey import Provider

file = Path(__file__).with_name({entry!a})
spec = util.spec_from_file_location("__main__", file)
module = sys.modules["__main__"] = util.module_from_spec(spec)
sys.modules.setdefault(file.stem, module)
spec.loader.exec_module(module)
next(value for value in vars(module).values() if isinstance(value, Provider)).main()
"""
_RUN_MODULE = """\
from importlib import import_module

import purvey  # Imported first, so that only the port is printed to stdout.

getattr(import_module({0!a}), {1!a}).main()
"""


def lay_out(project: Project, chosen: Sequence[Path], into: Path) -> list[str]:
    """Copies the project, and adds any missing file that Pulumi needs.

    Returns the requirements that have a `file:` address, which other machines cannot install.
    """
    if project.folder is None:
        raise Refused(
            f"--source packs a provider's folder, and {project.entry} is an installed module; "
            "give the provider's folder or file as TARGET"
        )
    files.copy(project, chosen, into)
    if project.entry != "__main__.py":
        if (into / "__main__.py").exists():
            raise Refused(
                f"Pulumi starts a source plugin from its __main__.py, and would not run {project.entry}; "
                "give the folder as TARGET, or pass --exclude __main__.py"
            )
        is_file = project.entry.endswith(".py")
        main = _RUN_FILE.format(entry=project.entry) if is_file else _RUN_MODULE.format(*project.entry.split(":"))
        (into / "__main__.py").write_text(main)
    if not (into / "PulumiPlugin.yaml").exists():
        (into / "PulumiPlugin.yaml").write_text(_PLUGIN)

    requirements = list(project.pyproject.project.dependencies)
    listing = into / "requirements.txt"
    if listing.exists():
        requirements += listing.read_text(encoding="utf-8", errors="replace").splitlines()
    elif project.pyproject.build_system is None:
        # Pulumi's pip toolchain reads pyproject.toml only if it can be built.
        requirements = requirements or _imported(project)
        if not any(requirement.name.lower() == "purvey" for requirement in project.dependencies()):
            requirements.insert(0, purvey_requirement())
        listing.write_text("".join(f"{line}\n" for line in requirements), encoding="utf-8")
    return [line for line in requirements if re.search(r"^[^#]*\bfile:/", line)]


def _imported(project: Project) -> list[str]:
    """Pinned requirements for the installed packages that the provider imports as it loads."""
    owners, own = metadata.packages_distributions(), project.own_modules()
    tops = {name for name, file in project.loaded.items() if "." not in name and file not in own}
    names = {name for top in tops for name in owners.get(top, ())} - {"purvey"}
    return [f"{name}=={metadata.version(name)}" for name in sorted(names)]
