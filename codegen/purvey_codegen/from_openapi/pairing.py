"""Finds the operations that make up each resource, and chooses the resource's name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from purvey_codegen.from_openapi.document import Operation
from purvey_codegen.from_schema.names import pascal

Shape = tuple[str, ...]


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
    delete: Operation
    read: Operation | None
    updates: list[Operation]
    collection: Operation | None
    above: list[Operation]
    """The GET operations on the paths above the item's path, nearest first."""
    elsewhere: bool
    """Whether the created object lives at a path that does not start with the path of `create`."""

    @property
    def operations(self) -> list[Operation]:
        return [it for it in (self.create, self.read, *self.updates, self.delete) if it]


def groups(operations: Iterable[Operation]) -> Iterator[Group]:
    at: dict[Shape, dict[str, Operation]] = defaultdict(dict)
    for operation in operations:
        at[shape(operation.path)].setdefault(operation.method, operation)
    items = {steps: found for steps, found in at.items() if steps[-1] == "{}" and "DELETE" in found}

    def group(create: Operation, steps: Shape, elsewhere: bool = False) -> Group:
        found = items[steps]
        updates = [found.get(method) for method in ("PATCH", "PUT", "POST")]
        usable = (it for it in updates if it and it.body and not it.needs and (it is not create or it.method == "PUT"))
        reads = (at.get(steps[:length], {}).get("GET") for length in range(len(steps) - 1, 0, -1))
        above = [it for it in reads if it and not it.needs]
        collection = above[0] if above and shape(above[0].path) == steps[:-1] else None
        read = found.get("GET")
        read = None if read and read.needs else read
        return Group(create, found["DELETE"], read, list(usable), collection, above, elsewhere)

    for steps, found in items.items():
        parent = at.get(steps[:-1], {}) if steps[-2:-1] != ("{}",) else {}
        # A PUT to a collection may replace all of it, unless it answers with one item.
        put = parent.get("PUT") if _same_reply(parent.get("PUT"), found.get("GET")) else None
        own = found.get("PUT") if "POST" not in found else found["POST"]
        if create := parent.get("POST") or put or own:
            yield group(create, steps)
    for steps, found in at.items():
        create = found.get("POST")
        if create and not create.deprecated and steps[-1] != "{}" and (*steps, "{}") not in items:
            alike = (it for it in items if [step for step in it if step != "{}"][-1:] == [steps[-1]])
            if homes := [it for it in alike if _same_reply(create, items[it].get("GET"))]:
                yield group(create, min(homes, key=len), elsewhere=True)


def _same_reply(one: Operation | None, other: Operation | None) -> bool:
    origins = [it and it.reply and it.reply.get("$from") for it in (one, other)]
    return bool(origins[0]) and origins[0] == origins[1]
