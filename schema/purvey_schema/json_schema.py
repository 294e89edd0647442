"""Derives the JSON Schema of a package schema from the model.

It covers JSON types, required keys and the spelling of names. Pulumi drops unknown keys and empty values before it
validates, so both are allowed here.
"""

from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from purvey_schema.model import Node, Package, Property, TypeSpec, known_keys
from purvey_schema.spelling import Needed, Spelt

_Schema = dict[str, Any]

_PRIMITIVES = {str: "string", bool: "boolean", int: "number", float: "number"}
_SHARED = (TypeSpec, Property)
"""These go in `$defs`, because `TypeSpec` is recursive and `structure` skips repeated values of either class."""


def _object(cls: type[Node]) -> _Schema:
    if not cls.__pydantic_fields_complete__:
        cls.model_rebuild()
    fields = {key: cls.model_fields[name] for key, name in known_keys(cls).items()}
    required = [key for key, field in fields.items() if Needed in field.metadata]
    properties = {key: _schema(field.rebuild_annotation()) for key, field in fields.items()}
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _schema(annotation: Any) -> _Schema:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        rule = next((it for it in arguments if isinstance(it, Spelt)), None)
        spelling = {"pattern": rf"^(?:{rule.pattern})$(?!\n)", "description": rule.description} if rule else {}
        return _schema(arguments[0]) | spelling
    if origin in (Union, UnionType):
        # The members' schemas can be merged, because their JSON types differ and each keyword applies to one type.
        members = [_schema(it) for it in arguments if it is not NoneType]
        types = {"type": list(dict.fromkeys(it["type"] for it in members))} if members[1:] else {}
        return {key: value for it in members for key, value in it.items()} | types
    if origin is list:
        return {"type": "array", "items": _schema(arguments[0])}
    if origin is dict:
        keys, values = arguments
        names = {} if keys is str else {"propertyNames": _schema(keys)}
        return {"type": "object"} | names | ({} if values is Any else {"additionalProperties": _schema(values)})
    if annotation in _PRIMITIVES:
        return {"type": _PRIMITIVES[annotation]}
    return {"$ref": f"#/$defs/{annotation.__name__}"} if annotation in _SHARED else _object(annotation)


JSON_SCHEMA: _Schema = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$defs": {cls.__name__: _object(cls) for cls in _SHARED},
    **_object(Package),
}
