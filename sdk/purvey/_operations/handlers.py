"""Calls a custom resource's handlers, and converts its state and its ID on the way in and out."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any
from uuid import UUID

from purvey._codec.dump import Dumper, DumpError, class_hint
from purvey._codec.load import load
from purvey._codec.matching import Place, project_fields
from purvey._codec.reconcile import Reconciler
from purvey._definitions.model import CustomResource
from purvey._errors import NotFound, ProviderError
from purvey._operations import arguments
from purvey._operations.stored import Incomplete, Stored
from purvey._runtime.operation import LiveContext, Operation
from purvey._types import adapters
from purvey._types.markers import Compare, Replace
from purvey._types.members import Kind
from purvey._types.shapes import Field
from purvey._values.model import Properties, Value
from purvey._values.walk import as_properties, entries, equal, reveal

STATE = Dumper(keep_nulls=True, private=True)

_LOCKED = ("create", "read", "update", "delete")


class Handlers:
    """Calls the handlers of one operation on one instance of the author's class, which is made at the first call."""

    def __init__(
        self,
        operation: Operation,
        resource: CustomResource,
        stored: Stored | None = None,
        inputs: Properties | None = None,
        args: Any = None,
        **known: Any,
    ) -> None:
        """`inputs` are the new inputs, and `args` is their instance. `known` holds the arguments for the Context."""
        self.operation = operation
        self.resource = resource
        self.stored = stored
        self.id = stored.id if stored else ""
        self.inputs = inputs or {}
        self.args = args
        self.memo = dict(stored.memo) if stored else {}
        self._instance: Any = None
        old_args = stored and arguments.best_effort(resource.inputs, stored.inputs.values)
        self.context = _Context(self, old_args=old_args, **known)

    @property
    def recorded(self) -> Properties:
        """The inputs that the stack has or, for a new resource, is going to have."""
        return self.stored.inputs.values if self.stored else self.inputs

    def checkpoint(self, id: str, state: Any) -> None:
        self.id = id

    def instance(self) -> Any:
        if self._instance is None:
            resource = self.resource
            # The state's model is built here, under the lock, so that many handlers do not build it at once.
            if resource.outputs.type.kind is Kind.MODEL and not resource.outputs.type.cls.__pydantic_complete__:
                with adapters.building():
                    resource.outputs.type.cls.model_rebuild(_types_namespace=resource.outputs.local)
            instance = resource.cls.__new__(resource.cls)
            vars(instance).update(self.operation.supply(resource.needs, self.context), context=self.context)
            instance.__init__(**self.operation.supply(resource.handlers.get("__init__", {}), self.context))
            self._instance = instance
        return self._instance

    def call(self, name: str, *args: Any, kwargs: Mapping[str, Any] | None = None, retry: bool = True) -> Any:
        """Calls a handler. With `retry`, it calls the handler again for as long as it raises RetryLater."""
        handler, needs = getattr(self.instance(), name), self.resource.handlers[name]
        locks = self._lock_names() if name in _LOCKED else set()
        self.context.belong_to(self.operation)
        try:
            return self.operation.call(handler, args, kwargs, needs=needs, locks=locks, retry=retry)
        except NotFound:
            if name not in ("read", "delete"):
                raise
            return None

    def _lock_names(self) -> set[str]:
        """The names of the locks to hold, from the resource's `lock=` template.

        If the old and the new inputs give different lock names, both locks are held. An import has no inputs, so the
        template is filled in from the parts of the ID.
        """
        if (lock := self.resource.lock) is None:
            return set()

        def names(*sides: Properties) -> set[str]:
            parts = ({field.name: _canonical(field, side.get(field.wire)) for field in lock.fields} for side in sides)
            return {name for name in map(lock.fill, parts) if name is not None}

        return names(self.inputs, self.recorded) or names({f.wire: self.id_parts().get(f.name) for f in lock.fields})

    def id_parts(self) -> Properties:
        stored = self.stored
        return id_parts(self.resource, self.id, stored.outputs if stored and stored.id == self.id else {}, self.inputs)

    def reconciled(self, outputs: Properties, stored: Properties | None) -> Properties:
        """`outputs` from a read, with all that only the recorded inputs or the `stored` outputs hold."""
        place = Place.top(self.resource.outputs, outputs, stored, self.resource.inputs, self.recorded, self.recorded)
        return entries(Reconciler().state(place))

    def load_state(self, id: str, outputs: Properties) -> Any:
        return load(self.resource.outputs, with_id(self.resource, id, self.reconciled(outputs, outputs)))

    def assumed_outputs(self) -> Properties:
        """The part of the state that repeats the inputs, for an object that cannot be read."""
        return project_fields(self.resource.outputs, self.resource.inputs, self.recorded)

    def dump_state(self, handler: str, state: Any) -> Properties:
        """Checks a state that `handler` returned, and gives its outputs."""
        try:
            dumped = as_properties(STATE.dump(self.resource.outputs, state))
        except DumpError as error:
            shape = self.resource.outputs
            hint = class_hint(shape, state, "state")
            if str(error).endswith("got a Output"):
                hint = ". A state holds plain values, so declare the field as T, not Output[T], and give it a plain T"
            raise ProviderError(f"{handler} returned an invalid {shape.type.name}: {error}{hint}") from None
        self.operation.secrets.admit(self.resource.outputs, dumped, returned=True)
        return {key: value for key, value in dumped.items() if key != "id"}

    def salvage(self, state: Any) -> tuple[Properties, bool]:
        """Dumps the valid fields of `state`, which may be invalid or None, and says whether those are all."""
        fields = [field for field in self.resource.outputs.type.fields if field.name != "id"]
        outputs = {}
        for field in fields if state is not None else ():
            with suppress(Exception):
                outputs[field.wire] = STATE.field(field, state)
        self.operation.secrets.admit(self.resource.outputs, outputs, returned=True)
        return outputs, state is not None and len(outputs) == len(fields)

    def read(self, outputs: Properties | None, *, retry: bool = True) -> Any:
        """What `read` returns if it is given the state `outputs`, or no state."""
        return self.call("read", self.id, None if outputs is None else self.load_state(self.id, outputs), retry=retry)

    def current_outputs(self, stored: Stored) -> Properties | None:
        """The stored outputs or, if a failure left gaps in them, those from `read`. None if it finds no object."""
        if stored.incomplete in (None, Incomplete.WHOLE_STATE) or "read" not in self.resource.handlers:
            return stored.outputs
        state = self.read(stored.state)
        # An invalid state may be why the resource is incomplete, and must not block its delete too.
        return None if state is None else self.reconciled(self.salvage(state)[0], stored.outputs)


