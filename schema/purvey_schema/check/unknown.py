"""Warns of keys that Pulumi does not read, which are usually typos."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache

from purvey_schema.findings import Finding, Place, warning
from purvey_schema.index import Index
from purvey_schema.model import Config, Node, known_keys


def findings(index: Index) -> Iterator[Finding]:
    found: list[Finding] = []
    _visit((), index.package, found)
    return iter(found)


def _visit(place: Place, node: Node, found: list[Finding]) -> None:
    known = known_keys(type(node))
    for key in node.unread or ():
        if key not in known and key != "$schema":
            found.append(warning((*place, key), _message(type(node), key)))
    given = node.model_fields_set
    for key, name in known.items():
        if name not in given or name == "language" or isinstance(value := getattr(node, name), (str, bool)):
            continue
        if isinstance(value, Node):
            _visit((*place, key), value, found)
        elif isinstance(value, (dict, list)):
            for step, item in value.items() if isinstance(value, dict) else enumerate(value):
                if not isinstance(item, str):
                    _visit((*place, key, step), item, found)


@lru_cache(maxsize=256)
def _message(owner: type[Node], key: str) -> str:
    close = ["defaults"] if owner is Config and key == "required" else get_close_matches(key, known_keys(owner), 1, 0.8)
    return "Pulumi does not know this key" + (f"; did you mean {close[0]}?" if close else "")
