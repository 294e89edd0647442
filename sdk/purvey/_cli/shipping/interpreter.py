"""Lays out an ordinary CPython for a platform, with only the parts that a plugin can use."""

import re
import struct
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from purvey._cli.shipping import bytecode, cache
from purvey._cli.shipping.platforms import PYTHON, Platform

if TYPE_CHECKING:
    from purvey._cli.shipping.conda import Package

_UNUSED_PACKAGES = re.compile(
    r"tk|ncurses|readline|ld_impl.*|libpython|libgomp|_openmp_mutex|vcomp14|ca-certificates|ucrt|libnsl|pip"
)
"""A plugin has no window or terminal, and GNU Readline would bring its licence along. Windows 10 has `ucrt` already."""
_UNUSED_MODULES = re.compile(
    r"(.*/)?(__pycache__|tests?|idlelib|curses|tkinter|turtledemo|ensurepip|lib2to3|pydoc_data|site-packages|config-3[^/]*)/.*"
    r"|(.*/)?(_curses\w*|_tkinter|readline|nis|_test\w*|_ctypes_test|_?xx\w*)\..*|turtle\.py|.*\.(orig|ico|pdb|exe)"
)
_LIBRARY = re.compile(r"(lib/|Library/bin/)?[^/]+\.(so[.\d]*|dylib|dll)")
_FOR_WHEELS = re.compile(r"libstdc\+\+\.so\.6|libgcc_s\.so\.1|python3\.dll|(vcruntime140(_1)?|msvcp140)\.dll")
"""Wheels expect these libraries, whether or not Python itself loads them."""


def program(platform: Platform) -> str:
    return "python.exe" if platform.system == "windows" else f"bin/python{PYTHON}"


def standard_library(platform: Platform) -> str:
    return "Lib" if platform.system == "windows" else f"lib/python{PYTHON}"


def lay_out(platform: Platform) -> dict[str, bytes]:
    """The interpreter's files, relative to its prefix."""

    def make() -> dict[str, bytes]:
        from purvey._cli.shipping import conda

        return _prune(conda.download(platform, lambda name: not _UNUSED_PACKAGES.fullmatch(name)), platform)

    files = cache.cached(f"python-{PYTHON}-{platform.name}", Path(__file__).read_bytes(), make)
    return files | bytecode.beside(files)


def _prune(packages: list["Package"], platform: Platform) -> dict[str, bytes]:
    windows = platform.system == "windows"
    found = {name: (package, data) for package in packages for name, data in package.files.items()}
    folders = (f"{standard_library(platform)}/", "DLLs/")
    kept = {
        name: name for name in found if name == program(platform) or (windows and name.startswith("share/zoneinfo/"))
    }
    for name in found:
        for folder in folders:
            if name.startswith(folder) and not _UNUSED_MODULES.fullmatch(name.removeprefix(folder)):
                kept[name] = name

    # A program of any platform holds the file name of each library that it loads.
    libraries = {PurePosixPath(name).name: name for name in sorted(found) if _LIBRARY.fullmatch(name)}
    files = {place: _without_symbols(found[name][1]) for place, name in kept.items()}
    loaders = [data for place, data in files.items() if place.endswith((program(platform), ".so", ".pyd"))]
    lead = "/" if platform.system == "darwin" else ""
    while loaders:
        loader = loaders.pop().lower()
        for library in [*libraries]:
            if f"{lead}{library.lower()}\0".encode() in loader or _FOR_WHEELS.fullmatch(library):
                # Windows looks for a library beside the program.
                place = library if windows else libraries[library]
                kept[place] = libraries.pop(library)
                files[place] = _without_symbols(found[kept[place]][1])
                loaders.append(files[place])

    for place in files:
        if PurePosixPath(place).match("_sysconfigdata*.py"):
            # The recorded path is in the folder where conda-forge built Python.
            files[place] += b"\nbuild_time_vars['TZPATH'] = '/usr/share/zoneinfo'\n"
    used = {found[name][0].name for name in kept.values()}
    return files | _licences([package for package in packages if package.name in used])


def _licences(packages: list["Package"]) -> dict[str, bytes]:
    files = {"licenses/PACKAGES.txt": "".join(sorted(f"{each.name} {each.credit}\n" for each in packages)).encode()}
    for package in packages:
        for name, data in package.files.items():
            if name.startswith(("info/licenses/", "share/licenses/")):
                files[f"licenses/{package.name}/{name.split('/', 2)[2]}"] = data
    return files


def _without_symbols(data: bytes) -> bytes:
    """Drops the symbols and debugging data from a Linux binary. They are three quarters of conda-forge's Python.

    Any other file stays as it is, so the binaries of macOS keep their signatures.
    """
    if not data.startswith(b"\x7fELF\x02\x01"):
        return data
    segments_at, sections_at = struct.unpack_from("<QQ", data, 0x20)
    segment_size, segments, section_size, sections, names = struct.unpack_from("<5H", data, 0x36)
    spans = [struct.unpack_from("<8xQ16xQ", data, segments_at + at * segment_size) for at in range(segments)]
    kept = bytearray(data[: max(offset + size for offset, size in spans)])
    table = bytearray()
    for at in range(sections):
        header = bytearray(data[sections_at + at * section_size :][:section_size])
        flags, offset, size = struct.unpack_from("<8xQ8xQQ", header)
        if at == names:
            struct.pack_into("<Q", header, 24, len(kept))
            kept += data[offset : offset + size]
        elif not flags & 0b10:  # The section is not loaded into memory.
            header = bytearray(section_size)
        table += header
    kept += bytes(-len(kept) % 8)
    struct.pack_into("<Q", kept, 0x28, len(kept))
    return bytes(kept + table)
