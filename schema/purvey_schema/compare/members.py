"""Compares resources, functions and type definitions."""

from collections.abc import Iterator, Set
from dataclasses import replace

from purvey_schema.compare.changes import Change, harmless_edits, language_changes, transition
from purvey_schema.compare.properties import Versions, group_changes, paired, shape_changes
from purvey_schema.compare.rules import resource_changes, rules_at
from purvey_schema.compare.stored import stored_changes
from purvey_schema.findings import Place, quoted
from purvey_schema.index import Direction, Index, groups_of, member_name
from purvey_schema.model import Function, NamedType, Resource

_Member = Resource | Function | NamedType


def member_changes(versions: Versions) -> Iterator[Change]:
    old, new = ({place: (token, it) for place, token, it in side.members()} for side in (versions.old, versions.new))
    heirs = {alias: (at, token, it) for at, token, it in versions.new.resources() for alias in it.alias_tokens}
    go_names = {
        (versions.old.module(token), member_name(token)): place
        for place, (token, member) in old.items()
        if place in new
        and (isinstance(member, Function) or token in versions.old.directions)
        and not isinstance(member, Resource)
    }
    for place in old.keys() - new.keys():
        token, member = old[place]
        if isinstance(member, Resource) and token in heirs:
            at, renamed, heir = heirs[token]
            yield Change(True, place, f"renamed to {renamed}; its alias keeps stacks working, but not programs")
            yield from _properties(versions, place, member, at, heir)
        elif isinstance(member, NamedType) and not _use(versions.old, token, member):
            yield Change(False, place, "removed; nothing referred to it")
        else:
            yield Change(True, place, "removed")
    for place, (token, member) in new.items():
        if place in old:
            yield from _changes(versions, place, token, old[place][1], member)
            continue
        yield Change(False, place, "added")
        for prefix in ("", "get") if isinstance(member, Resource) else ():
            if rival := go_names.get((versions.new.module(token), prefix + member_name(token))):
                yield Change(True, rival, f"the Go SDK renames this to make room for the new resource {token}")


def _use(index: Index, token: str, named: NamedType) -> Set[Direction]:
    # SDKs export an enum even if no property has its type, and programs pass its constants as plain values.
    return index.directions.get(token) or ({"input"} if named.enum else set())


def _changes(versions: Versions, place: Place, token: str, old: _Member, new: _Member) -> Iterator[Change]:
    was, now = versions.old.module(token), versions.new.module(token)
    if was != now:
        yield Change(True, place, f"moved from the module {quoted(was or 'index')} to {quoted(now or 'index')}")
    yield from harmless_edits(place, old, new, "description", "isOverlay", "overlaySupportedLanguages")
    yield from language_changes(place, old.language, new.language)
    if isinstance(old, Resource) and isinstance(new, Resource):
        yield from _resource(versions, place, old, new)
    elif isinstance(old, Function) and isinstance(new, Function):
        yield from _function(versions, place, token, old, new)
    elif isinstance(old, NamedType) and isinstance(new, NamedType):
        yield from _named_type(versions, place, old, new, _use(versions.old, token, old))


def _resource(versions: Versions, place: Place, old: Resource, new: Resource) -> Iterator[Change]:
    yield from harmless_edits(place, old, new, "deprecationMessage")
    if old.is_component != new.is_component:
        yield Change(True, (*place, "isComponent"), "now a component" if new.is_component else "no longer a component")
    for alias in {*old.alias_tokens} ^ {*new.alias_tokens}:
        gone = alias in old.alias_tokens
        yield Change(gone, (*place, "aliases"), f"{quoted(alias)} {'removed' if gone else 'added'}")
    for name in old.methods.keys() | new.methods.keys():
        was, now = old.methods.get(name), new.methods.get(name)
        if was != now:
            yield Change(was is not None, (*place, "methods", name), transition(was, now) if was else "added")
    if (old.list_inputs is None) != (new.list_inputs is None):
        gone = new.list_inputs is None
        yield Change(gone, (*place, "listInputs"), "can no longer be listed" if gone else "can now be listed")
    yield from _properties(versions, place, old, place, new)


