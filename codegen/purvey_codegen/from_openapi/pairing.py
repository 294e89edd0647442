"""Finds the operations that make up each resource, and chooses the resource's name."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from purvey_codegen.from_openapi.document import Operation, Skip, understanding
from purvey_codegen.from_openapi.plan import placeholders
from purvey_codegen.from_openapi.schemas import Schemas
from purvey_codegen.from_schema.names import pascal, snake

Shape = tuple[str, ...]
_RESETS = re.compile(r"(?i)\b(reset|restore|revert|(to|clear|unset) (\w+ ){0,3}default)")


def shape(path: str) -> Shape:
    """The steps of a path, with `{}` for every parameter and without an ending such as `.json`."""
    return tuple(re.sub(r"\{[^{}]*\}", "{}", path.removesuffix(".json")).strip("/").split("/"))


def singular(word: str) -> str:
    for plural, single in (
        ("ies$", "y"),
        ("(?i)(ss|x|ch|sh|alias|status)es$", r"\1"),
        ("(?<![siu])(?<![Aa]lia)s$", ""),
    ):
        if re.search(plural, word) and not word.endswith(("caches", "series")):
            return re.sub(plural, single, word)
    return word


def nouns(path: str) -> list[str]:
    return [singular(pascal(step)) for step in shape(path) if "{" not in step and re.search("[A-Za-z0-9]", step)]


def short_names(options: Sequence[Sequence[str]]) -> list[str]:
    """Makes a name from each list of words, using as few of the last words as keep the names distinct."""
    lengths = [1] * len(options)
    while True:
        names = ["".join(words[-length:]) or "Item" for words, length in zip(options, lengths, strict=True)]
        counts = Counter(names)
        growing = [at for at, name in enumerate(names) if counts[name] > 1 and lengths[at] < len(options[at])]
        if not growing:
            return names
        for at in growing:
            lengths[at] += 1


@dataclass
class Group:
    """The operations that make up one resource. The item is the path that addresses a single object."""

    create: Operation
    """For a singleton, this is one of its updates."""
    item: Operation
    """An operation on the item's path."""
    delete: Operation | None
    read: Operation | None
    updates: list[Operation]
    collection: Operation | None
    above: list[Operation]
    """The GET operations on the paths above the item's path, nearest first."""
    job: Operation | None
    """The GET of a job, if that is what `create` answers with."""
    elsewhere: bool = False
    """Whether the created object lives at a path that does not start with the path of `create`."""
    singleton: bool = False

    @property
    def keyless(self) -> bool:
        return "{" not in shape(self.item.path)[-1]

    @property
    def operations(self) -> list[Operation]:
        return [it for it in (self.create, self.read, *self.updates, self.delete) if it]


