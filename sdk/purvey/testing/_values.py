"""Converts the values that a test writes into wire values, and wire values into what a test reads."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from purvey._codec.dump import Dumper
from purvey._codec.fitting import fits, part, tags_agree
from purvey._codec.load import field_value, load
from purvey._codec.renames import current_path
from purvey._types.markers import is_eventual
from purvey._types.shapes import ANY, Array, Map, OneOf, Record, Shape
from purvey._values import model, paths
from purvey._values.model import Archive, Asset, OutputValue, Properties, ResourceValue, SecretValue, Value
from purvey._values.paths import Path, parse_urn, wire_name
from purvey._values.walk import as_properties, map_values, reveal, steps, unwrap
from purvey.testing._results import Step

UNKNOWN: Any = model.UNKNOWN
"""Stands for a value that a preview does not know yet.

Put it at any depth in the dict of inputs for `Harness.preview`. A preview's `Step` has it in place of each output that
is unknown, so you can assert `step.state.url is UNKNOWN`.
"""

_LENIENT = Dumper(lenient=True)


def secret(value: Any) -> Any:
    """Marks a value as secret, as a program does with `pulumi.Output.secret`.

    The result can go at any depth in a dict of inputs, arguments, config or stubbed outputs, as in
    `{"password": secret("hush")}`. It cannot go in an instance of a model.
    """
    return model.secret(value)


def output(value: Any) -> Any:
    """Marks a value as an `Output` that is known, as when a program passes one resource's output to a component.

    The component then gets an `Output` in an `Input[...]` field, where a bare value would arrive as it is. The result
    can go wherever that of `secret` can, as in `{"name": output("web")}`.
    """
    return OutputValue(value)


def to_properties(shape: Shape, given: object) -> Properties:
    """What a program would send for an instance, or for a dict with Python's field names."""
    bare = given.value if type(given) is SecretValue else given
    record = shape.type if isinstance(shape, Record) else None
    if not (bare is None or isinstance(bare, Mapping) or (record and record.cls in type(bare).__mro__)):
        wanted = f"a {record.name} or a dict" if record else "a dict"
        raise TypeError(f"expected {wanted}, not a {type(bare).__name__}")
    return as_properties(to_wire(shape, {} if bare is None else given))


def to_wire(shape: Shape, value: Any) -> Value:
    """Converts a test's value. A part that does not fit `shape` passes unchanged, so that the provider refuses it."""
    if value is UNKNOWN or value is None:
        return value
    if type(value) is SecretValue:
        return model.secret(to_wire(shape, value.value))
    if type(value) is OutputValue:
        return OutputValue(to_wire(shape, value.value))
    if is_eventual(value):
        raise TypeError("a test cannot pass an Output of Pulumi's own; use output(value) from purvey.testing")
    if isinstance(value, Step):
        return ResourceValue(value.urn, (value.id or UNKNOWN) if value._custom else None)
    written = _parts(shape, value)
    return model.secret(written) if shape.secret else written


def _parts(shape: Shape, value: Any) -> Value:
    if isinstance(shape, OneOf) and isinstance(value, Mapping | list | tuple):
        kinds = (Record, Map) if isinstance(value, Mapping) else (Array,)
        members = [member for member in shape.members if isinstance(member, kinds)]
        members = [member for member in members if tags_agree(member, value, field_value)] or members
        if tried := [(member, to_wire(member, value)) for member in members]:
            return next((written for member, written in tried if not tried[1:] or fits(member, written)), tried[0][1])
    if isinstance(shape, Record) and type(value) is shape.type.cls and not isinstance(value, Mapping):
        value = {field.name: field_value(value, field) for field in shape.type.settable.values()}
    if isinstance(shape, Record) and isinstance(value, Mapping):
        keys = {field.name: field.wire for field in shape.type.fields}
        keys |= {key: wire_name(key) for key in map(str, value) if wire_name(key) in shape.type.renamed}
        renamed = {keys.get(key) or str(key): item for key, item in value.items() if item is not None}
        return {key: to_wire(part(shape, *current_path(shape, (key,))), item) for key, item in renamed.items()}
    if isinstance(value, Mapping):
        keyed = shape.key if isinstance(shape, Map) else ANY
        return {str(reveal(to_wire(keyed, key))): to_wire(part(shape, ""), item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_wire(part(shape, index), item) for index, item in enumerate(value)]
    return _LENIENT.dump(shape, value)


def unmarked(values: Properties) -> Properties:
    """Drops the keys that start with two underscores, which hold purvey's own bookkeeping."""
    return {key: value for key, value in values.items() if not key.startswith("__")}


def plain(values: Properties) -> dict[str, Any]:
    return dict(load(ANY, unmarked(values)))


def provider_name(reference: str) -> str | None:
    """The name in a provider's reference, or None for a default provider."""
    name = parse_urn(reference.rpartition("::")[0]).name if reference else "default"
    return None if name == "default" else name


def hashes_only(values: Properties) -> Properties:
    """Reduces each asset or archive that has a hash to that hash, as the engine does for stored values."""
    return map_values(values, lambda x: type(x)(hash=x.hash) if isinstance(x, Asset | Archive) and x.hash else x)


def secret_paths(values: Properties) -> frozenset[str]:
    def is_secret(value: Value) -> bool:
        return type(value.value if type(value) is OutputValue else value) is SecretValue

    return frozenset(map(paths.render, _find(unmarked(values), is_secret)))


def unknown_paths(values: Properties) -> frozenset[str]:
    return frozenset(map(paths.render, _find(unmarked(values), lambda value: unwrap(value) is UNKNOWN)))


def _find(value: Value, wanted: Callable[[Value], bool], path: Path = ()) -> Iterator[Path]:
    inner = unwrap(value)
    if wanted(value):
        yield path
    else:
        for step, item in steps(inner):
            yield from _find(item, wanted, (*path, step))
