"""Parses YAML into the values that the same schema would have in JSON."""

import re
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import yaml

from purvey_schema.findings import SchemaError, printable, quoted
from purvey_schema.limits import MAX_DEPTH, TOO_DEEP

MAX_ALIASED = 16 * 2**20
"""How many characters aliases may add to a document."""
_NODE_SIZE = 16
_TAG = "tag:yaml.org,2002:"

if TYPE_CHECKING or not yaml.__with_libyaml__:
    from yaml import SafeLoader
else:
    from yaml import CSafeLoader as SafeLoader


class _Loader(SafeLoader):
    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._seen: set[yaml.MappingNode] = set()

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Look for repeated keys before a `<<` merge, which repeats keys on purpose and changes the node.
        if node not in self._seen:
            self._seen.add(node)
            keys = set()
            for key, _ in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise SchemaError(f"{_at(key.start_mark)}: a key must be text")
                if key.value in keys:
                    raise SchemaError(f"{_at(key.start_mark)}: the key {quoted(key.value)} is given twice")
                keys.add(key.value)
        super().flatten_mapping(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """Keep keys as they are written, so that a property can be called `on` or `null`."""
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep) for key, value in node.value}


def _number(loader: _Loader, node: yaml.ScalarNode) -> str | float:
    if ":" in node.value:  # PyYAML would read 12:30 in base 60.
        return str(node.value)
    return loader.construct_yaml_int(node) if node.tag.endswith("int") else loader.construct_yaml_float(node)


def _text(loader: _Loader, node: yaml.ScalarNode) -> str:
    return str(loader.construct_scalar(node))


# As in Pulumi, dates and `=` are text, and `1e3` is a number.
for _name, _constructor in {"timestamp": _text, "value": _text, "int": _number, "float": _number}.items():
    _Loader.add_constructor(_TAG + _name, _constructor)
_Loader.add_implicit_resolver(f"{_TAG}float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("+-0123456789"))


class _Loader12(_Loader):
    """Reads YAML 1.2, whose only booleans are `true` and `false`."""


def _boolean(loader: _Loader12, node: yaml.ScalarNode) -> str | bool:
    return {"true": True, "false": False}.get(node.value.lower(), str(node.value))


_Loader12.add_constructor(f"{_TAG}bool", _boolean)


def parse_yaml(data: bytes, *, yaml_1_2: bool = False) -> Any:
    try:
        _measure(data)
        return yaml.load(data, _Loader12 if yaml_1_2 else _Loader)
    except yaml.MarkedYAMLError as failure:
        cause = ", ".join(part for part in (failure.context, failure.problem) if part)
        raise SchemaError(f"{_at(failure.problem_mark)}: not valid YAML: {printable(cause)}") from None
    except yaml.reader.ReaderError as failure:
        raise SchemaError(f"byte {failure.position}: not valid YAML: {failure.reason}; save it as UTF-8") from None
    except (LookupError, TypeError, AttributeError):
        # PyYAML raises these for values such as `!!bool maybe`.
        raise SchemaError("not valid YAML: a value does not fit its !! tag") from None


def _measure(data: bytes) -> None:
    """Apply the limits to the parser's events, before a tree is built. A deep tree would overflow libyaml's stack."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    total = aliased = 0
    for event in yaml.parse(data, _Loader):
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = size = _NODE_SIZE + len(event.value)
            total += size
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            total += _NODE_SIZE
            if len(opened) > MAX_DEPTH:
                raise SchemaError(f"{_at(event.start_mark)}: {TOO_DEEP}")
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                raise SchemaError(f"{_at(event.start_mark)}: the alias *{event.anchor} is inside its own anchor")
            total += sizes.get(event.anchor, 0)
            aliased += sizes.get(event.anchor, 0)
            if aliased > MAX_ALIASED:
                raise SchemaError(f"{_at(event.start_mark)}: aliases expand to more than {MAX_ALIASED // 2**20} MB")


def _at(mark: Any) -> str:
    return f"line {mark.line + 1}, column {mark.column + 1}"
