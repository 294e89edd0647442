"""Serves Check, which validates a program's inputs and returns the inputs that the stack will store."""

import os
import random
from collections.abc import Iterator
from contextlib import suppress

from purvey._codec import secrecy
from purvey._codec.defaults import Filler, generates
from purvey._codec.dump import dump, is_generated, static_default
from purvey._codec.fitting import at, fits, map_parts, narrow, part
from purvey._codec.load import MISSING, Problem, load
from purvey._codec.matching import Node, key_of, key_values, readable_twin
from purvey._codec.renames import has_renames, moved
from purvey._definitions.model import CustomResource
from purvey._definitions.rules import name_limit
from purvey._errors import InputError, InvalidInputs
from purvey._operations import arguments
from purvey._operations.run import Run
from purvey._operations.stored import Inputs, lacks_names, mark_inputs, open_inputs, version_of
from purvey._runtime.operation import Operation
from purvey._types.markers import AutoName, Compare, Key
from purvey._types.shapes import Field, Record, Shape
from purvey._values import paths, wire
from purvey._values.model import UNKNOWN, Properties, SecretValue, Value
from purvey._values.paths import MapKey, Path, parse_urn
from purvey._values.walk import as_properties, child, elements, entries, equal, has_secret, has_unknown, steps, unwrap
from purvey_proto import provider_pb2 as pb

_CONTESTED = (
    "this input is newer than the object, which has another value, and only a replacement could change that. Give "
    "the value that `pulumi stack export` shows, or run `pulumi up --replace`"
)
_SECRET_ID = "it is a part of the resource's ID, which Pulumi stores and shows in clear, so it cannot be a secret"


def check(operation: Operation, request: pb.CheckRequest) -> pb.CheckResponse:
    """Returns the user's values plus defaults, with any edits from the `check` handler.

    A validator's result is never stored, because the stored value is validated again at every later step.
    """
    resource, marked = operation.resource, operation.decode(request.olds)
    operation.instance.record(Run).declare(operation.urn)
    shape, given = resource.inputs, operation.decode(request.news, wire.MAX_INPUT_DEPTH)
    olds, stored = open_inputs(resource, marked), moved(shape, marked)
    news, doubled = arguments.named(operation, shape, given, stored)
    old_names, checker = has_renames(shape) and news != given, _Checker(operation, resource, request, olds)
    carried: list[Path] = []
    if marked and ((partly := lacks_names(shape, marked)) or version_of(resource, marked) != resource.version):
        news = entries(_migrated_copies(shape, news, stored, olds.values, carried, partly))
    marks, twice = frozenset(map(paths.render, carried)), frozenset(map(paths.render, doubled))
    try:
        values, generated = checker.checked(news)
    except InvalidInputs:
        if not carried:
            raise
        # A carried value clashes with the program's values, so the program omits it.
        (values, generated), marks = checker.checked(Inputs(news).without(marks).values), frozenset()
    response, inputs = pb.CheckResponse(), Inputs(values, generated, marks, twice, old_names or bool(marks))
    operation.encode(mark_inputs(resource, inputs), response.inputs)
    return response


