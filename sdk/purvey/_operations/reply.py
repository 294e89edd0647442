"""Prepares a resource's values for the engine.

For every reply, this module marks the secrets, restores the contents of assets, and adds keys such as `__version`.
"""

from collections.abc import Collection
from dataclasses import field

from purvey._codec import secrecy
from purvey._codec.private import public_part
from purvey._codec.projection import with_record_only
from purvey._codec.structure import at, map_parts, part, undeclared
from purvey._definitions.model import CustomResource
from purvey._operations.stored import Incomplete, Inputs, Stored, mark_inputs, mark_outputs
from purvey._runtime.operation import Operation
from purvey._types.markers import DependsOn
from purvey._types.shapes import Shape
from purvey._values import paths
from purvey._values.assets import Archive, Asset, has_content
from purvey._values.frozen import frozen
from purvey._values.model import UNKNOWN, Properties, Value, secret
from purvey._values.paths import MapKey, Path
from purvey._values.redaction import Redactor, texts
from purvey._values.walk import entries, has_secret, map_values, specials


@frozen()
class Report:
    """What a create, read or update found, before its secrets are marked."""

    id: str
    outputs: Properties
    inputs: Inputs
    stored: Stored | None = None
    """What the stack held before."""
    implied: Properties = field(default_factory=dict)
    """The inputs that a read worked out from the outputs. They take the place of those in `inputs`."""
    incomplete: Incomplete | None = None
    unread: Collection[Path] | None = None
    preview: bool = False
    engine_id: str | None = None
    """For an update, the ID that the engine has."""


def outputs_to_send(operation: Operation, resource: CustomResource, report: Report) -> Properties:
    outputs = entries(with_record_only(resource.outputs, report.outputs, resource.inputs, report.inputs.values))
    if report.stored:
        outputs = _with_undeclared(operation, resource, outputs, report.stored.outputs, warn=not report.preview)
    if resource.outputs.may_hold_assets:
        outputs = _with_contents(outputs, report.inputs.values, preview=report.preview)
    outputs = sealed(operation, resource, report, outputs, warn=not report.preview)
    # An update cannot give the engine a new ID, so purvey keeps the ID in the outputs until the next refresh.
    renamed = report.id if report.engine_id not in (None, report.id) else None
    if report.preview:
        outputs = entries(public_part(resource.outputs, outputs))
    return mark_outputs(resource, outputs, report.incomplete, report.unread, renamed)


def inputs_to_send(operation: Operation, resource: CustomResource, report: Report) -> Properties:
    shape, implied, stored = resource.inputs, report.implied, report.stored
    if stored:
        implied = secrecy.carry_fields(shape, implied, shape, stored.inputs.values)
        implied = secrecy.carry_fields(shape, implied, resource.outputs, stored.outputs)
    known = _known(operation, resource, report)
    implied = {k: secrecy.mark_quotations(secrecy.conceal(part(shape, k), v), known) for k, v in implied.items()}
    return mark_inputs(resource, report.inputs.values | implied, report.inputs.generated)


def sealed(
    operation: Operation, resource: CustomResource, report: Report, outputs: Properties, *, warn: bool
) -> Properties:
    """`outputs` with all their secrets marked.

    An output is secret if it is declared secret, has the name of a secret input, depends on a secret input, was stored
    as a secret, or contains the text of a secret.
    """
    shape, inputs = resource.outputs, report.inputs.values
    if not (shape.holds_secrets or operation.secrets.met):
        return outputs
    outputs = {key: secrecy.conceal(part(shape, key), value) for key, value in outputs.items()}
    outputs = secrecy.carry_fields(shape, outputs, resource.inputs, inputs)
    if report.stored:
        outputs = secrecy.carry_fields(shape, outputs, shape, report.stored.outputs)
    if DependsOn in shape.markers_below:
        hidden = {found.name for found in resource.inputs.type.fields if has_secret(inputs.get(found.wire))}
        outputs = {key: _derived(part(shape, key), value, hidden) for key, value in outputs.items()}
    known = _known(operation, resource, report)
    outputs = backstop(operation, shape, outputs, known, warn=warn)
    # The server may return a secret in a different spelling. Learn that spelling too, so that messages mask it.
    operation.secrets.learn(outputs)
    in_template = any(has_secret(inputs.get(found.wire)) for found in resource.id_inputs if found)
    if warn and not report.stored and (in_template or known.finds(report.id)):
        operation.warn("the resource's ID contains a secret, and Pulumi stores and shows IDs in clear")
    return outputs


def _known(operation: Operation, resource: CustomResource, report: Report) -> Redactor:
    """The secrets to search outputs for: those in the inputs, in the config and in outputs that are declared secret.

    Secrets in the stored inputs and outputs count too. An output that is marked secret but not declared so is left out.
    For example, a URL is marked if it `DependsOn` a secret, but other outputs that contain the URL are not.
    """

    def among(inputs: Properties, outputs: Properties) -> set[str]:
        declared = secrecy.secrets_in(resource.outputs, outputs, marked=False)
        return {text for text in (*secrecy.secrets_in(resource.inputs, inputs), *declared) if type(text) is not MapKey}

    known = among(report.inputs.values, report.outputs) | operation.instance.settings.secrets
    if report.stored and (past := among(report.stored.inputs.values, report.stored.outputs) - known):
        known |= past.difference(texts([*secrecy.public_leaves(report.inputs.values)]))
    return secrecy.recogniser(known)


def _derived(shape: Shape, value: Value, secret_inputs: set[str]) -> Value:
    """Marks as secret each part of `value` that `DependsOn` one of the `secret_inputs`."""
    marker = shape.marker(DependsOn)
    if marker and secret_inputs.intersection(marker.inputs):
        return secret(value)
    if DependsOn not in shape.markers_below:
        return value
    return map_parts(shape, value, lambda inner, item, _: _derived(inner, item, secret_inputs))


def backstop(
    operation: Operation, shape: Shape, values: Properties, known: Redactor, *, warn: bool = True
) -> Properties:
    """Marks as secret each value that contains a `known` secret, and warns of it. Lists become secret as a whole."""
    result = {}
    for key, value in values.items():
        result[key] = value = secrecy.whole_lists(part(shape, key), value)
        if known and (marked := secrecy.mark_quotations(value, known)) != value:
            result[key] = secrecy.whole_lists(part(shape, key), marked)
            if warn:
                operation.warn(
                    f"the output {key!r} contains a secret, so it is stored as one; declare it as Secret[...]"
                )
    return result


def _with_undeclared(
    operation: Operation, resource: CustomResource, outputs: Properties, stored: Properties, *, warn: bool
) -> Properties:
    """Adds to `outputs` each stored top-level output that no field declares.

    Such an output may be the only copy of its value, so it stays until a migration removes it. An undeclared field
    inside another output is dropped with a warning, because the object that held it may have changed or gone.
    """
    found = [path for path in undeclared(resource.outputs, stored) if path != ("id",)]
    if warn and (lost := [paths.render(path) for path in found if path[1:] and at(outputs, path) is None]):
        operation.warn(f"the provider no longer declares {', '.join(lost)}, so the stack no longer has it")
    return {str(path[0]): at(stored, path) for path in found if not path[1:]} | outputs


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
