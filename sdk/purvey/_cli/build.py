"""Implements `purvey build`."""

import json
import re
import tempfile
from collections.abc import Sequence
from importlib import util
from pathlib import Path

import click

from purvey._cli import epilogs
from purvey._cli.errors import Refused
from purvey._cli.shipping import archives, files, freezing, source, trial
from purvey._cli.shipping.project import Project, load_project
from purvey._cli.target import schema_of
from purvey._server import recordings

_LISTED = 20


@click.command("build", epilog=epilogs.TARGET)
@click.argument("target", default=".")
@click.option(
    "--out",
    default="dist",
    show_default=True,
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The folder to write archives to.",
)
@click.option("--source", "as_source", is_flag=True, help="Build a source plugin, which runs on the user's Python.")
@click.option(
    "--platform",
    type=click.Choice(archives.PLATFORMS),
    metavar="OS-ARCH",
    help="A platform such as linux-amd64. The build fails unless this machine is that platform. "
    "With --source, only that platform's archive is written.",
)
@click.option(
    "--include",
    multiple=True,
    metavar="GLOB",
    help="Add files or folders that would be left out. GLOB is relative to the provider's folder. Repeatable.",
)
@click.option(
    "--exclude",
    multiple=True,
    metavar="GLOB",
    help="Leave out files or folders. GLOB is relative to the provider's folder. Repeatable.",
)
@click.option("--force", is_flag=True, help="Overwrite archives that are already there.")
def command(
    target: str,
    out: Path,
    as_source: bool,
    platform: str | None,
    include: Sequence[str],
    exclude: Sequence[str],
    force: bool,
) -> None:
    """Build a plugin that its users can run without Python.

    TARGET defaults to the current folder. The plugin is built for this machine's platform. Building needs PyInstaller,
    which the extra purvey[build] installs. With --source, the plugin runs on the user's Python instead, and an archive
    is written for every platform.

    The command prints the path of each archive. Install an archive with `pulumi plugin install --file`, or attach it to
    a release. Its name has this form:

    \b
      pulumi-resource-NAME-vVERSION-OS-ARCH.tar.gz

    The plugin includes the files of the provider's folder. Hidden files, tests, virtual environments, Pulumi programs
    and whatever Git ignores are left out.
    """
    platforms = ([platform] if platform else archives.PLATFORMS) if as_source else [_buildable(platform)]
    project = load_project(target)
    name, version = project.provider.name, project.provider.version
    if not re.fullmatch(r".+[A-Za-z0-9]", name):
        raise Refused(
            f"Pulumi ignores an installed plugin named {name!r}; "
            "give Provider a name of two or more characters that ends in a letter or a digit"
        )
    paths = [out / archives.archive_name(name, version, each) for each in platforms]
    try:
        archives.check_free(paths, force=force)
        chosen = files.choose(project, include, exclude, out)
        _list_data(chosen)
        with tempfile.TemporaryDirectory(prefix="purvey-build-") as temporary:
            work = Path(temporary).resolve()
            archive = (_source_plugin if as_source else _executable_plugin)(project, chosen, work)
            archives.check_free(paths, force=force)
            archives.deliver(archive, paths)
    except OSError as error:
        raise Refused(f"{error.filename or 'cannot build'}: {error.strerror or error}") from None
    for path in paths:
        click.echo(path)


def _buildable(platform: str | None) -> str:
    """This machine's platform. Raises `Refused` if the requested plugin cannot be built here."""
    here = archives.this_platform()
    if here not in archives.PLATFORMS:
        raise Refused(
            f"cannot build on {here}, since Pulumi has no plugins for that platform; "
            f"run the build on one of {', '.join(archives.PLATFORMS)}"
        )
    if platform not in (None, here):
        raise Refused(
            f"cannot build for {platform} on {here}, since a plugin holds this machine's Python and libraries; "
            f"run the build on {platform}, or pass --source"
        )
    if util.find_spec("PyInstaller") is None:
        raise Refused(
            "building needs PyInstaller, which is not installed; run `pip install pyinstaller`, or pass --source"
        )
    return here


def _executable_plugin(project: Project, chosen: Sequence[Path], work: Path) -> Path:
    text = json.dumps(schema_of(project.provider), separators=(",", ":"))
    _say("Bundling Python and the dependencies, which takes a minute or so")
    bundle = freezing.freeze(project, chosen, work)
    _say("Starting the plugin and comparing its schema")
    trial.check(bundle.executable, json.loads(text), prose=False)
    recordings.record(project.provider._package(), text, bundle.recordings)
    _say("Packing, and starting the plugin from its archive")
    archive = archives.pack(bundle.folder)
    archives.unpack(archive, work / "installed")
    trial.check(work / "installed" / bundle.executable.name, json.loads(text), prose=True)
    return archive


def _source_plugin(project: Project, chosen: Sequence[Path], work: Path) -> Path:
    for requirement in source.lay_out(project, chosen, work / "plugin"):
        _say(
            f"warning: the plugin installs only on a machine that has {requirement}; "
            "point that dependency at an address that your users can reach, such as a Git URL"
        )
    return archives.pack(work / "plugin")


def _list_data(chosen: Sequence[Path]) -> None:
    """Lists the data files that go into the plugin, so that the author notices a private one."""
    data = [click.format_filename(file.as_posix()) for file in chosen if file.suffix != ".py"]
    if data:
        more = f" and {len(data) - _LISTED} more" if len(data) > _LISTED else ""
        _say(f"Carrying {', '.join(data[:_LISTED])}{more}")


def _say(text: str) -> None:
    click.echo(text, err=True)
