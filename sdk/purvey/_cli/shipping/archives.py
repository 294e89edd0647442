"""Packs a plugin's files, names the archives as Pulumi does, and writes all of them or none."""

import hashlib
import io
import os
import shutil
import struct
import tarfile
import tempfile
import zlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TypeAlias

from purvey._cli.errors import Refused

Contents: TypeAlias = dict[str, Path | bytes]
"""Files by their place in an archive. Each is given as a file on this machine, or as its bytes."""

_PROGRAMS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
"""How scripts and the programs of Linux and macOS begin."""
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_CHUNK = 2**22
_TIME = 315_619_200
"""Every file's date is 2 January 1980. A handler may zip its files, and that format has no earlier year."""


def read(file: Path | bytes) -> bytes:
    return file if isinstance(file, bytes) else file.read_bytes()


def under(folder: str, contents: Mapping[str, Path | bytes]) -> Contents:
    return {f"{folder}/{name}": file for name, file in contents.items()}


def archive_name(name: str, version: str, platform: str) -> str:
    return f"pulumi-resource-{name}-v{version}-{platform}.tar.gz"


def checksums(archives: Mapping[str, Path]) -> bytes:
    """A listing that `sha256sum --check` reads."""
    lines = (f"{hashlib.sha256(read(file)).hexdigest()}  {name}\n" for name, file in sorted(archives.items()))
    return "".join(lines).encode()


def check_free(paths: Sequence[Path], *, force: bool) -> None:
    for path in paths:
        if path.is_dir():
            raise Refused(f"cannot write {path}: it is a folder")
        if path.exists() and not force:
            raise Refused(f"would overwrite {path}; pass --force to allow that")
        if not (nearest := next(parent for parent in path.absolute().parents if parent.exists())).is_dir():
            raise Refused(f"cannot write {path}: {nearest} is not a folder")


def pack(contents: Contents, archive: Path) -> Path:
    """Writes an archive whose bytes depend on the names and contents of the files, and on which are programs.

    Symbolic links become copies, because Pulumi before 3.247 refuses an archive that has links.
    """
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, file in sorted(contents.items()):
            data, entry = read(file), tarfile.TarInfo(name)
            entry.size, entry.mtime, entry.mode = len(data), _TIME, 0o755 if _is_program(file, data) else 0o644
            tar.addfile(entry, io.BytesIO(data))
    # Python's gzip module would use one core. Each part ends on a whole byte, so the parts join into one stream.
    whole = packed.getbuffer()
    with ThreadPoolExecutor() as pool, archive.open("wb") as out:
        out.write(_GZIP_HEADER)
        out.writelines(pool.map(_deflate, (whole[at : at + _CHUNK] for at in range(0, len(whole), _CHUNK))))
        out.write(zlib.compress(b"", wbits=-15) + struct.pack("<II", zlib.crc32(whole), len(whole) % 2**32))
    return archive


def _is_program(file: Path | bytes, data: bytes) -> bool:
    has_mode = isinstance(file, Path) and os.name != "nt"
    return bool(os.stat(file).st_mode & 0o100) if has_mode else data.startswith(_PROGRAMS)


def _deflate(part: memoryview) -> bytes:
    stream = zlib.compressobj(6, wbits=-15)
    return stream.compress(part) + stream.flush(zlib.Z_FULL_FLUSH)


def unpack(archive: Path, folder: Path) -> None:
    """Unpacks an archive that `pack` wrote. Members are not checked, so never pass any other archive."""
    with tarfile.open(archive) as tar:
        # The filter is set as an attribute, because `extractall` has no `filter` argument before Python 3.11.4.
        tar.extraction_filter = lambda member, path: member
        tar.extractall(folder)


def deliver(files: Mapping[str, Path], out: Path) -> None:
    """Copies each file into `out`, under its name."""
    with ExitStack() as undo:
        for folder in reversed([out, *out.parents]):
            if not folder.exists():
                folder.mkdir()
                undo.callback(folder.rmdir)
        with tempfile.TemporaryDirectory(prefix=".purvey-", dir=out) as staging:
            for copy in [shutil.copyfile(file, Path(staging, name)) for name, file in files.items()]:
                copy.replace(out / copy.name)
        undo.pop_all()
