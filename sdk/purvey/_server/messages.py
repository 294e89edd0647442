"""Writes the failures, diffs and dependencies of a reply into its message."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from purvey._errors import Failure
from purvey._values import paths
from purvey_proto import provider_pb2 as pb

if TYPE_CHECKING:
    from purvey._codec.compare import Change
    from purvey._operations.diff import UpdatePlan


def add_failures(failures: Iterable[Failure], response: Any) -> None:
    for failure in failures:
        response.failures.add(property=failure.path, reason=failure.reason)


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


def plan_response(plan: UpdatePlan) -> pb.DiffResponse:
    from purvey._operations.stored import INCOMPLETE

    response = diff_response([*plan.changes, *plan.noted], some=plan.any)
    if plan.restart and not response.replaces:
        response.replaces.append(INCOMPLETE)
    response.deleteBeforeReplace = plan.delete_first
    return response


def add_dependencies(sources: Mapping[str, Iterable[str]], into: Any) -> None:
    for key, urns in sources.items():
        into[key].urns.extend(urns)
