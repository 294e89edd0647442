"""Reads and writes the marks, such as `__version`, that purvey keeps in a stack beside a resource's own values.

`docs/reference/stored-format.md` describes them.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import field, replace
from enum import StrEnum
from functools import cache
from typing import Any

from purvey._codec.fitting import at, edited, fits, map_parts, narrow, part, undeclared
from purvey._codec.matching import project_fields
from purvey._codec.renames import current_path, has_renames, mirrored, moved
from purvey._codec.secrecy import public_leaves
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._runtime.operation import Operation
from purvey._types.markers import Private
from purvey._types.shapes import OneOf, Record, ResourceShape, Shape
from purvey._values import paths
from purvey._values.model import UNKNOWN, Properties, ResourceValue, SecretValue, Value, frozen, secret
from purvey._values.paths import WILDCARD, Path
from purvey._values.walk import child, elements, entries, equal, has_secret, has_unknown, reveal, steps, unwrap

FORMAT = "__format"
VERSION = "__version"
INCOMPLETE = "__incomplete"
ATTEMPTED = "__attempted"
UNREAD = "__unread"
GENERATED = "__generated"
CARRIED = "__carried"
DOUBLED = "__doubled"
DROPPED = "__dropped"
PRIVATE = "__private"
RENAMED = "__id"
MEMO = "__memo"
SECRET_MEMO = "secret"
"""The key of the memo whose value is stored as a secret."""
_DYNAMIC_PROVIDER = "__provider"


class Incomplete(StrEnum):
    """How much of the state was recorded for a resource whose create or update failed after a checkpoint."""

    WHOLE_STATE = "whole"
    SOME_STATE = "partial"
    NO_STATE = "none"
    UNSEEN = "unseen"
    """The create never ended, and nothing shows that the object is there. It may only be slow to appear."""

    @classmethod
    def of(cls, outputs: Properties, *, whole: bool = False) -> "Incomplete":
        some = any(value is not None for value in outputs.values())
        return cls.WHOLE_STATE if whole else cls.SOME_STATE if some else cls.NO_STATE


@frozen()
class Inputs:
    values: Properties
    generated: frozenset[str] = frozenset()
    """The paths of the input values that the program leaves to purvey, such as those from `AutoName`.

    The entry `*` means that the paths are not known, so every field with a default factory counts as generated.
    """
    carried: frozenset[str] = frozenset()
    """The paths of the values that Check took from the stored inputs, in case `ignoreChanges` covers them."""
    doubled: frozenset[str] = frozenset()
    """The paths of the `Renamed` inputs that Check found under two names, as `ignoreChanges` may cause."""
    old_names: bool = False
    """Whether the stack keeps the `Renamed` inputs under their old names too. `values` never has those."""

    def without(self, texts: Iterable[str]) -> "Inputs":
        values: Value = self.values
        for text in texts:
            values = edited(values, paths.parse(text), None)
        return replace(self, values=entries(values))


@frozen()
class Stored:
    """A resource as the stack has it or is about to have it, in the current state version."""

    id: str
    """The object's ID, which an update may have changed since the engine last recorded it."""
    inputs: Inputs
    outputs: Properties
    incomplete: Incomplete | None = None
    unread: Collection[Path] | None = None
    """Path patterns of the inputs that an import could not read.

    From an import until the first update, this is not None even if it is empty. Diff uses that to tell that the
    resource has just been imported.
    """
    attempted: Mapping[str, Collection[str]] | None = None
    """After a failed update, the inputs that it was writing, each with the paths at which it had no effect."""
    dropped: Collection[str] = ()
    """The paths of the carried inputs that `ignoreChanges` did not cover, and so were not applied."""
    follows_state: bool = False
    """Whether the ID is known to be the one in the state's `id` field, so that it changes when that field does."""
    memo: Mapping[str, Any] = field(default_factory=dict)
    outdated: bool = False
    """Whether the stored outputs have an old state version, lack a name, or have `Private` fields out of place."""
    engine_id: str = ""
    """The ID that the engine has, if it has one."""

    @property
    def unfinished(self) -> bool:
        """Whether the resource's create has never ended."""
        return self.incomplete is not None and self.attempted is None

    @property
    def state(self) -> Properties | None:
        """The outputs, or None if a failure has left none."""
        return None if self.incomplete is Incomplete.NO_STATE else self.outputs

    def unsettled(self, resource: CustomResource) -> Collection[str]:
        """The inputs that a failed operation was writing. Their stored state may be only a copy of them."""
        return resource.inputs.type.by_wire.keys() if self.unfinished else (self.attempted or {}).keys()


