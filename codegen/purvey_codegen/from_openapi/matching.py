"""Gives the members of one plan the names that the same members have in other plans.

The names in a guess depend on the whole document, so one new route can change them. Routes and places in the JSON
say which member is which.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeVar

from purvey_codegen.from_openapi.pairing import nouns, shape
from purvey_codegen.from_openapi.plan import (
    ROUTES,
    TAKEN_BY_PULUMI,
    Field,
    Fields,
    Function,
    Plan,
    Resource,
    innermost,
    placeholders,
    with_innermost,
)
from purvey_codegen.from_openapi.schemas import field_names
from purvey_codegen.from_schema.names import Namespace, snake

T = TypeVar("T")
_Member = Resource | Function
_Names = dict[str, str]


def path_of(route: str | None) -> tuple[str, ...]:
    return shape((route or "").partition(" ")[2].partition("?")[0])


def rename_in_routes(member: _Member, names: Mapping[str, str]) -> None:
    def renamed(route: str) -> str:
        return re.sub(r"\{([^{}]*)\}", lambda it: f"{{{names.get(it[1], it[1])}}}", route)

    for use in ROUTES:
        if route := getattr(member, use, None):
            setattr(member, use, renamed(route))
    if isinstance(member, Resource):
        member.witnesses = [*map(renamed, member.witnesses)]
        member.renames = {names.get(name, name): place for name, place in member.renames.items()}


def named_like(plan: Plan, others: Sequence[Plan], *, trust_names: bool) -> Plan:
    """A copy of `plan` with the names of `others`, in which no new member has a name that is taken there.

    With `trust_names`, two members that nothing else pairs are the same if their names are.
    """
    plan = plan.model_copy(deep=True)
    pairs = _Pairs(plan, trust_names)
    for other in others:
        pairs.add(other)

    classes = Namespace((name for it in others for name in (*it.resources, *it.types)), key=snake)
    for name, resource in plan.resources.items():
        longer = "".join(nouns(resource.first_write.partition(" ")[2].partition("?")[0])[-2:]) or name
        pairs.resources[name] = pairs.resources.get(name) or classes.claim(name, longer, f"{name}Resource")
    types = {name: pairs.types.get(name) or classes.claim(name) for name in plan.types}
    taken = field_names(*(name for it in others for name in it.functions))
    functions = {name: pairs.functions.get(name) or taken.claim(name) for name in plan.functions}

    inner = {name: pairs.field_names(fields) for name, fields in plan.types.items()}
    for _, field in plan.every_field():
        if (type := innermost(field.type)) in types:
            field.key = [inner[type][name] for name in field.key]
            field.type = with_innermost(field.type, types[type])
    for resource in plan.resources.values():
        names = pairs.field_names(resource.fields, *TAKEN_BY_PULUMI)
        resource.fields = _renamed(resource.fields, names, placeholders(resource.first_write))
        rename_in_routes(resource, names)
    for function in plan.functions.values():
        names = pairs.field_names(function.arguments)
        function.arguments = _renamed(function.arguments, names, placeholders(function.read))
        function.returns = with_innermost(function.returns, types[innermost(function.returns)])
        rename_in_routes(function, names)
    plan.resources = {pairs.resources[name]: it for name, it in plan.resources.items()}
    plan.functions = {functions[name]: it for name, it in plan.functions.items()}
    plan.types = {types[name]: _renamed(fields, inner[name]) for name, fields in plan.types.items()}
    return plan


def _renamed(fields: Fields, names: _Names, in_path: Sequence[str] = ()) -> Fields:
    """The fields under their new names. Each keeps its place in the JSON."""
    for name, field in fields.items():
        if names[name] != name and (field.use or name not in in_path):
            field.api = None if field.api == names[name] else field.api or name
    return {names[name]: field for name, field in fields.items()}


class _Pairs:
    """What the members of a plan, and their fields, are called in other plans."""

    def __init__(self, plan: Plan, trust_names: bool) -> None:
        self._plan, self._trust_names = plan, trust_names
        self.resources: _Names = {}
        self.functions: _Names = {}
        self.types: _Names = {}
        self._fields: dict[int, tuple[_Names, set[str]]] = {}

    def field_names(self, fields: Fields, *reserved: str) -> _Names:
        found, taken = self._fields.get(id(fields), ({}, set()))
        free = field_names(*taken, *reserved) if found or taken else None
        return {name: found.get(name) or (free.claim(name, f"{name}_value") if free else name) for name in fields}

    def add(self, other: Plan) -> None:
        plan, by_name = self._plan, [_name] if self._trust_names else []
        pending: list[tuple[str, str]] = []
        keys = [_both_paths, _first_path, _item_path, _versionless, *by_name]
        _pair(self.resources, plan.resources, other.resources, keys)
        _pair(self.functions, plan.functions, other.functions, keys)
        for mine, theirs in ((plan.resources[a], other.resources.get(b)) for a, b in self.resources.items()):
            if theirs:
                pending += self._pair_fields(mine.fields, theirs.fields, mine.first_write, theirs.first_write)
        for function, twin in ((plan.functions[a], other.functions.get(b)) for a, b in self.functions.items()):
            if twin:
                pending += self._pair_fields(function.arguments, twin.arguments, function.read, twin.read)
                pending.append((innermost(function.returns), innermost(twin.returns)))
        namesakes = (name for name in plan.types if self._trust_names or plan.types[name] == other.types.get(name))
        used, seen = set(self.types.values()), set[str]()
        # The types that fields have in common come first, and add to the list as it is read.
        for found in (pending, [(name, name) for name in namesakes], [*self.types.items()]):
            for a, b in found:
                if a in plan.types and b in other.types and a not in self.types and b not in used:
                    self.types[a] = b
                    used.add(b)
                if self.types.get(a) == b and b in other.types and a not in seen:
                    seen.add(a)
                    found += self._pair_fields(plan.types[a], other.types[b])

    def _pair_fields(self, mine: Fields, theirs: Fields, route: str = "", other: str = "") -> list[tuple[str, str]]:
        """Pairs two sets of fields, and returns the types that the pairs have."""
        found, taken = self._fields.setdefault(id(mine), ({}, set()))
        taken.update(theirs)
        given, there = placeholders(route), placeholders(other)
        for a, b in zip(given, there, strict=True) if len(given) == len(there) else ():
            if a not in found and b not in found.values():
                found[a] = b
        _pair(found, mine, theirs, [_place_and_use, _place, _last_step, *([_name] if self._trust_names else [])])
        return [(innermost(mine[a].type), innermost(theirs[b].type)) for a, b in found.items() if b in theirs]


def _pair(
    found: _Names, mine: Mapping[str, T], theirs: Mapping[str, T], keys: Sequence[Callable[[str, T], Hashable]]
) -> None:
    """For one key after another, pairs the items that are alone on their side in having a value of that key."""
    for key in keys:
        used = set(found.values())
        left = {name: key(name, it) for name, it in mine.items() if name not in found}
        right = {name: key(name, it) for name, it in theirs.items() if name not in used}
        counts, names = (Counter(left.values()), Counter(right.values())), {it: name for name, it in right.items()}
        found |= {name: names[it] for name, it in left.items() if counts[0][it] == counts[1][it] == 1}


def _name(name: str, item: object) -> Hashable:
    return name


def _place(name: str, field: Field) -> Hashable:
    return field.api or name


def _place_and_use(name: str, field: Field) -> Hashable:
    return _place(name, field), field.use == ["read"]


def _last_step(name: str, field: Field) -> Hashable:
    """What stays of a field's place when the body gains or loses an envelope."""
    return (field.api or name).rpartition(".")[2], field.use == ["read"]


def _first_path(name: str, member: _Member) -> tuple[str, ...]:
    return path_of(member.first_write if isinstance(member, Resource) else member.read)


def _item_path(name: str, member: _Member) -> tuple[str, ...]:
    return path_of(member.delete or member.update if isinstance(member, Resource) else member.read)


def _both_paths(name: str, member: _Member) -> tuple[str, ...]:
    return (*_first_path(name, member), "", *_item_path(name, member))


def _versionless(name: str, member: _Member) -> Hashable:
    return tuple(step for step in _both_paths(name, member) if not re.fullmatch(r"api|v\d[\w.]*", step))
