"""Turns what a run recorded into the tree that a test asserts on."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

from purvey._codec.load import load, load_fields
from purvey._codec.renames import current_path, has_renames, moved
from purvey._definitions.model import ComponentResource, CustomResource, Function, Returns
from purvey._operations.handlers import with_id
from purvey._operations.stored import PRIVATE, RENAMED, joined
from purvey._values import paths
from purvey._values.model import UNKNOWN, Properties
from purvey._values.paths import parse_urn
from purvey._values.walk import entries, unwrap
from purvey.testing._engine_run import EngineRun
from purvey.testing._ledger import Entry
from purvey.testing._results import Invoke, Reply, Step
from purvey.testing._values import plain, provider_name, secret_paths, unknown_paths


def top_step(run: EngineRun, urn: str, invokes: Sequence[Invoke] = ()) -> Step:
    return replace(_step(run, urn, top=True), invokes=invokes)


def all_steps(run: EngineRun) -> list[Step]:
    """The step of every resource in a run of a whole program, with each parent before its children."""
    tops = (_step(run, urn, top=False) for urn, event in run.events.items() if event.entry.parent not in run.events)
    return [step for top in tops for step in (top, *top.descendants)]


def reply(run: EngineRun, function: Function, result: Properties, invokes: Sequence[Invoke] = ()) -> Reply:
    found = result if function.returns is Returns.OBJECT else result.get(function.returns.value)
    value = load(function.result, found) if function.result else None
    return replace(Reply(value=value, **_outcome(run, "", result, True)), invokes=invokes)


def _children(run: EngineRun, urn: str, top: bool) -> list[str]:
    """The URNs of a resource's children. The top step also gets each resource whose parent is not in this run."""
    parents = {child: event.entry.parent for child, event in run.events.items() if child != urn}
    found = [child for child, parent in parents.items() if parent == urn or (top and parent not in run.events)]
    return sorted(found, key=lambda child: (parse_urn(child).name, child))


def _family(run: EngineRun, urn: str) -> Collection[str]:
    return {urn, *(below for child in _children(run, urn, False) for below in _family(run, child))}


def _outcome(run: EngineRun, urn: str, outputs: Properties, top: bool) -> dict[str, Any]:
    family = _family(run, urn)
    return {
        "outputs": plain(outputs),
        "secrets": secret_paths(outputs),
        "unknowns": unknown_paths(outputs),
        "logs": [line for against, line in run.plugin.journal.lines if top or against in family],
        "invokes": (),
        "children": [_step(run, child, top=False) for child in _children(run, urn, top)],
    }


def _step(run: EngineRun, urn: str, *, top: bool) -> Step:
    event = run.events[urn]
    entry = event.entry
    outcome = _outcome(run, urn, entry.outputs, top)
    harms = any(step.action in ("delete", "replace") for it in outcome["children"] for step in (it, *it.descendants))
    own, changes = _definition(run, entry), event.changes
    if own and has_renames(own.inputs):
        named = {text: paths.render(current_path(own.inputs, paths.parse(text))) for text in changes}
        changes = {named[text]: replaces for text, replaces in sorted(changes.items(), key=itemgetter(1))}
    return Step(
        action="update" if harms and event.action == "same" and not entry.custom else event.action,
        name=entry.name,
        type=entry.type,
        urn=urn,
        id=entry.id or None,
        state=_state(own, entry),
        inputs=plain(moved(own.inputs, entry.inputs) if own else entry.inputs),
        changes=frozenset(changes),
        replaces=frozenset(path for path, replaces in changes.items() if replaces),
        delete_before_replace=event.delete_first,
        parent=entry.parent or None,
        provider=provider_name(entry.provider),
        dependencies=frozenset(entry.dependencies),
        options=entry.options,
        _custom=entry.custom,
        **outcome,
    )


def _definition(run: EngineRun, entry: Entry) -> CustomResource | ComponentResource | None:
    definitions = run.plugin.package.whole().resources.values()
    return next((found for found in definitions if entry.type in (found.token, *found.aliases)), None)


def _state(own: CustomResource | ComponentResource | None, entry: Entry) -> Any:
    if own is None:
        return plain(entry.outputs)
    if not isinstance(own, CustomResource):
        return load_fields(own.outputs, moved(own.outputs, entry.outputs))
    outputs = moved(own.outputs, entries(joined(entry.outputs, entry.outputs.get(PRIVATE))))
    id = str(unwrap(outputs.get(RENAMED)) or entry.id)
    return load(own.outputs, with_id(own, id, outputs) if id else outputs | {"id": UNKNOWN})
