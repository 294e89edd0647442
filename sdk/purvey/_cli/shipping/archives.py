"""Names plugin archives as Pulumi does, and writes all of them or none."""

import gzip
import platform
import shutil
import sysconfig
import tarfile
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from purvey._cli.errors import Refused

PLATFORMS = tuple(f"{system}-{cpu}" for system in ("linux", "darwin", "windows") for cpu in ("amd64", "arm64"))

_CPUS = {"x86_64": "amd64", "aarch64": "arm64"}


def this_platform() -> str:
    """The platform of this Python, as Pulumi spells it. The result may be missing from `PLATFORMS`."""
    system = platform.system().lower()
    # On Windows, `platform.machine()` names the hardware even when this Python is emulated.
    cpu = sysconfig.get_platform().partition("-")[2] if system == "windows" else platform.machine().lower()
    return f"{system}-{_CPUS.get(cpu, cpu)}"


def archive_name(name: str, version: str, platform: str) -> str:
    return f"pulumi-resource-{name}-v{version}-{platform}.tar.gz"


def check_free(paths: Sequence[Path], *, force: bool) -> None:
    for path in paths:
        if path.is_dir():
            raise Refused(f"cannot write {path}: it is a folder")
        if path.exists() and not force:
            raise Refused(f"would overwrite {path}; pass --force to allow that")
        if not (nearest := next(parent for parent in path.absolute().parents if parent.exists())).is_dir():
            raise Refused(f"cannot write {path}: {nearest} is not a folder")


def pack(folder: Path) -> Path:
    """Packs a folder into an archive beside it, without the author's user and group.

    Symbolic links become copies, because Pulumi before 3.247 refuses an archive that has links.
    """
    archive = folder.with_suffix(".tar.gz")

    def plain(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid = entry.gid = 0
        entry.uname = entry.gname = ""
        entry.mode = 0o755 if entry.isdir() or entry.mode & 0o100 else 0o644
        return entry

    with (
        gzip.GzipFile(archive, "wb", compresslevel=6, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w", dereference=True) as tar,
    ):
        for path in sorted(folder.iterdir()):
            tar.add(path, path.name, filter=plain)
    return archive


def unpack(archive: Path, folder: Path) -> None:
    """Unpacks an archive that `pack` wrote. Members are not checked, so never pass any other archive."""
    with tarfile.open(archive) as tar:
        # The filter is set as an attribute, because `extractall` has no `filter` argument before Python 3.11.4.
        tar.extraction_filter = lambda member, path: member
        tar.extractall(folder)


def deliver(archive: Path, paths: Sequence[Path]) -> None:
    """Copies `archive` to each of `paths`, which share a folder."""
    out = paths[0].parent
    with ExitStack() as undo:
        for folder in reversed([out, *out.parents]):
            if not folder.exists():
                folder.mkdir()
                undo.callback(folder.rmdir)
        with tempfile.TemporaryDirectory(prefix=".purvey-", dir=out) as staging:
            copies = [shutil.copyfile(archive, Path(staging, path.name)) for path in paths]
            for copy, path in zip(copies, paths, strict=True):
                copy.replace(path)
        undo.pop_all()
