"""Makes the resource options, above all `ignoreChanges`, work under either name of a `Renamed` input.

Before Check, the engine copies each ignored path from the stored inputs to the program's, and knows nothing of renames.
So the stack keeps an input under all its names for as long as an old name arrives. Check may then find an input twice,
and only Diff is told whether the engine or the program did that.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from purvey._codec.compare import Change
from purvey._codec.dump import static_default
from purvey._codec.fitting import at
from purvey._codec.load import MISSING, Problem
from purvey._codec.renames import fields_along, has_renames
from purvey._operations import arguments
from purvey._operations.stored import Inputs
from purvey._runtime.operation import Operation
from purvey._types.shapes import Record
from purvey._values import paths
from purvey._values.model import Properties
from purvey._values.paths import WILDCARD, Path
from purvey._values.walk import equal
from purvey_proto import provider_pb2 as pb

_OUT_OF_REACH = (
    "ignoreChanges lists {listed}, but Pulumi cannot apply that while the program or the stack has this input under "
    "another name. Use one name in the program and in ignoreChanges. If you do already, run `pulumi up` once with the "
    "old name in both"
)


def under_all_names(shape: Record, changes: Sequence[Change]) -> list[Change]:
    """`changes` with a copy of each for its old paths, which the engine may look for in `replaceOnChanges`."""
    return [
        replace(change, path=path)
        for change in changes
        for path in product(*(field.names if field else (step,) for step, field in fields_along(shape, change.path)))
    ]


def refuse_unexplained(
    operation: Operation, shape: Record, news: Inputs, ignored: Sequence[Path], dropped: Sequence[str]
) -> None:
    """Refuses the inputs that Check found twice or not at all, and let pass in case `ignoreChanges` was the cause."""
    doubled = (path for path in map(paths.parse, sorted(news.doubled)) if not paths.any_covers(ignored, path))
    problems = [arguments.given_twice(shape, path) for path in doubled]
    for path in map(paths.parse, dropped):
        *_, (_, field) = fields_along(shape, path)
        if field and field.names[1:] and field.required:
            problems.append(Problem(path, MISSING))
    arguments.refuse(operation, problems, news.values)


def refuse_unignored(
    operation: Operation,
    shape: Record,
    request: pb.DiffRequest | pb.UpdateRequest,
    change: Change,
    olds: Properties,
    news: Properties,
) -> None:
    """Refuses an ignored change that the engine has missed. The stack would record it, though it was never applied."""
    for listed in request.ignoreChanges if has_renames(shape) and not change.first else ():
        steps = list(fields_along(shape, paths.parse(listed)))
        if not (steps and (last := steps[-1][1]) and any(field and field.names[1:] for _, field in steps)):
            continue
        path = change.path[: len(steps)]
        if not paths.covers(tuple(field.wire if field else step for step, field in steps), path):
            continue
        spelt = tuple(real if step == WILDCARD else step for (step, _), real in zip(steps, path, strict=True))
        missed = None in (at(operation.decode(side), spelt) for side in (request.old_inputs, request.news))
        old, new = at(olds, path), at(news, path)
        differs = not equal(static_default(last) if old is None else old, new)
        if missed and differs and None not in (at(olds, path[:-1]), at(news, path[:-1])):
            arguments.refuse(operation, [Problem(path, _OUT_OF_REACH.format(listed=repr(listed)))], news)
