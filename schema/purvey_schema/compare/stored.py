"""Finds the fields of a resource's state that a stack holds in a form which the new release cannot read."""

from collections.abc import Iterator

from purvey_schema.compare.changes import Change
from purvey_schema.compare.properties import Versions, accepts, paired
from purvey_schema.compare.rules import rules_at
from purvey_schema.findings import Place
from purvey_schema.index import Group, groups_of
from purvey_schema.shapes import Array, Map, Named, Shape, Union


def stored_changes(versions: Versions, place: Place, old: Group, new: Group) -> Iterator[Change]:
    """Compare the outputs of a resource whose state version has not changed."""
    for path, was, now in _Walk(versions).fields(old, new, ""):
        yield Change(True, place, f"the stored field {path} changed from {was} to {now}, with no Migration")


class _Walk:
    """Yields the path, the old form and the new form of each such field. It visits a pair of types only once."""

    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        self._seen: set[tuple[str, str]] = set()

    def fields(self, old: Group, new: Group, prefix: str) -> Iterator[tuple[str, object, object]]:
        before, after = self._versions.old, self._versions.new
        for name, former in sorted(paired(self._versions, old, new).items()):
            was, now = before.shape(old.properties[former]), after.shape(new.properties[name])
            yield from self._shapes(was, now, prefix + name)
            had = rules_at(before.package, (*old.place, former)).constraints
            has = rules_at(after.package, (*new.place, name)).constraints
            for level in sorted({*had, *has}) if self._versions.has_rules and was == now else ():
                form, other = (side.get(level, {}).get("format") for side in (had, has))
                # A date or a URL is still good as plain text, but bytes are stored in Base64.
                if other != form and (other or form == "bytes"):
                    yield prefix + name + level, form or "plain text", other or "plain text"
        hidden, hides = (
            rules_at(before.package, old.place[:-1]).private,
            rules_at(after.package, new.place[:-1]).private,
        )
        for key, kind in hidden.items():
            if hides.get(key, kind) != kind:
                yield f"{prefix}(Private)", kind, hides[key]
            elif key not in hides and hides.keys() - hidden.keys():
                yield f"{prefix}(Private)", "one name or shape", "another"

    def _shapes(self, old: Shape, new: Shape, path: str) -> Iterator[tuple[str, object, object]]:
        was, now = self._versions.old.definition(old), self._versions.new.definition(new)
        if isinstance(old, Named) and isinstance(new, Named) and was and now and was.type == now.type == "object":
            if (old.token, new.token) not in self._seen:
                self._seen.add((old.token, new.token))
                groups = groups_of(("types", old.token), was)[0], groups_of(("types", new.token), now)[0]
                yield from self.fields(*groups, f"{path}.")
        elif isinstance(old, Array | Map) and isinstance(new, Array | Map) and type(old) is type(new):
            yield from self._shapes(old.element, new.element, f"{path}[*]")
        elif not accepts(new, old, self._versions.old):
            yield path, old, new
        elif isinstance(old, Union):
            for member in old.members:
                yield from self._shapes(member, member, path)
