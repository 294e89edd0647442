"""Turns a component's inputs, or its method's arguments, into the author's model.

A value is "marked" if it is or contains a secret, an unknown or a value with dependencies. The values are first
validated as plain values, since an Output would crash a constraint. Then each marked part becomes an Output, at the
nearest level that is declared as `Input`. For example, a secret element of a `list[Input[str]]` becomes an Output by
itself, while a secret element of an `Input[list[str]]` makes the whole list an Output.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from purvey._codec.compare import same
from purvey._codec.dump import Dumper, DumpError
from purvey._codec.fitting import narrow, part
from purvey._codec.load import Problem, Validator, field_value, load, with_changes
from purvey._codec.renames import current_path
from purvey._components import children, internals, lifting
from purvey._components.handles import resolve
from purvey._components.session import Session
from purvey._operations import arguments
from purvey._types import adapters
from purvey._types.shapes import Array, Map, Primitive, Record, ResourceShape, Shape
from purvey._values.model import UNKNOWN, OutputValue, Properties, ResourceValue, SecretValue, Value
from purvey._values.paths import MapKey, Path
from purvey._values.redaction import Redactor, secret_texts
from purvey._values.walk import dependencies, has_bytes, has_secret, has_unknown, specials, unwrap


def incoming(
    session: Session, shape: Record, given: Properties, depends: Mapping[str, Sequence[str]], *, loose: bool = False
) -> Any:
    """Validates `given` and returns the author's model.

    With `loose`, the rules of Pulumi's own component host apply: any input may be an Output, and an omitted key stays
    out of its dict.
    """
    values = arguments.prepared(session.operation, shape, given)
    reason = "a component cannot take bytes that are not UTF-8 text, since Pulumi's Python runtime cannot pass them on"
    arguments.refuse(session.operation, [Problem((key,), reason) for key in values if has_bytes(values[key])], values)
    for name, urns in depends.items():
        key = str(current_path(shape, (name,))[0])
        # Use `depends` only for an input that has no output values. Output values say which part of the input has each
        # dependency, but some SDKs do not send them.
        if urns and key in values and not any(type(item) is OutputValue for item in specials(values[key])):
            values[key] = OutputValue(values[key], tuple(urns))
    validator = Validator(resolve, omit_absent=loose)
    instance = validator.validate(shape, values)
    wrapper = _Wrapper(session, loose, shape.may_rewrite)
    wrapped = wrapper.fields(shape, values, instance, (), False)
    arguments.refuse(session.operation, validator.problems + wrapper.problems, values)
    if shape.may_rewrite and wrapped is not UNKNOWN:
        unvalidated = load(shape, values, resolve)
        children.remember(wrapped, _Wrapper(session, loose, False).fields(shape, values, unvalidated, (), False))
    return wrapped


class _Lift(Exception):
    """Raised when a marked part cannot become an Output by itself, so that the enclosing Input becomes one instead."""


def _is_marked(value: Value) -> bool:
    return has_unknown(value) or any(type(item) in (SecretValue, OutputValue) for item in specials(value))


class _Wrapper:
    """Walks the wire values beside the validated instance, and puts Outputs back in place of the marked parts."""

    def __init__(self, session: Session, loose: bool, rewritten: bool) -> None:
        self.problems: list[Problem] = []
        self._session = session
        self._loose = loose
        self._rewritten = rewritten

    def wrap(self, shape: Shape, value: Value, instance: Any, path: Path, sheltered: bool) -> Any:
        """Returns `instance` with its Outputs restored. `sheltered` is true if an enclosing level is an Input."""
        if not _is_marked(value) or (type(value) is ResourceValue and instance is not UNKNOWN):
            return instance
        eventual = shape.eventual or self._loose
        if type(value) in (dict, list):
            try:
                return self._parts(narrow(shape, value), value, instance, path, sheltered or eventual)
            except _Lift:
                pass
        if eventual:
            return self._output(shape, value, instance)
        if sheltered:
            raise _Lift
        if type(value) is OutputValue and type(value.value) is not SecretValue and value.value is not UNKNOWN:
            # A plain field can take a known, public value, since the component already depends on the value's source.
            # Any Inputs nested in the value still get the dependency.
            return self.wrap(shape, _pushed_down(value), instance, path, False)
        if not has_secret(value) and not has_unknown(value):
            return instance
        what = "a secret" if has_secret(value) else "a value that is not known yet"
        advice = "pass a plain value, or have the provider declare it as Input[...]"
        self.problems.append(Problem(path, f"this input is plain, so it cannot take {what}; {advice}"))
        return instance

    def fields(self, shape: Record, value: Properties, instance: Any, path: Path, sheltered: bool) -> Any:
        changes = {}
        hidden = secret_texts(value) if self._rewritten and adapters.has_validators(shape.type.cls) else set()
        for key, field in shape.type.settable.items():
            given, inner = value.get(key), UNKNOWN if instance is UNKNOWN else field_value(instance, field)
            if hidden and not has_secret(given) and copies(field.shape, given, inner, hidden):
                given = OutputValue(SecretValue(_dumped(field.shape, inner)), tuple(dependencies(value)))
            if _is_marked(given):
                changes[field.name] = self.wrap(field.shape, given, inner, (*path, key), sheltered)
        return with_changes(instance, changes) if changes and instance is not UNKNOWN else instance

    def _parts(self, shape: Shape, value: Any, instance: Any, path: Path, sheltered: bool) -> Any:
        if isinstance(shape, Record) and type(value) is dict and (instance is not UNKNOWN or not sheltered):
            return self.fields(shape, value, instance, path, sheltered)
        if instance is UNKNOWN and isinstance(shape, Array | Map) and not sheltered and not has_unknown(value):
            return instance  # Validation failed, and has recorded the problem already.
        if not isinstance(instance, dict if type(value) is dict else list | tuple | set | frozenset | deque):
            raise _Lift
        keyed = type(value) is dict
        steps: list[str | int] = [MapKey(key) for key in value] if keyed else list(range(len(value)))
        items = list(instance.values() if isinstance(instance, dict) else instance)
        if not self._in_step(shape, value, instance):
            # Validation may have reordered or changed the elements, so there is no telling which was secret or had
            # dependencies. Each element becomes an Output with the secrecy and the dependencies of the whole
            # collection.
            if not (part(shape, 0).eventual or self._loose):
                raise _Lift
            wrapped = [self._output(shape, value, item, known=item is not UNKNOWN) for item in items]
        else:
            pairs = zip(steps, items, strict=True)
            wrapped = [
                self.wrap(part(shape, step), value[step], item, (*path, step), sheltered) for step, item in pairs
            ]
        return dict(zip(instance, wrapped, strict=True)) if keyed else type(instance)(wrapped)

    def _output(self, shape: Shape, value: Value, instance: Any, known: bool | None = None) -> Any:
        if known is None:
            by_id = any(isinstance(below, ResourceShape) and below.by_reference for below in shape.descendants())
            known = not (has_unknown(value) if by_id else any(item is UNKNOWN for item in specials(value)))
        if type(value.value if type(value) is OutputValue else value) is SecretValue:
            self._session.hide(instance)  # Validation may have rewritten the secret, so mask this form too.
        resources = map(internals.dependency, dependencies(value))
        output = internals.output(instance, known=known, secret=has_secret(value), resources=resources)
        return lifting.arrived(output, Primitive(type="boolean") if type(instance) is bool else shape, instance)

    def _in_step(self, shape: Shape, value: list[Value] | Properties, instance: Any) -> bool:
        """Whether the elements of `instance` still match those of `value` one for one, in the same order."""
        if len(instance) != len(value) or (isinstance(shape, Array) and shape.unordered):
            return False
        if not self._rewritten or has_unknown(value):
            return True
        dumped = _dumped(shape, instance)
        keys = unwrap(dumped)
        return same(shape, value, dumped) and (not isinstance(keys, dict) or list(keys) == list(value))


def _dumped(shape: Shape, instance: Any) -> Value:
    """Converts a validated value back into a wire value, with UNKNOWN for what cannot be converted."""
    try:
        return Dumper(live=lambda shape, item, path: UNKNOWN).dump(shape, instance)
    except DumpError:
        return UNKNOWN


def copies(shape: Shape, given: Value, instance: Any, hidden: set[str]) -> bool:
    """Whether a validator has written one of the `hidden` texts into a field."""
    if instance is UNKNOWN:
        return False
    dumped = _dumped(shape, instance)
    return Redactor(hidden, by_line=False).finds(dumped) and not same(shape, given, dumped)


def _pushed_down(output: OutputValue) -> Value:
    """Moves the dependencies of an output value onto each of its elements."""
    value = output.value
    if type(value) is dict:
        return {key: _depending(item, output) for key, item in value.items()}
    return [_depending(item, output) for item in value] if type(value) is list else value


def _depending(value: Value, on: OutputValue) -> Value:
    if type(value) is OutputValue:
        return OutputValue(value.value, value.dependencies + on.dependencies)
    return value if value is None else OutputValue(value, on.dependencies)
