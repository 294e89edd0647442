"""Gathers what has to be known about the whole schema before any member is written.

That is each member's name, where each type is used, and which types annotations can express. This is not the plan of
`purvey from-openapi`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import Enum, auto

from purvey_codegen.from_schema.catalog import Catalog, Entry
from purvey_codegen.from_schema.losses import Losses
from purvey_codegen.from_schema.names import pascal
from purvey_codegen.from_schema.twins import find_twins
from purvey_schema.index import Index, member_name
from purvey_schema.model import NamedType, Package, Property
from purvey_schema.refs import PROVIDERS
from purvey_schema.shapes import Array, Basic, Invalid, Map, Named, Shape, Union, levels

ANY = Basic("Any")
_VALUE_TYPES = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,)}


class Use(Enum):
    """Where a value is used. purvey derives a different schema from the same annotation in each of these places."""

    INPUT = auto()
    CONFIG = auto()
    QUERY = auto()
    """A lookup, a filter, or an argument to a method that is not a component's."""
    COMPONENT_INPUT = auto()
    ARGUMENT = auto()
    OUTPUT = auto()
    COMPONENT_OUTPUT = auto()


def is_of_type(value: object, type_name: str) -> bool:
    whole = isinstance(value, float) and value.is_integer() and type_name == "integer"
    return whole or type(value) in _VALUE_TYPES.get(type_name, ())


def has_class(named: NamedType) -> bool:
    if named.type == "object":
        return True
    return named.type != "boolean" and any(is_of_type(member.value, named.type) for member in named.enum)


class Plan:
    def __init__(self, package: Package) -> None:
        self.index = index = Index(package)
        self.losses = Losses()
        self.twins = find_twins(index)
        without = {("functions", token) for token in index.method_owners}
        without |= {("types", token) for token, named in package.types.items() if not has_class(named)}
        self.catalog = Catalog(index, without | {("types", token) for token in self.twins.values()}, self.losses)
        self.settings: dict[str, Property] = package.config.variables | index.provider.input_properties
        """The fields of the one config class."""
        self.aliases: dict[tuple[Named, str, str], str] = {}
        """The aliases for other packages' members. Each key is the arguments of `alias`, with the member's version."""
        self._originals = {copy: token for token, copy in self.twins.items()}
        self.uses: dict[str, set[Use]] = defaultdict(set)
        pending = list(self._roots())
        while pending:
            shape, use = pending.pop()
            for level in levels(self.expressible(shape, lambda _: None)):
                if (
                    isinstance(level, Named)
                    and (named := index.definition(level))
                    and use not in self.uses[level.token]
                ):
                    self.uses[level.token].add(use)
                    pending += [(index.shape(spec), use) for spec in named.properties.values()]

    def entry(self, shape: Named) -> Entry:
        return self.catalog.entries[shape.section, shape.token]

    def alias(self, shape: Named, base: str) -> str:
        """The name of the type alias for another package's type or resource, such as `AwsBucket`.

        `base` is the Python type that the values have, such as `Any`, `Reference` or `pulumi.Resource`.
        """
        key = shape, shape.version, base
        if key not in self.aliases:
            package, module = pascal(shape.package), shape.token.split(":")[1].partition("/")[0]
            own = "Provider" if shape.token.startswith(PROVIDERS) else pascal(member_name(shape.token))
            suffix = "Reference" * (base == "Reference")
            self.aliases[key] = self.catalog.globals.claim(
                package + own + suffix, package + pascal(module, "") + own + suffix
            )
        return self.aliases[key]

    def _roots(self) -> Iterator[tuple[Shape, Use]]:
        index = self.index
        groups = [(self.settings, Use.CONFIG)]
        functions = [
            (function, Use.ARGUMENT, Use.OUTPUT)
            for token, function in index.package.functions.items()
            if token not in index.method_owners
        ]
        for _, _, owner in index.resources():
            component = owner.is_component and owner is not index.provider
            uses = (Use.COMPONENT_INPUT, Use.COMPONENT_OUTPUT) if component else (Use.QUERY, Use.OUTPUT)
            functions += [(it, *uses) for it in map(index.package.functions.get, owner.methods.values()) if it]
            if owner is not index.provider:
                groups += [(owner.input_properties, uses[0] if component else Use.INPUT), (owner.properties, uses[1])]
                groups += [
                    (it.properties, Use.QUERY) for it in (owner.state_inputs, owner.list_inputs) if it and not component
                ]
        for function, takes, gives in functions:
            groups += [
                (it.properties or {}, use) for it, use in ((function.inputs, takes), (function.outputs, gives)) if it
            ]
            if result := index.returned(function):
                # purvey writes the properties of a returned object inline, so the object's own token is not used.
                named = index.definition(result)
                if named and named.type == "object":
                    groups.append((named.properties, gives))
                else:
                    yield result, gives
        yield from ((index.shape(spec), use) for properties, use in groups for spec in properties.values())

    def expressible(self, shape: Shape, lose: Callable[[str], None]) -> Shape:
        """The nearest shape that annotations can express. `lose` is called with a message for each difference."""
        if isinstance(shape, Array | Map):
            return replace(shape, element=self.expressible(shape.element, lose))
        if isinstance(shape, Union):
            return self._union(shape, lose)
        if isinstance(shape, Basic):
            return shape
        if isinstance(shape, Invalid):
            lose("became Any: the type is not valid")
        elif shape.package:
            provider = (shape.section, shape.token) == ("resources", PROVIDERS + shape.package)
            if provider or (shape.token.count(":") == 2 and not shape.token.startswith(PROVIDERS)):
                return shape
            lose(f"became Any: {shape} is not a valid token in the package {shape.package}")
        elif shape.section == "types" and shape.token in self._originals:
            return replace(shape, token=self._originals[shape.token])
        elif entry := self.catalog.entries.get((shape.section, shape.token)):
            if entry.token != shape.token:
                lose(f"refers to {entry.token}, the new name of {shape}")
            return shape
        elif (named := self.index.definition(shape)) and named.type in _VALUE_TYPES:
            lose(f"became {named.type}: purvey cannot declare the enum {shape}")
            return Basic(named.type, plain=shape.plain)
        else:
            lose(f"became Any: the provider has no class for {shape}")
        return replace(ANY, plain=shape.plain)

    def _union(self, shape: Union, lose: Callable[[str], None]) -> Shape:
        members: dict[Shape, None] = {}
        for member in shape.members:
            found = self.expressible(member, lose)
            if found == ANY and member != ANY:
                return replace(ANY, plain=shape.plain)
            if isinstance(found, Union) and (found.discriminator or found.fallback or found.plain):
                lose("a union inside a union is merged into it")
            for option in found.members if isinstance(found, Union) else [found]:
                if option in members:
                    lose(f"the union keeps only its first {option}")
                members[option] = None
        if members.keys() == {Basic("Asset"), Basic("Archive")}:
            members = {Basic("Asset"): None}
        if len(members) > 1:
            return replace(shape, members=tuple(members))
        lose(f"became {next(iter(members))}, which allows the same values")
        return replace(next(iter(members)), plain=shape.plain)