def open_inputs(resource: CustomResource, marked: Properties) -> Inputs:
    """Takes the marks off a resource's inputs, and brings the inputs to the current state version and names."""
    if not marked:
        return Inputs({})
    shape, version = resource.inputs, version_of(resource, marked)
    values = moved(shape, given := _unmarked(marked))
    old_names = has_renames(shape) and values != given
    if version == resource.version:
        generated, carried, doubled = (_paths(shape, marked.get(mark)) for mark in (GENERATED, CARRIED, DOUBLED))
        return Inputs(entries(_with_references(shape, values)), generated, carried, doubled, old_names)
    if not has_unknown(values):
        from purvey._operations.migrations import migrate

        # The migration may have moved the generated values. The wildcard keeps Check from generating them again.
        values = entries(_with_references(shape, migrate(resource, "inputs", values, version)))
        return Inputs(values, frozenset({WILDCARD}), old_names=old_names)
    # Some stored inputs are unknown, because the engine is asking what would happen if they changed. A migration must
    # not be given unknowns, so it is skipped. Without it, no stored value can be trusted, so all become unknown. If an
    # unknown is under a key that no field has, the migration may rename it to any field, so every field is unknown.
    renamed = any(has_unknown(values[key]) for key in values.keys() - shape.type.by_wire.keys())
    return Inputs({key: UNKNOWN for key in resource.inputs.type.settable if renamed or key in values})


def lacks_names(shape: Record, marked: Properties) -> bool:
    """Whether a `Renamed` field is not stored under all its names, or is secret under only some."""
    if not has_renames(shape):
        return False
    values = _unmarked(marked)
    whole = mirrored(shape, moved(shape, values))
    in_clear = [sum(leaf is not None for leaf in public_leaves(side)) for side in (values, whole)]
    return not equal(values, whole) or in_clear[0] > in_clear[1]


def open_stored(
    operation: Operation, resource: CustomResource, id: str, marked_inputs: Properties, marked: Properties
) -> Stored:
    """Reads the marks of a stored resource, migrates its state and inputs, and makes its secrets known."""
    shape, version, level = resource.inputs, version_of(resource, marked), reveal(marked.get(INCOMPLETE))
    if level is not None and level not in list(Incomplete):
        raise ProviderError(
            f"the stored state has an {INCOMPLETE} mark that this version of purvey does not know; upgrade the provider"
        )
    outputs = moved(resource.outputs, entries(joined(_unmarked(marked), marked.get(PRIVATE))))
    # The outputs also need rewriting if a field has gained or lost the `Private` marker since they were stored.
    outdated = version != resource.version or not equal(split(resource.outputs, outputs)[1], marked.get(PRIVATE))
    # Pulumi gives a program the stored outputs of a resource that does not change, so they need every name.
    outdated = outdated or lacks_names(resource.outputs, marked)
    if version != resource.version and level != Incomplete.NO_STATE:
        from purvey._operations.migrations import migrate

        outputs = migrate(resource, "state", outputs, version, whole=level is None)
    outputs = entries(_with_references(resource.outputs, outputs))
    outputs.pop("id", None)
    # A value that no field declares stays in the outputs. One that was private must not come into view there.
    for path in [path for path in undeclared(resource.outputs, outputs) if at(marked.get(PRIVATE), path) is not None]:
        outputs = entries(edited(outputs, path, secret(at(outputs, path))))
    inputs = open_inputs(resource, marked_inputs)
    dropped = inputs.carried & _paths(shape, marked.get(DROPPED))
    inputs = replace(inputs, values=operation.secrets.admit(shape, inputs.without(dropped).values), carried=frozenset())
    # Learn the values of fields that were declared secret after they were stored, so that messages mask them. `admit`
    # returns a marked copy. That copy is not used, because Diff has to see that the stack holds the values in clear.
    operation.secrets.admit(resource.outputs, outputs)
    unread = {*map(paths.parse, _paths(shape, marked.get(UNREAD)))}
    written = entries(marked.get(ATTEMPTED)).items()
    attempted = {str(current_path(shape, (key,))[0]): _paths(shape, texts) for key, texts in written}
    if version != resource.version:  # A migration may have renamed the inputs that those two list.
        attempted = dict.fromkeys(shape.type.by_wire, frozenset())
        if unread:
            project_fields(shape, resource.outputs, outputs, unread := set())
    return Stored(
        str(reveal(marked.get(RENAMED)) or id),
        inputs,
        outputs,
        incomplete=Incomplete(str(level)) if level else None,
        unread=unread if UNREAD in marked else None,
        attempted=attempted if ATTEMPTED in marked else None,
        dropped=dropped,
        follows_state=RENAMED in marked and "read" not in resource.handlers,
        memo=entries(reveal(marked.get(MEMO))),
        outdated=outdated,
        engine_id=id,
    )


def mark_inputs(resource: CustomResource, inputs: Inputs) -> Properties:
    """Adds purvey's marks to inputs.

    Inputs have their own version, since the engine can store them apart from outputs.
    """
    marks: Properties = {VERSION: resource.version} if resource.version > 1 else {}
    for mark, texts in ((GENERATED, inputs.generated), (CARRIED, inputs.carried), (DOUBLED, inputs.doubled)):
        if texts:
            marks[mark] = _path_list(texts, inputs.values)
    return {**(mirrored(resource.inputs, inputs.values) if inputs.old_names else inputs.values), **marks}


