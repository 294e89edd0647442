"""`purvey build`."""

import json
import re
import tempfile
from collections.abc import Sequence
from importlib import util
from pathlib import Path

import click

from purvey._cli.errors import Refused
from purvey._cli.shipping import archives, files, freezing, source, trial
from purvey._cli.shipping.project import Project, load_project
from purvey._cli.target import schema_of
from purvey._server import recordings

_LISTED = 20


@click.command("build")
@click.argument("target", default=".")
@click.option(
    "--out", default="dist", show_default=True, metavar="DIR", type=click.Path(path_type=Path), help="Where to write."
)
@click.option("--source", "as_source", is_flag=True, help="Write source plugins, which need Python where they run.")
@click.option(
    "--platform",
    type=click.Choice(archives.PLATFORMS),
    metavar="OS-ARCH",
    help="Fail unless this machine is that platform, such as linux-amd64. With --source, write only its archive.",
)
@click.option("--include", multiple=True, metavar="GLOB", help="Also carry these files of the provider's folder.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out these files of the provider's folder.")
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
    """Build a plugin that needs no Python where it runs.

    TARGET is a Python file, a provider's folder or module:attribute, and defaults to the current folder. The result,
    pulumi-resource-NAME-vVERSION-OS-ARCH.tar.gz, is for `pulumi plugin install --file` or a release page.
    """
    platforms = ([platform] if platform else archives.PLATFORMS) if as_source else [_buildable(platform)]
    project = load_project(target)
    name, version = project.provider.name, project.provider.version
    if not re.fullmatch(r".+[A-Za-z0-9]", name):
        raise Refused(f"Pulumi ignores an installed plugin named {name!r}, as it has one letter or ends in '-' or '_'")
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
    here = archives.this_platform()
    if here not in archives.PLATFORMS:
        raise Refused(f"Pulumi has no plugins for {here}, only for {', '.join(archives.PLATFORMS)}")
    if platform not in (None, here):
        raise Refused(
            f"cannot build for {platform} on {here}, since a plugin holds this machine's Python and libraries; "
            f"run the build on {platform}, or pass --source"
        )
    if util.find_spec("PyInstaller") is None:
        raise Refused("building needs PyInstaller: install the extra purvey[build], or pyinstaller itself")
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
        _say(f"warning: the plugin installs only on a machine that has {requirement}")
    return archives.pack(work / "plugin")


def _list_data(chosen: Sequence[Path]) -> None:
    """So that nothing private ships unseen."""
    data = [click.format_filename(file.as_posix()) for file in chosen if file.suffix != ".py"]
    if data:
        more = f" and {len(data) - _LISTED} more" if len(data) > _LISTED else ""
        _say(f"Carrying {', '.join(data[:_LISTED])}{more}")


def _say(text: str) -> None:
    click.echo(text, err=True)
