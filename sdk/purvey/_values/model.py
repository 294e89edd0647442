"""Defines wire values: JSON data, plus secrets, unknowns, outputs, references, assets, archives and bytes."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Final, TypeAlias

if TYPE_CHECKING:
    from purvey._values.assets import Archive, Asset

MAX_SAFE_INTEGER: Final = 2**53 - 1
"""Numbers travel as doubles, so a larger integer may already have been rounded."""

MAX_DEPTH: Final = 100
"""How deeply lists and objects may nest.

Secret and output wrappers are counted separately, so that marking a value as secret never makes it too deep to read.
"""

MAX_MESSAGE_BYTES: Final = 400 * 1024 * 1024

NO_PROXY = ("grpc.enable_http_proxy", 0)
"""Every gRPC channel takes this option, so that it reaches the engine or plugin without the environment's proxy."""

SIGNATURE_KEY: Final = "4dabf18193072939515e22adb298388d"
"""An object with this key stands for a secret, an output, a reference, an asset, an archive or a byte string."""

UNKNOWN_TEXT: Final = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
"""The placeholder for an unknown string.

No other placeholder is read by every SDK, so purvey sends it for all types.
"""

UNKNOWN_TEXTS: Final = frozenset(
    {
        UNKNOWN_TEXT,
        "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
        "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
        "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
        "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
        "030794c1-ac77-496b-92df-f27374a8bd58",
        "e48ece36-62e2-4504-bad9-02848725956a",
    }
)


if TYPE_CHECKING:
    # Type checkers narrow `is UNKNOWN` only for an enum. At run time it cannot be an enum, because pydantic would
    # replace the member with its value.
    class Unknown(Enum):
        UNKNOWN = "unknown"

    UNKNOWN: Final = Unknown.UNKNOWN
else:

    class Unknown:
        def __repr__(self) -> str:
            return "UNKNOWN"

        __reduce__ = __repr__  # Makes `copy` and `pickle` return the one UNKNOWN object.

    UNKNOWN = Unknown()


@dataclass(frozen=True, slots=True, repr=False)
class SecretValue:
    value: Value

    def __repr__(self) -> str:
        return "[secret]"


@dataclass(frozen=True, slots=True)
class OutputValue:
    """A value that was an Output in the caller. `value` is a SecretValue if it was secret, and UNKNOWN if unknown."""

    value: Value
    dependencies: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ResourceValue:
    """A reference to a resource. A component has no ID."""

    urn: str
    id: str | Unknown | None = None
    package_version: str = ""


Value: TypeAlias = (
    "bool | int | float | str | bytes | list[Value] | dict[str, Value] | Unknown | SecretValue | OutputValue"
    " | ResourceValue | Asset | Archive | None"
)
"""A `bytes` value is a string that is not valid UTF-8, which Pulumi calls a byte string."""
Properties: TypeAlias = dict[str, Value]


def secret(value: Value) -> Value:
    """`value` marked as secret, unless it is marked already or is null."""
    return value if value is None or type(value) is SecretValue else SecretValue(value)
