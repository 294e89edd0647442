"""Writes shapes as the schema's properties, type references and named types."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any, TypeAlias
from urllib.parse import quote

from purvey._codec.dump import static_default
from purvey._definitions.model import OUTPUT_ROLES, levels
from purvey._definitions.whole import NamedType, Whole, is_constant
from purvey._schema import docstrings, rules
from purvey._types.markers import AutoName, Env, Private, Published, Replace, ReplaceOnChanges, Role
from purvey._types.sdks import Dependency
from purvey._types.shapes import (
    Anything,
    Array,
    Choice,
    Content,
    Field,
    Map,
    OneOf,
    Primitive,
    Record,
    ResourceShape,
    Scalar,
    Shape,
)
from purvey._values.paths import upper_first
from purvey_schema.names import folded
from purvey_schema.refs import full_version

Json: TypeAlias = dict[str, Any]

_INT32 = range(-(2**31), 2**31)
RULES = "__rules"
"""The key under which a member or a property holds its rules, until they move to `language.purvey`."""


def compact(entries: Json) -> Json:
    """Returns `entries` without the keys whose values are empty, false or None."""
    return {key: value for key, value in entries.items() if value}


class TypeWriter:
    def __init__(self, whole: Whole, dependencies: set[Dependency], in_config: bool = False) -> None:
        self._whole = whole
        self._dependencies = dependencies
        self._in_config = in_config

    def for_config(self) -> "TypeWriter":
        """Returns a writer whose references use a type's `config_token`, if it has one."""
        return TypeWriter(self._whole, self._dependencies, in_config=True)

    def dependencies(self) -> list[Json]:
        """Returns the schema's `dependencies`: the other packages that the references written so far point to."""
        # If a package is listed twice, keep the entry with more detail. An entry from an installed SDK may have the
        # download address, which one from a `ref=` lacks.
        by_detail = sorted(self._dependencies, key=lambda it: (len(it.entry), it.entry))
        fullest = {(it.name, full_version(it.version)): it for it in by_detail}
        return [json.loads(entry) for entry in sorted(dependency.entry for dependency in fullest.values())]

    def properties(self, fields: Iterable[Field], role: Role) -> Json:
        written = {}
        for field in (field for field in fields if not field.shape.marker(Private)):
            written[field.wire] = self._property(field, role)
            for name in field.names[:-1]:
                unshared = ("description", "language", RULES)
                former = {key: deepcopy(item) for key, item in written[field.wire].items() if key not in unshared}
                written[name] = former | {"deprecationMessage": f"Use `{field.wire}` instead."}
        return written

    def fields(self, fields: Iterable[Field], role: Role) -> Json:
        fields = [f for f in fields if (role in OUTPUT_ROLES or not f.member.derived) and not f.shape.marker(Private)]
        return {"properties": self.properties(fields, role), **compact({"required": required(fields, role)})}

    def _property(self, field: Field, role: Role) -> Json:
        shape = field.shape
        written = self.reference(shape, role)
        settable = role not in OUTPUT_ROLES and not field.member.derived
        found = rules.of_field(field, settable=settable)
        if field.names[1:]:
            # Either name will do, so the schema requires neither. It has no default or constant either, since an SDK
            # would send that under one name while the program gives the other.
            found |= compact({"required": settable and _is_required(field, role)})
        elif is_constant(shape) and isinstance(shape, Choice) and len(shape.options) == 1 and not shape.nullable:
            written |= _fixed("const", next(iter(shape.options)), shape)
        elif role not in OUTPUT_ROLES and not shape.secret and not shape.marker(Env):
            written |= _fixed("default", static_default(field), shape)
        replace = shape.marker(Replace) if role in (Role.INPUT, Role.CONFIG) else None
        published = [marker for marker in shape.markers if isinstance(marker, Published)]
        return written | compact(
            {
                RULES: found,
                "description": docstrings.of_input(field, found, named=role is Role.INPUT),
                "deprecationMessage": field.member.deprecation,
                "secret": is_secret(shape),
                "willReplaceOnChanges": (replace is not None and replace.when is None)
                or any(marker.will_replace_on_changes for marker in published),
                "replaceOnChanges": shape.marker(ReplaceOnChanges) is not None,
                "language": {name: deepcopy(block) for it in published for name, block in it.language.items()},
            }
        )

    def reference(self, shape: Shape, role: Role) -> Json:
        plain = role is Role.COMPONENT_INPUT and not shape.eventual
        return self._reference(shape, role, plain) | compact({"plain": plain})

    def _reference(self, shape: Shape, role: Role, plain: bool) -> Json:
        if shape.foreign:
            return self.ref(*shape.foreign)
        match shape:
            case Primitive() | Scalar():
                return {"type": shape.type}
            case Choice() if is_constant(shape):
                return {"type": shape.type}
            case Choice() | Record():
                named = self._whole.named(shape)
                token = (named.plain_token if role is Role.COMPONENT_INPUT else None) or named.token
                token = (named.config_token if self._in_config else None) or token
                return self.ref("types", token, named.dependency)
            case Array():
                items = [self.reference(item, role) for item in shape.items]
                return {"type": "array", "items": _one_of(items, all("plain" in item for item in items))}
            case Map():
                return {"type": "object", "additionalProperties": self.reference(shape.value, role)}
            case OneOf():
                # The members are `plain` only if the union is. If the union may be an Output, so may each member.
                members = [self._reference(m, role, plain) | compact({"plain": plain}) for m in shape.members]
                return _one_of(members, False) | self._discriminator(shape, role)
            case Content():
                return {"$ref": f"pulumi.json#/{'Archive' if shape.archive else 'Asset'}"}
            case ResourceShape(token=str(token)):
                return self.ref("resources", token, shape.dependency)
        return {"$ref": f"pulumi.json#/{'Json' if isinstance(shape, Anything) and shape.json else 'Any'}"}

    def ref(self, section: str, token: str, dependency: Dependency | None = None) -> Json:
        document = ""
        if dependency:
            self._dependencies.add(dependency)
            document = f"/{dependency.name}/v{dependency.version}/schema.json"
        target = "provider" if token.startswith("pulumi:providers:") else f"{section}/{quote(token, safe=':')}"
        return {"$ref": f"{document}#/{target}"}

    def _discriminator(self, shape: OneOf, role: Role) -> Json:
        if shape.discriminator is None:
            return {}
        name, members = shape.discriminator
        mapping = {tag: self._reference(member, role, False)["$ref"] for tag, member in members.items()}
        return {"discriminator": {"propertyName": name, "mapping": mapping}}

    def named_types(self) -> Json:
        written = {}
        for named in self._whole.types:
            if named.dependency:
                continue
            written[named.token] = self._named_type(named, _main_role(named))
            if named.plain_token:
                written[named.plain_token] = self._named_type(named, Role.COMPONENT_INPUT)
            if named.config_token:
                written[named.config_token] = self.for_config()._named_type(named, _main_role(named))
        return written

    def _named_type(self, named: NamedType, role: Role) -> Json:
        shape = named.shape
        if isinstance(shape, Choice):
            return _enum(shape, named.member_names)
        head = compact({"description": docstrings.of_class(shape.type.cls), "type": "object"})
        written = head | self.fields(shape.type.fields, role) | compact({RULES: rules.of_record(shape.type)})
        if role not in OUTPUT_ROLES and named.roles.intersection(OUTPUT_ROLES):
            derived = (field for field in shape.type.fields if field.member.derived)
            written["properties"] |= self.properties(derived, Role.OUTPUT)
        return written


