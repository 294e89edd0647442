"""Serves Diff, which works out what it takes to bring a resource to its new inputs. A write follows the same plan."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import product
from typing import Any

from purvey._api.bases import Diff
from purvey._codec.compare import Change, Comparer
from purvey._codec.defaults import with_followers
from purvey._codec.dump import dump, static_default
from purvey._codec.fitting import at, narrow, part
from purvey._codec.load import MISSING, Problem, alternatives, field_value
from purvey._codec.matching import Place, project
from purvey._codec.reconcile import Reconciler
from purvey._codec.renames import current_path, fields_along, has_renames
from purvey._codec.secrecy import carry_fields, public_leaves
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations import arguments
from purvey._operations.handlers import Handlers
from purvey._operations.journal import Journal
from purvey._operations.reply import HIDDEN_ID, Report
from purvey._operations.run import Run
from purvey._operations.stored import INCOMPLETE, Incomplete, Inputs, Stored, open_inputs, open_stored
from purvey._runtime.operation import Operation
from purvey._types.markers import AutoName
from purvey._types.shapes import Field, OneOf, Primitive, Record, Shape
from purvey._values import paths
from purvey._values.model import Properties, SecretValue, Value, secret
from purvey._values.paths import Path
from purvey._values.walk import child, entries, equal, has_secret, has_unknown, unwrap
from purvey_proto import provider_pb2 as pb

_OUT_OF_REACH = (
    "ignoreChanges lists {listed}, but Pulumi cannot apply that while the program or the stack has this input under "
    "another name. Use one name in the program and in ignoreChanges. If you do already, run `pulumi up` once with the "
    "old name in both"
)
_TAKING_SETS = (
    *("__init__", "update", "difference", "difference_update", "intersection", "intersection_update", "union", "copy"),
    *("isdisjoint", "issubset", "issuperset", "__eq__", "__ne__", "__le__", "__lt__", "__ge__", "__gt__"),
    *(f"__{side}{operator}__" for operator in ("sub", "and", "or", "xor") for side in ("", "r", "i")),
)


def diff(operation: Operation, request: pb.DiffRequest) -> pb.DiffResponse:
    plan, run = UpdatePlan(operation, request, operation.decode(request.olds)), operation.instance.record(Run)
    resource, stored = plan.resource, plan.stored
    operation.instance.record(Journal).recorded(operation, resource, stored)
    renamed = (field.wire for field in resource.outputs.type.renamed.values())
    if hidden := {key for key in renamed if type(stored.outputs.get(key)) is SecretValue}:
        run.hidden[operation.urn] = hidden
    if operation.urn in run.declared and not (plan.restart or any(change.replaces for change in plan.changes)):
        Report(operation, resource, replace(stored, inputs=plan.news), stored).hold()
    changes = plan.changes
    if plan.news.old_names:  # The engine may look for a change in `replaceOnChanges` under an old name.
        changes = [replace(it, path=path) for it in changes for path in _spellings(resource.inputs, it.path)]
    response = diff_response([*changes, *plan.noted], some=plan.rewrite or stored.incomplete is not None)
    if plan.restart and not response.replaces:
        response.replaces.append(INCOMPLETE)
    response.deleteBeforeReplace = plan.delete_first
    return response


def diff_response(changes: Iterable[Change], *, some: bool = False) -> pb.DiffResponse:
    response = pb.DiffResponse(hasDetailedDiff=True)
    top: dict[str, bool] = {}
    for change in changes:
        path = paths.writable(change.path)
        text, key = paths.render(path), str(change.path[0])
        top[key] = top.get(key, False) or change.replaces
        if text:
            # Changes under keys that a property path cannot express are merged into one change of their parent.
            kind = change.kind if path == change.path else "update"
            before = text in response.detailedDiff and pb.PropertyDiff.Kind.Name(response.detailedDiff[text].kind)
            replaces = change.replaces or (before and before.endswith("_REPLACE"))
            entry = pb.PropertyDiff(kind=kind.upper() + ("_REPLACE" if replaces else ""), inputDiff=True)
            response.detailedDiff[text].CopyFrom(entry)
    response.changes = pb.DiffResponse.DIFF_SOME if top or some else pb.DiffResponse.DIFF_NONE
    response.diffs.extend(top)
    response.replaces.extend(key for key, replaces in top.items() if replaces)
    return response


def _spellings(shape: Shape, path: Path) -> Iterable[Path]:
    return product(*(field.names if field else (step,) for step, field in fields_along(shape, path)))


class Plan:
    """What a write is to do. A create is planned as the finishing of a resource of which nothing exists yet."""

    def __init__(self, operation: Operation, news: Inputs, before: Stored | None = None) -> None:
        self.operation, self.resource, self.news, self.before = operation, operation.resource, news, before
        self.stored = before or Stored("", Inputs({}), {}, Incomplete.NO_STATE)
        self.changes: list[Change] = []
        """The changes that need an update or a replacement of the real object."""
        self.noted: list[Change] = []
        """The changes that are recorded in the stack, and are not applied to the real object.

        There are two kinds. One is a change to a `RecordOnly` input. The other is a change that would need a
        replacement, to an input whose old value the stack does not have (see `Change.first`). For example, an import
        cannot read a `Replace` password, and the program's password must not then replace the imported object.
        """
        self.waived: list[Change] = []
        """The changes that the `diff` handler discarded. An update for another reason still gets their new values."""
        self.ignored: list[Path] = []
        """The patterns of the `ignoreChanges` option."""
        self.dropped: list[str] = []
        """The paths of the inputs that Check carried over a migration or a rename, but that the program omits."""

    @cached_property
    def args(self) -> Any:
        """The instance of the new inputs, or None if any of them is unknown or invalid."""
        shape, values = self.resource.inputs, self.news.values
        args, problems = (
            (None, []) if has_unknown(values) else arguments.checked(shape, values, self.stored.inputs.values)
        )
        return None if problems else args

    @property
    def changed_fields(self) -> set[str]:
        """The Python names of the changed inputs.

        For an incomplete resource, every input but the `RecordOnly` ones counts as changed, since nothing tells how far
        the last attempt got.
        """
        if self.stored.incomplete:
            return self.resource.changeable if self.before else self.resource.given(self.news.values)
        fields = self.resource.inputs.type.by_wire
        return {fields[key].name for change in self.changes if (key := str(change.path[0])) in fields}

    def handlers(self, *, preview: bool = False) -> Handlers:
        known = {"changed": self.changed_fields, "preview": preview}
        return Handlers(self.operation, self.resource, self.before, self.news.values, self.args, **known)

    def recorded(self, outputs: Properties, *, stored_inputs: bool = False) -> Properties:
        """`outputs` with the `noted` changes, and with all that only the stored outputs hold.

        With `stored_inputs`, the other inputs count as not written yet.
        """
        olds, news = self.stored.inputs.values, self.news.values
        if stored_inputs:
            news = olds | {key: news.get(key) for change in self.noted if (key := str(change.path[0]))}
        place = Place.top(self.resource.outputs, outputs, self.stored.outputs, self.resource.inputs, news, olds)
        return entries(Reconciler(written=True).state(place))

    def report(self, id: str, outputs: Properties, *, preview: bool = False, **marks: Any) -> Report:
        """What the stack will hold once the plan has been carried out. `marks` are other fields of `Stored`."""
        stored, given = self.stored, [change.path for change in (*self.changes, *self.noted)]
        unread = [pattern for pattern in stored.unread or () if not any(paths.covers(pattern, path) for path in given)]
        marks = {"incomplete": None, "attempted": None, "unread": unread or None, "dropped": self.dropped} | marks
        result = replace(stored, id=id, inputs=self.news, outputs=outputs, **marks)
        report = Report(self.operation, self.resource, result, self.before, preview=preview)
        if not preview:
            report.hold()
        return report


class UpdatePlan(Plan):
    """The plan for a resource that is in the stack. `outputs` are its stored outputs, with their marks."""

    def __init__(self, operation: Operation, request: pb.DiffRequest | pb.UpdateRequest, outputs: Properties) -> None:
        resource = operation.resource
        shape, declared = resource.inputs, operation.urn in operation.instance.record(Run).declared
        marked, given = operation.decode(request.old_inputs), operation.decode(request.news)
        stored = open_stored(operation, resource, request.id, marked, outputs)
        super().__init__(operation, news := open_inputs(resource, given), stored)
        self.ignored = [current_path(shape, paths.parse(text)) for text in request.ignoreChanges]
        self.dropped = [text for text in news.carried if not paths.any_covers(self.ignored, paths.parse(text))]
        values = (
            arguments.prepared(operation, shape, news.without(self.dropped).values) if self.dropped else news.values
        )
        self.news = replace(news, values=operation.secrets.admit(shape, values))
        missed = self._compare()
        if declared and has_renames(shape):
            problems = [*self._unexplained(), *self._unignored(missed, request.ignoreChanges, marked, given)]
            arguments.refuse(operation, problems, self.news.values)
        updates, stateless = "update" in resource.handlers, stored.state is None and "read" not in resource.handlers
        hopeless = stateless or stored.incomplete is Incomplete.UNSEEN or request.id == HIDDEN_ID
        self.restart = stored.incomplete is not None and (hopeless or not updates)
        """Whether the resource is incomplete and only a replacement can finish it."""
        # With no `update` handler, or when an incomplete resource is replaced, the new object may clash with the old
        # one, for example by having the same name. So the old object is deleted first, unless it gets a new `AutoName`.
        clashes = (self.restart or not updates) and not self._gets_fresh_name()
        self.delete_first = resource.delete_before_replace or clashes or self._keeps_id()
        if "diff" in resource.handlers and stored.incomplete in (None, Incomplete.WHOLE_STATE):
            self._ask_handler()
        newly_dropped = declared and not {*self.dropped} <= {*stored.dropped}
        self.rewrite = stored.outdated or newly_dropped or (not self.changes and self._exposes_secret())
        """Whether the stored outputs must be rewritten even with no change, for a migration or a new secret."""

    def _compare(self) -> list[Change]:
        """Finds the `changes` and the `noted` changes. Returns those that `ignoreChanges` covers."""
        stored, news, shape, ignored = self.stored, self.news, self.resource.inputs, []
        actual = project(shape, self.resource.outputs, stored.outputs) if stored.inputs.values != news.values else None

        def is_first(path: Path) -> bool:
            return paths.any_covers(stored.unread or (), path) or paths.render(path) in news.generated

        before, after = (with_followers(shape, side.values) for side in (stored.inputs, news))
        for change in Comparer(is_first=is_first).changes(shape, before, after, actual):
            replaces = change.replaces or change.path[0] in self.resource.fixed
            if paths.any_covers(self.ignored, change.path):
                ignored.append(change)
            elif change.quiet or (change.first and replaces):
                self.noted.append(replace(change, replaces=False))
            else:
                self.changes.append(replace(change, replaces=replaces))
        return ignored

    def _unexplained(self) -> Iterator[Problem]:
        """The `Renamed` inputs that Check found twice or not at all, and let pass in case they are ignored.

        Before Check, the engine copies each ignored path from the stored inputs, and knows nothing of renames. So the
        stack keeps an input under all its names while an old name arrives. Only Diff is told what is ignored.
        """
        for path in map(paths.parse, sorted(self.news.doubled)):
            if not paths.any_covers(self.ignored, path):
                yield arguments.given_twice(self.resource.inputs, path)
        for path in map(paths.parse, self.dropped):
            *_, (_, field) = fields_along(self.resource.inputs, path)
            if field and field.names[1:] and field.required:
                yield Problem(path, MISSING)

    def _unignored(self, changes: list[Change], texts: Iterable[str], *sent: Properties) -> Iterator[Problem]:
        """The ignored `changes` that the engine missed, because the old or new inputs that it `sent` have another name.

        The stack would record such a change, though it was never applied.
        """
        olds, news = self.stored.inputs.values, self.news.values
        for change, (listed, pattern) in product(changes, zip(texts, self.ignored, strict=True)):
            steps, path = [*fields_along(self.resource.inputs, paths.parse(listed))], change.path[: len(pattern)]
            renamed = any(field and field.names[1:] for _, field in steps)
            if change.first or not (renamed and (last := steps[-1][1]) and paths.covers(pattern, path)):
                continue
            spelt = tuple(real if step == paths.WILDCARD else step for (step, _), real in zip(steps, path, strict=True))
            old, missed = at(olds, path), any(at(side, spelt) is None for side in sent)
            differs = not equal(static_default(last) if old is None else old, at(news, path))
            if missed and differs and None not in (at(olds, path[:-1]), at(news, path[:-1])):
                yield Problem(path, _OUT_OF_REACH.format(listed=repr(listed)))

    def _keeps_id(self) -> bool:
        """Whether a replacement would get the same ID.

        It does if every part of the ID's template is an input that keeps its value. If the user omits such an input and
        the server chooses its value, the server is assumed to choose the same again. With no template, it does if the
        program gives an `AutoName` that the ID contains.
        """
        shape, news, changed = self.resource.inputs, self.news, {change.path[0] for change in self.changes}
        if not self.resource.id:
            given = (field for key, field in shape.type.by_wire.items() if key not in changed | news.generated)
            names = (unwrap(news.values.get(field.wire)) for field in given if field.shape.marker(AutoName))
            return any(type(name) is str and name.lower() in self.stored.id.lower() for name in names)

        def stays(field: Field) -> bool:
            value = news.values.get(field.wire)
            if field.wire in news.generated:
                made = (
                    None if field.shape.marker(AutoName) else field.member.info.get_default(call_default_factory=True)
                )
                return made is not None and equal(dump(field.shape, made), value)
            if field.wire not in changed or has_unknown(value):
                return field.wire not in changed
            # A validator may turn two different values into the same one.
            known = {key: item for key, item in news.values.items() if not has_unknown(item)}
            before, after = (arguments.best_effort(shape, values) for values in (self.stored.inputs.values, known))
            return bool(field_value(before, field) == field_value(after, field))

        return all(field and stays(field) for field in self.resource.id_inputs)

    def _gets_fresh_name(self) -> bool:
        """Whether a replacement would get a new name from `AutoName`."""
        for text in self.news.generated:
            value: Value = self.news.values
            shape: Shape = self.resource.inputs
            for step in paths.parse(text):
                # A name inside a list or map names a part of the object, not the object itself.
                shape, value = part(narrow(shape, value), step), child(value, step)
                if not isinstance(shape, Record):
                    break
            if isinstance(shape, Primitive) and shape.marker(AutoName):
                return True
        return False

    def _exposes_secret(self) -> bool:
        """Whether the stack holds a value in clear that should be secret. Without an update, it would stay in clear."""
        stored, news, shape, outputs = self.stored, self.news.values, self.resource.inputs, self.stored.outputs
        if not self.operation.secrets.met:
            return False
        # The engine itself marks an output as secret if the input of the same name is secret as a whole, except in the
        # run that imports the resource.
        if stored.unread is None:
            outputs = {key: secret(v) if type(news.get(key)) is SecretValue else v for key, v in outputs.items()}
        wanted = Report(self.operation, self.resource, Stored(stored.id, self.news, outputs), stored).sealed(outputs)
        if len(list(public_leaves(wanted))) < len(list(public_leaves(outputs))):
            return True
        # An import stores the inputs that purvey worked out from the state, and those lack the program's secret marks.
        olds = stored.inputs.values
        fresh = {key: value for key, value in news.items() if not has_secret(olds.get(key))}
        return stored.unread is not None and carry_fields(shape, olds, shape, fresh) != olds

    def _ask_handler(self) -> None:
        """Lets the resource's `diff` handler adjust the plan."""
        stored, handlers, path_set = self.stored, self.handlers(), _path_set(self.resource)
        found = {paths.render(change.path): change for change in self.changes}
        replacing = {paths.render(change.path) for change in self.changes if change.replaces}
        given = Diff(path_set(found), path_set(replacing), self.delete_first)
        result = handlers.call("diff", stored.id, self.args, handlers.load_state(stored.id, stored.outputs), given)
        result = given if result is None else result
        if not isinstance(result, Diff) or "" in {*result.changes, *result.replaces}:
            raise ProviderError(
                "diff must return the Diff that it was given, holding property paths; edit the sets `diff.changes` and "
                '`diff.replaces`, as in `diff.changes.discard("rules[0].port")`, and then return `diff`'
            )
        changes, replaces = {*path_set(result.changes)}, {*path_set(result.replaces)}
        self.waived = [change for text, change in found.items() if text not in changes]
        self.delete_first, self.changes = result.delete_before_replace, []
        for text in sorted(changes | (replaces - replacing)):
            change = found.get(text) or Change(paths.parse(text), "update")
            self.changes.append(replace(change, replaces=text in replaces or "update" not in self.resource.handlers))


@cache
def _path_set(resource: CustomResource) -> type[set[str]]:
    """The class of the sets in a `Diff`. Every path that one is given, or asked about, is first put in schema names."""

    def spelt(text: str) -> str:
        # A handler may name an output to ask for an update.
        shapes: list[Shape] = [resource.inputs, resource.outputs]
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

    def all_spelt(given: Any) -> Any:
        return set(map(spelt, given)) if isinstance(given, Iterable) else given

    def spelling(name: str, convert: Callable[[Any], Any]) -> Callable[..., Any]:
        def method(self: set[str], *given: Any) -> Any:
            result = getattr(set, name)(self, *map(convert, given))
            return type(self)(result) if type(result) is set else result

        return method

    methods = {name: spelling(name, spelt) for name in ("add", "discard", "remove", "__contains__")}
    return type("PathSet", (set,), methods | {name: spelling(name, all_spelt) for name in _TAKING_SETS})
