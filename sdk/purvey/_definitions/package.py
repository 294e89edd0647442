"""Reads everything that was registered into a Package, or raises one error that lists every mistake."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from purvey._definitions import field_rules, name_rules
from purvey._definitions.components import read_component
from purvey._definitions.functions import read_function, read_methods
from purvey._definitions.model import ComponentResource, Config, CustomResource, Function, Metadata, Package
from purvey._definitions.resources import read_record, read_resource
from purvey._definitions.router import Registration
from purvey._definitions.supply import Supply
from purvey._definitions.tokens import TypeTokens, make_token
from purvey._definitions.uses import uses_of
from purvey._types.annotations import Unsupported
from purvey._types.inference import Reader
from purvey._types.names import wire_name
from purvey._types.shapes import Choice, Record, Shape
from purvey._types.source import Problems, place

T = TypeVar("T")


def read_package(metadata: Metadata, registrations: Iterable[Registration]) -> Package:
    return _PackageReader(metadata, list(registrations)).read()


def check_validators(package: Package) -> None:
    """Raises DefinitionError for what only building the validators shows, which is too slow for every start."""
    problems = Problems()
    definitions = (
        *package.resources.values(),
        *package.components.values(),
        *package.functions.values(),
        package.config,
    )
    field_rules.check_validators((use for found in definitions if found for use in uses_of(found)), problems)
    problems.raise_if_any()


class _PackageReader:
    def __init__(self, metadata: Metadata, entries: list[Registration]) -> None:
        self._metadata = metadata
        self._entries = entries
        self._problems = Problems()
        self._tokens: dict[Any, str] = {}
        self._owners: dict[str, Any] = {}
        self._each(self._name, "resource", "component", "function")

        local = {name: value for entry in entries for name, value in entry.local.items()}
        local |= {entry.target.__name__: entry.target for entry in entries if entry.local}
        self._reader = Reader(self._tokens, local, self._problems)
        configs = self._each(lambda entry: entry.target, "config")
        for extra in configs[1:]:
            self._problems.add(extra, None, f"the provider already has a config class, {configs[0].__name__}")
        factories = self._each(lambda entry: entry.target, "client")
        self._supply = Supply(next(iter(configs), None), factories, local, self._problems)

    def _each(self, read: Callable[[Registration], T], *kinds: str) -> list[T]:
        found = []
        for entry in self._entries:
            try:
                if entry.kind in kinds:
                    found.append(read(entry))
            except Unsupported as error:
                self._problems.add(entry.target, None, str(error))
        return found

    def _name(self, entry: Registration) -> None:
        target = entry.target
        if target in self._tokens:
            raise Unsupported("it is registered twice; keep one decorator, and list a former token in aliases=")
        name = entry.name or (wire_name(target.__name__) if entry.kind == "function" else target.__name__)
        self._tokens[target] = f"{self._metadata.name}:index:{name}"  # So that reading goes on if the name is bad.
        token = self._tokens[target] = make_token(self._metadata.name, entry.module, name)
        other = self._owners.setdefault(token.lower(), target)
        if other is not target:
            raise Unsupported(f"its token {token} is taken at {place(other)}; choose another with name= or module=")
        if isinstance(entry.aliases, str) or any(alias.count(":") != 2 for alias in entry.aliases):
            raise Unsupported("aliases= takes a list of former tokens, such as ['files:index:Document']")

    def read(self) -> Package:
        reader, supply, problems, tokens = self._reader, self._supply, self._problems, self._tokens
        configs = self._each(self._config, "config")[:1]
        resources = self._each(lambda e: read_resource(e, tokens[e.target], reader, supply), "resource")
        components = self._each(lambda e: read_component(e, tokens[e.target], reader, supply), "component")
        functions = self._each(self._function, "function")
        chosen = dict(self._each(self._type, "type"))

        owners: list[Config | CustomResource | ComponentResource] = [*configs, *resources, *components]
        uses = [use for definition in (*owners, *functions) for use in uses_of(definition)]
        types = TypeTokens(self._metadata.name, uses, chosen, problems)
        field_rules.check_uses(uses, problems)
        for resource in resources:
            field_rules.check_depends_on(resource.inputs, resource.outputs, problems)
        for use in uses:
            name_rules.check_top_level(use, problems)
        name_rules.check_methods(owners, problems)
        name_rules.check_modules(tokens, self._metadata.fields.get("meta"), problems)
        for function in (
            *functions,
            *(m for owner in owners if not isinstance(owner, ComponentResource) for m in owner.methods),
        ):
            if function.result and function.result.eventual:
                problems.add(function.function, None, "only a component's method has Outputs; return a plain value")
        problems.raise_if_any()
        return Package(
            metadata=self._metadata,
            config=next(iter(configs), None),
            clients=supply.clients,
            resources={resource.token: resource for resource in resources},
            components={component.token: component for component in components},
            functions={function.token: function for function in functions},
            methods={method.token: method for owner in owners for method in owner.methods},
            by_class={owner.cls: owner for owner in owners if not isinstance(owner, Config)},
            types=types,
            modules=frozenset(entry.target.__module__.partition(".")[0] for entry in self._entries),
        )

    def _config(self, entry: Registration) -> Config:
        token = f"pulumi:providers:{self._metadata.name}"
        methods = read_methods(entry.target, token, "provider", self._reader, self._supply)
        return Config(entry.target, read_record(entry.target, self._reader), list(methods))

    def _function(self, entry: Registration) -> Function:
        token = self._tokens[entry.target]
        return read_function(entry.target, token, "none", self._reader, self._supply, entry.deprecated)

    def _type(self, entry: Registration) -> tuple[Shape, Registration]:
        shape = self._reader.shape(entry.target)
        if not isinstance(shape, Record | Choice):
            raise Unsupported("only a model, a dataclass, a TypedDict or an enum has a token")
        return shape, entry
