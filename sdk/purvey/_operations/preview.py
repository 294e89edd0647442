"""Predicts the outputs of a create or update without running it.

An output is predicted as unknown whenever the real operation might give a different value.
"""

from collections.abc import Mapping
from functools import cache

from purvey._codec.compare import same
from purvey._codec.dump import DumpError, dump
from purvey._codec.fitting import at, map_parts, narrow, part
from purvey._codec.load import field_value, load
from purvey._codec.matching import is_ordered
from purvey._errors import ProviderError, suggestion
from purvey._operations.diff import Plan
from purvey._operations.handlers import STATE
from purvey._types import adapters
from purvey._types.markers import Compare, DependsOn, Stable
from purvey._types.members import Kind, place
from purvey._types.shapes import ANY, Anything, Array, Field, Map, Record, Scalar, Shape
from purvey._values import paths
from purvey._values.model import UNKNOWN, Properties, Value
from purvey._values.paths import Path
from purvey._values.walk import child, has_unknown, reveal


def preview(plan: Plan) -> Properties:
    resource, inputs = plan.resource, plan.news.values
    # The stored outputs of an incomplete resource are of no use, because finishing it may change any of them.
    stored = None if plan.stored.incomplete else plan.stored.outputs
    outputs = _Forecast(plan).record(resource.outputs, resource.inputs, reveal(inputs), reveal(stored), (), False)
    outputs.pop("id", None)
    if "preview" in resource.handlers and plan.args is not None:
        outputs = _adjusted(plan, outputs)
    return plan.recorded(outputs)


