"""Turns JSON schemas into the plan's fields and types."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from purvey_codegen.from_openapi.document import Document, Json, Skip, summary
from purvey_codegen.from_openapi.plan import TAKEN_CLASSES, TAKEN_FIELDS, Field, Fields, innermost
from purvey_codegen.from_schema.names import Namespace, camel, pascal, snake
from purvey_schema.names import python_name

_SECRET = re.compile(
    r"(^|_)(pass(word|wd|phrase)?|secret|token|credentials?|authorization(_header)?|(private|api|secret|access)_key)$"
)
_CURSOR = re.compile(r"(page|next|continuation|sync)_token$")
_DEEPEST = 8
_MOST_TYPES = 2000


def field_names(*taken: str) -> Namespace:
    """A namespace whose field names are distinct in Python, in the schema and in generated SDKs."""
    return Namespace([*TAKEN_FIELDS, *taken], key=lambda name: python_name(camel(name)).rstrip("_"))


def claim(names: Namespace, api: str, *others: str) -> str:
    return names.claim(snake(api), *others, f"{snake(api)}_value")


def is_addressable(api: str) -> bool:
    """Whether `Remote` can name this property. It reads a dot as a step into a nested object."""
    return bool(api) and "." not in api


class Schemas:
    def __init__(self, document: Document) -> None:
        self.types: dict[str, Fields] = {}
        self.names = Namespace(TAKEN_CLASSES, key=snake)
        self._document = document
        self._flat: dict[int, tuple[Json, Json]] = {}
        self._named: dict[tuple[object, bool], str] = {}
        self._pending: deque[tuple[str, Json, bool]] = deque()

    def flat(self, node: Json | None) -> Json:
        """Resolves `$ref`, `allOf`, `oneOf`, `anyOf` and null at the top of a schema.

        The result has the key `$mixed` if its alternatives do not reduce to one type.
        """
        if not node:
            return {}
        if id(node) not in self._flat:
            self._flat[id(node)] = node, self._flatten(self._document.follow(node))
        return self._flat[id(node)][1]

    def _flatten(self, schema: Json) -> Json:
        kinds = schema.pop("type", [])
        kinds = [kinds] if isinstance(kinds, str) else kinds
        parts = [self.flat(it) for it in schema.pop("allOf", ())]
        options = [self.flat(it) for key in ("oneOf", "anyOf") for it in schema.pop(key, ())]
        real = [it for it in options if it.get("type") != "null"]
        if "null" in kinds or len(real) < len(options) or schema.get("x-nullable"):
            schema["nullable"] = True
        if len(kinds := [it for it in kinds if it != "null"] or kinds) == 1:
            schema["type"] = kinds[0]
        parts += [_either(real)] if len(real) > 1 else real
        merged: Json = {}
        properties: Json = {}
        required: list[str] = []
        for part in (*parts, schema):
            merged |= part
            for name, it in (part.get("properties") or {}).items():
                properties[name] = {"allOf": [properties[name], it]} if name in properties else it
            required += part["required"] if isinstance(part.get("required"), list) else []
        if "$from" not in schema and (schema.get("properties") or sum("properties" in it for it in parts) > 1):
            merged = {key: value for key, value in merged.items() if key not in ("$from", "$name")}
        if properties:
            merged |= {"type": "object", "properties": properties, "required": list(dict.fromkeys(required))}
        return merged

    def properties(self, node: Json | None) -> dict[str, Json]:
        found = self.flat(node).get("properties") or {}
        return {name: self.flat(it) for name, it in found.items() if is_addressable(name)}

    def items(self, node: Json | None) -> Json | None:
        """The schema of the elements, if this is a list of objects or an envelope around one."""
        schema = self.flat(node)
        properties = self.properties(schema)
        lists = [it for it in (schema, *properties.values()) if it.get("type") == "array"]
        found = [self.flat(it.get("items")) for it in lists if self.properties(it.get("items"))]
        return found[0] if len(found) == 1 and not properties.keys() & {"id", "name"} else None

    def field(self, api: str, schema: Json, owner: str, *, sent: bool) -> Field:
        """The plan's field for a property.

        A field that is only received gets no enum, so that replies can still be read from a server that is newer than
        its document.
        """
        type, leaf = self.type(schema, owner + pascal(api), sent=sent)
        inner = innermost(type)
        # A part of free-form JSON cannot be marked as secret, so one secret inside makes the whole field secret.
        secret = (inner in ("string", "any") and _is_secret(api, leaf)) or (inner == "any" and self._hides_secret(leaf))
        return Field(
            type=type,
            secret=secret,
            values=_values(leaf) if sent and inner == "string" else [],
            about=summary(schema.get("description")),
        )

    def _hides_secret(self, schema: Json) -> bool:
        level = [schema]
        for _ in range(_DEEPEST // 2):
            found = [it for parent in level for it in self.properties(parent.get("items") or parent).items()]
            if any(it.get("type") == "string" and _is_secret(api, it) for api, it in found):
                return True
            level = list({id(it): it for _, it in found}.values())
        return False

    def type(self, node: Json | None, hint: str, *, sent: bool, depth: int = 0) -> tuple[str, Json]:
        """The plan's type for a schema, and the schema of the values inside any lists and maps."""
        schema = self.flat(node)
        kind, values = schema.get("type"), schema.get("additionalProperties")
        if schema.get("$mixed") or depth > _DEEPEST:
            return "any", schema
        if self.properties(schema) and not (values and sent):
            return self.named(schema, hint, sent=sent), schema
        if kind in ("array", "object"):
            inner = schema.get("items") if kind == "array" else None if "properties" in schema else values
            type, leaf = self.type(inner if isinstance(inner, dict) else None, hint, sent=sent, depth=depth + 1)
            return f"{'list' if kind == 'array' else 'map'}[{type}]", leaf
        return kind if kind in ("string", "integer", "number", "boolean") else "any", schema

    def named(self, schema: Json, hint: str, *, sent: bool) -> str:
        key = schema.get("$from") or id(schema["properties"]), sent
        if key not in self._named:
            stem = pascal(schema.get("$name") or re.sub(r"(Spec|Info)\d*(?=[A-Z])", "", hint))[-80:]
            self._named[key] = self.names.claim(pascal(stem) + ("Spec" if sent else "Info"))
            self._pending.append((self._named[key], schema, sent))
        return self._named[key]

    @contextmanager
    def member(self) -> Iterator[None]:
        """Wraps the reading of one resource or function, and then reads the types that it uses.

        If anything fails, none of those types is kept.
        """
        named, types = dict(self._named), dict(self.types)
        try:
            yield
            while self._pending:
                if len(self.types) - len(types) > _MOST_TYPES:
                    raise Skip(f"it needs more than {_MOST_TYPES:,} types")
                name, schema, sent = self._pending.popleft()
                self.types[name] = self._fields(name, schema, sent)
        except Exception:
            self._named, self.types = named, types
            self._pending.clear()
            raise

    def _fields(self, owner: str, schema: Json, sent: bool) -> Fields:
        names, fields = field_names(), {}
        for api, it in self.properties(schema).items():
            name = claim(names, api)
            field = fields[name] = self.field(api, it, owner, sent=sent)
            field.api = None if api == name else api
            # One class serves for requests and replies, so a field is required only if both always have it. A nested
            # object is never required, because a recursive type would then have no finite value.
            both_ways = not (it.get("readOnly") or it.get("writeOnly") or it.get("nullable") or field.secret)
            field.required = sent and both_ways and api in schema["required"] and "properties" not in it
        return fields


