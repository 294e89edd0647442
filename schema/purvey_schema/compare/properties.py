"""Compares properties and their types, by the direction in which their values travel."""

from collections.abc import Iterator, Set
from dataclasses import dataclass

from purvey_schema.compare.changes import Change, harmless_edits, language_changes, transition
from purvey_schema.compare.rules import Rules, has_rules, input_changes, rules_at, with_values_of
from purvey_schema.findings import Place
from purvey_schema.index import Direction, Group, Index
from purvey_schema.model import Property
from purvey_schema.shapes import Array, Basic, Map, Named, Shape, Union, levels


@dataclass(frozen=True, slots=True)
class Versions:
    old: Index
    new: Index

    @property
    def has_rules(self) -> bool:
        return has_rules(self.old.package) and has_rules(self.new.package)


def paired(versions: Versions, old: Group, new: Group) -> dict[str, str]:
    """Map each property that is in both groups to its name in the old one. A `Renamed` field counts as one property."""
    before, after = _current(versions.old, old), _current(versions.new, new)
    found = {name: [it for it in (name, *rules.renamed) if it in before] for name, rules in after.items()}
    return {name: formers[0] for name, formers in found.items() if formers}


def _current(index: Index, group: Group) -> dict[str, Rules]:
    """The rules of each property, leaving out the properties that are only the old name of another."""
    rules = {name: rules_at(index.package, (*group.place, name)) for name in group.properties}
    formers = {name for found in rules.values() for name in found.renamed}
    return {name: found for name, found in rules.items() if name not in formers}


def group_changes(versions: Versions, old: Group, new: Group, use: Set[Direction]) -> Iterator[Change]:
    """Compare two groups. `use` says whether they are inputs, outputs or both, and is empty for an unused type."""
    was_required, now_required = set(old.required), set(new.required)
    for name in old.properties.keys() - new.properties.keys():
        yield Change(bool(use), (*old.place, name), "removed")
    formers = paired(versions, old, new)
    for name, rules in _current(versions.new, new).items():
        place, required = (*new.place, name), name in now_required or rules.required
        if (former := formers.get(name)) is None:
            yield Change(required and "input" in use, place, "added, and required" if required else "added")
            continue
        if former != name:
            # The engine hides only the copy that a program lists, and does not tell the provider of the option.
            copied = old.place[0] == "resources" and use == {"output"} and not new.properties[name].secret
            caveat = ", but a program's additionalSecretOutputs has to list both names" if copied else ""
            yield Change(False, place, f"renamed from {former}, which still works{caveat}")
        before, spec = old.properties[former], new.properties[name]
        earlier = rules_at(versions.old.package, (*old.place, former))
        if rules.renamed and not earlier.renamed:
            earlier = with_values_of(before.const, earlier, rules)
        if required != (had_to := former in was_required or earlier.required):
            direction: Direction = "input" if required else "output"
            yield Change(direction in use, place, "now required" if required else "now optional")
        if versions.has_rules and "input" in use:
            whole = Basic("number") not in levels(versions.old.shape(before))
            replacing = "Replace" in earlier.markers or former in rules_at(versions.old.package, old.place[:-1]).fixed
            yield from input_changes(place, earlier, rules, whole=whole, required=had_to, replacing=replacing)
            spec = spec.model_copy(update={"default": before.default})
        elif rules.renamed and before.default is not None:
            spec = spec.model_copy(update={"default": rules.default})
        if rules.renamed or earlier.renamed:  # Such a property has no constant in the schema.
            spec = spec.model_copy(update={"const": before.const})
        yield from _property_changes(versions, place, before, spec, use)


def _property_changes(
    versions: Versions, place: Place, old: Property, new: Property, use: Set[Direction]
) -> Iterator[Change]:
    yield from shape_changes(versions, place, versions.old.shape(old), versions.new.shape(new), use)
    if old.__dict__ == new.__dict__:
        return
    if old.secret != new.secret:
        yield Change(old.secret and bool(use), (*place, "secret"), "now secret" if new.secret else "no longer secret")
    if old.replace_on_changes != new.replace_on_changes:
        message = "a change now replaces the resource" if new.replace_on_changes else "removed"
        yield Change(new.replace_on_changes and bool(use), (*place, "replaceOnChanges"), message)
    # SDKs fill in defaults and constants, so changing one makes the same program send different inputs.
    if old.default != new.default:
        yield Change("input" in use, (*place, "default"), transition(old.default, new.default))
    if old.const != new.const:
        breaking = "input" in use or ("output" in use and old.const is not None)
        yield Change(breaking, (*place, "const"), transition(old.const, new.const))
    was, now = (spec.default_info.environment if spec.default_info else [] for spec in (old, new))
    if was != now:
        breaking = "input" in use and now[: len(was)] != was
        yield Change(breaking, (*place, "defaultInfo", "environment"), transition(was or None, now or None))
    yield from harmless_edits(place, old, new, "description", "deprecationMessage", "willReplaceOnChanges")
    yield from language_changes(place, old.language, new.language)