def _main_role(named: NamedType) -> Role:
    """Chooses the role in which to write a type that is used in several roles.

    Inputs and config take priority, because outputs and functions work with the type as written for any role.
    """
    order = (Role.INPUT, Role.CONFIG, Role.METHOD_ARGUMENT, Role.COMPONENT_INPUT, Role.ARGUMENT)
    return next((role for role in order if role in named.roles), Role.OUTPUT if named.roles else Role.ARGUMENT)


def required(fields: Iterable[Field], role: Role) -> list[str]:
    if role in OUTPUT_ROLES:
        return [name for f in fields if not (f.shape.nullable or f.member.omittable) for name in f.names]
    return [field.wire for field in fields if _is_required(field, role) and not field.names[1:]]


def _is_required(field: Field, role: Role) -> bool:
    filled = Env if role is Role.CONFIG else AutoName if role is Role.INPUT else None
    return field.required and not (filled and field.shape.marker(filled))


def is_secret(shape: Shape) -> bool:
    """Whether to mark a property as secret. A schema cannot mark an element, so its whole list or map is marked."""
    return any(level.secret for level in levels(shape))


def _fixed(key: str, value: Any, shape: Shape) -> Json:
    return {key: value} if _survives(value, shape) else {}


def _survives(value: Any, shape: Shape) -> bool:
    """Whether Pulumi's schema loader and SDK generators keep this default or constant intact.

    If they do not, the schema leaves the value out. The provider still applies it.
    """
    if not isinstance(shape, Primitive | Scalar | Choice) or value is None:
        return False
    if isinstance(value, str):
        return value.isprintable() and not re.search(r"['\\]", value)
    return value in _INT32 if shape.type == "integer" else bool(math.isfinite(value))


