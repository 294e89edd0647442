"""Turns JSON schemas into the plan's fields and types."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from purvey_codegen.from_openapi.document import Document, Json, Skip, summary
from purvey_codegen.from_openapi.plan import TAKEN_CLASSES, TAKEN_FIELDS, Field, Fields, innermost, place_of
from purvey_codegen.from_openapi.secrecy import is_secret, may_be_the_secret
from purvey_codegen.from_schema.names import Namespace, camel, pascal, snake
from purvey_schema.names import python_name

_LIST_KEYS = ("x-kubernetes-list-map-keys", "x-kubernetes-patch-merge-key", "x-ms-identifiers")
"""The extensions with which a document names the fields that identify a list's elements."""
_DEEPEST = 8
_MOST_TYPES = 2000


def field_names(*taken: str) -> Namespace:
    """A namespace whose field names are distinct in Python, in the schema and in generated SDKs."""
    return Namespace([*TAKEN_FIELDS, *taken], key=lambda name: python_name(camel(name)).rstrip("_"))


def claim(names: Namespace, api: str, *others: str) -> str:
    return names.claim(snake(api), *others, f"{snake(api)}_value")


def is_addressable(api: str) -> bool:
    """Whether `Remote` can name this property."""
    return bool(api) and not api.endswith("\\")


