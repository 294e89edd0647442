"""The values that travel: JSON data, plus secrets, unknowns, outputs, references, assets and archives."""

from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any, Final, TypeAlias

Value: TypeAlias = Any
"""None, bool, int, float, str, a list or dict of values, an Asset, an Archive, or one of the classes below."""

Properties: TypeAlias = dict[str, Value]

MAX_SAFE_INTEGER: Final = 2**53 - 1
"""Numbers travel as doubles. Past this one, a number may already have been rounded."""


if TYPE_CHECKING:
    # Type checkers narrow by identity only for an enum, but pydantic would take one for its value.
    class Unknown(Enum):
        UNKNOWN = "unknown"

    UNKNOWN: Final = Unknown.UNKNOWN
else:

    class Unknown:
        def __repr__(self) -> str:
            return "UNKNOWN"

        __reduce__ = __repr__  # A copy is the same object.

    UNKNOWN = Unknown()


@dataclass(frozen=True, slots=True, repr=False)
class SecretValue:
    value: Value

    def __repr__(self) -> str:
        return "[secret]"


@dataclass(frozen=True, slots=True)
class OutputValue:
    """A value that was an Output in the caller. A secret one holds a SecretValue, an unknown one UNKNOWN."""

    value: Value
    dependencies: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ResourceValue:
    """A reference to a resource. A component has no ID."""

    urn: str
    id: str | Unknown | None = None
    package_version: str = ""


def secret(value: Value) -> Value:
    """`value` marked secret, once. Null has nothing to hide."""
    return value if value is None or type(value) is SecretValue else SecretValue(value)
