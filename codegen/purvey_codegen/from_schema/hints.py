"""Writes shapes as type annotations, in the style of the class or signature that has them."""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace

from purvey_codegen.from_schema.plan import Plan, Use, is_of_type
from purvey_schema.model import Property
from purvey_schema.refs import PROVIDERS
from purvey_schema.shapes import Array, Basic, Map, Named, Shape, Union


@dataclass(frozen=True)
class Style:
    uses: Set[Use]
    wrapper: str = ""
    """`Input` or `Output`, if each property's whole annotation is wrapped in it."""
    reserved: Set[str] = frozenset()
    """Python names that mean something else here."""
    insisted: Set[str] = frozenset()
    """Schema names that purvey accepts only as an explicit alias."""
    refused: Set[str] = frozenset()
    """Schema names that purvey does not accept."""
    after: str = ""
    """Schema names must sort after this one. Pulumi requires `__self__` to be a method's first input."""

    @property
    def output(self) -> bool:
        return bool(self.uses) and self.uses <= {Use.OUTPUT, Use.COMPONENT_OUTPUT}

    @property
    def replaces(self) -> bool:
        return bool(self.uses & {Use.INPUT, Use.CONFIG})

    @property
    def takes_outputs(self) -> bool:
        """Whether the values are a component's inputs, which are plain unless they are wrapped in `Input[...]`."""
        return Use.COMPONENT_INPUT in self.uses

    @property
    def keeps_plain(self) -> bool:
        return self.takes_outputs and not self.uses & {Use.INPUT, Use.CONFIG, Use.QUERY}

    @property
    def in_component(self) -> bool:
        """Whether only components see the values, which are then Pulumi's own assets and resources."""
        return bool(self.uses) and self.uses <= {Use.COMPONENT_INPUT, Use.COMPONENT_OUTPUT}


_BASICS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "Any": "Any"}


def has_literal(shape: Shape, spec: Property, required: bool, style: Style) -> bool:
    """Whether a property's `const` can be written as a `Literal`. It never can be for an optional output."""
    kinds = ("string", "integer", "boolean")
    return (
        isinstance(shape, Basic)
        and shape.name in kinds
        and is_of_type(spec.const, shape.name)
        and (required or not style.output)
    )


@dataclass(frozen=True)
class Hints:
    plan: Plan
    style: Style
    lose: Callable[[str], None]

    def of(self, shape: Shape, instead: str | None = None) -> str:
        """The annotation for a shape that `Plan.expressible` returned.

        If `instead` is given, it is written in place of the shape's type, and is still wrapped in `Input[...]` if
        needed.
        """
        plain = shape.plain and self.style.keeps_plain
        if shape.plain and not plain:
            self.lose("no longer plain: purvey makes a value plain only if components alone take it as an input")
        if isinstance(shape, Union):
            plain = plain and all(member.plain for member in shape.members)
            if any(level.plain != plain for level in (shape, *shape.members)):
                self.lose("no longer plain: a union and its members are all plain, or none is")
        bare = instead or self._bare(shape)
        return f"Input[{bare}]" if self.style.takes_outputs and not plain else bare

    def _bare(self, shape: Shape, in_union: bool = False) -> str:
        if isinstance(shape, Array):
            return f"list[{self.of(shape.element)}]"
        if isinstance(shape, Map):
            return f"dict[str, {self.of(shape.element)}]"
        if isinstance(shape, Union):
            self._check_union(shape)
            return " | ".join(dict.fromkeys(self._bare(member, in_union=True) for member in shape.members))
        if isinstance(shape, Named):
            return self._named(shape)
        assert isinstance(shape, Basic)
        if shape.name in _BASICS:
            return "JsonValue" if shape.json else _BASICS[shape.name]
        home = "pulumi." if self.style.in_component else ""
        # Where a schema says Asset, SDKs take an archive too.
        return f"{home}Asset | {home}Archive" if shape.name == "Asset" and not in_union else home + shape.name

    def _named(self, shape: Named) -> str:
        if shape.section == "types":
            return self.plan.alias(shape, "Any") if shape.package else self.plan.entry(shape).identifier
        if Use.CONFIG in self.style.uses:
            self.lose("became Any: config cannot refer to a resource")
            return "Any"
        if shape.package:
            live = "pulumi.ProviderResource" if shape.token.startswith(PROVIDERS) else "pulumi.Resource"
            return self.plan.alias(shape, live if self.style.in_component else "Reference")
        name = self.plan.entry(shape).identifier
        return name if self.style.in_component else f"Reference[{name}]"

    def _check_union(self, shape: Union) -> None:
        if shape.fallback:
            self.lose(f"the union loses its fallback type, {shape.fallback}")
        given, derived = shape.discriminator, self._discriminator(shape)
        mapping = {tag: ref.replace("%2F", "/") for tag, ref in given.mapping.items()} if given else {}
        if derived != (given and (given.property_name, mapping)):
            self.lose("the union's discriminator differs: purvey derives one from the members' constants and enums")

    def _discriminator(self, shape: Union) -> tuple[str, dict[object, str]] | None:
        """The first property whose values tell all the members apart, as purvey finds it."""
        objects = [named for named in map(self.plan.index.definition, shape.members) if named and not named.enum]
        for name in objects[0].properties if len(objects) == len(shape.members) else ():
            tags = [self._tags(member, name) for member in shape.members]
            mapping = {tag: f"#/types/{it}" for it, own in zip(shape.members, tags, strict=True) for tag in own}
            if all(tags) and len(mapping) == sum(map(len, tags)):
                return name, mapping
        return None

    def _tags(self, member: Shape, name: str) -> set[object]:
        index = self.plan.index
        owner = index.definition(member)
        if owner is None or name not in owner.properties:
            return set()
        spec = owner.properties[name]
        shape = index.shape(spec)
        if (enum := index.definition(shape)) and enum.type == "string":
            return {it.value for it in enum.enum}
        style = replace(self.style, uses=self.plan.uses[str(member)])
        constant = shape == Basic("string") and has_literal(shape, spec, name in owner.required, style)
        return {spec.const} if constant else set()
