"""One build for every platform. `scripts/arm64` and `scripts/windows` deploy with two of the foreign archives."""

import hashlib
import os
import re
import socket
import struct
import subprocess
import sys
import tarfile
from pathlib import PurePosixPath

import pytest
from macholib import mach_o
from macholib.MachO import MachO

from tests.sdk.cli.support import MAIN, TINY, activated, members, purvey, write

pytestmark = pytest.mark.engine

NAMES = ["linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64", "windows-amd64"]
WORKER = """
import multiprocessing

def double(number):
    return 2 * number

if __name__ == "__main__":
    import importlib.machinery
    importlib.machinery.SourceFileLoader.source_to_code = None  # Every module has its bytecode.
    import helper, pydantic.v1, xml.dom.minidom
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply_async(double, [2]).get(100) == 4
"""
FILES = {"p.py": TINY + WORKER + MAIN, "helper/__init__.py": ""}


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The build starts the plugin, so it succeeds only if a worker can import the provider's file."""
    folder = write(tmp_path_factory.mktemp("all"), FILES)
    purvey("build", "--platform", "all", cwd=folder)
    return folder / "dist"


def archive(dist, platform):
    return dist / f"pulumi-resource-tiny-v1.2.0-{platform}.tar.gz"


def binaries(dist, platform, *magic):
    with tarfile.open(archive(dist, platform), "r|gz") as tar:
        return {file.name: data for file in tar if (data := tar.extractfile(file).read()).startswith(magic)}


def test_there_are_five_archives_and_their_checksums(dist):
    listing = dist / "pulumi-resource-tiny-v1.2.0-checksums.txt"
    assert set(dist.iterdir()) == {listing, *(archive(dist, name) for name in NAMES)}
    assert len(listing.read_text().splitlines()) == 5
    subprocess.run(["sha256sum", "--check", listing], cwd=dist, check=True)


def test_a_warm_build_elsewhere_gives_the_same_bytes_with_no_network(dist, tmp_path):
    write(tmp_path, FILES)
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxies = dict.fromkeys(
            ("HTTPS_PROXY", "https_proxy", "ALL_PROXY"), f"http://127.0.0.1:{proxy.getsockname()[1]}"
        )
        done = purvey(
            "build", "--platform", "windows-amd64", "--platform", "linux-amd64", cwd=tmp_path, env=activated() | proxies
        )
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert "Downloading" not in done.stderr
    for name in ("windows-amd64", "linux-amd64"):
        assert archive(tmp_path / "dist", name).read_bytes() == archive(dist, name).read_bytes()


@pytest.mark.parametrize(("platform", "machine"), [("linux-amd64", 62), ("linux-arm64", 183)])
def test_linux_needs_glibc_2_28_at_most(dist, platform, machine):
    found = binaries(dist, platform, b"\x7fELF").values()
    assert {struct.unpack_from("<H", data, 18)[0] for data in found} == {machine}
    assert 17 <= max(int(minor) for data in found for minor in re.findall(rb"GLIBC_2\.(\d+)", data)) <= 28


def test_windows_has_a_real_program(dist):
    assert "pulumi-resource-tiny.exe" in binaries(dist, "windows-amd64", b"MZ")
    assert any("licenses/distlib/" in name for name in members(archive(dist, "windows-amd64")))


@pytest.mark.parametrize(("platform", "cpu"), [("darwin-amd64", 0x1000007), ("darwin-arm64", 0x100000C)])
def test_macos_finds_every_library_and_its_signatures_hold(dist, tmp_path, platform, cpu):
    found = binaries(dist, platform, b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
    program = "tiny-runtime/python/bin/python{}.{}".format(*sys.version_info)
    assert program in found and len(found) > 50
    signed = 0
    for name, data in found.items():
        (tmp_path / "binary").write_bytes(data)
        [header] = [each for each in MachO(tmp_path / "binary").headers if each.header.cputype == cpu]
        texts = [(load.cmd, text.split(b"\0")[0].decode()) for load, _, text in header.commands if load.cmd in NAMING]
        here = str(PurePosixPath(name).parent)
        searched = [text for kind, text in texts if kind == mach_o.LC_RPATH]
        for library in (text for kind, text in texts if kind != mach_o.LC_RPATH):
            places = [library, *(library.replace("@rpath", folder) for folder in searched)]
            inside = {os.path.normpath(place.replace("@loader_path", here)) for place in places}
            assert library.startswith(("/usr/lib/", "/System/Library/")) or inside & found.keys(), (name, library)
        signatures = [command for load, command, _ in header.commands if load.cmd == mach_o.LC_CODE_SIGNATURE]
        assert signatures or platform == "darwin-amd64", name
        for signature in signatures:
            assert_signed(data[header.offset :], signature.dataoff)
            signed += 1
    assert signed or platform == "darwin-amd64"


NAMING = (mach_o.LC_RPATH, mach_o.LC_LOAD_DYLIB, mach_o.LC_LOAD_WEAK_DYLIB, mach_o.LC_REEXPORT_DYLIB)


def assert_signed(code, signature):
    """Each page of the code has the hash that the signature's first code directory records."""
    directory = signature + struct.unpack_from(">I", code, signature + 16)[0]
    magic, hashes, pages, limit, size, kind, shift = struct.unpack_from(">I12xI8xIIBBxB", code, directory)
    assert magic == 0xFADE0C02
    digest = {1: hashlib.sha1, 2: hashlib.sha256}[kind]
    computed = b"".join(digest(code[at << shift : min(at + 1 << shift, limit)]).digest() for at in range(pages))
    assert code[directory + hashes : directory + hashes + pages * size] == computed