def mark_outputs(resource: CustomResource, stored: Stored, renamed: Value = None) -> Properties:
    """Adds purvey's marks to the outputs, and moves the `Private` fields under `__private`.

    `__format: 2` is written only if the resource has `__private` or `__id`. An earlier purvey refuses that format, and
    can still open every other resource.
    """
    values, inputs = stored.outputs, stored.inputs.values
    public, private = split(resource.outputs, values)
    marks: Properties = {key: value for key, value in ((PRIVATE, private), (RENAMED, renamed)) if value is not None}
    if marks:
        marks[FORMAT] = 2
    marks[VERSION] = resource.version
    if stored.incomplete:
        marks[INCOMPLETE] = stored.incomplete.value
    if stored.attempted is not None:
        marks[ATTEMPTED] = {key: _path_list(texts, inputs | values) for key, texts in stored.attempted.items()}
    if stored.unread is not None:
        marks[UNREAD] = [*sorted(map(paths.render, stored.unread))]
    if stored.dropped:
        marks[DROPPED] = _path_list(stored.dropped, inputs)
    if stored.memo:
        marks[MEMO] = {key: secret(it) if key == SECRET_MEMO else it for key, it in stored.memo.items()}
    return {**mirrored(resource.outputs, entries(public)), **marks}


def _path_list(texts: Collection[str], values: Properties) -> Value:
    """Paths as a mark. A path can contain the keys of a secret map, so a path into a secret makes the list secret."""
    entered = {str(path[0]) for path in map(paths.parse, texts) if len(path) > 1}
    listed: list[Value] = [*sorted(texts)]
    return secret(listed) if any(has_secret(values.get(key)) for key in entered) else listed


def _unmarked(marked: Properties) -> Properties:
    return {key: value for key, value in marked.items() if not key.startswith("__")}


def _paths(shape: Record, mark: Value) -> frozenset[str]:
    """The paths in a mark, with the current names."""
    if mark is None:
        return frozenset()
    texts = (text for text in elements(reveal(mark)) if type(text) is str)
    return frozenset(it if it == WILDCARD else paths.render(current_path(shape, paths.parse(it))) for it in texts)


def version_of(resource: CustomResource, marked: Properties) -> int:
    if reveal(marked.get(FORMAT, 1)) not in (1, 2):
        raise ProviderError("this resource was stored by a newer purvey than this provider has; upgrade the provider")
    version = reveal(marked.get(VERSION, 0 if _DYNAMIC_PROVIDER in marked and 1 in resource.migrations else 1))
    if type(version) is not int or version > resource.version:
        raise ProviderError(
            f"this resource was stored with state version {version!r}, and this provider knows {resource.token} "
            f"only up to version {resource.version}; upgrade the provider"
        )
    return version


def _with_references(shape: Shape, value: Value) -> Value:
    """`value` with each bare URN or ID converted to a reference, wherever `shape` declares a reference.

    A stack holds the bare form if it was written by an engine, or for a provider, that had no resource references.
    """
    if not _holds_references(shape):
        return value
    if type(text := unwrap(value)) is not str:
        return map_parts(shape, value, lambda inner, item, _: _with_references(inner, item))
    members = shape.members if isinstance(shape, OneOf) else (shape,)
    if fits(shape, text) or not any(isinstance(member, ResourceShape) for member in members):
        return value
    reference = ResourceValue(text) if text.startswith("urn:pulumi:") else ResourceValue("", text)
    return secret(reference) if has_secret(value) else reference


@cache
def _holds_references(shape: Shape) -> bool:
    return any(isinstance(below, ResourceShape) for below in shape.descendants())


def split(shape: Shape, value: Value) -> tuple[Value, Value]:
    """The public fields of a state, and its `Private` fields or None. Both parts keep their nesting.

    In a list of private parts, None stands for an element that has none.
    """
    if Private not in shape.markers_below or type(unwrap(value)) not in (dict, list):
        return value, None
    if type(value) is SecretValue:
        shown, hidden = split(shape, value.value)
        return secret(shown), secret(hidden)
    shape = narrow(shape, value)
    if type(value) is list:
        parts = [split(part(shape, index), item) for index, item in enumerate(value)]
        privates = [hidden for _, hidden in parts]
        return [shown for shown, _ in parts], privates if any(privates) else None
    private = {key: item for key, item in entries(value).items() if part(shape, key).marker(Private)}
    others = {key: split(part(shape, key), item) for key, item in entries(value).items() if key not in private}
    private |= {key: hidden for key, (_, hidden) in others.items() if hidden is not None}
    return {key: shown for key, (shown, _) in others.items()}, private or None


def joined(public: Value, private: Value) -> Value:
    """Joins the two parts of a state. No shape is used, because the classes may have changed since the split."""
    if public is None or private is None:
        return private if public is None else public
    if type(public) is SecretValue:
        return secret(joined(public.value, unwrap(private)))
    if type(public) is list:
        return [joined(item, child(private, index)) for index, item in steps(public)]
    if type(public) is dict:
        return {key: joined(public.get(key), child(private, key)) for key in public | entries(private)}
    return public
