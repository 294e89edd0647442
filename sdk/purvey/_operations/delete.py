"""Serves Delete, and keeps it away from an object that a live resource holds.

The engine deletes a stack's old record of an object after it has made or kept a new record, as when a resource was
renamed. It cannot know that both describe one object. So purvey compares the record with those that the run keeps.
"""

import logging
from contextlib import suppress
from dataclasses import replace

from google.protobuf.empty_pb2 import Empty

from purvey._codec.compare import Comparer, same
from purvey._codec.matching import never_read
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations.handlers import Handlers
from purvey._operations.journal import Journal
from purvey._operations.run import Holder, Run, plain_entries
from purvey._operations.stored import Stored, open_stored
from purvey._runtime.operation import Operation
from purvey._types.shapes import Field
from purvey._values.model import Properties, Value
from purvey._values.paths import parse_urn
from purvey._values.walk import entries, equal, map_leaves
from purvey_proto import provider_pb2 as pb


def delete(operation: Operation, request: pb.DeleteRequest) -> Empty:
    resource, inputs = operation.resource, operation.decode(request.old_inputs)
    stored = open_stored(operation, resource, request.id, inputs, operation.decode(request.properties))
    operation.instance.record(Journal).recorded(operation, resource, stored)
    if "delete" not in resource.handlers or is_held(operation, resource, stored):
        return Empty()
    handlers = Handlers(operation, resource, stored)
    handlers.context._deleting = True
    # An incomplete object that `read` cannot find may only be slow to appear, so it is deleted all the same.
    outputs = handlers.current_outputs(stored) or handlers.assumed_outputs() | stored.outputs
    stateless = stored.state is None and "read" not in resource.handlers
    handlers.call("delete", stored.id, None if stateless else handlers.load_state(stored.id, outputs))
    return Empty()


def is_held(operation: Operation, resource: CustomResource, old: Stored) -> bool:
    """Whether a live resource holds the object of the record `old`. Raises if nothing can tell."""
    run = operation.instance.record(Run)
    if (awaiting := min(run.awaiting.copy(), default=None)) and operation.urn not in run.declared:
        raise ProviderError(
            f"nothing was deleted, because {parse_urn(awaiting).name!r} is awaiting, and it or a resource that depends "
            "on it may be this object under a new name. Run `pulumi up` again later. To delete the object now, run "
            f"`pulumi destroy --target '{operation.urn}'`"
        )
    for urn, live in run.holders(resource.token, old.id).items():
        holder = "its replacement" if urn == operation.urn else f"the resource {parse_urn(urn).name!r}"
        verdict = _Comparison(operation, resource, old, live).same_object()
        if verdict is None:
            which = ", in a terminal, choosing the one that is pending deletion" if urn == operation.urn else ""
            raise ProviderError(
                f"{holder} has the same ID, {old.id!r}, and nothing shows whether it is the same object, so nothing "
                "was deleted. If they are two objects, delete the old one by hand. In either case, remove the old "
                f"record with `pulumi state delete '{operation.urn}'`{which}. The provider can settle this for good "
                "with a `read` handler or delete_before_replace=True"
            )
        if verdict:
            operation.log(logging.INFO, f"the object {old.id!r} stays, because {holder} holds it")
            return True
    return False


