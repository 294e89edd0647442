"""Lists the platforms of a plugin, and what Pulumi, conda and Python's packaging tools call each."""

import platform
import sys
import sysconfig
from typing import NamedTuple

PYTHON = "{}.{}".format(*sys.version_info)
"""A plugin gets the version of Python that runs the build, since the provider was tested on that version."""

GLIBC = 28
"""A Linux plugin runs on glibc 2.28 and later."""

MACOS = "13.0"


class Platform(NamedTuple):
    system: str
    cpu: str
    subdir: str
    """Its name in conda."""
    machine: str
    """What `platform.machine()` returns there."""

    @property
    def name(self) -> str:
        return f"{self.system}-{self.cpu}"

    @property
    def sys_platform(self) -> str:
        return "win32" if self.system == "windows" else self.system

    def markers(self) -> dict[str, str]:
        """The values for the environment markers of a requirement."""
        return {
            "os_name": "nt" if self.system == "windows" else "posix",
            "platform_machine": self.machine,
            "platform_system": self.system.capitalize(),
            "sys_platform": self.sys_platform,
        }


BUILT = (
    Platform("linux", "amd64", "linux-64", "x86_64"),
    Platform("linux", "arm64", "linux-aarch64", "aarch64"),
    Platform("darwin", "amd64", "osx-64", "x86_64"),
    Platform("darwin", "arm64", "osx-arm64", "arm64"),
    Platform("windows", "amd64", "win-64", "AMD64"),
)
"""The platforms for which both an interpreter and gRPC's wheel exist."""

PLATFORMS = {each.name: each for each in (*BUILT, Platform("windows", "arm64", "win-arm64", "ARM64"))}


def this_platform() -> str:
    """The platform of this Python, as Pulumi spells it. The result may be missing from `PLATFORMS`."""
    system = platform.system().lower()
    # On Windows, `platform.machine()` names the hardware even when this Python is emulated.
    cpu = sysconfig.get_platform().partition("-")[2] if system == "windows" else platform.machine().lower()
    return f"{system}-{ {'x86_64': 'amd64', 'aarch64': 'arm64'}.get(cpu, cpu) }"


def runnable() -> Platform | None:
    """The platform whose executable plugins this machine can run, if any."""
    found = PLATFORMS.get(this_platform())
    musl = platform.system() == "Linux" and platform.libc_ver()[0] != "glibc"
    return found if found in BUILT and not musl else None
