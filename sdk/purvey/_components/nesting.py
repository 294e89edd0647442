"""Reaches the Outputs and other values inside an author's collections, models and dataclasses."""

import copy
import dataclasses
import functools
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import pulumi
from pydantic import BaseModel

from purvey._codec.load import with_changes
from purvey._types.annotations import Unsupported, mentions
from purvey._types.markers import Eventual
from purvey._types.members import members

_COLLECTIONS = (list, tuple, set, frozenset, deque)


@functools.lru_cache(maxsize=1024)
def _fields(cls: type) -> tuple[str, ...]:
    """The fields of a model or dataclass, except those declared as `Output[...]`, which are meant to stay Outputs."""
    if issubclass(cls, BaseModel):
        names = list(cls.model_fields)
    elif dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls)]
    else:
        return ()
    kept = set()
    with suppress(Unsupported):
        kept = {member.name for member in members(cls, {}) if mentions(member.annotation, Eventual.OUTPUT)}
    return tuple(name for name in names if name not in kept)


def parts(value: Any) -> dict[str, Any]:
    stored = getattr(value, "__dict__", {})  # Going around the attribute keeps a deprecated field from warning.
    names = _fields(value.__class__)
    return {name: stored[name] if name in stored else getattr(value, name, None) for name in names}


def is_container(value: Any) -> bool:
    return isinstance(value, (Mapping, *_COLLECTIONS)) or bool(_fields(value.__class__))


def leaves(value: Any) -> Iterator[Any]:
    """Yields each value inside `value` that is not itself a collection, a model or a dataclass."""
    pending, seen = [value], set()
    while pending:
        item = pending.pop()
        if not is_container(item):
            yield item
        elif id(item) not in seen:
            seen.add(id(item))
            inner = parts(item) or item
            pending.extend(inner.values() if isinstance(inner, Mapping) else inner)


def map_leaves(value: Any, change: Callable[[Any], Any], _above: tuple[int, ...] = ()) -> Any:
    """A copy of `value` with `change` applied to each of its leaves. No validator runs."""
    if id(value) in _above:
        return value
    inner = functools.partial(map_leaves, change=change, _above=(*_above, id(value)))
    if isinstance(value, Mapping):
        changed = copy.copy(value) if isinstance(value, dict) else {}
        changed.update({key: inner(item) for key, item in value.items()})
        return changed
    if isinstance(value, _COLLECTIONS):
        return getattr(value, "_make", type(value))(map(inner, value))  # A named tuple is made by `_make`.
    if _fields(value.__class__):
        return with_changes(value, {name: inner(item) for name, item in parts(value).items()})
    return change(value)


def gathered(value: Any) -> pulumi.Output[Any] | None:
    """Turns a model, dataclass or set that holds Outputs into one Output. `Output.from_input` ignores those types."""
    if not (type(value) in (set, frozenset, deque) or _fields(value.__class__)):
        return None
    outputs = [leaf for leaf in leaves(value) if isinstance(leaf, pulumi.Output)]
    if not outputs:
        return None

    def fill(results: list[Any]) -> Any:
        by_id = dict(zip(map(id, outputs), results, strict=True))
        return map_leaves(value, lambda leaf: by_id.get(id(leaf), leaf))

    return pulumi.Output.all(*outputs).apply(fill)
