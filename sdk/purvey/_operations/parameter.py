"""Converts a parameterized plugin's source to and from the bytes that SDKs and stacks carry.

`docs/reference/parameterized.md` describes the format.
"""

import dataclasses
import json
from collections.abc import Collection, Mapping
from typing import Any, NoReturn

from pydantic import BaseModel

from purvey._codec.dump import Dumper, DumpError
from purvey._codec.load import load
from purvey._definitions.model import Factory
from purvey._errors import BadRequest, ProviderError
from purvey._operations.migrations import migrate
from purvey._values.model import SecretValue

MAX_BYTES = 8 * 2**20
_FORMAT = 1
_TOO_LARGE = f"the package's source is over the limit of {MAX_BYTES >> 20} MiB, since every SDK and stack carries it"


def write(factory: Factory, source: object) -> bytes:
    if _surely_too_large(source):
        raise ProviderError(_TOO_LARGE)
    try:
        data = Dumper(keep_nulls=True, private=True).dump(factory.source, source)
        stored = {"format": _FORMAT, "version": factory.version, "source": data}
        value = json.dumps(stored, separators=(",", ":"), ensure_ascii=False, default=_not_data).encode()
    except DumpError as error:
        raise ProviderError(f"{factory.cls.__name__}.load returned no valid {factory.token}: {error}") from None
    if len(value) > MAX_BYTES:
        raise ProviderError(_TOO_LARGE)
    return value


def read(factory: Factory, value: bytes) -> Any:
    """Loads a source by type alone, since a rule that was tightened after it was stored must not block a destroy."""
    if len(value) > MAX_BYTES:
        raise BadRequest(_TOO_LARGE)
    try:
        stored = json.loads(value)
    except (ValueError, RecursionError):
        stored = None
    match stored:
        case {"format": 1, "version": int(version), "source": dict(data)} if version > 0:
            if version <= factory.version:
                return load(factory.source, migrate(factory, "state", data, version))
            raise ProviderError(
                f"this package's source was stored with version {version}, and this plugin has migrations only up to "
                f"version {factory.version}; upgrade the plugin"
            )
        case {"format": int(format)} if format > _FORMAT:
            raise ProviderError("this package was added with a newer purvey than this plugin has; upgrade the plugin")
    raise BadRequest("the package's parameter is damaged, or is another plugin's; run `pulumi package add` again")


def _not_data(value: object) -> NoReturn:
    """Refuses a secret, asset or resource in a source. Definition checks cannot see such a value in an `Any` field."""
    kind = "a secret, and would be stored unencrypted" if type(value) is SecretValue else "an asset or a resource"
    raise DumpError((), f"it holds {kind}")


def _surely_too_large(source: object) -> bool:
    """Whether the source is certain to exceed MAX_BYTES. This avoids encoding a huge source, which would be slow.

    It adds up a lower bound on the size of each part, so False does not mean that the source fits.
    """
    size, parts = 0, [source]
    for part in parts:
        if isinstance(part, BaseModel) or dataclasses.is_dataclass(part):
            part = list(getattr(part, "__dict__", {}).values())
        if isinstance(part, Collection):
            text = isinstance(part, str | bytes)
            size += len(part) * (1 if text else 2)
            if size > MAX_BYTES:
                return True
            parts += () if text else [*part, *part.values()] if isinstance(part, Mapping) else part
    return False
