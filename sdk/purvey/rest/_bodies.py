"""Converts a `RestResource`'s args into request bodies, and the API's replies into its state."""

import logging
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from purvey._codec import remote
from purvey._errors import ProviderError
from purvey._types.markers import Unreadable
from purvey._types.shapes import Field, Record
from purvey.rest import _http

log = logging.getLogger("purvey.rest")

_MASKED = re.compile(r"(?i)^\**$|\*{3}|\.{3}|[\u2022\u2026]|redacted")
"""What servers show in place of a secret, such as `sk-****cdef`."""
_Data = dict[str, Any]


def value_of(field: Field, data: Any) -> Any:
    """The value at the field's place in the API's JSON, or None."""
    return _http.dig(data, remote.place_of(field))


def body_of(shape: Record, args: Any, names: Collection[str]) -> _Data | None:
    """A request body with those inputs in `names` that are set, or None if there are no `names`."""
    fields, whole = shape.type.by_name, args.to_remote()
    body: _Data = {}
    for field in (field for name, field in fields.items() if name in names):
        if (value := value_of(field, whole)) is not None:
            remote.put(body, field, value)
    return body if names else None


def state_of(shape: Record, data: _Data, ids: _Data, earlier: Mapping[str, Any]) -> Any:
    """The state that a reply describes. Values that the reply lacks or masks come from `earlier`."""
    fields, cls = shape.type.by_name, shape.type.cls
    extra = dict(ids)
    for name in fields.keys() & earlier.keys() - ids.keys():
        found = value_of(fields[name], data)
        hidden = fields[name].shape.marker(Unreadable) and (not isinstance(found, str) or _MASKED.search(found))
        if earlier[name] is not None and (hidden or (found is None and (fields[name].required or not data))):
            extra[name] = earlier[name]

    def attempt(more: _Data) -> Any:
        return cls.from_remote(data, **extra | more)

    with suppress(ProviderError):
        return attempt({})
    # One optional field of the wrong type should not make the object impossible to manage.
    optional = {name: None for name, field in fields.items() if field.shape.nullable and name not in extra}
    attempt(optional)
    for name in list(optional):
        with suppress(ProviderError):
            attempt({other: None for other in optional if other != name})
            del optional[name]
    log.warning("the API's %s is not of the declared type, and was left out", " and ".join(optional))
    return attempt(optional)
