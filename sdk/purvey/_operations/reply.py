"""Prepares a resource's values for the engine: marks their secrets, adds purvey's keys, and fits them into an error."""

from dataclasses import replace
from typing import TypeVar

from purvey._codec import secrecy
from purvey._codec.fitting import map_parts, part
from purvey._codec.matching import readable_twin
from purvey._definitions.model import CustomResource
from purvey._operations import stored
from purvey._operations.run import Run
from purvey._operations.stored import INCOMPLETE, PRIVATE, RENAMED, Incomplete, Stored
from purvey._runtime.operation import Operation
from purvey._types.markers import DependsOn, Unreadable
from purvey._types.shapes import Shape
from purvey._values import wire
from purvey._values.model import UNKNOWN, Archive, Asset, Properties, Value, frozen, has_content, secret
from purvey._values.paths import MapKey
from purvey._values.redaction import MASK, texts
from purvey._values.walk import child, entries, equal, has_bytes, has_secret, map_values, specials
from purvey_proto import provider_pb2 as pb

R = TypeVar("R", pb.CreateResponse, pb.ReadResponse, pb.UpdateResponse)

HIDDEN_ID = MASK
"""The ID that the engine gets for a new object whose real ID contains a secret."""


@frozen()
class Report:
    """What a create, read or update found, before its secrets are marked."""

    operation: Operation
    resource: CustomResource
    result: Stored
    before: Stored | None = None
    """What the stack held before."""
    implied: Properties | None = None
    """After a read, the inputs that it worked out from the outputs. They take the place of the result's inputs."""
    preview: bool = False

    def reply(self, response: R) -> R:
        id, outputs = self.outputs()
        self.operation.encode(outputs, response.properties)
        response.refresh_before_update = self.resource.refresh_before_update
        if not isinstance(response, pb.UpdateResponse):
            response.id = id
        if isinstance(response, pb.ReadResponse):
            self.operation.encode(self._inputs(), response.inputs)
        return response

    def outputs(self) -> tuple[str, Properties]:
        """The ID and the outputs that the engine gets."""
        result, shape, outputs = self.result, self.resource.outputs, self.result.outputs
        if shape.may_hold_assets:
            outputs = _with_contents(outputs, result.inputs.values, preview=self.preview)
        outputs = self.sealed(outputs, warn=not self.preview)
        if keys := self.operation.instance.record(Run).hidden.get(self.operation.urn):
            outputs = {key: secret(value) if key in keys else value for key, value in outputs.items()}
        if self.preview:
            outputs = entries(stored.split(shape, outputs)[0])
        hidden = result.id != result.engine_id and self.has_secret_id()
        # Only a read can give the engine another ID. The outputs hold an ID that the engine cannot or must not have.
        id = (result.engine_id or HIDDEN_ID) if hidden or (self.before and self.implied is None) else result.id
        renamed = secret(result.id) if hidden else result.id if id != result.id or result.follows_state else None
        return id, stored.mark_outputs(self.resource, replace(result, outputs=outputs), renamed)

    def _inputs(self) -> Properties:
        """The inputs that the engine gets after a read."""
        shape, implied, before, inputs = self.resource.inputs, self.implied or {}, self.before, self.result.inputs
        if before:
            implied = secrecy.carry_fields(shape, implied, shape, before.inputs.values)
            implied = secrecy.carry_fields(shape, implied, self.resource.outputs, before.outputs)
        known = secrecy.Recogniser(self._known_texts())
        implied = {k: secrecy.mark_quotations(secrecy.conceal(part(shape, k), v), known) for k, v in implied.items()}
        return stored.mark_inputs(self.resource, replace(inputs, values=inputs.values | implied))

    def hold(self) -> None:
        """Notes that the run keeps this resource, so that no other record's delete reaches its object."""
        if "delete" in self.resource.handlers:
            record = replace(self.result, outputs=self.sealed(self.result.outputs))
            is_new = self.before is None or self.before.unread is not None
            self.operation.instance.record(Run).hold(self.operation.urn, self.resource.token, record, is_new=is_new)

    def has_secret_id(self) -> bool:
        """Whether the ID contains a secret, unless its text is public anyway, as a password `postgres` may be."""
        if not self.operation.secrets.met:
            return False
        shown: list[Value] = [self.operation.urn, self.result.inputs.values, self.operation.instance.settings.values]
        public = "\n".join(texts([*secrecy.public_leaves(shown)])).lower()
        hidden = {text.lower() for text in self._known_texts() if text.lower() not in public}
        return secrecy.Recogniser(hidden).finds(self.result.id.lower())

    def sealed(self, outputs: Properties, *, warn: bool = False) -> Properties:
        """`outputs` with all their secrets marked.

        An output is secret if it is declared secret, has the name of a secret input, depends on a secret input, was
        stored as a secret, or contains the text of a secret.
        """
        operation, shape, inputs = self.operation, self.resource.outputs, self.result.inputs.values
        if not (shape.holds_secrets or operation.secrets.met):
            return outputs
        outputs = {key: secrecy.conceal(part(shape, key), value) for key, value in outputs.items()}
        outputs = secrecy.carry_fields(shape, outputs, self.resource.inputs, inputs)
        if self.before:
            outputs = secrecy.carry_fields(shape, outputs, shape, self.before.outputs)
        hidden = {field.name for field in self.resource.inputs.type.fields if has_secret(inputs.get(field.wire))}
        outputs = entries(_derived(shape, outputs, hidden))
        outputs = backstop(operation, shape, outputs, self._known_texts(), warn=warn)
        # The server may return a secret in a different spelling. Learn that spelling too, so that messages mask it.
        operation.secrets.learn(outputs)
        return outputs

    def _known_texts(self) -> set[str]:
        """The secrets to search outputs for: those in the inputs, in the config and in outputs declared secret.

        Secrets in the stored inputs and outputs count too. An output that is marked secret but not declared so is left
        out. For example, a URL is marked if it `DependsOn` a secret, but other outputs that contain the URL are not.
        """

        def among(record: Stored) -> set[str]:
            given = secrecy.secrets_in(self.resource.inputs, record.inputs.values)
            declared = secrecy.secrets_in(self.resource.outputs, record.outputs, marked=False)
            return {text for text in (*given, *declared) if type(text) is not MapKey}

        known = among(self.result) | self.operation.instance.settings.secrets
        if self.before and (past := among(self.before) - known):
            known |= past.difference(texts([*secrecy.public_leaves(self.result.inputs.values)]))
        return known