def _canonical(field: Field, value: Value) -> Value:
    """One spelling for all the values that the field's `Compare` marker takes to be the same."""
    if value is not None and (compare := field.shape.marker(Compare)):
        with suppress(Exception):
            return str(compare.key(load(field.shape, value)))
    return value


class _Context(LiveContext):
    """The Context of a custom resource's handlers, which adds checkpoints, the parts of the ID and patches."""

    def __init__(self, handlers: Handlers, **known: Any) -> None:
        super().__init__(handlers.operation, fields=handlers.resource.inputs.type.by_name, **known)
        self._handlers = handlers
        self._memo = handlers.memo

    def again(self, changed: Collection[str], old_args: Any, *, resuming: bool = False) -> None:
        """Sets the context up for another call of `update`."""
        self._changed, self.old_args, self.resuming = changed, old_args, resuming

    def checkpoint(self, id: Any, state: Any = None) -> None:
        handlers = self._handlers
        if handlers.resource.id and not as_id(id):
            id, state = id_of(handlers.resource, id, handlers.id), id if state is None else state
        if not as_id(id):
            raise ValueError("checkpoint() needs the resource's ID, as a string that is not empty")
        handlers.checkpoint(as_id(id), state)
        self._operation.may_cancel = True
        self._operation.cancel_if_due()

    @property
    def id_parts(self) -> Mapping[str, Any]:
        fields = self._handlers.resource.outputs.type.by_name
        return {name: load(fields[name].shape, value) for name, value in self._handlers.id_parts().items()}

    def patch(self) -> dict[str, Any]:
        from purvey._codec.api_json import merge_patch

        handlers = self._handlers
        if handlers.args is None:
            return {}
        shape, olds = handlers.resource.inputs, handlers.recorded
        # An API may refuse a patch that names a field which cannot change, even with its current value.
        fixed = {
            field.name
            for field in shape.type.fields
            if field.shape.marker(Replace) or field in handlers.resource.id_inputs
            if equal(olds.get(field.wire), handlers.inputs.get(field.wire))
        }
        # purvey does not know exactly what the server holds. It may be the old inputs after validation, the old inputs
        # as recorded (a refresh may have changed them), or the result of a half-finished update. The patch has to be
        # right for each of these.
        dump = Dumper(lenient=True).dump
        sides = [dump(shape, self.old_args), olds if handlers.stored else {}]
        if handlers.stored and handlers.stored.incomplete:
            sides.append(project_fields(shape, handlers.resource.outputs, handlers.stored.outputs))
        return merge_patch(shape, sides, dump(shape, handlers.args), self.changes - fixed, whole=self.resuming)