class _Checker:
    def __init__(self, operation: Operation, resource: CustomResource, request: pb.CheckRequest, olds: Inputs) -> None:
        self._operation, self._resource, self._request, self._olds = operation, resource, request, olds
        self._problems: list[Problem] = []

    def checked(self, news: Properties) -> tuple[Properties, frozenset[str]]:
        """The inputs to store, and the paths of the generated ones."""
        operation, resource, shape, source = self._operation, self._resource, self._resource.inputs, self._olds
        olds, self._problems = source.values, []
        if not self._request.olds and generates(shape):
            from purvey._operations.journal import Journal

            # An object that a killed run left unfinished keeps the name that was generated for it.
            source = operation.instance.record(Journal).generated(operation) or source
        filler = Filler(source.generated, self._name)
        old = Node(shape, source.values) if source.values and (source.generated or generates(shape)) else None
        values = arguments.prepared(operation, shape, news, filler, old)
        args, invalid = arguments.checked(shape, values, olds)
        problems = [*self._problems, *invalid, *(Problem(path, _CONTESTED) for path in filler.contested)]
        # An input that a marker cannot work with is an error only if it has changed, so that it does not block changes
        # to other inputs.
        problems += (
            p for p in _marker_problems(shape, values) if not equal(at(values, p.path[:1]), at(olds, p.path[:1]))
        )
        arguments.refuse(
            operation, [problem for problem in problems if not _never_had(resource, problem, olds)], values
        )
        if "check" in resource.handlers and not problems and not has_unknown(values):
            values = self._adjusted(values, args)
        elif "check" in resource.handlers and olds:
            # The handler gets the recorded values in place of the unknown ones. If it were skipped, its edits to the
            # known inputs would be missing, and the preview would show false changes.
            unknown = {key: value for key, value in values.items() if has_unknown(value)}
            assumed = arguments.prepared(operation, shape, values | {key: olds.get(key) for key in unknown})
            with suppress(InvalidInputs):
                values = self._adjusted(assumed, arguments.validated(operation, shape, assumed, olds)) | unknown
        # The `id=` template would publish a secret input. It passes only if the stack's ID has had it all along.
        keys = (field.wire for field in resource.id_inputs if field and has_secret(values.get(field.wire)))
        fresh = [key for key in keys if not (has_secret(olds.get(key)) and equal(olds[key], values[key]))]
        arguments.refuse(operation, [Problem((key,), _SECRET_ID) for key in fresh], values)
        return values, frozenset(map(paths.render, filler.generated))

    def _adjusted(self, values: Properties, args: object) -> Properties:
        """Calls the `check` handler, and returns `values` with the fields that the handler edited."""
        from purvey._operations.handlers import Handlers
        from purvey._operations.reply import backstop

        operation, shape = self._operation, self._resource.inputs
        before = as_properties(dump(shape, args))
        try:
            result = Handlers(operation, self._resource, inputs=values).call("check", args)
        except InputError as error:
            raise arguments.blame(operation, shape, error, values) from None
        after = as_properties(arguments.returned("check", shape, args if result is None else result, shape.type.name))
        edits = {key: after.get(key) for key in shape.type.settable if not equal(before.get(key), after.get(key))}
        edits = secrecy.carry_fields(shape, edits, shape, values)
        edits = backstop(operation, shape, edits, operation.secrets.known, warn=False)
        adjusted: Properties = {key: value for key, value in {**values, **edits}.items() if value is not None}
        arguments.validated(operation, shape, adjusted, self._olds.values)
        return adjusted

    def _name(self, field: Field, path: Path) -> Value:
        """Makes the value of an omitted `AutoName` input."""
        marker, limit, settings = field.shape.marker(AutoName), name_limit(field), self._request.autonaming
        assert marker is not None
        if not self._request.HasField("autonaming"):
            # Using the engine's seed gives the same name when a saved update plan is applied.
            chance = random.Random((self._request.randomSeed or os.urandom(32)) + paths.render(path).encode())
            suffix = "".join(chance.choices(marker._alphabet, k=marker.random_length))
            stem = _adapted(parse_urn(self._operation.urn).name, marker)
            stem = stem[: max(limit - len(suffix) - len(marker.separator), 0)] if limit else stem
            stem = stem.strip(marker.separator)
            return f"{stem}{marker.separator}{suffix}" if stem else suffix
        name = _adapted(proposal := settings.proposed_name, marker)
        if limit and len(name) > limit:
            # The cut keeps the end of the proposed name, where its random part is likely to be.
            name = name[: limit - marker.random_length] + name[-marker.random_length :]
        if settings.mode == settings.DISABLE:
            reason = "automatic naming is disabled for this stack, so give a name"
        elif not name or (settings.mode == settings.ENFORCE and name != proposal):
            rules = [f"at most {limit} characters"] if limit else []
            rules += [f"only the characters {marker.charset}"] if marker.charset else []
            reason = (
                f"the stack's autonaming gives {proposal!r}, but a name here has {' and '.join(rules)}; give a name, "
                "or change the stack's pulumi:autonaming setting"
            )
        else:
            return name
        self._problems.append(Problem(path, reason))
        return UNKNOWN