def _derived(shape: Shape, value: Value, secret_inputs: set[str]) -> Value:
    """Marks as secret each part of `value` that `DependsOn` one of the `secret_inputs`."""
    marker = shape.marker(DependsOn)
    if marker and secret_inputs.intersection(marker.inputs):
        return secret(value)
    if DependsOn not in shape.markers_below:
        return value
    return map_parts(shape, value, lambda inner, item, _: _derived(inner, item, secret_inputs))


def backstop(operation: Operation, shape: Shape, values: Properties, secrets: set[str], *, warn: bool) -> Properties:
    """Marks as secret each value that contains one of the `secrets`. Lists become secret as a whole."""
    result, known = {}, secrecy.Recogniser(secrets)
    for key, value in values.items():
        result[key] = value = secrecy.whole_lists(part(shape, key), value)
        if known and (marked := secrecy.mark_quotations(value, known)) != value:
            result[key] = secrecy.whole_lists(part(shape, key), marked)
            if warn:
                operation.warn(
                    f"the output {key!r} contains a secret, so it is stored as one; declare it as Secret[...]"
                )
    return result


def _with_contents(outputs: Properties, inputs: Properties, *, preview: bool) -> Properties:
    """Restores the content of the assets and archives in `outputs`, from inputs that have the same hash.

    The engine sends a stored asset as its hash alone, and an output of that form crashes a Python program.
    """
    whole = {item.hash: item for item in specials(inputs) if isinstance(item, Asset | Archive) and has_content(item)}

    def restore(leaf: Value) -> Value:
        if isinstance(leaf, Asset | Archive) and not has_content(leaf):
            return whole.get(leaf.hash, UNKNOWN if preview else leaf)
        return leaf

    return map_values(outputs, restore)


