"""Serves Diff, which works out what it takes to bring a stored resource to its new inputs.

Defines the sets of property paths in a `Diff`, which take Python names as well as schema names.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from purvey._api.bases import Diff
from purvey._codec.compare import Change, Comparer
from purvey._codec.defaults import with_followers
from purvey._codec.dump import dump
from purvey._codec.fitting import narrow, part
from purvey._codec.load import alternatives, field_value
from purvey._codec.matching import Place, project
from purvey._codec.reconcile import Reconciler
from purvey._codec.renames import current_path
from purvey._codec.secrecy import carry_fields, public_leaves
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations import old_names, ownership
from purvey._operations.arguments import best_effort, if_complete, prepared
from purvey._operations.handlers import Handlers
from purvey._operations.journal import Journal
from purvey._operations.reply import HIDDEN_ID, HiddenOutputs, Report, sealed
from purvey._operations.stored import Incomplete, Inputs, Stored, open_inputs, open_stored
from purvey._runtime.operation import Operation
from purvey._types.markers import AutoName
from purvey._types.shapes import OneOf, Primitive, Record, Shape
from purvey._values import paths
from purvey._values.model import Properties, SecretValue, Value, frozen, secret
from purvey._values.paths import Path
from purvey._values.walk import child, entries, equal, has_secret, has_unknown, unwrap
from purvey_proto import provider_pb2 as pb


@frozen()
class Plan:
    """The result of a diff. Update computes the same plan again, and carries it out."""

    stored: Stored
    news: Inputs
    changes: list[Change]
    """The changes that need an update or a replacement of the real object."""
    noted: list[Change]
    """The changes that are recorded in the stack, and are not applied to the real object.

    There are two kinds. One is a change to a `RecordOnly` input. The other is a change that would need a replacement,
    to an input whose old value the stack does not have (see `Change.first`). For example, an import cannot read a
    `Replace` password, and the program's password must not then replace the imported object.
    """
    rewrite: bool
    """Whether the stored outputs must be rewritten even with no change, for a migration or a new secret."""
    restart: bool
    """Whether the resource is incomplete and only a replacement can finish it."""
    delete_first: bool
    ignored: Sequence[Path]
    """The patterns of the `ignoreChanges` option."""
    engine_id: str
    dropped: Sequence[str]
    """The paths of the inputs that Check carried over a migration or a rename, but that the program omits."""
    waived: Sequence[Change] = ()
    """The changes that the `diff` handler discarded.

    They cause no update. If an update runs for another reason, its args still have their new values.
    """

    @property
    def any(self) -> bool:
        return bool(self.changes or self.noted or self.rewrite or self.stored.incomplete)

    def result(self, id: str, outputs: Properties) -> Stored:
        """What the stack will hold once the plan has been carried out."""
        stored, given = self.stored, [change.path for change in (*self.changes, *self.noted)]
        unread = [pattern for pattern in stored.unread or () if not any(paths.covers(pattern, path) for path in given)]
        kept = replace(stored, incomplete=None, attempted=None, unread=unread or None, dropped=self.dropped)
        return replace(kept, id=id, inputs=self.news, outputs=outputs)

    def recorded(self, resource: CustomResource, outputs: Properties, *, stored_inputs: bool = False) -> Properties:
        """`outputs` with the `noted` changes, and with all that only the stored outputs hold.

        With `stored_inputs`, the other inputs count as not written yet.
        """
        olds, news = self.stored.inputs.values, self.news.values
        if stored_inputs:
            news = olds | {key: news.get(key) for change in self.noted if (key := str(change.path[0]))}
        place = Place.top(resource.outputs, outputs, self.stored.outputs, resource.inputs, news, olds)
        return entries(Reconciler(written=True).state(place))

    def changed_fields(self, resource: CustomResource) -> set[str]:
        """The Python names of the changed inputs.

        For an incomplete resource, every input but the `RecordOnly` ones counts as changed, since nothing tells how far
        the last attempt got.
        """
        if self.stored.incomplete:
            return resource.changeable
        fields = resource.inputs.type.by_wire
        return {fields[key].name for change in self.changes if (key := str(change.path[0])) in fields}


def diff(operation: Operation, resource: CustomResource, request: pb.DiffRequest) -> Plan:
    plan = make_plan(operation, resource, request, operation.decode(request.olds))
    stored = plan.stored
    operation.instance.record(Journal).recorded(operation, resource, stored)
    operation.instance.record(HiddenOutputs).note(operation, resource, stored)
    if ownership.is_declared(operation) and not (plan.restart or any(change.replaces for change in plan.changes)):
        ownership.hold(operation, resource, Report(replace(stored, inputs=plan.news), stored), is_sealed=not plan.any)
    if plan.news.old_names:
        return replace(plan, changes=old_names.under_all_names(resource.inputs, plan.changes))
    return plan


def make_plan(
    operation: Operation, resource: CustomResource, request: pb.DiffRequest | pb.UpdateRequest, outputs: Properties
) -> Plan:
    return _with_handler(operation, resource, _automatic(operation, resource, request, outputs))


def _automatic(
    operation: Operation, resource: CustomResource, request: pb.DiffRequest | pb.UpdateRequest, outputs: Properties
) -> Plan:
    """The plan that follows from the inputs and their markers, before the `diff` handler has seen it."""
    shape, declared = resource.inputs, ownership.is_declared(operation)
    ignored = [current_path(shape, paths.parse(text)) for text in request.ignoreChanges]
    marked, given = operation.decode(request.old_inputs), operation.decode(request.news)
    stored, news = open_stored(operation, resource, request.id, marked, outputs), open_inputs(resource, given)
    if dropped := [text for text in news.carried if not paths.any_covers(ignored, paths.parse(text))]:
        news = replace(news, values=prepared(operation, shape, news.without(dropped).values))
    news = replace(news, values=operation.secrets.admit(shape, news.values))
    olds = stored.inputs.values
    if declared:
        old_names.refuse_unexplained(operation, shape, news, ignored, dropped)
    actual = project(shape, resource.outputs, stored.outputs) if olds != news.values else None

    def is_first(path: Path) -> bool:
        return paths.any_covers(stored.unread or (), path) or paths.render(path) in news.generated

    updates, fixed = "update" in resource.handlers, resource.fixed
    before, after = (with_followers(shape, values) for values in (olds, news.values))
    changes, noted = [], []
    for change in Comparer(is_first=is_first).changes(shape, before, after, actual):
        if paths.any_covers(ignored, change.path):
            if declared:
                old_names.refuse_unignored(operation, shape, request, change, olds, news.values)
            continue
        replaces = change.replaces or change.path[0] in fixed
        if change.quiet or (change.first and replaces):
            noted.append(replace(change, replaces=False))
        else:
            changes.append(replace(change, replaces=replaces))
    stateless = stored.incomplete is Incomplete.NO_STATE and "read" not in resource.handlers
    hopeless = stateless or stored.incomplete is Incomplete.UNSEEN or request.id == HIDDEN_ID
    restart = stored.incomplete is not None and (hopeless or not updates)
    # With no `update` handler, or when an incomplete resource is replaced, the new object may clash with the old one,
    # for example by having the same name. So the old object is deleted first, unless `AutoName` gives a new name.
    delete_first = resource.delete_before_replace or ((restart or not updates) and not _gets_fresh_name(shape, news))
    delete_first = delete_first or (_keeps_id if resource.id else _keeps_name)(resource, stored, news, changes)
    rewrite = stored.outdated or (not changes and _exposes_secret(operation, resource, stored, news))
    rewrite = rewrite or (declared and not {*dropped} <= {*stored.dropped})
    return Plan(stored, news, changes, noted, rewrite, restart, delete_first, ignored, request.id, dropped)


def _keeps_id(resource: CustomResource, stored: Stored, news: Inputs, changes: list[Change]) -> bool:
    """Whether a replacement would get the same ID, because every part of the ID is an input that keeps its value.

    If the user omits such an input and the server chooses its value, the server is assumed to choose the same again.
    """
    fields = [field for field in resource.id_inputs if field]
    if len(fields) < len(resource.id_inputs):
        return False
    changed = {change.path[0] for change in changes}
    edited = []
    for field in fields:
        value, info = news.values.get(field.wire), field.member.info
        if field.wire in news.generated:
            made = None if field.shape.marker(AutoName) else info.get_default(call_default_factory=True)
            if made is None or not equal(dump(field.shape, made), value):
                return False
        elif field.wire in changed:
            if has_unknown(value):
                return False
            edited.append(field)
    if not edited:
        return True
    # A validator may turn two different values into the same one.
    known = {key: item for key, item in news.values.items() if not has_unknown(item)}
    before, after = (best_effort(resource.inputs, values) for values in (stored.inputs.values, known))
    return all(field_value(before, field) == field_value(after, field) for field in edited)


def _keeps_name(resource: CustomResource, stored: Stored, news: Inputs, changes: list[Change]) -> bool:
    """Whether a replacement would get the same ID, because the program gives an `AutoName` that the ID contains."""
    changed = {change.path[0] for change in changes} | news.generated
    fields = resource.inputs.type.by_wire
    names = (unwrap(news.values.get(key)) for key in fields.keys() - changed if fields[key].shape.marker(AutoName))
    return any(type(name) is str and name.lower() in stored.id.lower() for name in names)


def _gets_fresh_name(inputs: Shape, news: Inputs) -> bool:
    """Whether a replacement would get a new name from `AutoName`."""
    for text in news.generated:
        value: Value = news.values
        shape, in_record = inputs, True
        for step in paths.parse(text):
            shape, value = part(narrow(shape, value), step), child(value, step)
            in_record = in_record and isinstance(shape, Record | Primitive)
        # A name inside a list or map names a part of the object, not the object itself.
        if in_record and shape.marker(AutoName):
            return True
    return False


def _exposes_secret(operation: Operation, resource: CustomResource, stored: Stored, news: Inputs) -> bool:
    """Whether the stack holds a value in clear that should be secret.

    Without an update, the value would stay in clear.
    """
    if not operation.secrets.met:
        return False
    outputs = stored.outputs
    # The engine itself marks an output as secret if the input of the same name is secret as a whole, except in the run
    # that imports the resource.
    if stored.unread is None:
        outputs = {key: secret(v) if type(news.values.get(key)) is SecretValue else v for key, v in outputs.items()}
    wanted = sealed(operation, resource, Report(Stored(stored.id, news, outputs), stored), outputs, warn=False)
    if len(list(public_leaves(wanted))) < len(list(public_leaves(outputs))):
        return True
    # An import stores the inputs that purvey worked out from the state, and those lack the program's secret marks. So
    # after an import, also look for a stored input that the program gives as a secret.
    olds = stored.inputs.values
    wanted = carry_fields(
        resource.inputs, olds, resource.inputs, {k: v for k, v in news.values.items() if not has_secret(olds.get(k))}
    )
    return stored.unread is not None and wanted != olds


def _with_handler(operation: Operation, resource: CustomResource, plan: Plan) -> Plan:
    """`plan` as the resource's `diff` handler adjusts it, if there is such a handler."""
    stored = plan.stored
    if "diff" not in resource.handlers or stored.incomplete not in (None, Incomplete.WHOLE_STATE):
        return plan
    args = if_complete(resource.inputs, plan.news.values, stored.inputs.values)
    found = {paths.render(change.path): change for change in plan.changes}
    replacing = {paths.render(change.path) for change in plan.changes if change.replaces}
    given = Diff(PathSet(resource, found), PathSet(resource, replacing), plan.delete_first)
    handlers = Handlers(operation, resource, stored, plan.changed_fields(resource), inputs=plan.news.values, args=args)
    result = handlers.call("diff", stored.id, args, handlers.load_state(stored.id, stored.outputs), given)
    result = given if result is None else result
    if not isinstance(result, Diff) or "" in {*result.changes, *result.replaces}:
        raise ProviderError(
            "diff must return the Diff that it was given, holding property paths; edit the sets `diff.changes` and "
            '`diff.replaces`, as in `diff.changes.discard("rules[0].port")`, and then return `diff`'
        )
    result = Diff(PathSet(resource, result.changes), PathSet(resource, result.replaces), result.delete_before_replace)
    changes = [
        replace(
            found.get(text) or Change(paths.parse(text), "update"),
            replaces=text in result.replaces or "update" not in resource.handlers,
        )
        for text in sorted({*result.changes, *(set(result.replaces) - replacing)})
    ]
    rewrite = plan.rewrite or (not changes and _exposes_secret(operation, resource, stored, plan.news))
    waived = [change for text, change in found.items() if text not in result.changes]
    return replace(plan, changes=changes, waived=waived, rewrite=rewrite, delete_first=result.delete_before_replace)


