"""Makes a resource's ID from its state, and recovers the state's fields from an ID."""

from contextlib import suppress
from pathlib import PurePath
from uuid import UUID

from purvey._codec.dump import Dumper, DumpError
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._values.model import Properties
from purvey._values.walk import equal, reveal


def as_id(value: object) -> str:
    """The text of an ID that a handler gave, or "" if `value` cannot be an ID.

    Integers count, since APIs often use them.
    """
    text = str(value) if isinstance(value, str | int | UUID | PurePath) and not isinstance(value, bool) else ""
    return text if text.encode(errors="ignore").decode() == text else ""


def of(resource: CustomResource, state: object, known: str = "") -> str:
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


def parts(resource: CustomResource, id: str, outputs: Properties, inputs: Properties) -> Properties:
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
    return outputs | {"id": parts(resource, id, outputs, {}).get("id") if resource.id_inputs else _typed(resource, id)}


def _typed(resource: CustomResource, id: str) -> str | int:
    numbered = getattr(resource.outputs.type.by_name["id"].shape, "type", None) == "integer"
    return int(id) if numbered and id.isdecimal() else id
