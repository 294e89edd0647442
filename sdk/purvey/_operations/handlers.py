"""Calls a custom resource's handlers, and converts the state on the way in and out."""

from collections.abc import Collection
from pathlib import PurePath
from typing import Any
from uuid import UUID

from purvey._codec.dump import Dumper, DumpError
from purvey._codec.load import load
from purvey._codec.projection import keep_unreadable
from purvey._codec.validate import Validator
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations.stored import Incomplete, Stored
from purvey._runtime.context import LiveContext
from purvey._runtime.operation import Operation
from purvey._types import adapters
from purvey._types.members import Kind
from purvey._values.model import Properties
from purvey._values.walk import as_properties, entries, reveal

STATE = Dumper(keep_nulls=True)


def as_id(value: object) -> str:
    """The ID that a handler gave, or "" if it is none. APIs often number their objects."""
    text = str(value) if isinstance(value, str | int | UUID | PurePath) and not isinstance(value, bool) else ""
    return text if text.encode(errors="ignore").decode() == text else ""


class Handlers:
    """One operation's instance of the author's class, made when a handler is first called."""

    def __init__(
        self,
        operation: Operation,
        resource: CustomResource,
        stored: Stored | None = None,
        changed: Collection[str] = (),
        **known: Any,
    ) -> None:
        self.operation = operation
        self.resource = resource
        self._stored = stored
        self._known = {"changed": changed, **known}
        self._instance: Any = None
        self.saved: tuple[str, Any] | None = None
        """The ID and state of the last checkpoint."""

    def instance(self) -> Any:
        if self._instance is None:
            resource = self.resource
            # Built now, under the lock, rather than by many handlers at once.
            if resource.outputs.type.kind is Kind.MODEL:
                with adapters.BUILDING:
                    resource.outputs.type.cls.model_rebuild(_types_namespace=resource.outputs.local)
            self.context = _Context(self, old_args=self._old_args(), **self._known)
            instance = resource.cls.__new__(resource.cls)
            vars(instance).update(self.operation.supply(resource.needs, self.context), context=self.context)
            instance.__init__(**self.operation.supply(resource.handlers.get("__init__", {}), self.context))
            self._instance = instance
        return self._instance

    def _old_args(self) -> Any:
        """Validated where that still works, so that they compare with the new ones, and otherwise by type alone."""
        if self._stored is None:
            return None
        shape, values = self.resource.inputs, self._stored.inputs.values
        validator = Validator()
        try:
            args = validator.validate(shape, values)
        except Exception:  # A validator written for today's inputs must not block a delete.
            return load(shape, values)
        return load(shape, values) if validator.problems else args

    def call(self, name: str, *args: Any, **kwargs: Any) -> Any:
        handler = getattr(self.instance(), name)
        return self.operation.call(
            handler, *args, **kwargs, **self.operation.supply(self.resource.handlers[name], self.context)
        )

    def load_state(self, id: str, outputs: Properties) -> Any:
        shape = self.resource.outputs
        field = shape.type.by_name.get("id")
        if field and getattr(field.shape, "type", None) == "integer" and id.isdecimal():
            return load(shape, {**outputs, "id": int(id)})
        return load(shape, {**outputs, "id": id} if field else outputs)

    def dump_state(self, handler: str, state: Any) -> tuple[str, Properties]:
        """The ID that the state holds, if any, and its outputs."""
        try:
            dumped = as_properties(STATE.dump(self.resource.outputs, state))
        except DumpError as error:
            raise ProviderError(f"{handler} returned an invalid {self.resource.outputs.type.name}: {error}") from None
        self.operation.secrets.admit(self.resource.outputs, dumped, returned=True)
        return as_id(reveal(dumped.pop("id"))) if self.resource.state_has_id else "", dumped

    def salvage(self, state: Any) -> tuple[Properties, Incomplete]:
        """As much of a state as can be written."""
        fields = [field for field in self.resource.outputs.type.fields if field.name != "id"]
        outputs = {}
        for field in fields if state is not None else ():
            try:
                outputs[field.wire] = STATE.field(field, state)
            except Exception:
                continue
        self.operation.secrets.admit(self.resource.outputs, outputs, returned=True)
        if state is not None and len(outputs) == len(fields):
            return outputs, Incomplete.WHOLE_STATE
        return outputs, Incomplete.SOME_STATE if any(
            value is not None for value in outputs.values()
        ) else Incomplete.NO_STATE

    def read(self, stored: Stored, *, salvage: bool = False) -> tuple[str, Properties] | None:
        """The ID and outputs that `read` finds for a stored resource, or None if it is gone."""
        known = None if stored.incomplete is Incomplete.NO_STATE else self.load_state(stored.id, stored.outputs)
        state = self.call("read", stored.id, known)
        if state is None:
            return None
        id, outputs = ("", self.salvage(state)[0]) if salvage else self.dump_state("read", state)
        return id or stored.id, entries(keep_unreadable(self.resource.outputs, outputs, stored.outputs))

    def current_outputs(self, stored: Stored) -> Properties | None:
        """The stored outputs or, where a failure left gaps in them, those from `read`. None if it is gone."""
        if stored.incomplete in (Incomplete.SOME_STATE, Incomplete.NO_STATE) and "read" in self.resource.handlers:
            # What made its state invalid the first time must not block its delete too.
            found = self.read(stored, salvage=True)
            return found and found[1]
        return stored.outputs


class _Context(LiveContext):
    def __init__(self, handlers: Handlers, **known: Any) -> None:
        super().__init__(handlers.operation, fields=handlers.resource.inputs.type.by_name, **known)
        self._handlers = handlers

    def checkpoint(self, id: str, state: Any = None) -> None:
        if not as_id(id):
            raise ValueError("checkpoint() needs the resource's ID, as a string that is not empty")
        self._handlers.saved = as_id(id), state
        self._handlers.salvage(state)  # From here on its secrets are masked.
        self._operation.may_cancel = True
        self._operation.cancel_if_due()
