"""Reads and writes the marks, such as `__version`, that purvey keeps in a stack beside a resource's own values.

`docs/reference/stored-format.md` describes them.
"""

from collections.abc import Collection, Iterable
from enum import StrEnum

from purvey._codec.pairing import align, moved
from purvey._codec.private import joined, private_part, public_part
from purvey._codec.projection import project_fields
from purvey._codec.references import with_references
from purvey._codec.structure import at, undeclared, without
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations.migrations import migrate, refuse_losses
from purvey._operations.requests import ResourceRequest
from purvey._runtime.operation import Operation
from purvey._types.shapes import Record
from purvey._values import paths
from purvey._values.frozen import frozen
from purvey._values.model import UNKNOWN, Properties, Value, secret
from purvey._values.paths import WILDCARD, Path
from purvey._values.walk import entries, equal, has_secret, has_unknown, reveal

FORMAT = "__format"
VERSION = "__version"
INCOMPLETE = "__incomplete"
UNREAD = "__unread"
GENERATED = "__generated"
PRIVATE = "__private"
RENAMED = "__id"
_DYNAMIC_PROVIDER = "__provider"


class Incomplete(StrEnum):
    """How much of the state was recorded for a resource whose create or update failed after a checkpoint."""

    WHOLE_STATE = "whole"
    SOME_STATE = "partial"
    NO_STATE = "none"


@frozen()
class Inputs:
    values: Properties
    generated: frozenset[str] = frozenset()
    """The paths of the input values that came from `AutoName` or a default factory.

    The entry `*` means that the paths are not known, so every field with a default factory counts as generated.
    """

    def in_order_of(self, shape: Record, other: Properties) -> "Inputs":
        """The same inputs, with each keyed list reordered to match `other`."""
        moves: dict[Path, int] = {}
        values = entries(align(shape, self.values, other, moves=moves))
        follow = (
            text if text == WILDCARD else paths.render(moved(paths.parse(text), moves)) for text in self.generated
        )
        return Inputs(values, frozenset(follow)) if moves else self


@frozen()
class Stored:
    """A resource as the stack has it, migrated to the current state version."""

    id: str
    """The object's ID, which an update may have changed since the engine last recorded it."""
    inputs: Inputs
    outputs: Properties
    incomplete: Incomplete | None = None
    unread: Collection[Path] | None = None
    """Path patterns of the inputs that an import could not read.

    From an import until the first update, this is not None even if it is empty. Diff uses that to tell that the
    resource has just been imported. With an old engine that sends no recorded inputs, it has the inputs that the state
    lacks.
    """
    outdated: bool = False
    """Whether the stored outputs have an old state version, or have their `Private` fields in the wrong place."""


def open_inputs(resource: CustomResource, marked: Properties) -> Inputs:
    """Takes the marks off a resource's inputs, and migrates the inputs to the current state version."""
    values, version = _unmarked(marked), _version(resource, marked)
    if version == resource.version or not marked:
        return Inputs(with_references(resource.inputs, values), frozenset(_texts(marked.get(GENERATED))))
    known = {key: value for key, value in values.items() if not has_unknown(value)}
    if len(known) == len(values):
        # The migration may have moved the generated values. The wildcard keeps Check from generating them again.
        return Inputs(
            with_references(resource.inputs, migrate(resource, "inputs", values, version)), frozenset({WILDCARD})
        )
    # Some stored inputs are unknown, because the engine is asking what would happen if they changed. A migration must
    # not be given unknowns, so it is skipped. Without it, no stored value can be trusted, so all become unknown. If an
    # unknown is under a key that no field has, the migration may rename it to any field, so every field is unknown.
    renamed = any(key not in resource.inputs.type.by_wire for key in values.keys() - known.keys())
    return Inputs({key: UNKNOWN for key in resource.inputs.type.settable if renamed or key in values})


