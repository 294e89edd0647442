"""Gives a resource's outputs their secrecy, and their assets their content."""

from collections.abc import Collection

from purvey._codec import secrecy
from purvey._codec.structure import map_parts, part
from purvey._definitions.model import CustomResource
from purvey._runtime.operation import Operation
from purvey._types.markers import DependsOn
from purvey._types.shapes import Shape
from purvey._values.assets import Archive, Asset, has_content
from purvey._values.model import Properties, Value, secret
from purvey._values.redaction import secret_texts
from purvey._values.walk import has_secret, map_leaves, reveal, specials


def sealed(
    operation: Operation,
    resource: CustomResource,
    outputs: Properties,
    inputs: Properties,
    stored: Properties | None = None,
    *,
    warn: bool = True,
) -> Properties:
    """`outputs` with all secret that is declared so, mirrors or derives from a secret input, or was so before."""
    shape = resource.outputs
    outputs = {key: secrecy.conceal(part(shape, key), value) for key, value in outputs.items()}
    known = known_secrets(operation, resource, outputs, inputs)
    outputs = secrecy.carry(shape, outputs, resource.inputs, inputs)
    outputs = secrecy.carry(shape, outputs, shape, stored)
    if DependsOn in shape.markers_below:
        fields = resource.inputs.type.fields
        outputs = _derived(shape, outputs, {field.name for field in fields if has_secret(inputs.get(field.wire))})
    return backstop(operation, outputs, known, warn=warn)


def known_secrets(operation: Operation, resource: CustomResource, outputs: Properties, inputs: Properties) -> set[str]:
    """The secrets proper. An output that is secret only for the company it keeps must not spread that further."""
    declared = secrecy.conceal(resource.outputs, reveal(outputs)) if resource.outputs.holds_secrets else None
    decoded = secrecy.decoded_secrets(resource.inputs, inputs)
    return {*secret_texts(declared, inputs), *decoded, *operation.instance.settings.secrets}


def _derived(shape: Shape, value: Value, secret_inputs: set[str]) -> Value:
    marker = shape.marker(DependsOn)
    if marker and secret_inputs.intersection(marker.inputs):
        return secret(value)
    if DependsOn not in shape.markers_below:
        return value
    return map_parts(shape, value, lambda inner, item, _: _derived(inner, item, secret_inputs))


def backstop(operation: Operation, outputs: Properties, known: Collection[str], *, warn: bool = True) -> Properties:
    """`outputs` with those secret that quote one of the `known` secrets, and with lists secret as a whole."""
    recognisable = secrecy.recognisable(known)
    if not recognisable and not has_secret(outputs):
        return outputs
    result = {}
    for key, value in outputs.items():
        value = secrecy.whole_lists(value)
        marked = secrecy.mark_quotations(value, recognisable)
        if warn and marked != value:
            operation.warn(f"the output {key!r} contains a secret, so it is stored as one; declare it as Secret[...]")
        result[key] = secrecy.whole_lists(marked)
    operation.secrets.learn(result)
    return result


def warn_of_secret_id(
    operation: Operation, resource: CustomResource, id: str, outputs: Properties, inputs: Properties
) -> None:
    if secrecy.quotes(id, secrecy.recognisable(known_secrets(operation, resource, outputs, inputs))):
        operation.warn("the resource's ID contains a secret, and Pulumi stores and shows IDs in clear")


def is_hash_only(value: Value) -> bool:
    return isinstance(value, Asset | Archive) and not has_content(value)


def with_contents(outputs: Properties, inputs: Properties) -> Properties:
    """Stored assets come back as hashes, which crash a Python program. The inputs may still have their content."""
    if not any(map(is_hash_only, specials(outputs))):
        return outputs
    whole = {item.hash: item for item in specials(inputs) if isinstance(item, Asset | Archive) and has_content(item)}
    return dict(map_leaves(outputs, lambda leaf: whole.get(leaf.hash, leaf) if is_hash_only(leaf) else leaf))
