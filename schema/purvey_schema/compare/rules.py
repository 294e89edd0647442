"""Reads and compares `language.purvey`, where a purvey provider's schema has the rules that standard keys cannot hold.

The entry is laid out like the schema itself, so the rules of a member or a property are at the same place in both.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from purvey_schema.compare.changes import Change, transition
from purvey_schema.findings import Place, SchemaError, pointer, quoted
from purvey_schema.model import Package

_UNSEEN = ("some defaults", "constraints", "environment variables", "markers", "ID templates", "state versions")
_LOWER, _UPPER = (
    ("ge", "gt", "min_length", "min_items"),
    ("le", "lt", "max_length", "max_items", "max_digits", "decimal_places"),
)


class Rules(BaseModel):
    """The rules of one property, resource or object type. Each kind uses only some of the fields."""

    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)

    default: Any = None
    default_digest: str | None = None
    generated: bool = False
    constraints: dict[str, dict[str, int | float | str | list[str]]] = {}
    markers: list[str] = []
    environment: list[str] = []
    renamed: list[str] = []
    required: bool = False
    state_version: int | None = None
    migrations: list[int] = []
    id: str | None = None
    fixed: list[str] = []
    delete_before_replace: bool = False
    private: dict[str, str] = {}


_NONE = Rules.model_construct()


def has_rules(package: Package) -> bool:
    return "purvey" in package.language


def rules_at(package: Package, place: Place) -> Rules:
    found = package.language.get("purvey")
    for step in place:
        found = found.get(step) if isinstance(found, dict) else None
    try:
        return _NONE if found is None else Rules.model_validate(found)
    except ValidationError as failure:
        first = failure.errors()[0]
        raise SchemaError(f"{pointer(('language', 'purvey', *place, *first['loc']))}: {first['msg']}") from None


def with_values_of(constant: object, old: Rules, new: Rules) -> Rules:
    """`old` with its property's constant as a constraint, which is where a `Renamed` property has it."""
    if constant is None or "values" not in new.constraints.get("", {}):
        return old
    return old.model_copy(update={"constraints": old.constraints | {"": {"values": [str(constant)]}}})


def not_compared(old: Package, new: Package) -> list[str]:
    """What only one of the two schemas shows."""
    return list(_UNSEEN) if has_rules(old) != has_rules(new) else []


def input_changes(
    place: Place, old: Rules, new: Rules, *, whole: bool, required: bool, replacing: bool
) -> Iterator[Change]:
    """Compare the rules of an input.

    `whole` says that its numbers are integers, `required` that every program gave it, and `replacing` that any change
    to it replaced the resource.
    """
    if _default(old) != _default(new):
        if None in (old.default, new.default):
            was, now = (_describe_default(rules) for rules in (old, new))
            message = "changed" if was == now else f"changed from {was} to {now}"
        else:
            message = transition(old.default, new.default)
        yield Change(not required, (*place, "default"), message)
    for level in old.constraints.keys() | new.constraints.keys():
        before, after = (rules.constraints.get(level, {}) for rules in (old, new))
        for name in before.keys() | after.keys():
            if before.get(name) != after.get(name):
                tighter = name in after and not _implied(name, after[name], before, whole)
                subject = f"the constraint {name}{f' on {level}' if level else ''}"
                ending = ", which refuses values that were valid" if tighter else ""
                yield Change(tighter, place, f"{subject} was {transition(before.get(name), after.get(name))}{ending}")
    for marker in {*old.markers} ^ {*new.markers}:
        gone, replaces = marker in old.markers, marker.startswith("Replace")
        if marker.startswith("null"):
            yield Change(gone, place, f"{'no longer' if gone else 'now'} allows {marker}")
        elif replaces and not (gone or replacing) and marker.replace("(when)", "") not in old.markers:
            yield Change(True, place, f"now has {marker}, so a change can replace the resource")
        elif gone and not replaces:
            yield Change(True, place, f"no longer has {marker}, so a program that stays the same can show a change")
        else:
            yield Change(False, place, f"{'no longer has' if gone else 'now has'} {marker}")
    if old.environment != new.environment:
        breaking = new.environment[: len(old.environment)] != old.environment
        message = f"the environment variables were {transition(old.environment or None, new.environment or None)}"
        yield Change(breaking, place, message)


def _default(rules: Rules) -> object:
    # As JSON, since Python takes 1 and True to be equal.
    plain = json.loads(json.dumps(rules.default), parse_int=float)
    return json.dumps(plain, sort_keys=True), rules.default_digest, rules.generated


def _describe_default(rules: Rules) -> str:
    if rules.default is not None:
        return quoted(rules.default)
    return "a generated value" if rules.generated else "a hidden value" if rules.default_digest else "none"


def _implied(name: str, limit: Any, before: dict[str, Any], whole: bool) -> bool:
    """Whether every value that met the constraints `before` meets the constraint `name`."""
    if name == "multiple_of":
        return (
            bool(limit) and _alike(before.get(name), limit) and not isinstance(limit, str) and not before[name] % limit
        )
    if name == "values":
        return isinstance(before.get(name), list) and isinstance(limit, list) and {*before[name]} <= {*limit}
    if name in ("min_length", "min_items") and limit == 0:
        return True
    if name not in (*_LOWER, *_UPPER):
        return False
    family = _LOWER if name in _LOWER else _UPPER
    for other in family[:2] if name in family[:2] else [name]:
        if _alike(was := before.get(other), limit):
            if whole and (other, name) in (("gt", "ge"), ("lt", "le")) and isinstance(was, int):
                was += 1 if family is _LOWER else -1
            if (was > limit if family is _LOWER else was < limit) or (was == limit and name not in ("gt", "lt")):
                return True
    return False


def _alike(was: object, now: object) -> bool:
    return any(isinstance(was, kind) and isinstance(now, kind) for kind in (str, (int, float)))


def resource_changes(place: Place, old: Rules, new: Rules, names: dict[str, str]) -> Iterator[Change]:
    """Compare the rules of a custom resource. `names` has the new name of each input and output that is in both."""
    if (old.id and re.sub(r"(?<=\{)[^{}]+(?=\})", lambda it: names.get(it[0], it[0]), old.id)) != new.id:
        yield Change(True, place, f"the form of the ID was {transition(old.id, new.id)}, and stacks hold the old IDs")
    was, now = old.state_version or 1, new.state_version or 1
    if now < was:
        yield Change(True, place, f"the state version fell from {was} to {now}, so existing stacks are refused")
    elif len({step for step in new.migrations if was < step <= now}) < now - was:
        yield Change(True, place, f"the state version rose from {was} to {now}, but a Migration between is missing")
    elif now > was:
        yield Change(False, place, f"the state version rose from {was} to {now}")
    for name in {*new.fixed} & {*names.values()} - {names.get(name) for name in old.fixed}:
        message = "a change now replaces the resource, because it is in the ID or there is no `update` handler"
        yield Change(True, (*place, "inputProperties", name), message)
    if old.delete_before_replace != new.delete_before_replace:
        order = "now" if new.delete_before_replace else "no longer"
        yield Change(new.delete_before_replace, place, f"a replacement {order} deletes the old object first")
