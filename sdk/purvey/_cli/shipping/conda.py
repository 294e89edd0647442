"""Downloads the packages of CPython from conda-forge, through the mirror that the user's conda, mamba or pixi uses."""

import asyncio
import hashlib
import io
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import click
import rattler
import yaml
from rattler.exceptions import SolverError
from rattler.networking import Client
from rattler.package import BuildString
from rattler.package_streaming import PackageArchive, download_to_writer

from purvey._cli.errors import Refused
from purvey._cli.shipping import cache
from purvey._cli.shipping.platforms import GLIBC, MACOS, PYTHON, Platform

_CHANNEL = "conda-forge"
_SYSTEMS = {
    "linux": {"__unix": "0", "__linux": "4.18", "__glibc": f"2.{GLIBC}"},
    "darwin": {"__unix": "0", "__osx": MACOS},
    "windows": {"__win": "10"},
}


class Package(NamedTuple):
    name: str
    credit: str
    """Its version, build and licence."""
    files: dict[str, bytes]
    """A link has the bytes of the file that it leads to."""


def download(platform: Platform, wanted: Callable[[str], bool]) -> list[Package]:
    """The newest CPython of this Python's minor version, and those of its dependencies whose names are `wanted`."""
    try:
        return asyncio.run(_download(platform, wanted))
    except Refused:
        raise
    except Exception as error:  # rattler's exceptions have no common base.
        reason = re.sub(r"(?<=//)[^/@\s]*@|(?<=/t/)[^/\s]+", "***", " ".join(str(error).split()))
        cure = (
            "run the build on another version of Python"
            if isinstance(error, SolverError)
            else "check the network, and the mirror in your .condarc or pixi's config.toml"
        )
        raise Refused(f"cannot get Python {PYTHON} for {platform.name} from {_CHANNEL}: {reason}; {cure}") from None


async def _download(platform: Platform, wanted: Callable[[str], bool]) -> list[Package]:
    channel, config = _settings()
    client = Client.from_config(config)
    click.echo(f"Looking up Python {PYTHON} for {platform.name} on {_CHANNEL}", err=True)
    build = "*_cpython" if sys.version_info < (3, 13) else f"*_cp{PYTHON.replace('.', '')}"
    with tempfile.TemporaryDirectory(prefix="purvey-conda-") as work:
        gateway = rattler.Gateway.from_config(config, cache.folder() / "index", client, sys.stderr.isatty())
        options: dict[str, Any] = {
            "sources": [channel],
            # gRPC's wheel needs the C++ library, which a small Linux system may lack.
            "specs": [f"python {PYTHON}.* {build}", *["libstdcxx"] * (platform.system == "linux")],
            "gateway": gateway,
            "platforms": [platform.subdir, "noarch"],
            "virtual_packages": [
                rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), BuildString("0"))
                for name, version in _SYSTEMS[platform.system].items()
            ],
        }
        try:
            # Some builds of SQLite need ICU, which is larger than Python itself.
            records = await rattler.solve(**options, constraints=["icu <0"])
        except SolverError:
            records = await rattler.solve(**options)
        records = [record for record in records if wanted(record.name.normalized)]
        total = sum(record.size or 0 for record in records)
        label = f"Downloading Python for {platform.name} ({total / 1e6:.0f} MB)"
        with click.progressbar(length=total, label=label, file=sys.stderr) as bar:
            return await asyncio.gather(*(_package(client, record, Path(work), bar.update) for record in records))


async def _package(client: Client, record: Any, work: Path, advance: Callable[[int], None]) -> Package:
    class Counted(io.BytesIO):
        def write(self, data: Any) -> int:
            advance(len(data))
            return super().write(data)

    await download_to_writer(client, record.url, body := Counted())
    if hashlib.sha256(body.getbuffer()).digest() != record.sha256:
        raise Refused(
            f"{record.file_name} does not have the SHA-256 that the index of {_CHANNEL} gives; "
            "try again, and check your mirror if it happens again"
        )
    (file := work / Path(record.file_name).name).write_bytes(body.getbuffer())
    # The package is read in memory, since this machine's file system may have no links or may ignore case.
    archive, files, links = await PackageArchive.from_path(file), {}, {}
    for section in ("info", "pkg"):
        async for entry in archive.stream(section):
            if entry.is_file:
                files[entry.name] = await entry.read()
            elif target := entry.link_target:
                links[entry.name] = str(PurePosixPath(entry.name).parent / target) if entry.is_symlink else target
    while resolved := {name: files[target] for name, target in links.items() if target in files and name not in files}:
        files |= resolved
    return Package(record.name.normalized, f"{record.version} {record.build}: {record.license}", files)


def _settings() -> tuple[str, rattler.Config]:
    """The channel's name or address, and the settings for the network. rattler reads pixi's settings by itself."""
    config, conda = rattler.Config.load_from_default_locations("pixi"), _condarc()
    for scheme, proxy in (conda.get("proxy_servers") or {}).items():
        if scheme in ("http", "https") and proxy:
            config.set(f"proxy-config.{scheme}", proxy)
    if os.path.isfile(bundle := os.path.expanduser(str(conda.get("ssl_verify")))):
        os.environ.setdefault("SSL_CERT_FILE", bundle)
    servers = (conda.get("custom_channels") or {}).get(_CHANNEL), conda.get("channel_alias")
    addresses = [
        *(conda.get("mirrored_channels") or {}).get(_CHANNEL, ()),
        *(conda.get("custom_multichannels") or {}).get(_CHANNEL, ()),
        *(
            each
            for each in conda.get("channels") or ()
            if "://" in each and _CHANNEL in each.rstrip("/").split("/")[-1]
        ),
        *(f"{server.rstrip('/')}/{_CHANNEL}" for server in servers if server),
    ]
    return os.path.expandvars(addresses[0]) if addresses else _CHANNEL, config


def _condarc() -> dict[str, Any]:
    """conda's and mamba's settings. Each later file overrides the earlier ones, and the environment overrides all."""
    env = os.environ
    homes = [
        "/etc/conda",
        "/var/lib/conda",
        "C:/ProgramData/conda",
        env.get("CONDA_ROOT"),
        env.get("MAMBA_ROOT_PREFIX"),
    ]
    homes += [f"{env.get('XDG_CONFIG_HOME') or '~/.config'}/conda", "~/.conda", "~", env.get("CONDA_PREFIX")]
    files = [f"{home}/{name}" for home in homes if home for name in (".condarc", "condarc", ".mambarc")]
    settings: dict[str, Any] = {}
    for file in map(os.path.expanduser, filter(None, [*files, env.get("CONDARC"), env.get("MAMBARC")])):
        if os.path.isfile(file):
            try:
                settings |= yaml.safe_load(Path(file).read_bytes()) or {}
            except (yaml.YAMLError, TypeError, ValueError):  # The error's text could show a password.
                raise Refused(f"{file} is not a YAML mapping, so the mirror for {_CHANNEL} is unknown") from None
    if alias := env.get("MAMBA_CHANNEL_ALIAS") or env.get("CONDA_CHANNEL_ALIAS"):
        settings["channel_alias"] = alias
    if channels := env.get("CONDA_CHANNELS"):
        settings["channels"] = channels.split(",")
    return settings
