"""Merges the guess from a new document into the author's plan, given the guess that the plan began as.

Whatever the three say, a resource keeps its name and its ID and stays in the plan, and a secret stays secret.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from purvey_codegen.from_openapi.document import Json
from purvey_codegen.from_openapi.matching import named_like, path_of, rename_in_routes
from purvey_codegen.from_openapi.plan import Plan, Resource, explain, innermost, parse_plan
from purvey_schema.findings import printable

_Place = tuple[str, ...]
_GROUPS = ("resources", "functions", "types")
_NOTES = ("about", "guesses", "needs_headers")
_WELCOME = {
    "secret",
    "computed",
    "separator",
    "headers",
    "media_type",
    "more_keys",
    "oauth",
    "probes",
    "witnesses",
    "renames",
    "fixed",
}
_WELCOME |= {"absent_when", "deleted_when", "ready_when", "failed_when", "job_route", "needs_headers"}
"""What a plan takes from a new guess even if nothing shows whether the author left it out on purpose."""


@dataclass
class Merged:
    guess: Plan
    """The new guess, with the plan's names. The next merge starts from it."""
    before: Json
    after: Json = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    @property
    def plan(self) -> Plan:
        return parse_plan(self.after)


def merge(earlier: Plan | None, plan: Plan, guess: Plan) -> Merged:
    """Raises `SchemaError` if the result is no valid plan.

    With no `earlier` guess, any difference may be an edit, so the plan keeps all that it says.
    """
    earlier = earlier and named_like(earlier, [plan], trust_names=True)
    guess = named_like(guess, [earlier, plan] if earlier else [plan], trust_names=False)
    return _Merger(earlier, plan, guess).merged()