def _properties(versions: Versions, was_at: Place, old: Resource, now_at: Place, new: Resource) -> Iterator[Change]:
    for before, after in zip(groups_of(was_at, old), groups_of(now_at, new), strict=True):
        use: set[Direction] = {"output" if before.role == "output" else "input"}
        if before.role == "filter" and old.list_inputs is None:
            use = set()
        yield from group_changes(versions, versions.old.exposed(before), versions.new.exposed(after), use)
    was, now = rules_at(versions.old.package, was_at), rules_at(versions.new.package, now_at)
    inputs, outputs, *_ = zip(groups_of(was_at, old), groups_of(now_at, new), strict=True)
    if was.state_version and now.state_version:
        names = {former: name for groups in (outputs, inputs) for name, former in paired(versions, *groups).items()}
        yield from resource_changes(now_at, was, now, names)
    if now.state_version == (was.state_version or 1):
        yield from stored_changes(versions, now_at, *outputs)


def _function(versions: Versions, place: Place, token: str, old: Function, new: Function) -> Iterator[Change]:
    yield from harmless_edits(place, old, new, "deprecationMessage")
    if old.plain != new.plain:
        yield Change(old.plain, (*place, "plain"), f"{'lost' if old.plain else 'gained'} its direct (non-Output) form")
    was, now = old.multi_argument_inputs, new.multi_argument_inputs
    if was != now:
        extended = bool(was) and now[: len(was)] == was
        yield Change(not extended, (*place, "multiArgumentInputs"), transition(was or None, now or None))
    (old_arguments, old_results), (new_arguments, new_results) = groups_of(place, old), groups_of(place, new)
    if new_arguments.properties and not old_arguments.properties:
        yield Change(True, (*place, "inputs"), "now takes arguments, ahead of the options that callers pass")
    yield from group_changes(versions, old_arguments, new_arguments, {"input"})

    at = (*place, "outputs")
    before, after = versions.old.returned(old), versions.new.returned(new)
    if before and after:
        yield from shape_changes(versions, at, replace(before, plain=False), replace(after, plain=False), {"output"})
    elif before or after:
        old_form = before or ("an inline object" if old_results.properties else None)
        new_form = after or ("an inline object" if new_results.properties else "nothing")
        yield Change(old_form is not None, at, f"returns {new_form} instead of {old_form or 'nothing'}")
    else:
        yield from group_changes(versions, old_results, new_results, {"output"})
    if old.outputs and new.outputs and old.outputs.plain != new.outputs.plain:
        message = "now plain" if new.outputs.plain else "no longer plain"
        yield Change(token in versions.old.method_owners, (*at, "plain"), message)


def _named_type(
    versions: Versions, place: Place, old: NamedType, new: NamedType, use: Set[Direction]
) -> Iterator[Change]:
    if old.type != new.type:
        was, now = ("an object" if named.type == "object" else f"an enum of {named.type}" for named in (old, new))
        yield Change(bool(use), (*place, "type"), f"changed from {was} to {now}")
        return
    yield from group_changes(versions, groups_of(place, old)[0], groups_of(place, new)[0], use)
    before, after = ({it.value: (at, it) for at, it in enumerate(named.enum)} for named in (old, new))
    for value in before.keys() - after.keys():
        yield Change(True, (*place, "enum", before[value][0]), f"the value {quoted(value)} was removed")
    for value, (at, member) in after.items():
        where = (*place, "enum", at)
        if value not in before:
            # A new value is breaking only if the enum is used for outputs alone. If the enum is also an input, a
            # program gets the new value back only after it has asked for that value.
            yield Change(use == {"output"}, where, f"the value {quoted(value)} was added")
            continue
        previous = before[value][1]
        was, now = previous.constant, member.constant
        if was[:1].upper() + was[1:] != now[:1].upper() + now[1:]:
            yield Change(True, (*where, "name"), f"the constant for {quoted(value)} was {transition(was, now)}")
        yield from harmless_edits(where, previous, member, "description", "deprecationMessage")