class Schemas:
    def __init__(self, document: Document) -> None:
        self.types: dict[str, Fields] = {}
        self.names = Namespace(TAKEN_CLASSES, key=snake)
        self._document = document
        self._flat: dict[int, tuple[Json, Json]] = {}
        self._named: dict[tuple[object, ...], str] = {}
        self._pending: deque[tuple[str, Json, bool, Json | None]] = deque()

    def flat(self, node: Json | None) -> Json:
        """Resolves `$ref`, `allOf`, `oneOf`, `anyOf` and null at the top of a schema.

        The result has the key `$mixed`, with the alternatives, if those do not reduce to one type.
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

    def field(self, api: str, schema: Json, owner: str, *, sent: bool, shown: Json | None = None) -> Field:
        """The plan's field for a property. `shown` is the schema that replies have for a property that is sent.

        A field that is only received gets no enum, so that replies can still be read from a server that is newer than
        its document.
        """
        key = self._list_key(schema) if sent else []
        type, leaf = self.type(schema, owner + pascal(api), sent=sent, shown=shown)
        inner = innermost(type)
        keyed = key and type in (f"list[{inner}]", f"set[{inner}]") and inner != "any"
        return Field(
            type=f"list[{inner}]" if keyed else type,
            key=key if keyed else [],
            secret=self._is_secret(api, schema, leaf, free_form=inner == "any"),
            values=_values(leaf) if sent and inner == "string" else [],
            about=summary(schema.get("description")),
        )

    def _list_key(self, schema: Json) -> list[str]:
        """The plan's names for the fields that identify the elements of a list, if the document says which they are."""
        named: str | list[str] = next((schema[it] for it in _LIST_KEYS if it in schema), [])
        found = [named] if isinstance(named, str) else named
        item, names = self.flat(schema.get("items") if found else None), field_names()
        given = {api: (claim(names, api), it) for api, it in self.properties(item).items()}
        usable = {api: name for api, (name, it) in given.items() if api in item["required"] and not it.get("readOnly")}
        return [usable[api] for api in found] if set(found) <= usable.keys() else []

    def _is_secret(self, api: str, schema: Json, leaf: Json, *, free_form: bool) -> bool:
        def says_so(values: Json) -> bool:
            marks = {name: it for name, it in schema.items() if re.match("x-|writeOnly", name)}
            return any(is_secret(api, values | marks, it.get("description")) for it in (schema, leaf))

        if says_so(leaf):
            return True
        # A part of free-form JSON cannot be marked as secret, so one secret inside makes the whole field secret.
        if free_form:
            return says_so({"type": leaf.get("type")} if "properties" in leaf else leaf) or self.hides_secret(schema)
        # The same goes for an object such as `password: {value}`, in which no field says that it is the secret.
        unsure = any(may_be_the_secret(snake(name)) for name in leaf.get("properties", ()))
        return unsure and says_so({}) and not self.hides_secret(schema)

    def hides_secret(self, schema: Json) -> bool:
        """Whether a secret is somewhere inside an object, a list, a map or a choice."""

        def parts(name: str, parent: Json) -> Iterator[tuple[str, Json]]:
            yield from self.properties(parent).items()
            others = parent.get("items"), parent.get("additionalProperties"), *parent.get("$mixed", ())
            yield from ((name, self.flat(it)) for it in others if isinstance(it, dict))

        level, seen = [("", schema)], set[tuple[str, int]]()
        for _ in range(_DEEPEST):
            level = [(api, it) for parent in level for api, it in parts(*parent) if (api, id(it)) not in seen]
            if any(is_secret(api, it, it.get("description")) for api, it in level):
                return True
            level = list({(api, id(it)): (api, it) for api, it in level}.values())
            seen.update((api, id(it)) for api, it in level)
        return False

    def type(self, node: Json | None, hint: str, *, sent: bool, shown: Json | None, depth: int = 0) -> tuple[str, Json]:
        """The plan's type for a schema, and the schema of the values inside any lists and maps."""
        schema = self.flat(node)
        kind, values = schema.get("type"), schema.get("additionalProperties")
        if schema.get("$mixed") or depth > _DEEPEST:
            return "any", schema
        if self.properties(schema) and not (values and sent):
            return self.named(schema, hint, sent=sent, shown=shown), schema
        if kind in ("array", "object"):
            inner = schema.get("items") if kind == "array" else None if "properties" in schema else values
            inner, shown = inner if isinstance(inner, dict) else None, self.flat(shown).get("items")
            type, leaf = self.type(inner, hint, sent=sent, shown=shown, depth=depth + 1)
            unordered = sent and (schema.get("uniqueItems") or schema.get("x-kubernetes-list-type") == "set")
            return f"{'map' if kind == 'object' else 'set' if unordered else 'list'}[{type}]", leaf
        return kind if kind in ("string", "integer", "number", "boolean") else "any", schema

    def named(self, schema: Json, hint: str, *, sent: bool, shown: Json | None = None) -> str:
        key = schema.get("$from") or id(schema["properties"]), sent, *sorted(self._unshown(schema, shown))
        if key not in self._named:
            stem = pascal(schema.get("$name") or re.sub(r"(Spec|Info)\d*(?=[A-Z])", "", hint))[-80:]
            self._named[key] = self.names.claim(pascal(stem) + ("Spec" if sent else "Info"))
            self._pending.append((self._named[key], schema, sent, shown))
        return self._named[key]

    def _unshown(self, schema: Json, shown: Json | None) -> set[str]:
        """The properties of an object that is sent which the document says that replies lack."""
        there = self.properties(shown)
        return {
            api for api, it in self.properties(schema).items() if it.get("writeOnly") or (there and api not in there)
        }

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
                name, schema, sent, shown = self._pending.popleft()
                self.types[name] = self._fields(name, schema, sent, shown)
        except Exception:
            self._named, self.types = named, types
            self._pending.clear()
            raise

    def _fields(self, owner: str, schema: Json, sent: bool, shown: Json | None) -> Fields:
        names, fields = field_names(), {}
        there, unshown = self.properties(shown), self._unshown(schema, shown)
        for api, it in self.properties(schema).items():
            name = claim(names, api)
            field = fields[name] = self.field(api, it, owner, sent=sent, shown=there.get(api))
            field.api = None if api == name else place_of(api)
            field.use = ["create", "update"] if sent and api in unshown else []
            # A nested object is never required, because a recursive type would then have no finite value.
            both_ways = not (it.get("readOnly") or api in unshown or it.get("nullable") or field.secret)
            field.required = sent and both_ways and api in schema["required"] and "properties" not in it
            field.computed = sent and not field.required and bool(it.get("readOnly") or it.get("default") is not None)
        return fields


def _either(options: list[Json]) -> Json:
    """Merges the alternatives of a `oneOf` or `anyOf` into one schema.

    If all are scalars of one type, the result has that type. If they are objects, the result has the properties of all
    of them, so that it can serve as a whole request body.
    """
    kinds = {it.get("type") for it in options}
    secret = any(is_secret("", it, it.get("description")) for it in options if "properties" not in it)
    hidden: Json = {"format": "password"} if secret else {}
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
    return hidden | {"$mixed": options, "properties": properties, "required": required}


def _values(schema: Json) -> list[str]:
    """An enum's values, if every SDK can name them all."""
    values = [it for it in schema.get("enum") or () if it is not None]
    plain = all(isinstance(it, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", it) for it in values)
    return values if plain and 1 < len(values) == len({pascal(it).lower() for it in values}) else []
