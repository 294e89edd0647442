"""Inspects and rewrites wire values at every depth."""

from collections.abc import Callable, Iterable, Iterator

from purvey._values.model import (
    UNKNOWN,
    Archive,
    Asset,
    OutputValue,
    Properties,
    ResourceValue,
    SecretValue,
    Value,
    digest,
    secret,
)

_SCALARS = frozenset({str, int, float, bool, type(None)})


def unwrap(value: Value) -> Value:
    """`value` without the secret and output wrappers at its top."""
    while type(value) is SecretValue or type(value) is OutputValue:
        value = value.value
    return value


def entries(value: Value) -> Properties:
    """The entries of an object, without the wrappers at its top. Any other value has none."""
    inner = unwrap(value)
    return inner if type(inner) is dict else {}


def elements(value: Value) -> list[Value]:
    """The elements of a list, without the wrappers at its top. Any other value has none."""
    inner = unwrap(value)
    return inner if type(inner) is list else []


def as_properties(value: Value) -> Properties:
    """The entries of an object, for the top level of a message.

    The top level cannot be secret as a whole, so each entry of a secret object is marked instead.
    """
    return {key: secret(item) for key, item in entries(value).items()} if type(value) is SecretValue else entries(value)


def reveal(value: Value) -> Value:
    """A copy of `value` with no secret or output wrapper at any depth."""
    value = unwrap(value)
    if type(value) is dict:
        return {key: item if type(item) in _SCALARS else reveal(item) for key, item in value.items()}
    if type(value) is list:
        return [item if type(item) in _SCALARS else reveal(item) for item in value]
    return value


def specials(value: Value) -> Iterator[Value]:
    """Every part of `value` that is not plain JSON data, including the parts inside secrets and outputs."""
    pending = [value]
    while pending:
        item = pending.pop()
        if type(item) in _SCALARS:
            continue
        if type(item) is dict:
            pending.extend(item.values())
        elif type(item) is list:
            pending.extend(item)
        else:
            yield item
            if type(item) is SecretValue or type(item) is OutputValue:
                pending.append(item.value)


def has_secret(value: Value) -> bool:
    return any(type(item) is SecretValue for item in specials(value))


def has_bytes(value: Value) -> bool:
    return any(type(item) is bytes for item in specials(value))


def has_unknown(value: Value) -> bool:
    return any(item is UNKNOWN or (type(item) is ResourceValue and item.id is UNKNOWN) for item in specials(value))


def dependencies(value: Value) -> set[str]:
    return {urn for item in specials(value) if type(item) is OutputValue for urn in item.dependencies}


def steps(value: Value) -> Iterable[tuple[str | int, Value]]:
    """The entries of an object or the elements of a list, each with its key or index."""
    return value.items() if type(value) is dict else enumerate(value) if type(value) is list else ()


def leaves(value: Value) -> Iterator[Value]:
    value = unwrap(value)
    if type(value) is dict or type(value) is list:
        for item in value.values() if type(value) is dict else value:
            yield from leaves(item)
    else:
        yield value


def map_leaves(value: Value, change: Callable[[Value], Value]) -> Value:
    """A copy of `value` with `change` applied to everything but lists, objects and wrappers."""
    if type(value) is dict:
        return {key: map_leaves(item, change) for key, item in value.items()}
    if type(value) is list:
        return [map_leaves(item, change) for item in value]
    if type(value) is SecretValue:
        return SecretValue(map_leaves(value.value, change))
    if type(value) is OutputValue:
        return OutputValue(map_leaves(value.value, change), value.dependencies)
    return change(value)


def map_values(values: Properties, change: Callable[[Value], Value]) -> Properties:
    """`map_leaves` for a whole set of properties."""
    return {key: map_leaves(item, change) for key, item in values.items()}


def child(value: Value, step: str | int) -> Value:
    """The entry or element `step` of `value`, or None.

    A part of a secret is secret, and a part of an unknown is unknown.
    """
    if value is None:
        return None
    inner = unwrap(value)
    if type(inner) is dict:
        found = inner.get(step) if isinstance(step, str) else None
    elif type(inner) is list:
        found = inner[step] if isinstance(step, int) and step < len(inner) else None
    else:
        found = UNKNOWN if inner is UNKNOWN else None
    return secret(found) if type(value) is SecretValue else found


def equal(a: Value, b: Value) -> bool:
    """Compares two values as the engine does.

    Null equals absent, assets are compared by hash, secrecy is ignored, and unknowns always differ.
    """
    a, b = unwrap(a), unwrap(b)
    if type(a) is dict:
        return type(b) is dict and all(equal(a.get(key), b.get(key)) for key in a.keys() | b.keys())
    if type(a) is list:
        return type(b) is list and len(a) == len(b) and all(map(equal, a, b))
    if isinstance(a, Asset | Archive):
        return isinstance(b, type(a)) and _same_content(a, b)
    if type(b) is ResourceValue and type(a) is str:
        a, b = b, a
    if type(a) is ResourceValue and type(b) is str:
        # A stack may hold a bare ID in place of a reference. In a union or an `Any`, that ID stays a plain string.
        return (a.id or a.urn) == b
    if type(a) is ResourceValue and type(b) is ResourceValue:
        # Where the type declares a reference, a bare ID has been converted to a reference with no URN.
        return (a.urn == b.urn or not a.urn or not b.urn) and a.id == b.id and a.id is not UNKNOWN
    if a is UNKNOWN or (type(a) is bool) != (type(b) is bool):
        return False
    return bool(a == b or (a != a and b != b))


def _same_content(a: Asset | Archive, b: Asset | Archive) -> bool:
    first, second = digest(a), digest(b)
    if first is not None and second is not None:
        return first == second
    if isinstance(a, Archive) and isinstance(b, Archive) and a.assets is not None and b.assets is not None:
        return equal(dict(a.assets), dict(b.assets))
    return (a.path or a.uri) is not None and (a.path, a.uri) == (b.path, b.uri)


def lowered(value: Value) -> Value:
    """Replaces each output value with the value inside."""
    if type(value) is OutputValue:
        return lowered(value.value)
    if type(value) is SecretValue:
        return secret(lowered(value.value))
    if type(value) is dict:
        return {key: lowered(item) for key, item in value.items()}
    return [lowered(item) for item in value] if type(value) is list else value
