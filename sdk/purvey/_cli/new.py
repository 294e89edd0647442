"""Implements `purvey new`."""

import shlex
import shutil
import sys
from importlib import util
from pathlib import Path

import click

from purvey._cli.errors import Refused
from purvey._cli.origin import purvey_requirement
from purvey._cli.shipping.archives import archive_name
from purvey._cli.shipping.platforms import this_platform
from purvey_codegen.new import VERSION, objection, render_project
from purvey_codegen.output import OutputError, write_files


@click.command("new")
@click.argument("name")
def command(name: str) -> None:
    """Write a working provider project into NAME/.

    NAME is also the name of the Pulumi package, such as `acme`. The folder NAME/ must be missing or empty, apart from
    a .git.

    The project has a resource, a component with a method, tests, a saved stack, an example program and a release
    workflow. This command ends by printing the steps that test the project and deploy its example.
    """
    if reason := objection(name):
        raise Refused(f"{name!r} cannot name a provider: {reason}")
    folder = Path(name)
    if folder.is_dir() and any(path.name != ".git" for path in folder.glob("*")):
        raise Refused(f"{folder} exists and is not empty; choose another name, or run this command in another folder")
    try:
        write_files(folder, render_project(name, purvey_requirement()))
    except OutputError as failure:
        raise Refused(str(failure)) from None
    steps = [
        f"cd {name}",
        *_environment_steps(),
        "pytest",
        "mypy --strict .",
        "purvey build",
        f"pulumi plugin install resource {name} {VERSION} --file dist/{archive_name(name, VERSION, this_platform())}",
        "pulumi -C example stack init dev",
        "pulumi -C example up --yes",
    ]
    click.echo(f"Wrote {name}/. To test it and deploy its example, after `pulumi login`:\n")
    click.echo("".join(f"    {step}\n" for step in steps), nl=False)


def _environment_steps() -> list[str]:
    """The commands that set up a virtual environment, or none if the active environment has all the tools already."""
    here = Path(sys.executable).parent
    found = [shutil.which(tool) for tool in ("purvey", "pytest", "mypy")]
    installed = all(map(util.find_spec, ("rattler", "hypothesis")))
    if installed and all(path and Path(path).parent == here for path in found):
        return []
    if sys.platform == "win32":
        making = ["py -m venv .venv", r".venv\Scripts\activate"]
    else:
        making = [f"{shlex.quote(sys.executable)} -m venv .venv", ". .venv/bin/activate"]
    return [*making, 'pip install -e ".[dev]"']