def open_stored(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Stored:
    """Reads the marks of a stored resource, migrates its state and inputs, and makes its secrets known."""
    marked = request.outputs
    version, level = _version(resource, marked), reveal(marked.get(INCOMPLETE))
    if level is not None and level not in list(Incomplete):
        raise ProviderError(
            f"the stored state has an {INCOMPLETE} mark that this version of purvey does not know; upgrade the provider"
        )
    outputs = entries(joined(_unmarked(marked), marked.get(PRIVATE)))
    # The outputs also need rewriting if a field has gained or lost the `Private` marker since they were stored.
    outdated = version != resource.version or not equal(private_part(resource.outputs, outputs), marked.get(PRIVATE))
    if level != Incomplete.NO_STATE:
        before, outputs = outputs, migrate(resource, "state", outputs, version)
        if level is None and version != resource.version:
            refuse_losses(resource, before, outputs)
    outputs = with_references(resource.outputs, outputs)
    # A private field that is not declared any more is dropped. Kept as an undeclared output, it would be visible.
    for path in [path for path in undeclared(resource.outputs, outputs) if at(marked.get(PRIVATE), path) is not None]:
        operation.warn(f"the provider no longer declares the private {paths.render(path)}, so the stack drops it")
        outputs = entries(without(outputs, path))
    implied: set[Path] = set()
    unread = {paths.parse(text) for text in _texts(marked[UNREAD])} if UNREAD in marked else None
    if request.inputs is None or (unread and version != resource.version):
        derived = project_fields(resource.inputs, resource.outputs, outputs, implied)
        unread = implied
    # An old engine sends no recorded inputs, so they are worked out from the state.
    inputs = Inputs(derived) if request.inputs is None else open_inputs(resource, request.inputs)
    inputs = Inputs(operation.secrets.admit(resource.inputs, inputs.values), inputs.generated)
    # Learn the values of fields that were declared secret after they were stored, so that messages mask them. `admit`
    # returns a marked copy. That copy is not used, because Diff has to see that the stack holds the values in clear.
    operation.secrets.admit(resource.outputs, outputs)
    return Stored(
        str(marked.get(RENAMED) or request.id),
        inputs,
        outputs,
        Incomplete(str(level)) if level else None,
        unread,
        outdated,
    )


def mark_inputs(resource: CustomResource, values: Properties, generated: Iterable[str] = ()) -> Properties:
    """Adds purvey's marks to inputs.

    Inputs have their own version, since the engine can store them apart from outputs.
    """
    marks: Properties = {VERSION: resource.version} if resource.version > 1 else {}
    if texts := sorted(generated):
        # A path can contain the keys of a secret map, so the list is secret if a path leads into an input with a
        # secret.
        entered = {str(path[0]) for path in map(paths.parse, texts) if len(path) > 1}
        marks[GENERATED] = secret([*texts]) if any(has_secret(values.get(key)) for key in entered) else [*texts]
    return {**values, **marks}


def mark_outputs(
    resource: CustomResource,
    values: Properties,
    incomplete: Incomplete | None = None,
    unread: Collection[Path] | None = None,
    renamed: str | None = None,
) -> Properties:
    """Adds purvey's marks to outputs, and moves the `Private` fields under `__private`.

    `__format: 2` is written only if the resource has `__private` or `__id`. An earlier purvey refuses that format, and
    can still open every other resource.
    """
    newer = {PRIVATE: private_part(resource.outputs, values), RENAMED: renamed}
    marks: Properties = {key: value for key, value in newer.items() if value is not None}
    if marks:
        values, marks[FORMAT] = entries(public_part(resource.outputs, values)), 2
    marks[VERSION] = resource.version
    if incomplete:
        marks[INCOMPLETE] = incomplete.value
    if unread is not None:
        marks[UNREAD] = [*sorted(map(paths.render, unread))]
    return {**values, **marks}


def _unmarked(marked: Properties) -> Properties:
    return {key: value for key, value in marked.items() if not key.startswith("__")}


def _texts(mark: Value) -> list[str]:
    mark = reveal(mark)
    return [text for text in mark if type(text) is str] if type(mark) is list else []


def _version(resource: CustomResource, marked: Properties) -> int:
    if reveal(marked.get(FORMAT, 1)) not in (1, 2):
        raise ProviderError("this resource was stored by a newer purvey than this provider has; upgrade the provider")
    version = reveal(marked.get(VERSION, 0 if _DYNAMIC_PROVIDER in marked and 1 in resource.migrations else 1))
    if type(version) is not int or version > resource.version:
        raise ProviderError(
            f"this resource was stored with state version {version}, and this provider knows {resource.token} "
            f"only up to version {resource.version}; upgrade the provider"
        )
    return version