class _Comparison:
    """Finds out whether an old record and a live one, which have the same ID, describe one object."""

    def __init__(self, operation: Operation, resource: CustomResource, old: Stored, holder: Holder) -> None:
        self._operation, self._resource, self._old, self._holder = operation, resource, old, holder
        self._live = live = holder.record
        changes = Comparer().changes(resource.inputs, old.inputs.values, live.inputs.values)
        # A generated value tells nothing, since it did not lead to another ID.
        blind = old.inputs.generated & live.inputs.generated
        if not holder.is_whole:
            blind = old.inputs.generated | (old.inputs.values.keys() - plain_entries(old.inputs.values).keys())
        self._differing = {str(change.path[0]) for change in changes if not change.quiet} - blind
        replacing = {change.path[0] for change in changes if change.replaces} | resource.fixed
        self._places = self._differing & replacing - {field.wire for field in resource.id_inputs if field}
        """The differing inputs that the ID does not show, and that may say where the object is, as a zone does."""

    def same_object(self) -> bool | None:
        reads = "read" in self._resource.handlers
        if self._holder.config != self._operation.instance.record(Run).config:
            # Resources of two accounts often share an ID. But one that has just come may be the old one, moved to a
            # provider that differs only in a setting such as a timeout.
            return self._holder.is_new and (self._across_configs() if reads else None)
        if not self._differing and equal(self._old.outputs, self._live.outputs):
            return True
        if reads and (verdict := self._by_reading()) is not None:
            return verdict
        return None if (self._places if self._resource.id else self._differing) else True

    def _across_configs(self) -> bool | None:
        """Reads the old record's object, and sees whose values it has. The live one cannot be read from here."""
        if (ours := self._read(self._old)) is None:
            return True
        olds, lives = self._old.outputs, self._live.outputs
        apart = {key for key in self._shown(ours) if key in lives and not equal(olds.get(key), lives[key])}
        kept = {key for key in apart if equal(ours[key], olds.get(key))}
        if apart and all(equal(ours[key], lives[key]) for key in apart):
            return True
        with suppress(Exception):  # If `read` fails on a made-up value, that value decides which object it finds.
            if not kept or kept <= self._echoed(kept):
                return None
        return False

    def _shown(self, outputs: Properties) -> dict[str, Field]:
        fields = self._resource.outputs.type.by_wire
        return {key: field for key, field in fields.items() if key in outputs and not never_read(field.shape)}

    def _read(self, record: Stored, *, retry: bool = True) -> Properties | None:
        handlers = Handlers(self._operation, self._resource, record)
        found = handlers.read(handlers.assumed_outputs() | record.outputs, retry=retry)
        return None if found is None else handlers.salvage(found)[0]

    def _by_reading(self) -> bool | None:
        resource, old = self._resource, self._old
        if (ours := self._read(old)) is None:
            return True  # The old object is gone, so a delete could only hit the live one.
        if (theirs := self._read(self._live)) is None:
            return None
        shown = self._shown(ours)
        # A value that differs from the stored one too may only change from read to read, as a time does.
        apart = {
            key
            for key, field in shown.items()
            if not same(field.shape, ours[key], theirs.get(key))
            if not same(field.shape, old.outputs.get(key), self._live.outputs.get(key))
            if same(field.shape, ours[key], old.outputs.get(key))
        }
        twins = {key: twin.wire for key, field in shown.items() if (twin := resource.inputs.type.twin(field))}
        try:
            echoed = self._echoed(apart) if apart else set()
        except Exception:  # `read` has used a made-up value. That proves something only if the value can be an address.
            return False if any(twins.get(key) in resource.rigid for key in apart) and not resource.id else None
        if apart - echoed:
            return False
        compared = {twins[key] for key in twins if key in echoed or equal(ours[key], theirs.get(key))}
        return None if (self._differing - compared) & resource.rigid or (echoed and self._finds_anything()) else True

    def _finds_anything(self) -> bool:
        """Whether `read` returns a state even for an object that does not exist, and so shows nothing."""
        outputs = entries(map_leaves(self._old.outputs, _altered))
        with suppress(Exception):
            return self._read(replace(self._old, id=f"{self._old.id}-0", outputs=outputs), retry=False) is not None
        return False

    def _echoed(self, keys: set[str]) -> set[str]:
        """Those of the outputs `keys` that `read` only copies from the state that it is given.

        Such outputs would make one object look like two. They show when `read` is given values that no object has.
        """
        made_up = {key: map_leaves(self._old.outputs.get(key), _altered) for key in keys}
        found = self._read(replace(self._old, outputs=self._old.outputs | made_up), retry=False)
        return set() if found is None else {key for key in keys if equal(found.get(key, made_up[key]), made_up[key])}


def _altered(leaf: Value) -> Value:
    if type(leaf) is bool:
        return not leaf
    return f"{leaf}-0" if type(leaf) is str else leaf + 1 if type(leaf) is int or type(leaf) is float else leaf
