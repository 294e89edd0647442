"""Gives the files of a package for a platform: the installed ones if they run there, or else those of its wheel."""

import os
import re
import subprocess
import sys
import tempfile
from importlib import metadata, util
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path, PurePosixPath

import click
from packaging.requirements import Requirement

from purvey._cli.errors import Refused
from purvey._cli.origin import origin
from purvey._cli.shipping import cache, environment
from purvey._cli.shipping.archives import Contents, read
from purvey._cli.shipping.platforms import GLIBC, MACOS, PYTHON, Platform, this_platform

_ABOUT_THIS_MACHINE = re.compile(r"[^/]+\.dist-info/(RECORD|INSTALLER|REQUESTED|direct_url\.json|uv_\w+\.json)")
_OUTSIDE = re.compile(r"(\.\.|bin|Scripts)?/.*|(.*/)?__pycache__/.*")
"""Commands are installed outside `site-packages`, and hold the path of the author's Python."""
_NOT_FOUND = re.compile("No solution found|No matching distribution|not a supported wheel|incompatible")
_NOT_REACHED = re.compile(r"Retrying \(|network was disabled|\b40[13] ")


class NoWheel(Exception):
    def __init__(self, what: str, platform: Platform) -> None:
        super().__init__(f"{what} has no wheel for {platform.name} and Python {PYTHON}")


class Fetched(metadata.Distribution):
    """A package that has been read from a wheel."""

    def __init__(self, contents: dict[str, bytes]) -> None:
        self.contents = contents

    def read_text(self, filename: str) -> str | None:
        pattern = re.compile(rf"[^/]+\.dist-info/{filename}")
        return next((data.decode() for name, data in self.contents.items() if pattern.fullmatch(name)), None)

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        raise NotImplementedError


def contents(package: metadata.Distribution, platform: Platform, folder: Path | None) -> Contents:
    """The package's files, relative to `site-packages`. Of an editable install, these are only the metadata."""
    if isinstance(package, Fetched):
        return {**package.contents}
    if environment.is_editable(package):
        return description(package)
    what, tags = (
        f"{package.name} {package.version}",
        re.findall(r"(?m)^Tag: .*-(\S+)", package.read_text("WHEEL") or ""),
    )
    # A system's package manager patches what it installs.
    from_wheel = tags and (package.read_text("INSTALLER") or "").strip() not in ("conda", "debian", "rpm")
    files: Contents = {**_installed(package)} if from_wheel or origin(package) else {}
    if files and "any" in tags:
        return files
    portable = any(tag.startswith(("manylinux", "win")) for tag in tags)
    if files and (portable or origin(package)) and _runs_on(files, platform):
        return files
    if origin(package):  # A package of the same name on an index could be anybody's.
        raise NoWheel(what, platform)
    return {**fetch(Requirement(f"{package.name}=={package.version}"), platform, folder).contents}


def description(package: metadata.Distribution) -> Contents:
    """The package's metadata and licences."""
    # No public API gives the metadata's own folder.
    folder = Path(vars(package)["_path"])
    files = {file.relative_to(folder.parent).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    return {name: file for name, file in files.items() if not _ABOUT_THIS_MACHINE.fullmatch(name)}


def check_portable(what: str, files: Contents, platform: Platform) -> None:
    """Raises `NoWheel` if modules that come from no wheel have compiled code that would not run on `platform`."""
    if any(name.endswith(tuple(EXTENSION_SUFFIXES)) for name in files) and not _runs_on(files, platform):
        raise NoWheel(f"{what}, which has compiled code,", platform)


def _runs_on(files: Contents, platform: Platform) -> bool:
    """Whether compiled code from this machine can be part of a plugin for `platform`."""
    binaries = [file for name, file in files.items() if re.search(r"\.(so[.\d]*|pyd|dylib|dll)$", name)]
    needs = (int(minor) for file in binaries for minor in re.findall(rb"\0GLIBC_2\.(\d+)", read(file)))
    return platform.name == this_platform() and max(needs, default=0) <= GLIBC


def _installed(package: metadata.Distribution) -> dict[str, bytes]:
    names = [
        n for n in environment.recorded(package) if not (_OUTSIDE.fullmatch(n) or _ABOUT_THIS_MACHINE.fullmatch(n))
    ]
    # The files are read at once, because their modes depend on the installer.
    files = {name: path.read_bytes() for name in names if (path := Path(str(package.locate_file(name)))).is_file()}
    for record in [str(PurePosixPath(n).with_name("RECORD")) for n in files if re.fullmatch(r"[^/]+-info/METADATA", n)]:
        files[record] = "".join(f'"{name}",,\n' for name in sorted(files)).encode()
    return files


def fetch(requirement: Requirement, platform: Platform, folder: Path | None) -> Fetched:
    """Downloads a wheel. The installer runs in the provider's `folder`, where it may have settings."""
    what = re.sub("==| @ .*", " ", str(requirement)).strip()

    def make() -> dict[str, bytes]:
        click.echo(f"Downloading {what} for {platform.name}", err=True)
        with tempfile.TemporaryDirectory(prefix="purvey-wheel-") as target:
            options = ["--no-deps", "--only-binary=:all:", f"--python-version={PYTHON}", f"--target={target}"]
            command = [sys.executable, "-m", *_installer(platform), *options, str(requirement)]
            env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": MACOS}
            done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, errors="replace")
            if done.returncode == 0:
                [package] = metadata.distributions(path=[target])
                return _installed(package)
        said = " ".join(done.stderr.split())
        if _NOT_FOUND.search(said) and not _NOT_REACHED.search(said):
            raise NoWheel(what, platform)
        raise Refused(f"cannot download {what} for {platform.name}: {said[-600:]}")

    return Fetched(
        cache.cached(f"wheel-{requirement.name}-{platform.name}", (str(requirement), PYTHON, GLIBC, MACOS), make)
    )


def _installer(platform: Platform) -> list[str]:
    """pip or uv, whichever installed purvey, since that one knows the author's index and credentials."""
    cpu = {"amd64": "x86_64", "arm64": "aarch64"}[platform.cpu]
    if platform.system == "linux":
        target = f"manylinux_2_{GLIBC}"
        old = ("manylinux2014", "manylinux2010", "manylinux1")
        tags = [f"{each}_{cpu}" for each in (*(f"manylinux_2_{minor}" for minor in range(GLIBC, 4, -1)), *old)]
    elif platform.system == "darwin":
        target, tags = "apple-darwin", [f"macosx_{MACOS.replace('.', '_')}_{platform.machine}"]
    else:
        target, tags = "pc-windows-msvc", [f"win_{platform.cpu}"]
    if (environment.installed()["purvey"].read_text("INSTALLER") or "").strip() != "uv" and util.find_spec("pip"):
        return ["pip", "install", "--no-compile", "--no-input", "--no-user", *(f"--platform={tag}" for tag in tags)]
    return ["uv", "pip", "install", f"--python={sys.executable}", f"--python-platform={cpu}-{target}"]