def _is_secret(api: str, schema: Json) -> bool:
    named = _SECRET.search(snake(api)) and not _CURSOR.search(snake(api)) and "enum" not in schema
    return bool(named) or schema.get("format") == "password"


def _either(options: list[Json]) -> Json:
    """Merges the alternatives of a `oneOf` or `anyOf` into one schema.

    If all are scalars of one type, the result has that type. If they are objects, the result has the properties of all
    of them, so that it can serve as a whole request body.
    """
    kinds = {it.get("type") for it in options}
    hidden: Json = {"format": "password"} if any(it.get("format") == "password" for it in options) else {}
    if kinds <= {"string", "integer", "number", "boolean"} and (len(kinds) == 1 or kinds == {"integer", "number"}):
        return hidden | {"type": max(map(str, kinds))}
    choices: dict[str, list[Json]] = {}
    for option in options:
        for name, it in (option.get("properties") or {}).items():
            choices.setdefault(name, []).append(it)
    properties = {name: it[0] if it.count(it[0]) == len(it) else {"oneOf": it} for name, it in choices.items()}
    required = [name for name in properties if all(name in (it.get("required") or ()) for it in options)]
    if not properties and kinds == {None}:
        return {}
    return hidden | {"$mixed": True, "properties": properties, "required": required}


def _values(schema: Json) -> list[str]:
    """An enum's values, if every SDK can name them all."""
    values = [it for it in schema.get("enum") or () if it is not None]
    plain = all(isinstance(it, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", it) for it in values)
    return values if plain and 1 < len(values) == len({pascal(it).lower() for it in values}) else []
