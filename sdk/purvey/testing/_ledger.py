"""Holds the harness's stack, which has a record of each resource in wire values."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import TopologicalSorter
from typing import Any

from purvey._values.model import Properties, ResourceValue, Value
from purvey._values.paths import parse_urn
from purvey._values.walk import map_values
from purvey.testing._results import Action


@dataclass(frozen=True)
class Entry:
    """A resource as it is declared and, once it has an ID and outputs, as it is recorded."""

    urn: str
    custom: bool = True
    inputs: Properties = field(default_factory=dict)
    id: str = ""
    outputs: Properties = field(default_factory=dict)
    parent: str = ""
    provider: str = ""
    """The reference of its provider, as `<urn>::<id>`."""
    providers: Mapping[str, str] = field(default_factory=dict)
    """The provider references that its children inherit, by package."""
    dependencies: Collection[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    input_dependencies: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The resources that each input was made from. Only an export has them."""
    trigger: Value = None
    """Its `replacement_trigger` option."""
    replace_with: Collection[str] = ()
    import_id: str = ""
    aliases: Collection[str] = ()
    """Its former URNs."""
    hooks: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The names of its hooks, by moment, such as `before_create`."""
    transforms: Sequence[Any] = ()
    """The transforms that apply to its descendants, nearest first."""
    migrations: Sequence[Callable[[str, str], tuple[str | None, dict[str, str]]]] = ()
    """Its state migrations. Each takes a URN and the old state as JSON, and gives the new state and the successors."""
    declared: Properties | None = None
    """The inputs as the test gave them, without defaults, for `check_upgrade` to give again. A child has none."""
    declared_as: str = ""
    """The token that the test gave, if the component registered itself under another."""
    origin: str = ""
    """The URN of the resource whose `up` declared this one. It is empty for a resource that a method declared."""
    external: bool = False
    """True if the resource was only looked up, so that it is never deleted."""
    temporary: bool = False
    """True if this harness created the resource and has not saved it, so that `close` deletes it."""

    @property
    def type(self) -> str:
        return parse_urn(self.urn).type

    @property
    def name(self) -> str:
        return parse_urn(self.urn).name

    def following(self, moves: Mapping[str, str]) -> "Entry":
        """This entry with each URN that it refers to replaced by its successor in `moves`."""

        def follow(leaf: Value) -> Value:
            return replace(leaf, urn=moves.get(leaf.urn, leaf.urn)) if type(leaf) is ResourceValue else leaf

        return replace(
            self,
            parent=moves.get(self.parent, self.parent),
            origin=moves.get(self.origin, self.origin),
            dependencies=[moves.get(urn, urn) for urn in self.dependencies],
            inputs=map_values(self.inputs, follow),
            outputs=map_values(self.outputs, follow),
        )


@dataclass(frozen=True)
class Event:
    action: Action
    entry: Entry
    changes: Mapping[str, bool] = field(default_factory=dict)
    """Maps each changed path to whether the change causes a replacement."""
    delete_first: bool = False


@dataclass(frozen=True)
class Hook:
    call: Callable[..., bool]
    """Takes the fields of the engine's request, and says whether to retry. Raises OperationFailed."""
    on_preview: bool = False
    ignore_errors: bool = False


@dataclass
class Ledger:
    stack: str = "dev"
    project: str = "test"
    entries: dict[str, Entry] = field(default_factory=dict)
    planned: dict[str, Entry] = field(default_factory=dict)
    """What previews have declared, so that a previewed method finds its previewed resource."""
    replaced: list[Entry] = field(default_factory=list)
    """The old entries of replaced resources that have yet to be deleted."""
    owners: dict[str, str] = field(default_factory=dict)
    """Maps each URN to the `up` or method that declared it. As in one program, no two may declare the same URN."""
    hooks: dict[str, tuple[str, Hook]] = field(default_factory=dict)
    """Maps each hook's name to its owner and the hook."""
    create_failed: bool = False
    """Whether a create has failed without giving an ID, so that it may have left an orphan."""

    def urn(self, type: str, name: str, parent: str = "") -> str:
        above = f"{parent.split('::')[2]}$" if parent else ""
        return f"urn:pulumi:{self.stack}::{self.project}::{above}{type}::{name}"

    def move(self, former: str, urn: str) -> None:
        self.entries[urn] = replace(self.entries.pop(former), urn=urn)
        for entry in list(self.entries.values()):
            if former in (entry.parent, entry.origin, *entry.dependencies):
                self.entries[entry.urn] = replace(entry.following({former: urn}), inputs=entry.inputs)

    def disown(self, urn: str) -> None:
        """Takes a resource out of the program, with all that it and its methods have declared."""
        self.owners = {child: owner for child, owner in self.owners.items() if not owner.endswith(urn)}
        self.hooks = {name: found for name, found in self.hooks.items() if not found[0].endswith(urn)}

    def family(self, urn: str) -> list[Entry]:
        """A resource and everything below it."""
        found = [self.entries[urn]]
        for entry in found:
            found.extend(child for child in self.entries.values() if child.parent == entry.urn)
        return found


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Sorts entries so that each comes after its parent and its dependencies."""
    by_urn = {entry.urn: entry for entry in entries}
    needs = {urn: [entry.parent, *entry.dependencies] for urn, entry in by_urn.items()}
    return [by_urn[urn] for urn in TopologicalSorter(needs).static_order() if urn in by_urn]