class _Forecast:
    """Predicts each output from the new inputs, the stored state and the markers."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._resource, self._news = plan, plan.resource, plan.news
        self._changed = {change.path for change in (*plan.changes, *plan.noted, *plan.waived)}
        self._changed_below = {path[:length] for path in self._changed for length in range(len(path))}

    def _touched(self, path: Path) -> bool:
        """Whether an input has changed at `path`, above it or below it."""
        return path in self._changed_below or any(path[: n + 1] in self._changed for n in range(len(path)))

    def record(self, state: Record, inputs: Shape, new: Value, stored: Value, path: Path, echoed: bool) -> Properties:
        """Predicts the fields of one object. `echoed` says that the state copies this whole object from the inputs."""
        outputs: Properties = {}
        for field in state.type.fields:
            twin = inputs.type.twin(field) if isinstance(inputs, Record) and not field.member.derived else None
            old = stored[field.wire] if type(stored) is dict and field.wire in stored else UNKNOWN
            depends = field.shape.marker(DependsOn)
            by_name = self._resource.inputs.type.by_name
            if depends and any(self._touched((by_name[name].wire,)) for name in depends.inputs):
                outputs[field.wire] = UNKNOWN
            elif twin is None:
                outputs[field.wire] = old if depends or field.shape.marker(Stable) else self._stable(field.shape, old)
            else:
                inherits = _inherits(field, twin) and (self._passes_through(twin) if not path else echoed)
                here = (*path, twin.wire)
                outputs[field.wire] = self._value(field.shape, twin.shape, child(new, twin.wire), old, here, inherits)
        return outputs

    def _stable(self, state: Shape, stored: Value) -> Value:
        """Predicts an output that has no input. Only the `Stable` and `DependsOn` fields inside it can be known."""
        if isinstance(state, Record) and type(stored) is dict and state.markers_below & {Stable, DependsOn}:
            return self.record(state, ANY, None, stored, ("",), False)
        return UNKNOWN

    def _value(self, state: Shape, inputs: Shape, new: Value, stored: Value, path: Path, echoed: bool) -> Value:
        """Predicts an output that has an input of the same name, whose value is `new`."""
        if stored is not UNKNOWN and not self._touched(path):
            return self._unchanged(state, inputs, new, stored, path)
        if new is None or new is UNKNOWN or inputs.marker(Compare) or paths.render(path) in self._news.generated:
            return UNKNOWN
        inputs = narrow(inputs, new)
        state = narrow(state, new)
        if isinstance(state, Record) and isinstance(inputs, Record) and (echoed or type(stored) is dict):
            return self.record(state, inputs, new, stored, path, echoed)
        old = at(self._plan.stored.inputs.values, path)
        # If the stored output differs from the old input, the server altered that input, and may alter the new one too.
        altered = (
            stored is not UNKNOWN and (old is not None or isinstance(inputs, Map)) and not same(inputs, old, stored)
        )
        if not echoed or altered or inputs.marker(Compare):
            return UNKNOWN
        if isinstance(inputs, Map) or (isinstance(inputs, Array) and is_ordered(inputs)):
            if isinstance(inputs, Map) and isinstance(inputs.key, Scalar):
                return UNKNOWN  # Keys such as dates or UUIDs may come back with a different spelling.
            held = stored if type(stored) is dict else {}
            return map_parts(
                inputs,
                new,
                lambda shape, item, step: self._value(
                    part(state, step), shape, item, held.get(str(step), UNKNOWN), (*path, step), True
                ),
            )
        if has_unknown(new):
            return new if isinstance(inputs, Anything) and inputs is not ANY else UNKNOWN
        # The elements of a set or keyed list have no fixed places. So if the server could alter an element, the whole
        # collection is unknown.
        if any(isinstance(below, Record) or below.marker(Compare) for below in inputs.descendants()):
            return UNKNOWN
        return reveal(STATE.dump(inputs, load(inputs, new)))

    def _unchanged(self, state: Shape, inputs: Shape, new: Value, stored: Value, path: Path) -> Value:
        """Predicts an output whose input has not changed.

        It keeps its stored value, but nested outputs may be unknown.
        """
        if state.marker(Stable):
            return stored
        state, inputs = narrow(state, stored), narrow(inputs, stored if new is None else new)
        if isinstance(state, Record) and type(stored) is dict:
            return self.record(state, inputs, new, stored, path, False) if isinstance(inputs, Record) else UNKNOWN
        if not isinstance(state, Array | Map):
            return stored
        return map_parts(
            state,
            stored,
            lambda shape, item, step: self._unchanged(shape, part(inputs, step), None, item, (*path, step)),
        )

    def _passes_through(self, field: Field) -> bool:
        """Whether a top-level input reaches the state as it was given, with no validator or handler changing it."""
        inputs, state = self._resource.inputs, self._resource.outputs
        if not adapters.whole_validators(state.type.cls) <= adapters.whole_validators(inputs.type.cls):
            return False
        if self._plan.args is None:
            waiting = adapters.whole_validators(inputs.type.cls) or adapters.converts_strings(inputs.type.cls)
            return not (waiting or field.validators or field.shape.may_rewrite or "check" in self._resource.handlers)
        try:
            return same(
                field.shape, self._news.values.get(field.wire), dump(field.shape, field_value(self._plan.args, field))
            )
        except DumpError:
            return False


@cache
def _inherits(field: Field, twin: Field) -> bool:
    """Whether a state field and its input `twin` come from one declaration, such as a field of a shared base class.

    The answer is False if the two have different field validators.
    """
    if {found.cls_var_name for found in field.validators} != {found.cls_var_name for found in twin.validators}:
        return False
    mine, theirs = field.member.owner, twin.member.owner
    return mine is theirs or (field.record.kind is Kind.DICT and place(mine, field.name) == place(theirs, twin.name))


def _adjusted(plan: Plan, outputs: Properties) -> Properties:
    """Calls the `preview` handler, and returns `outputs` with the handler's edits."""
    fields = {name: field for name, field in plan.resource.outputs.type.by_name.items() if name != "id"}
    known = {name: load(f.shape, outputs[f.wire]) for name, f in fields.items() if not has_unknown(outputs[f.wire])}
    given = dict(known)
    result = plan.handlers(preview=True).call("preview", plan.args, given)
    result = given if result is None else result
    if not isinstance(result, Mapping):
        raise ProviderError(
            f"preview must return a dict of outputs by Python name, not {type(result).__name__}; edit the dict "
            "`outputs` that it is given, and return that"
        )
    adjusted = outputs | {fields[name].wire: UNKNOWN for name in known.keys() - result.keys()}
    for name, value in result.items():
        if name not in fields:
            hint = suggestion(name, fields)
            raise ProviderError(f"preview returned {name!r}, which is not the Python name of an output{hint}")
        try:
            adjusted[fields[name].wire] = STATE.dump(fields[name].shape, value, (fields[name].wire,))
        except DumpError as error:
            raise ProviderError(f"preview returned an invalid output: {error}") from None
    return adjusted