class PathSet(set[str]):
    """A set of paths in schema names. Every path that it is given, or asked about, is put in that form first."""

    def __init__(self, resource: CustomResource, texts: Iterable[str]) -> None:
        self._resource = resource
        super().__init__(map(self.spelt, texts))

    def __reduce__(self) -> tuple[Any, ...]:
        return PathSet, (self._resource, [*self])

    def __deepcopy__(self, memo: object) -> "PathSet":
        return PathSet(self._resource, self)

    def spelt(self, text: str) -> str:
        # A handler may name an output to ask for an update.
        shapes: list[Shape] = [self._resource.inputs, self._resource.outputs]
        steps = []
        for step in paths.parse(text):
            shapes = [found for shape in shapes for found in (shape.members if isinstance(shape, OneOf) else [shape])]
            records = [shape.type for shape in shapes if isinstance(shape, Record)]
            fields = [found for r in records if (found := r.by_wire.get(str(step)) or r.by_name.get(str(step)))]
            if not fields and len(records) == len(shapes):
                hint = alternatives(str(step), records[0].by_name)
                raise ProviderError(f"diff named {text!r}, but {records[0].name} has no field {step!r}{hint}")
            steps.append(fields[0].wire if fields else step)
            shapes = [field.shape for field in fields] or [part(s, step) for s in shapes if not isinstance(s, Record)]
        return paths.render(tuple(steps))


def _spelling(name: str, *, several: bool) -> Callable[..., Any]:
    def method(self: PathSet, *given: Any) -> Any:
        if several and not all(isinstance(texts, Iterable) for texts in given):
            return getattr(set, name)(self, *given)
        spelt = [set(map(self.spelt, texts)) if several else self.spelt(texts) for texts in given]
        result = getattr(set, name)(self, *spelt)
        return PathSet(self._resource, result) if type(result) is set else result

    return method


for _name in ("add", "discard", "remove", "__contains__"):
    setattr(PathSet, _name, _spelling(_name, several=False))
for _name in (
    *("update", "difference", "difference_update", "intersection", "intersection_update", "union", "copy"),
    *("isdisjoint", "issubset", "issuperset", "__eq__", "__ne__", "__le__", "__lt__", "__ge__", "__gt__"),
    *(f"__{side}{operator}__" for operator in ("sub", "and", "or", "xor") for side in ("", "r", "i")),
):
    setattr(PathSet, _name, _spelling(_name, several=True))