_ESSENTIAL = (stored.FORMAT, stored.VERSION, INCOMPLETE, RENAMED)


def trimmed(operation: Operation, outputs: Properties, held: Properties, room: int) -> Properties | None:
    """As much of the marked `outputs` as fits in `room` bytes, beginning with what cannot be found again.

    None means that the stack had better keep the outputs that it `held` before an update.
    """
    resource, takes_bytes = operation.resource, operation.instance.handshake.accepts_byte_string
    if wire.size(outputs) <= room and (takes_bytes or not has_bytes(outputs)):
        return outputs
    parts, recoverable = _parts(resource, outputs), _recoverable(resource)
    kept = {key: outputs[key] for key in _ESSENTIAL if key in outputs}
    left, dropped = room - wire.size(kept | {INCOMPLETE: Incomplete.SOME_STATE.value}), []
    sizes = {key: wire.size(part) for key, part in parts.items()}
    for key in sorted(parts, key=lambda key: (key in recoverable, sizes[key])):
        if sizes[key] > left or (has_bytes(parts[key]) and not takes_bytes):
            dropped.append(key)
        else:
            kept, left = entries(stored.joined(kept, parts[key])), left - sizes[key]

    before, valued = _parts(resource, held), {key for key, part in parts.items() if not equal(part, {})}
    lost = [key for key in dropped if key in valued - recoverable and equal(parts[key], before.get(key))]
    # Outputs that came in an earlier error of this run are not in the stack yet, so they have to be sent again.
    in_stack = INCOMPLETE not in held or wire.size(held) > room
    if lost and in_stack and equal(held.get(RENAMED), outputs.get(RENAMED)):
        operation.warn(
            f"the state is too large to record after a failure, and only the stack has {', '.join(lost)}, so the stack "
            "keeps the state from before this update. The object may have changed, so run `pulumi refresh`"
        )
        return None
    if dropped:
        operation.warn(f"not all of the state can be recorded after a failure, so it lacks {', '.join(dropped)}")
        if outputs.get(INCOMPLETE) in (Incomplete.WHOLE_STATE, Incomplete.SOME_STATE):
            some = any(not key.startswith("__") for key in valued.difference(dropped))
            kept[INCOMPLETE] = (Incomplete.SOME_STATE if some else Incomplete.NO_STATE).value
    return kept


def _parts(resource: CustomResource, outputs: Properties) -> dict[str, Properties]:
    """By field or mark, the entries that stay or go together: a field's old names and its private part go with it."""
    current = {name: field.wire for field in resource.outputs.type.fields for name in field.names}
    parts: dict[str, Properties] = {}
    for key, value in outputs.items():
        if key not in (*_ESSENTIAL, PRIVATE):
            parts.setdefault(current.get(key, key), {})[key] = value
    for key in entries(private := outputs.get(PRIVATE)):
        parts.setdefault(key, {})[PRIVATE] = {key: child(private, key)}
    return parts


def _recoverable(resource: CustomResource) -> set[str]:
    """The outputs that `read` can give again, or that are copies of an input."""
    fields = resource.outputs.type.fields if "read" in resource.handlers else ()
    readable = {field.wire for field in fields if Unreadable not in field.shape.markers_below}
    copies = (field for field in resource.inputs.type.fields if not readable_twin(field, resource.outputs))
    return readable | {field.wire for field in copies}