class Routes:
    """A document's operations, by the shapes of their paths."""

    def __init__(self, operations: Iterable[Operation], schemas: Schemas) -> None:
        self._schemas = schemas
        self._at: dict[Shape, dict[str, Operation]] = {}
        for operation in operations:
            self._at.setdefault(shape(operation.path), {}).setdefault(operation.method, operation)
        self._items = {steps: found for steps, found in self._at.items() if steps[-1] == "{}" and "DELETE" in found}

    def plain(self) -> Iterator[Group]:
        """The objects that have a key of their own in the last step of their path."""
        for steps, found in self._items.items():
            parent = self._at.get(steps[:-1], {}) if steps[-2:-1] != ("{}",) else {}
            # A PUT to a collection may replace all of it, unless it answers with one item.
            put = parent.get("PUT") if _same_reply(parent.get("PUT"), found.get("GET")) else None
            if create := parent.get("POST") or put or found.get("POST") or found.get("PUT"):
                yield self._group(create, steps)
        for steps, found in self._at.items():
            create = found.get("POST")
            if create and not create.deprecated and steps[-1] != "{}" and (*steps, "{}") not in self._items:
                alike = (it for it in self._items if [step for step in it if step != "{}"][-1:] == [steps[-1]])
                if homes := [it for it in alike if _same_reply(create, self._items[it].get("GET"))]:
                    yield replace(self._group(create, min(homes, key=len)), elsewhere=True)

    def others(self, plain: Iterable[Group]) -> Iterator[Group]:
        """The objects that have a key of several steps, or no key of their own."""
        taken = {operation for group in plain for operation in group.operations}
        for steps, found in self._at.items():
            with suppress(Skip), understanding():
                group = self._compound(steps) if steps in self._items else self._keyless(steps, found)
                if group and taken.isdisjoint(group.operations):
                    yield group

    def _compound(self, steps: Shape) -> Group | None:
        """An object such as `/peers/{host}/{port}`, whose key is in the body of `POST /peers`."""
        head = steps[: max((at + 1 for at, step in enumerate(steps) if step != "{}"), default=0)]
        create = self._at.get(head, {}).get("POST")
        keys = placeholders(self._items[steps]["DELETE"].path)[len(head) - len(steps) :]
        if create and len(keys) > 1 and set(map(snake, keys)) <= set(map(snake, self._schemas.properties(create.body))):
            return self._group(create, steps)
        return None

    def _keyless(self, steps: Shape, found: dict[str, Operation]) -> Group | None:
        """Settings that always exist, or the one object of its kind that a PUT makes and a DELETE removes."""
        read, put, delete = (found.get(method) for method in ("GET", "PUT", "DELETE"))
        if "{" in steps[-1] or not read or read.needs or (*steps, "{}") in self._items:
            return None
        # A write to a list, bare or wrapped, may replace or change many objects.
        shown = self._schemas.properties(read.reply)
        lists = self._schemas.items(read.reply) and (len(shown) < 2 or snake(steps[-1]) in map(snake, shown))
        if lists or self._schemas.flat(read.reply).get("type") == "array":
            return None
        if put and delete and not _RESETS.search(delete.about):
            return self._group(put, steps)
        # A POST is more often an action than an update.
        post = found.get("POST") if re.search("(?i)settings|config|preferences", steps[-1]) else None
        for write in (found.get("PATCH"), put, post):
            if write and shown.keys() & self._schemas.properties(write.body).keys():
                group = self._group(write, steps)
                updates = [it for it in group.updates if it.method != "POST"] or [write]
                # Without a PUT nothing could make the object again, so its DELETE is left alone.
                return replace(group, singleton=True, updates=updates, delete=delete if put else None)
        return None

    def _group(self, create: Operation, steps: Shape) -> Group:
        found = self._at[steps]
        # A generator of documents may describe a bare membership with the schema of its parent.
        parent = self._at.get(steps[:-2], {}).get("GET") if steps[-3:-2] == ("{}",) and "GET" not in found else None
        if borrowed := create in found.values() and _same_reply(create, parent):
            create, found = replace(create, body=None, reply=None), {"DELETE": found["DELETE"]}
        writes = [it for method in ("PATCH", "PUT", "POST") if (it := found.get(method)) and it.body and not it.needs]
        # A POST that creates the object is its update too, unless there is another.
        updates = [it for it in writes if it is not create or it.method != "POST"] or writes
        reads = (self._at.get(steps[:length], {}).get("GET") for length in range(len(steps) - 1, 0, -1))
        above = [it for it in reads if it and not it.needs]
        listing = above[0] if above and steps[-1] == "{}" and not (borrowed and _same_reply(above[0], parent)) else None
        homes = (steps[:-1], shape(create.path) if steps[: len(shape(create.path))] == shape(create.path) else None)
        read = found.get("GET")
        jobs = (it.get("GET") for at, it in self._at.items() if at != steps and at[-1] == "{}" and at.count("{}") == 1)
        waits = create.statuses == ["202"] and not _same_reply(create, read)
        return Group(
            create=create,
            item=found.get("DELETE") or found["GET"],
            delete=found.get("DELETE"),
            read=None if read and read.needs else read,
            updates=updates,
            collection=listing if listing and shape(listing.path) in homes else None,
            above=above,
            job=next((it for it in jobs if waits and _same_reply(create, it)), None),
        )


def _same_reply(one: Operation | None, other: Operation | None) -> bool:
    origins = [it and it.reply and it.reply.get("$from") for it in (one, other)]
    return bool(origins[0]) and origins[0] == origins[1]