def shape_changes(versions: Versions, place: Place, old: Shape, new: Shape, use: Set[Direction]) -> Iterator[Change]:
    if _canonical(old) != _canonical(new):
        rejects_old_values = "input" in use and not accepts(new, old, versions.old)
        returns_new_values = "output" in use and not accepts(old, new, versions.new)
        yield Change(rejects_old_values or returns_new_values, place, f"type changed from {old} to {new}")
    yield from _level_changes(place, old, new, use, "the value")


def _canonical(shape: Shape) -> object:
    """Return a form of a shape that ignores the order and nesting of a union's members."""
    if isinstance(shape, Union):
        return frozenset(map(_canonical, _options(shape)))
    return (type(shape), _canonical(shape.element)) if isinstance(shape, (Array, Map)) else shape


def _options(shape: Shape) -> list[Shape]:
    return [option for member in shape.members for option in _options(member)] if isinstance(shape, Union) else [shape]


def accepts(wide: Shape, narrow: Shape, source: Index) -> bool:
    """Whether every value of `narrow`, a shape from the schema `source`, is a value of `wide`."""
    if wide in (narrow, Basic("Any")):
        return True
    if isinstance(narrow, Union):
        return all(accepts(wide, member, source) for member in narrow.members)
    if isinstance(wide, Union):
        return any(accepts(member, narrow, source) for member in wide.members)
    if isinstance(wide, (Array, Map)) and isinstance(narrow, (Array, Map)):
        return type(wide) is type(narrow) and accepts(wide.element, narrow.element, source)
    if isinstance(wide, Basic) and (named := source.definition(narrow)) and named.enum:
        return accepts(wide, Basic(named.type), source)
    return (wide, narrow) in ((Basic("number"), Basic("integer")), (Basic("Asset"), Basic("Archive")))


def _level_changes(place: Place, old: Shape, new: Shape, use: Set[Direction], label: str) -> Iterator[Change]:
    """Compare `plain`, versions, fallbacks and discriminators, on each level that both shapes have."""
    if old.plain != new.plain:
        message = f"{label} is now plain, so it cannot be an Output" if new.plain else f"{label} is no longer plain"
        yield Change(new.plain and "input" in use, place, message)
    if isinstance(old, Named) and isinstance(new, Named) and old == new and old.version != new.version:
        yield Change(False, place, f"refers to {new.package} {new.version} instead of {old.version}")
    if isinstance(old, (Array, Map)) and isinstance(new, (Array, Map)):
        yield from _level_changes(place, old.element, new.element, use, f"each element of {label}")
    if isinstance(old, Union) and isinstance(new, Union):
        if old.fallback != new.fallback:
            message = f"the union's fallback type was {transition(old.fallback or None, new.fallback or None)}"
            yield Change("output" in use, place, message)
        yield from _discriminator_changes(place, old, new, use)
        members = {_canonical(member): member for member in new.members}
        for member in old.members:
            if (match := members.get(_canonical(member))) is not None:
                yield from _level_changes(place, member, match, use, f"the member {member}")


def _discriminator_changes(place: Place, old: Union, new: Union, use: Set[Direction]) -> Iterator[Change]:
    was, now = (union.discriminator.property_name if union.discriminator else None for union in (old, new))
    if was != now:
        yield Change(was is not None and bool(use), place, f"the union's discriminator was {transition(was, now)}")
    elif old.discriminator and new.discriminator:
        before, after = (
            {tag: ref.replace("%2F", "/") for tag, ref in side.mapping.items()}
            for side in (old.discriminator, new.discriminator)
        )
        for tag in before.keys() | after.keys():
            if before.get(tag) != after.get(tag):
                message = f"the union's tag {tag!r} was {transition(before.get(tag), after.get(tag))}"
                yield Change(tag in before and bool(use), place, message)
