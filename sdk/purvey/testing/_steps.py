"""Turns what a run recorded into the tree that a test asserts on."""

from collections.abc import Collection
from typing import Any

from purvey._codec.load import load, load_fields
from purvey._codec.private import joined
from purvey._definitions.model import CustomResource, Function, Returns
from purvey._operations.identity import with_id
from purvey._operations.stored import PRIVATE, RENAMED
from purvey._values import urns
from purvey._values.model import UNKNOWN, Properties
from purvey._values.walk import entries
from purvey.testing._engine_run import EngineRun
from purvey.testing._ledger import Entry
from purvey.testing._results import Reply, Step
from purvey.testing._values import plain, secret_paths, unknown_paths


def top_step(run: EngineRun, urn: str) -> Step:
    return _step(run, urn, top=True)


def reply(run: EngineRun, function: Function, result: Properties) -> Reply:
    found = result if function.returns is Returns.OBJECT else result.get(function.returns.value)
    return Reply(value=load(function.result, found) if function.result else None, **_outcome(run, "", result, True))


def _children(run: EngineRun, urn: str, top: bool) -> list[str]:
    """The URNs of a resource's children. The top step also gets each resource whose parent is not in this run."""
    parents = {child: event.entry.parent for child, event in run.events.items() if child != urn}
    found = [child for child, parent in parents.items() if parent == urn or (top and parent not in run.events)]
    return sorted(found, key=lambda child: (urns.parse(child).name, child))


def _family(run: EngineRun, urn: str) -> Collection[str]:
    return {urn, *(below for child in _children(run, urn, False) for below in _family(run, child))}


def _outcome(run: EngineRun, urn: str, outputs: Properties, top: bool) -> dict[str, Any]:
    family = _family(run, urn)
    return {
        "outputs": plain(outputs),
        "secrets": secret_paths(outputs),
        "unknowns": unknown_paths(outputs),
        "logs": [line for against, line in run.plugin.journal.lines if top or against in family],
        "children": [_step(run, child, top=False) for child in _children(run, urn, top)],
    }


def _step(run: EngineRun, urn: str, *, top: bool) -> Step:
    event = run.events[urn]
    entry = event.entry
    provider = urns.parse(entry.provider.rpartition("::")[0]).name if entry.provider else "default"
    return Step(
        action=event.action,
        name=entry.name,
        type=entry.type,
        urn=urn,
        id=entry.id or None,
        state=_state(run, entry),
        inputs=plain(entry.inputs),
        changes=frozenset(event.changes),
        replaces=frozenset(path for path, replaces in event.changes.items() if replaces),
        delete_before_replace=event.delete_first,
        parent=entry.parent or None,
        provider=None if provider == "default" else provider,
        dependencies=frozenset(entry.dependencies),
        options=entry.options,
        _custom=entry.custom,
        **_outcome(run, urn, entry.outputs, top),
    )


def _state(run: EngineRun, entry: Entry) -> Any:
    definitions = run.plugin.package.by_class.values()
    own = next((found for found in definitions if entry.type in (found.token, *found.aliases)), None)
    if own is None:
        return plain(entry.outputs)
    if not isinstance(own, CustomResource):
        return load_fields(own.outputs, entry.outputs)
    outputs = entries(joined(entry.outputs, entry.outputs.get(PRIVATE)))
    id = str(outputs.get(RENAMED) or entry.id)
    return load(own.outputs, with_id(own, id, outputs) if id else outputs | {"id": UNKNOWN})
