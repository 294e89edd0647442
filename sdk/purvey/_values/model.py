"""Defines wire values: JSON data, plus secrets, unknowns, outputs, references, assets, archives and bytes."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, TypeAlias, TypeVar, dataclass_transform

from purvey._errors import ProviderError

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def frozen(*, kw_only: bool = False) -> Callable[[type[T]], type[T]]:
    """Makes a dataclass that compares by identity, and that only the type checker treats as frozen.

    `dataclass` compiles up to six methods for each class, at every start of a plugin. This compiles none. In return,
    making an instance takes about a microsecond, and only the type checker verifies the arguments.
    """

    def define(cls: Any) -> Any:
        cls.__doc__ = cls.__doc__ or cls.__name__  # Without a docstring, `dataclass` spends time making one.
        dataclass(cls, init=False, eq=False, repr=False, kw_only=kw_only)
        # An instance holds its own defaults, because a function that it found on the class would become a method.
        defaults = {item.name: item.default for item in fields(cls) if item.default is not MISSING}
        factories = [(item.name, item.default_factory) for item in fields(cls) if item.default_factory is not MISSING]

        def initialise(self: object, /, *values: object, **named: object) -> None:
            if values:
                named.update(zip(cls.__match_args__, values, strict=False))
            for name, factory in factories:
                if name not in named:
                    named[name] = factory()
            self.__dict__ = defaults | named

        cls.__init__ = initialise
        return cls

    return define


class Comparable:
    """Gives a dataclass the equality, hash and repr that `dataclass` would otherwise compile at every start."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self: Any) -> int:
        return hash(tuple(getattr(self, item.name) for item in fields(self) if item.hash is not False))

    def __repr__(self: Any) -> str:
        shown = (f"{item.name}={getattr(self, item.name)!r}" for item in fields(self) if item.repr)
        return f"{type(self).__name__}({', '.join(shown)})"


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


@dataclass(eq=False, repr=False)
class SecretValue(Comparable):
    """A value that the engine encrypts in the stack and hides in its output."""

    value: Value

    def __repr__(self) -> str:
        return "[secret]"


@dataclass(eq=False, repr=False)
class OutputValue(Comparable):
    """A value that was an Output in the caller. `value` is a SecretValue if it was secret, and UNKNOWN if unknown."""

    value: Value
    dependencies: tuple[str, ...] = ()


@dataclass(eq=False, repr=False)
class ResourceValue(Comparable):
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


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class _Content(Comparable):
    """The fields that `Asset` and `Archive` share."""

    path: str | None = None
    uri: str | None = None
    hash: str | None = None

    def __post_init__(self) -> None:
        """Converts a `pathlib.Path` or a URL object to a string."""
        if isinstance(self.path, os.PathLike):
            object.__setattr__(self, "path", os.fspath(self.path))
        if self.uri is not None:
            object.__setattr__(self, "uri", str(self.uri))

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        # An executable plugin imports this module to start listening, which it does before it loads pydantic.
        return {"type": "is-instance", "cls": cls}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Asset(_Content):
    """The content of one file, which a program passes to a resource.

    ```python
    class PageArgs(Model):
        body: Asset


    assert PageArgs(body=Asset(text="hello")).body.read_bytes() == b"hello"
    ```

    An asset has one of `text`, `path` and `uri`. purvey compares assets by their hashes. An asset that comes back from
    the stack, as in the `state` that a handler gets, has a `hash` and no content. Each argument is also a read-only
    attribute.

    Args:
        path: The path of a local file.
        uri: The address of a remote file.
        hash: The SHA-256 of the content. The engine adds it.
        text: The content itself.
    """

    text: str | None = field(default=None, repr=False)

    def read_bytes(self) -> bytes:
        """Returns the content of an asset that has a `text` or a `path`.

        It raises `ProviderError` if the asset has a `uri`, which you have to fetch yourself, or if it has only a hash.
        """
        if self.text is not None:
            return self.text.encode()
        if self.path is not None:
            return Path(self.path).read_bytes()
        if self.uri is not None:
            raise ProviderError("read_bytes() cannot read a remote asset; fetch its `uri` instead")
        raise ProviderError(
            "this asset has only a hash, because a stack does not store an asset's content; "
            "read the content from the `args` of check, create or update"
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Archive(_Content):
    """A set of files, which a program passes to a resource.

    ```python
    class SiteArgs(Model):
        files: Archive


    args = SiteArgs(files=Archive(assets={"index.html": Asset(text="hello")}))
    ```

    An archive has one of `assets`, `path` and `uri`. purvey compares archives by their hashes. An archive that comes
    back from the stack, as in the `state` that a handler gets, has a `hash` and no content. Each argument is also a
    read-only attribute.

    Args:
        path: The path of a local folder, tar file or zip file.
        uri: The address of a remote archive.
        hash: The SHA-256 of the content. The engine adds it.
        assets: The assets and archives that this archive contains, by name.
    """

    assets: Mapping[str, Asset | Archive] | None = field(default=None, hash=False)


def has_content(item: Asset | Archive) -> bool:
    inline = item.text if isinstance(item, Asset) else item.assets
    return inline is not None or item.path is not None or item.uri is not None


def digest(item: Asset | Archive) -> str | None:
    """Returns the hash that the engine gave. If it gave none, computes the hash of a text or local file asset."""
    if item.hash is None and isinstance(item, Asset) and (item.text is not None or Path(item.path or "").is_file()):
        import hashlib

        return hashlib.sha256(item.read_bytes()).hexdigest()
    return item.hash
