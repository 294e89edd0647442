"""Holds the state that a create or update returned against the inputs that it was given."""

import json
from collections.abc import Iterator, Sequence
from itertools import takewhile

from purvey._codec.compare import Change, Comparer
from purvey._codec.defaults import static_default
from purvey._codec.pairing import align
from purvey._codec.projection import project_fields
from purvey._codec.structure import at
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._runtime.operation import Operation
from purvey._values import paths
from purvey._values.model import Properties, Value
from purvey._values.paths import Path
from purvey._values.redaction import MASK
from purvey._values.walk import equal, has_secret, reveal


def verify(
    operation: Operation,
    resource: CustomResource,
    inputs: Properties,
    outputs: Properties,
    before: Properties | None = None,
    changes: Sequence[Change] = (),
) -> None:
    """Fails for an Enforced input that the state lacks, and warns of any other write that had no effect.

    An update gives the state `before` it, and the `changes` that it was to make.
    """
    shape = resource.inputs
    unread: set[Path] = set()
    actual = project_fields(shape, resource.outputs, outputs, unread)
    if actual == inputs:
        return
    comparer = Comparer(is_first=lambda path: any(paths.covers(pattern, path) for pattern in unread))

    def differences(state: Value) -> list[Change]:
        return [change for change in comparer.changes(shape, state, inputs) if not (change.first or change.quiet)]

    found = differences(actual)
    if broken := [change for change in found if change.enforced]:
        raise ProviderError("; ".join(map(_describe, broken)))
    if not found:
        return
    if before is None:
        earlier: Properties = {key: static_default(field) for key, field in shape.type.settable.items()}
        written: set[Path] = {(key,) for key in inputs}
    else:
        earlier = project_fields(shape, resource.outputs, before, set())
        written = {_outside_lists(change.path) for change in changes}

    def unmoved() -> Iterator[Path]:
        """The server may have respelt a value or sorted a list, so only what is just as it was counts."""
        for path in (_outside_lists(change.path) for change in found):
            if equal(at(actual, path), at(earlier, path)) and (before is not None or len(path) == 1):
                yield path
        if before is not None:
            now, then = (align(shape, state, inputs, guess=True) for state in (actual, earlier))
            asked = {change.path for change in changes}
            yield from (
                c.path for c in differences(now) if c.path in asked and equal(at(now, c.path), at(then, c.path))
            )

    related = {path[: n + 1] for path in written for n in range(len(path))}
    ignored = {path for path in unmoved() if path in related or any(path[:n] in written for n in range(len(path)))}
    if names := sorted(
        paths.render(path) for path in ignored if not any(path[:n] in ignored for n in range(len(path)))
    ):
        operation.warn(
            f"the write of {', '.join(names)} had no effect: the state that the provider returned does not have the "
            "new value, and Pulumi will not try again"
        )


def _outside_lists(path: Path) -> Path:
    return tuple(takewhile(lambda step: isinstance(step, str), path))


def _describe(change: Change) -> str:
    hidden = has_secret([change.old, change.new])
    actual, wanted = (MASK if hidden else json.dumps(reveal(v), default=repr) for v in (change.old, change.new))
    return f"{paths.render(change.path)} should be {wanted}, but the server has {actual}"
