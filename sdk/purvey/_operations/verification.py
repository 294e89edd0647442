"""Checks that the state which a create or update returned agrees with the inputs that the handler was given."""

import json
from itertools import takewhile
from typing import TYPE_CHECKING

from purvey._codec.compare import Change, Comparer
from purvey._codec.defaults import static_default
from purvey._codec.dump import Dumper
from purvey._codec.pairing import align
from purvey._codec.projection import project_fields
from purvey._codec.structure import at
from purvey._errors import ProviderError
from purvey._operations.handlers import Handlers
from purvey._values import paths
from purvey._values.model import Properties, Value
from purvey._values.paths import MapKey, Path
from purvey._values.redaction import MASK
from purvey._values.walk import entries, equal, has_secret, reveal

if TYPE_CHECKING:
    from purvey._operations.diff import Plan


def verify(
    handlers: Handlers, outputs: Properties, before: Properties | None = None, plan: "Plan | None" = None
) -> None:
    """Fails if the state differs from an `Enforced` input, and warns of any other write that had no effect.

    For an update, `before` is the state before the update and `plan` is its plan.
    """
    shape, state, inputs = handlers.resource.inputs, handlers.resource.outputs, handlers.inputs
    unread: set[Path] = set()
    actual = project_fields(shape, state, outputs, unread)
    if actual == inputs:
        return
    # Compare with the inputs after validation, because those are the values that the handler was given.
    wanted = entries(Dumper(lenient=True).dump(shape, handlers.args)) if shape.may_rewrite else inputs
    excused = [*unread, *(plan.ignored if plan else ())]
    comparer = Comparer(is_first=lambda path: paths.any_covers(unread, path))

    def differences(found: Value) -> list[Change]:
        changes = (change for change in comparer.changes(shape, found, wanted) if not (change.first or change.quiet))
        return [change for change in changes if not paths.any_covers(excused, change.path)]

    if not (differing := differences(actual)):
        return
    now = align(shape, actual, wanted, guess=True)
    astray = differences(now)
    asked = {change.path for change in plan.changes} if plan else set()
    # The server may choose a value for an `Enforced` input that has none, unless this update removed the value.
    if broken := [change for change in astray if change.enforced and (change.new is not None or change.path in asked)]:
        hidden = {key for values in (inputs, actual) for key, value in values.items() if has_secret(value)}
        raise ProviderError("; ".join(_describe(change, change.path[0] in hidden) for change in broken))

    # A difference alone does not show that the server ignored a write, since it may have respelt a value or sorted a
    # list. So warn only if the state still has its earlier value or, after a create, the default.
    if before is None or plan is None:
        defaults = {key: static_default(field) for key, field in shape.type.settable.items()}
        keys = {str(change.path[0]) for change in differing} & inputs.keys()
        ignored: set[Path] = {(key,) for key in keys if equal(actual.get(key), defaults[key])}
    else:
        earlier = project_fields(shape, state, before, set())
        then = align(shape, earlier, wanted, guess=True)
        lacking = {path[: n + 1] for path in (change.path for change in differing) for n in range(len(path))}
        ignored = {
            path
            for path in map(_outside_lists, asked)
            if path in lacking and equal(at(actual, path), at(earlier, path))
        }
        elements = (
            change.path for change in astray if change.path in asked and _outside_lists(change.path) not in ignored
        )
        ignored.update(path for path in elements if equal(at(now, path), at(then, path)))
    if ignored:
        handlers.operation.warn(
            f"the write of {', '.join(sorted(map(paths.render, ignored)))} had no effect: the state that the provider "
            "returned does not have the new value, and Pulumi will not try again"
        )


def _outside_lists(path: Path) -> Path:
    return tuple(takewhile(lambda step: isinstance(step, str), path))


def _describe(change: Change, hidden: bool) -> str:
    """Describes one difference, for an error message.

    `hidden` masks both values. It is set if any part of the input is secret, since the server may have moved that part.
    """
    actual, wanted = (MASK if hidden else json.dumps(reveal(v), default=repr) for v in (change.old, change.new))
    path = tuple(takewhile(lambda step: not (hidden and type(step) is MapKey), change.path))
    return f"{paths.render(path)} should be {wanted}, but the server has {actual}"
