"""Implements `purvey build`."""

import json
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from purvey._cli import epilogs
from purvey._cli.errors import Refused, require_tools
from purvey._cli.shipping import archives, executable, files, source, trial
from purvey._cli.shipping.dependencies import Dependencies
from purvey._cli.shipping.platforms import BUILT, PLATFORMS, Platform, runnable, this_platform
from purvey._cli.shipping.project import Project, load_project
from purvey._cli.target import schema_of

_LISTED = 20
_OURS = {f"purvey{part}/__init__.py" for part in ("", "_codegen", "_proto", "_schema")}
_WITHOUT_WHEELS = (
    "Choose a version that has wheels, or declare the package with a marker that leaves out that system, "
    "such as `; sys_platform != 'win32'`. A plugin that is built with --source needs no wheels."
)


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
    "named",
    multiple=True,
    type=click.Choice([*PLATFORMS, "all"]),
    metavar="OS-ARCH",
    help="A platform such as linux-amd64, or `all`. Repeatable. The default is this machine's, or all with --source.",
)
@click.option("--version", metavar="VERSION", help="The plugin's version, in place of the one given to Provider.")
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
    named: Sequence[str],
    version: str | None,
    include: Sequence[str],
    exclude: Sequence[str],
    force: bool,
) -> None:
    """Build a plugin that its users can run without Python.

    TARGET defaults to the current folder. One machine can build for every platform: Linux and macOS on amd64 and arm64,
    and Windows on amd64. Building needs the extra purvey[build], and downloads a Python for each platform once. With
    --source, the plugin runs on the user's Python instead.

    The command prints the path of each archive. Install an archive with `pulumi plugin install --file`, or attach it to
    a release. Its name has this form:

    \b
      pulumi-resource-NAME-vVERSION-OS-ARCH.tar.gz

    The plugin includes the files of the provider's folder. Hidden files, tests, virtual environments, Pulumi programs
    and whatever Git ignores are left out.
    """
    platforms = _platforms(named, as_source)
    project = load_project(target, version)
    name, version = project.provider.name, project.provider.version
    if not re.fullmatch(r".+[A-Za-z0-9]", name):
        raise Refused(
            f"Pulumi ignores an installed plugin named {name!r}; "
            "give Provider a name of two or more characters that ends in a letter or a digit"
        )
    names = {each: archives.archive_name(name, version, each.name) for each in PLATFORMS.values()}
    listing = out / f"pulumi-resource-{name}-v{version}-checksums.txt"
    # An earlier listing would be wrong after this build.
    paths = [out / names[each] for each in platforms] + [listing] * bool((named and platforms[1:]) or listing.exists())
    try:
        archives.check_free(paths, force=force)
        chosen = files.choose(project, include, exclude, out)
        dependencies = Dependencies(project, chosen.files)
        _list([chosen])
        if undeclared := [*dependencies.undeclared, *sorted(map(str, dependencies.usage.loose))]:
            _say(f"Adding {', '.join(undeclared)}, which the provider imports and does not declare")
        with tempfile.TemporaryDirectory(prefix="purvey-build-") as temporary:
            work = Path(temporary).resolve()
            build = _source_plugins if as_source else _executable_plugins
            built = build(project, chosen, dependencies, platforms, work)
            made = {names[each]: built[each] for each in platforms}
            if listing in paths:
                earlier = {each: out / each for each in names.values() if (out / each).is_file()}
                (work / listing.name).write_bytes(archives.checksums(earlier | made))
                made[listing.name] = work / listing.name
            archives.check_free(paths, force=force)
            archives.deliver(made, out)
    except OSError as error:
        raise Refused(f"{error.filename or 'cannot build'}: {error.strerror or error}") from None
    for path in paths:
        click.echo(path)


def _platforms(named: Sequence[str], as_source: bool) -> list[Platform]:
    possible = list(PLATFORMS.values() if as_source else BUILT)
    wanted = set(named or ["all" if as_source else this_platform()])
    if impossible := wanted - {"all", *(each.name for each in possible)}:
        raise Refused(
            f"cannot build an executable plugin for {min(impossible)}; "
            f"pass --source, or --platform with any of {', '.join(each.name for each in possible)}"
        )
    if not as_source:
        require_tools("distlib", "platformdirs", "rattler", "uv", alternative=", or pass --source")
    return [each for each in possible if wanted & {"all", each.name}]


def _executable_plugins(
    project: Project, chosen: files.Choice, dependencies: Dependencies, platforms: list[Platform], work: Path
) -> dict[Platform, Path]:
    schema = json.dumps(schema_of(project.provider), separators=(",", ":"))
    replies = trial.record(project.provider._package(), schema)
    # Only this machine's plugin can be started, so that one is built and checked even if nobody asked for it.
    here = runnable()
    needed = {
        each: executable.packages(project, chosen, dependencies, each)
        for each in dict.fromkeys(filter(None, [here, *platforms]))
    }
    if lacking := [line for _, lines in needed.values() for line in lines]:
        raise Refused("\n".join([*lacking, _WITHOUT_WHEELS]))
    others = [each for packages, _ in needed.values() for each in packages if not _OURS & each.files.keys()]
    _list(others, "from packages' sources: ")
    if here is None:
        _say("warning: this machine cannot start any of the plugins, so they go unchecked")
    built = {}
    for platform, (packages, _) in needed.items():
        contents = executable.lay_out(project, chosen, packages, replies, platform)
        _say(f"Packing {platform.name}")
        built[platform] = archives.pack(contents, work / f"{platform.name}.tar.gz")
        if platform == here:
            _say("Starting the plugin from its archive, and comparing its schema")
            archives.unpack(built[platform], work / "installed")
            program = work / "installed" / executable.launcher(project, platform)
            trial.check(program, json.loads(schema))
            # Without its recorded replies, the plugin has to derive the schema.
            shutil.rmtree(work / "installed" / executable.runtime(project) / "replies")
            trial.check(program, json.loads(schema))
    return built


def _source_plugins(
    project: Project, chosen: files.Choice, dependencies: Dependencies, platforms: list[Platform], work: Path
) -> dict[Platform, Path]:
    contents, local = source.lay_out(project, chosen, dependencies)
    for requirement in local:
        _say(
            f"warning: the plugin installs only on a machine that has {requirement}; "
            "point that dependency at an address that your users can reach, such as a Git URL"
        )
    return dict.fromkeys(platforms, archives.pack(contents, work / "source.tar.gz"))


def _list(choices: list[files.Choice], where: str = "") -> None:
    """Says what goes into the plugin and what does not, so that the author notices a private or a missing file."""
    # A wheel's files are given as bytes.
    copied = {name: None for each in choices for name, file in each.files.items() if isinstance(file, Path)}
    if data := [click.format_filename(name) for name in copied if not re.search(r"\.py$|\.(dist|egg)-info/", name)]:
        more = f" and {len(data) - _LISTED} more" if len(data) > _LISTED else ""
        _say(f"Carrying {where}{', '.join(data[:_LISTED])}{more}")
    if left_out := {click.format_filename(name): None for each in choices for name in each.left_out}:
        _say(f"Leaving out {where}{', '.join(left_out)}{'' if where else ' (--include adds them)'}")


def _say(text: str) -> None:
    click.echo(text, err=True)