def as_id(value: object) -> str:
    """The text of an ID that a handler gave, or "" if `value` cannot be an ID.

    Integers count, since APIs often use them.
    """
    text = str(value) if isinstance(value, str | int | UUID | PurePath) and not isinstance(value, bool) else ""
    return text if text.encode(errors="ignore").decode() == text else ""


def id_of(resource: CustomResource, state: object, known: str = "") -> str:
    """The ID of a state or of args, from the resource's `id=` template or its `id` field. It is "" if there is none.

    `known` is the resource's current ID. If it parses to the same parts, it is returned as it is, even if the template
    would spell the ID differently.
    """
    if resource.id and not resource.id.fields:
        return known or resource.id.fill({}) or ""
    fields = resource.id.fields if resource.id else [f for f in resource.outputs.type.fields if f.name == "id"]
    with suppress(DumpError):
        values = {field.name: reveal(Dumper(lenient=True).field(field, state)) for field in fields}
        with suppress(ProviderError):
            if known and resource.id and resource.id.parse(known) == values:
                return known
        return as_id(resource.id.fill(values) if resource.id else values.get("id"))
    return ""


def id_parts(resource: CustomResource, id: str, outputs: Properties, inputs: Properties) -> Properties:
    """The values of the fields that `id=` names, by Python name. Before there is an ID, they come from the inputs.

    The stored outputs take precedence over the ID's text, because the resource may have been created before its
    provider had the template.
    """
    template = resource.id
    if template is None or not template.fields:
        return {}
    if not id:
        given = zip(template.fields, resource.id_inputs, strict=True)
        return {part.name: inputs[field.wire] for part, field in given if field and field.wire in inputs}
    known = {part.name: outputs[part.wire] for part in template.fields if outputs.get(part.wire) is not None}
    missing = {part.name for part in template.fields} - known.keys()
    if not missing:
        return known
    # The resource may have been created before it had an `id=` template. Its whole ID is then the value of the state's
    # `id` field, which is the one field that the outputs never hold. `earlier` has the parts under that assumption. It
    # is used if the ID does not match the template, or contradicts the outputs.
    earlier = known | {"id": _typed(resource, id)} if missing == {"id"} and known else None
    try:
        parsed = template.parse(id)
    except ProviderError:
        if earlier:
            return earlier
        raise
    return earlier if earlier and not equal(parsed | known, parsed) else parsed | known


def with_id(resource: CustomResource, id: str, outputs: Properties) -> Properties:
    """`outputs` with a value for the state's `id` field, which a stack does not store among the outputs."""
    if not resource.state_has_id:
        return outputs
    own = id_parts(resource, id, outputs, {}).get("id") if resource.id_inputs else _typed(resource, id)
    return outputs | {"id": own}


def _typed(resource: CustomResource, id: str) -> str | int:
    numbered = getattr(resource.outputs.type.by_name["id"].shape, "type", None) == "integer"
    return int(id) if numbered and id.isdecimal() else id