class _Merger:
    def __init__(self, earlier: Plan | None, plan: Plan, guess: Plan) -> None:
        self._blind, self._plan = earlier is None, plan
        self._result = Merged(guess, plan.model_dump(exclude_unset=True))
        self._earlier, self._guess = earlier or Plan(plan=1), guess.model_copy(deep=True)

    def merged(self) -> Merged:
        result = self._result
        for name in self._plan.resources:
            self._keep_the_kind(name)
            self._keep_the_id(name)
        if self._blind:
            self._leave_out_the_deleted()
        base, theirs = (it.model_dump(exclude_defaults=True) for it in (self._earlier, self._guess))
        empty: Json = {group: {} for group in _GROUPS}
        sides = [empty | it | {"skipped": None} for it in (base, result.before, theirs)]
        # The result shares no part with its sources, since the steps below change it.
        after = json.loads(json.dumps(self._merge((), *sides))) | {"skipped": theirs.get("skipped")}
        for name, resource in after["resources"].items():
            _drop_updates_without_a_route(resource)
            try:
                Resource.model_validate(resource)
            except ValidationError as failure:
                after["resources"][name] = result.before["resources"][name]
                result.changes = [it for it in result.changes if not it.startswith(f"{name}.")]
                self._conflict(("resources", name), f"left as it was, since with the changes {explain(failure)}")
        after["types"] = self._types(after, theirs.get("types", {}))
        for group in ("resources", "functions"):
            for name in result.before.get(group, {}).keys() & after[group].keys():
                was, now = (_fields(it[group][name]) for it in (result.before, after))
                self._keep_secrets(was, now, after["types"], set())
        result.after = {
            key: value for key, value in after.items() if value or key in result.before.keys() - {"skipped"}
        }
        parse_plan(result.after)
        return result

    def _keep_the_kind(self, name: str) -> None:
        """Stacks only adopt a singleton, so a new document must neither change what is one nor give one a delete."""
        mine, new = self._plan.resources[name], self._guess.resources.get(name)
        old = self._earlier.resources.get(name, mine)

        def kind(it: Resource) -> tuple[bool, bool]:
            return it.singleton, bool(it.delete)

        if new and kind(new) not in (kind(mine), kind(old)):
            found = f"the document suggests singleton: {_shown(new.singleton)} and delete: {_shown(new.delete)}"
            self._conflict(("resources", name), f"{found}, which would change what a destroy does")
            new.singleton, new.create, new.delete = old.singleton, old.create, old.delete
            for key in new.fields.keys() & old.fields.keys():
                new.fields[key].use, new.fields[key].required = old.fields[key].use, old.fields[key].required

    def _keep_the_id(self, name: str) -> None:
        """Makes both guesses agree with the plan about what identifies a resource, since stacks hold its IDs."""
        mine, old, new = (it.resources.get(name) for it in (self._plan, self._earlier, self._guess))
        assert mine is not None
        if not new:
            return
        if new.identity not in (mine.identity, old and old.identity):
            found = f"the document suggests an ID of {'/'.join(new.identity)}, and the plan's is kept for its stacks"
            self._conflict(("resources", name), found)
        for plan, it in ((self._earlier, old), (self._guess, new)):
            if it and len(it.identity) != len(mine.identity):
                plan.resources[name] = mine
            elif it:
                it.renames = it.renames if it.identity == mine.identity else {}
                rename_in_routes(it, dict(zip(it.identity, mine.identity, strict=True)))
                it.fields |= {key: mine.fields[key] for key in mine.identity}

    def _leave_out_the_deleted(self) -> None:
        """Drops from the guess what the author seems to have deleted, since the plan's functions show it was there."""
        returns = {path_of(it.read): innermost(it.returns) for it in self._plan.functions.values()}
        skipped = {path_of(it) for found in self._plan.skipped.values() for it in found if not it.startswith("GET ")}
        for name, new in list(self._guess.resources.items()):
            mine, shown = self._plan.resources.get(name), returns.get(path_of(new.read or new.collection))
            if shown and not mine and path_of(new.first_write) not in skipped:
                del self._guess.resources[name]
                self._conflict(("resources", name), "left out, since it seems to have been deleted from the plan")
            elif mine:
                known = {it.api or key for key, it in self._plan.types.get(shown or "", {}).items()}
                known |= {it.read_from for it in mine.fields.values() if it.read_from}
                new.fields = {
                    key: it for key, it in new.fields.items() if key in mine.fields or (it.api or key) not in known
                }

    def _merge(self, at: _Place, base: Any, mine: Any, theirs: Any) -> Any:
        """The merged value at a place. None stands for no value."""
        if at[:1] == ("resources",) and len(at) == 2 and mine and not theirs:
            if base or self._blind:
                self._conflict(
                    at, "the document lacks it, and it is kept until you delete it, since stacks may hold it"
                )
            return mine
        if mine == theirs or base == theirs:
            return mine
        if isinstance(mine, dict) and isinstance(theirs, dict):
            sides = base or {}, mine, theirs
            found = {key: self._merge((*at, key), *(it.get(key) for it in sides)) for key in mine | theirs}
            return {key: value for key, value in found.items() if value is not None}
        member = len(at) == (3 if at[0] == "types" else 4) or (len(at) == 2 and at[0] in _GROUPS)
        member = member and (len(at) < 4 or at[2] in ("fields", "arguments"))
        if base and mine is None and member:
            return None
        if theirs is None and (mine.get("secret") is True if member else at[-1] == "secret"):
            if member:
                self._conflict(at, "the document lacks it, and it is kept because stacks may hold its only copy")
            return mine
        quiet = not member and at[-1] in _NOTES
        if base != mine or (self._blind and not member and not self._is_welcome(at)):
            if not quiet:
                self._conflict(at, f"the plan has {_shown(mine)}, and the document suggests {_shown(theirs)}")
            return mine
        if not quiet and at[:-1] != ("types",):
            change = "added" if mine is None else "removed" if theirs is None else None
            self._result.changes.append(
                _line(at, change if member and change else f"{_shown(mine)} is now {_shown(theirs)}")
            )
        return theirs

    def _is_welcome(self, at: _Place) -> bool:
        # Beside a route that reads one object, the collection only lists them.
        lists = at[0] == "resources" and at[2:] in (("collection",), ("paging",)) and self._plan.resources[at[1]].read
        return bool(lists) or at[-1] in _WELCOME

    def _types(self, after: Json, theirs: Json) -> Json:
        """The merged types, with any that a member needs, and without the new ones that none needs."""
        mine = self._result.before.get("types", {})
        known, needed = theirs | mine | after["types"], set[str]()
        pending = [_fields(it) for group in ("resources", "functions") for it in after[group].values()]
        pending += [fields for name, fields in after["types"].items() if name in mine]
        for fields in pending:
            new = {innermost(it["type"]) for it in fields.values()} & known.keys() - needed
            needed |= new
            pending += (known[name] for name in new)
        kept = (name for name in mine | theirs if name in needed or (name in mine and name in after["types"]))
        return {name: json.loads(json.dumps(known[name])) for name in kept}

    def _keep_secrets(self, mine: Json, after: Json, types: Json, seen: set[tuple[str, str]]) -> bool:
        """Makes secret what was, also where a field has another type now. Returns whether `mine` holds a secret."""
        holds = False
        for name, was in mine.items():
            now = after.get(name, {"type": ""})
            old, new = innermost(was["type"]), innermost(now["type"])
            inside = False
            if old in self._plan.types and (old, new) not in seen:
                seen.add((old, new))
                inside = self._keep_secrets(self._result.before["types"][old], types.get(new, {}), types, seen)
                seen -= {(old, new)} if inside and new not in types else set()
            if was.get("secret") or (inside and new not in types):
                now["secret"] = True
            holds |= bool(was.get("secret")) or inside
        # A new output may show a secret input in another form.
        hidden = {it.get("api", name) for name, it in mine.items() if it.get("secret")}
        for name in after.keys() - mine.keys():
            after[name] |= {"secret": True} if after[name].get("api", name) in hidden else {}
        return holds

    def _conflict(self, at: _Place, text: str) -> None:
        self._result.conflicts.append(_line(at, text))


def _fields(member: Json) -> Json:
    """The fields of a resource, or the arguments of a function with its result as one more."""
    fields: Json = member.get("fields") or member.get("arguments") or {}
    return fields | {"": {"type": member["returns"]}} if "returns" in member else fields


def _drop_updates_without_a_route(resource: Json) -> None:
    """A new field may count on an update that the author has removed, and a kept one on an update that is gone."""
    if not resource.get("update"):
        resource.pop("renames", None)
        for it in (it for it in resource["fields"].values() if "update" in it.get("use", ())):
            it["use"].remove("update")


def _line(at: _Place, text: str) -> str:
    return printable(f"{'.'.join(at[1:] if at[0] in _GROUPS else at)}: {text}")


def _shown(value: Any) -> str:
    return "nothing" if value is None else json.dumps(value, ensure_ascii=False)
