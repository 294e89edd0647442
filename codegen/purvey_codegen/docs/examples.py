"""Writes usage examples in Pulumi YAML, because it is the only language that uses the schema's names unchanged."""

import re
from typing import Any

import yaml

from purvey_schema.index import Group, Index, member_name
from purvey_schema.model import Property
from purvey_schema.shapes import Array, Basic, Map, Named, Shape, Union

_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_MAX_OBJECTS = 30
_MAX_DEPTH = 24
_SAMPLES: dict[str, Any] = {"boolean": True, "integer": 1, "number": 1.5}


def resource_example(index: Index, token: str, inputs: Group) -> list[str]:
    properties = _Sampler(index).fill(dict(inputs.properties), list(inputs.required), 0)
    return _lines({"resources": {"example": {"type": token} | ({"properties": properties} if properties else {})}})


def function_example(index: Index, token: str, arguments: Group) -> list[str]:
    values = _Sampler(index).fill(dict(arguments.properties), list(arguments.required), 0)
    return _lines({"variables": {"example": {"fn::invoke": {"function": token, "arguments": values}}}})


def _lines(program: dict[str, Any]) -> list[str]:
    return yaml.dump(program, Dumper=_DUMPER, sort_keys=False, allow_unicode=True).splitlines()


def _literal(value: Any) -> Any:
    return value.replace("${", "$${") if isinstance(value, str) else value


class _Sampler:
    """Makes up a value for each required property. Types can nest without end, so it stops at a fixed size."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._objects = 0

    def fill(self, properties: dict[str, Property], required: list[str], depth: int) -> dict[str, Any]:
        return {name: self._property(name, properties[name], depth) for name in required if name in properties}

    def _property(self, name: str, spec: Property, depth: int) -> Any:
        given = spec.const if spec.const is not None else spec.default
        value = _literal(given) if given is not None else self._value(name, self._index.shape(spec), depth)
        return {"fn::secret": value} if spec.secret and not spec.plain else value

    def _value(self, name: str, shape: Shape, depth: int) -> Any:
        if isinstance(shape, Array):
            return [self._value(name, shape.element, depth + 1)] if depth < _MAX_DEPTH else []
        if isinstance(shape, Map):
            return {"key": self._value(name, shape.element, depth + 1)} if depth < _MAX_DEPTH else {}
        if isinstance(shape, Union):
            return self._value(name, shape.members[0], depth + 1)
        if isinstance(shape, Named):
            return self._named(shape, depth)
        if isinstance(shape, Basic) and shape.name in ("Asset", "Archive"):
            return {f"fn::file{shape.name}": "./path"}
        return _SAMPLES.get(str(shape), _literal(f"my-{name}"))

    def _named(self, shape: Named, depth: int) -> Any:
        named = self._index.definition(shape)
        # For a resource or another package's type, refer to a variable that the program has to declare.
        if named is None:
            return "${my" + re.sub(r"\W", "", member_name(shape.token)) + "}"
        if named.enum:
            return _literal(next((it for it in named.enum if not it.deprecation_message), named.enum[0]).value)
        self._objects += 1
        if self._objects > _MAX_OBJECTS or depth >= _MAX_DEPTH:
            return {}
        return self.fill(named.properties, named.required, depth + 1)