def _migrated_copies(
    shape: Shape, new: Value, stored: Value, migrated: Value, carried: list[Path], partly: bool, path: Path = ()
) -> Value:
    """Redoes for the `migrated` inputs what `ignoreChanges` may have done with the `stored` inputs.

    The engine copies an ignored value as it was stored, so it is still in the form of its old state version. If a
    migration has renamed the input, the engine finds nothing to copy, and removes the program's value. Check cannot
    tell that from an omitted input, so it carries the migrated value over and lists it in `carried`. Diff then decides.

    The same goes for a `Renamed` input if it is stored only `partly`, under some of its names.
    """
    kinds = {type(unwrap(value)) for value in (new, stored, migrated)}
    if kinds != {dict} and migrated is not None and equal(new, stored):
        return new if equal(stored, migrated) else secrecy.carry(shape, migrated, shape, new)
    if kinds not in ({dict}, {list}):
        return new

    def visit(inner: Shape, item: Value, step: str | int) -> Value:
        return _migrated_copies(inner, item, child(stored, step), child(migrated, step), carried, partly, (*path, step))

    result, member = map_parts(shape, new, visit), narrow(shape, new)
    if isinstance(member, Record):
        copied = entries(stored).keys() - {field.wire for field in member.type.renamed.values() if partly}
        omitted = (entries(migrated).keys() & member.type.settable.keys()) - {*copied, *entries(new)}
        fields = (field for key in omitted if not is_generated(field := member.type.settable[key]))
        taken = {f.wire: item for f in fields if not equal(item := child(migrated, f.wire), static_default(f))}
        carried += ((*path, key) for key in taken)
        return SecretValue(entries(result) | taken) if type(new) is SecretValue else entries(result) | taken
    return result


def _never_had(resource: CustomResource, problem: Problem, olds: Properties) -> bool:
    """Whether `problem` is a missing required input that an import could not read, which is no reason to fail.

    The stack has no value for such an input, so `ignoreChanges` removes it from the new inputs too.
    """
    if problem.reason != MISSING or len(problem.path) != 1 or not olds or problem.path[0] in olds:
        return False
    return readable_twin(resource.inputs.type.by_wire[str(problem.path[0])], resource.outputs) is None


def _marker_problems(shape: Shape, value: Value, path: Path = ()) -> Iterator[Problem]:
    """Finds the inputs that have the right type, but that their `Compare` or `Key` marker cannot work with."""
    value = unwrap(value)
    if value is None or shape.markers_below.isdisjoint({Compare, Key}):
        return
    member = narrow(shape, value)
    if (compare := shape.marker(Compare) or member.marker(Compare)) and not has_unknown(value) and fits(shape, value):
        try:
            compare.key(load(shape, value))
        except Exception as error:
            yield Problem(path, f"the provider cannot read this value ({type(error).__name__})", f": {error}")
    if key := member.marker(Key):
        seen: dict[object, int] = {}
        for index, element in enumerate(elements(value)):
            known = not has_unknown([found for _, found in key_values(member, element)])
            known = known and fits(part(member, 0), element)
            if known and (first := seen.setdefault(key_of(member, element), index)) != index:
                yield Problem((*path, index), f"it has the same {' and '.join(key.fields)} as element {first}")
    for step, item in steps(value):
        field = member.type.by_wire.get(str(step)) if isinstance(member, Record) else None
        if field and field.has_default and equal(item, static_default(field)):
            continue
        declared = isinstance(step, int) or isinstance(member, Record)
        yield from _marker_problems(part(member, step), item, (*path, step if declared else MapKey(step)))


def _adapted(name: str, marker: AutoName) -> str:
    if (allowed := marker.charset) is None:
        return name
    return "".join(next((c for c in (it, it.swapcase()) if c in set(allowed)), marker.separator) for it in name)
