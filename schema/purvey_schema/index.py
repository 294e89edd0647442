"""Works out what a package's schema means: its modules, its references and how its types are used.

Everything here works on invalid schemas too.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

from purvey_schema.findings import Place
from purvey_schema.model import Function, NamedType, ObjectSpec, Package, Property, Resource, TypeSpec
from purvey_schema.modules import ModuleFormat
from purvey_schema.refs import PROVIDERS, Ref, parse_ref, release
from purvey_schema.shapes import BUILTINS, PRIMITIVES, Array, Basic, Invalid, Map, Named, Shape, Union, levels

Direction: TypeAlias = Literal["input", "output"]
Role: TypeAlias = Literal["config", "input", "output", "state", "filter", "argument", "result", "field"]


@dataclass(frozen=True, slots=True)
class Group:
    """Properties that belong together, such as a resource's inputs."""

    role: Role
    place: Place
    properties: Mapping[str, Property]
    required_place: Place
    required: Sequence[str]


def _object_group(role: Role, place: Place, spec: ObjectSpec | None) -> Group:
    properties, required = (spec.properties, spec.required) if spec else ({}, [])
    return Group(role, (*place, "properties"), properties, (*place, "required"), required)


def groups_of(place: Place, member: Resource | Function | NamedType) -> list[Group]:
    """List a member's groups, including empty ones. The order is fixed for each kind of member."""
    if isinstance(member, NamedType):
        return [_object_group("field", place, member)]
    if isinstance(member, Function):
        at = (*place, "outputs")
        properties, required = (member.outputs.properties, member.outputs.required) if member.outputs else (None, [])
        return [
            _object_group("argument", (*place, "inputs"), member.inputs),
            Group(
                "result",
                (*at, "properties"),
                properties or {},
                (*at, "required"),
                required if properties is not None else [],
            ),
        ]
    return [
        Group(
            "input",
            (*place, "inputProperties"),
            member.input_properties,
            (*place, "requiredInputs"),
            member.required_inputs,
        ),
        _object_group("output", place, member),
        _object_group("state", (*place, "stateInputs"), member.state_inputs),
        _object_group("filter", (*place, "listInputs"), member.list_inputs),
    ]


def member_name(token: str) -> str:
    return token.rpartition(":")[2]


class Index:
    def __init__(self, package: Package) -> None:
        self.package = package
        self.module_format = ModuleFormat(package.meta.module_format)
        self.provider_token = PROVIDERS + package.name
        self.provider = package.provider or Resource.model_validate({})
        config = package.config
        self.config = Group(
            "config", ("config", "variables"), config.variables, ("config", "defaults"), config.required
        )
        self._references: dict[tuple[str, bool], Shape] = {}

    def module(self, token: str) -> str:
        """Return the SDK module that holds a member; the root is the empty string."""
        parts = token.split(":")
        if len(parts) != 3 or token.startswith(PROVIDERS):
            return ""
        module = self.module_format.match(parts[1])
        return "" if module in (None, "index") else module or ""

    def resources(self) -> Iterator[tuple[Place, str, Resource]]:
        """Yield the provider, then every resource and component."""
        yield ("provider",), self.provider_token, self.provider
        for token, resource in self.package.resources.items():
            yield ("resources", token), token, resource

    def members(self) -> Iterator[tuple[Place, str, Resource | Function | NamedType]]:
        yield from self.resources()
        for token, function in self.package.functions.items():
            yield ("functions", token), token, function
        for token, named in self.package.types.items():
            yield ("types", token), token, named

    def find(self, section: str, token: str) -> Resource | Function | NamedType | None:
        if section == "resources":
            return self.provider if token == self.provider_token else self.package.resources.get(token)
        return (self.package.types if section == "types" else self.package.functions).get(token)

    @cached_property
    def groups(self) -> list[Group]:
        """Every group in the package."""
        return [self.config, *(group for place, _, member in self.members() for group in groups_of(place, member))]

    @cached_property
    def method_owners(self) -> dict[str, str]:
        """Map the token of each function that is a method to that of its resource."""
        return {function: token for _, token, resource in self.resources() for function in resource.methods.values()}

    def is_local(self, ref: Ref) -> bool:
        if not ref.package:
            return True
        version = self.package.version
        return ref.package == self.package.name and (not version or release(version) == release(ref.version))

    def shape(self, spec: TypeSpec) -> Shape:
        plain = spec.plain
        if spec.ref:
            key = (spec.ref, plain)
            if key not in self._references:
                self._references[key] = replace(self._reference(spec.ref), plain=plain)
            return self._references[key]
        if spec.one_of:
            return Union(tuple(map(self.shape, spec.one_of)), spec.type, spec.discriminator, plain=plain)
        if spec.type in PRIMITIVES:
            return Basic(spec.type, plain=plain)
        if spec.type == "array" and spec.items:
            return Array(self.shape(spec.items), plain=plain)
        if spec.type == "object":
            values = spec.additional_properties
            return Map(self.shape(values) if values else Basic("string"), plain=plain)
        return Invalid()

    def _reference(self, text: str) -> Shape:
        if text in BUILTINS:
            return Basic("Any", json=True) if BUILTINS[text] == "Json" else Basic(BUILTINS[text])
        try:
            ref = parse_ref(text)
        except ValueError:
            return Invalid()
        package, version = ("", "") if self.is_local(ref) else (ref.package, ref.version)
        if ref.section == "provider":
            return Named("resources", PROVIDERS + (package or self.package.name), package, version)
        return Named(ref.section, ref.token, package, version)

    def definition(self, shape: Shape | None) -> NamedType | None:
        """Return the object or enum of this package that a shape refers to, if it does."""
        if isinstance(shape, Named) and shape.section == "types" and not shape.package:
            return self.package.types.get(shape.token)
        return None

    def exposed(self, group: Group) -> Group:
        """Return a group as SDKs have it: Pulumi drops a provider's outputs unless they are strings."""
        if group.place != ("provider", "properties"):
            return group
        kept = {}
        for name, spec in group.properties.items():
            shape = self.shape(spec)
            named = self.definition(shape)
            if shape == Basic("string") or (named and named.type == "string"):
                kept[name] = spec
        return replace(group, properties=kept)

    def returned(self, function: Function) -> Shape | None:
        """Return a function's result type, or None if it has no result or returns an inline object."""
        outputs = function.outputs
        if outputs is None or outputs.properties is not None or not outputs.model_fields_set - {"unread"}:
            return None
        return self.shape(outputs)

    @cached_property
    def directions(self) -> dict[str, set[Direction]]:
        """For each type that is used, whether its values go into the provider, come out of it, or both."""
        pending: list[tuple[Shape, Direction]] = [
            (self.shape(spec), "output" if group.role in ("output", "result") else "input")
            for group in self.groups
            if group.role != "field"
            for spec in group.properties.values()
        ]
        pending += [(shape, "output") for shape in map(self.returned, self.package.functions.values()) if shape]
        found: dict[str, set[Direction]] = {}
        while pending:
            shape, direction = pending.pop()
            for level in levels(shape):
                if isinstance(level, Named) and (named := self.definition(level)):
                    seen = found.setdefault(level.token, set())
                    if direction not in seen:
                        seen.add(direction)
                        pending += [(self.shape(spec), direction) for spec in named.properties.values()]
        return found
