"""Runs the `state_migrations` option of a resource as the engine does, and refuses what the engine refuses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from purvey._errors import BadRequest
from purvey._values.paths import parse_urn
from purvey.testing import _saved
from purvey.testing._ledger import Entry, Ledger, in_order
from purvey.testing._results import OperationFailed

_Tree = Mapping[str, Entry]


def migrate(ledger: Ledger, goal: Entry, root: str, taken: set[str]) -> dict[str, str]:
    """Rewrites the entry `root` and its descendants, and returns the successor of each URN that is gone.

    `taken` has the URNs that this run has registered already.
    """
    before = tree = {entry.urn: entry for entry in in_order(ledger.family(root))}
    successors: dict[str, str] = {}
    for migration in goal.migrations:
        sent = [_with_provider(ledger, tree[urn]) for urn in dict.fromkeys([successors.get(root, root), *tree])]
        text, moves = migration(goal.urn, _saved.to_checkpoint(sent))
        if text is None and not moves:
            continue
        try:
            result = _saved.from_checkpoint(text or "[]")
            given = {entry.urn: entry for entry in sent}
            faults = [*_faults(given, result, moves), *_misplaced(ledger, goal, given, result, moves, taken)]
        except (KeyError, TypeError, AttributeError, ValueError, BadRequest) as error:
            faults = [f"its result is not a list of resources as a stack has them ({type(error).__name__}: {error})"]
        if faults:
            raise OperationFailed(f"the state migration of {goal.name!r} is refused: {faults[0]}")
        tree = {new.urn: _inherited(new, tree, given, moves).following(moves) for new in result}
        successors = {old: moves.get(new, new) for old, new in successors.items()} | moves
    others = (entry.following(successors) for urn, entry in ledger.entries.items() if urn not in before)
    ledger.entries = {entry.urn: entry for entry in others} | tree
    return successors


def _with_provider(ledger: Ledger, entry: Entry) -> Entry:
    """The engine shows a provider for each custom resource. The harness records only explicit ones."""
    default = ledger.urn(f"pulumi:providers:{entry.type.partition(':')[0]}", "default")
    return replace(entry, provider=f"{default}::default-id") if entry.custom and not entry.provider else entry


def _predecessors(new: Entry, olds: _Tree, moves: Mapping[str, str]) -> list[Entry]:
    """The entries that `new` stands for. A new resource with the ID of an old one is a part that was split off."""
    named = [old for urn, old in olds.items() if moves.get(urn, urn) == new.urn]
    return named or [old for old in olds.values() if new.custom and (old.id, old.provider) == (new.id, new.provider)]


def _inherited(new: Entry, tree: _Tree, given: _Tree, moves: Mapping[str, str]) -> Entry:
    """`new` with what only the harness knows of its predecessor."""
    old = tree[next(iter(_predecessors(new, given, moves) or given.values())).urn]
    known = {"origin": old.origin, "temporary": old.temporary, "hooks": old.hooks if old.urn == new.urn else {}}
    return replace(new, provider=old.provider if new.custom else "", **known)  # type: ignore[arg-type]


def _faults(olds: _Tree, result: Sequence[Entry], moves: Mapping[str, str]) -> Iterator[str]:
    news = {entry.urn: entry for entry in result}
    if len(news) < len(result):
        yield "it returns a resource twice"
    for source, target in moves.items():
        if source not in olds or source in news or target not in news:
            yield f"a successor must lead from a resource that is gone to one that is returned, unlike {source}"
    for urn in olds.keys() - news.keys() - moves.keys():
        yield f"it neither returns {urn} nor names its successor"
    for new in result:
        formers = _predecessors(new, olds, moves)
        objects = [old for old in formers if old.custom]
        if new.custom and not objects:
            yield f"{new.urn} has the ID and provider of no old resource, and a migration cannot import"
        for old in objects:
            if (old.custom, old.id, old.provider, old.external) != (new.custom, new.id, new.provider, new.external):
                yield f"it changes the ID, the provider or the kind of {old.urn}"
        for option in ("protect", "retain_on_delete"):
            if bool(new.options.get(option)) != any(old.options.get(option) for old in formers):
                yield f"it changes the option {option} of {new.urn}"
    providers = [
        {urn: (it.id, it.inputs, it.outputs) for urn, it in side.items() if it.type.startswith("pulumi:providers:")}
        for side in (olds, news)
    ]
    if providers[0] != providers[1]:
        yield "it changes a provider"


def _misplaced(
    ledger: Ledger, goal: Entry, olds: _Tree, result: Sequence[Entry], moves: Mapping[str, str], taken: set[str]
) -> Iterator[str]:
    former, news = next(iter(olds.values())), {entry.urn: entry.following(moves) for entry in result}
    roots = news.keys() & {goal.urn, former.urn}
    if len(roots) != 1:
        yield f"it must return the resource itself once, as {goal.urn} or under its old URN"
    for urn in sorted((olds.keys() | news.keys()) & taken):
        yield f"{urn} has been registered already"
    for urn, new in news.items():
        if urn in ledger.entries and urn not in olds:
            yield f"the stack has another resource with the URN {urn}"
        elif new.parent != former.parent if urn in roots else new.parent not in news:
            yield f"the resource itself must keep its parent, and every other must be below it, unlike {urn}"
        elif urn != ledger.urn(new.type, parse_urn(urn).name, new.parent):
            yield f"with its parent, {urn} must have the URN {ledger.urn(new.type, new.name, new.parent)}"
        for needed in new.dependencies:
            if needed not in news and (needed in olds or needed not in ledger.entries):
                yield f"{urn} depends on {needed}, which the stack does not have"