def _one_of(members: list[Json], plain: bool) -> Json:
    flat = [
        inner
        for member in members
        for inner in (member["oneOf"] if len(members) > 1 and "oneOf" in member else [member])
    ]
    distinct = list({json.dumps(member): member for member in flat}.values())
    targets = {member.get("$ref") for member in distinct}
    if targets == {"pulumi.json#/Asset", "pulumi.json#/Archive"}:
        return distinct[0] | {"$ref": "pulumi.json#/Asset"}
    return distinct[0] if len(distinct) == 1 else {"oneOf": distinct, **compact({"plain": plain})}


def _enum(shape: Choice, chosen: Mapping[Any, str]) -> Json:
    """Writes an enum type. A member whose name is taken gets its position as a suffix, as in `ValueV2`.

    Providers have published such names, so this rule must not change.
    """
    values = []
    taken: set[str] = set()
    reserved = set() if shape.enum else set(map(folded, chosen.values()))
    for value, member in _members(shape, chosen):
        name = base = _member_name(member or value)
        while folded(name) in taken or folded(name) in reserved:
            name = f"{base}V{len(taken) + 1}" if name == base else f"{name}X"
        name = chosen.get(member or value, name)
        taken.add(folded(name))
        description, deprecation = docstrings.of_enum_member(shape.enum, member) if shape.enum else (None, None)
        values.append(
            {"name": name, "value": value} | compact({"description": description, "deprecationMessage": deprecation})
        )
    wide = shape.type == "integer" and not all(value in _INT32 for value in shape.options)
    head = compact({"description": shape.enum and docstrings.of_class(shape.enum)})
    return head | {"type": "number" if wide else shape.type, "enum": values}


def _members(shape: Choice, chosen: Mapping[str, str]) -> list[tuple[Any, str]]:
    """Returns each value with its Python name, if it has one. An enum's alias is included only if `chosen` names it."""
    if not shape.enum:
        return [(value, "") for value in shape.options]
    return [(it.value, name) for name, it in shape.enum.__members__.items() if name == it.name or name in chosen]


def _member_name(source: Any) -> str:
    """`DARK_RED` and `dark-red` give `DarkRed`. Generators turn that into each language's style."""
    text = str(source) if isinstance(source, str) else str(source).replace("-", "minus ").replace(".", " point ")
    words = re.findall(r"[A-Za-z0-9]+", text.lower() if text.isupper() else text)
    name = "".join(map(upper_first, words))
    return name if name[:1].isalpha() else f"Value{name}"
