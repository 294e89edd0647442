"""Reads the annotations of some or all members, and collects every mistake in them."""

from collections.abc import Sequence
from typing import Any

from purvey._definitions import field_rules, name_rules
from purvey._definitions.components import read_component
from purvey._definitions.directory import Directory
from purvey._definitions.functions import read_function, read_methods
from purvey._definitions.model import (
    Client,
    ComponentResource,
    Config,
    CustomResource,
    Definition,
    Factory,
    Function,
    Metadata,
)
from purvey._definitions.parameterized import read_factory
from purvey._definitions.resources import read_record, read_resource
from purvey._definitions.router import Registration
from purvey._definitions.supply import Supply
from purvey._definitions.tokens import TypeTokens
from purvey._definitions.uses import uses_of
from purvey._types.annotations import Unsupported
from purvey._types.inference import Reader
from purvey._types.shapes import Choice, Record, RecordType, Shape
from purvey._types.source import Problems

_KINDS = ("client", "config", "resource", "component", "function", "type", "parameterized")


class Reading:
    """The result of reading `entries`. Readings share no state, so one member's mistakes never affect another."""

    def __init__(self, metadata: Metadata, directory: Directory, entries: Sequence[Registration]) -> None:
        self.definitions: dict[Registration, Definition] = {}
        self.clients: dict[Any, Client] = {}
        self.factory: Factory | None = None
        self.problems = Problems()
        self._metadata = metadata
        self._directory = directory
        self._records: dict[Any, RecordType] = {}
        self._chosen: dict[Shape, Registration] = {}
        for entry in sorted(entries, key=lambda entry: (_KINDS.index(entry.kind), entry.placement.order)):
            if entry in directory.flaws:
                self.problems.add(entry.target, None, directory.flaws[entry])
            try:
                self._read(entry)
            except Unsupported as error:
                self.problems.add(entry.target, None, str(error))
        self._uses = {use: entry for entry, definition in self.definitions.items() for use in uses_of(definition)}
        self._check()

    def _read(self, entry: Registration) -> None:
        directory, target = self._directory, entry.target
        reader = Reader(directory.token_of, entry.local, self.problems, self._records)
        supply = Supply(directory.offers, entry, self.clients, self.problems)
        token = directory.tokens.get(target, "")
        if entry.kind == "resource":
            self.definitions[entry] = read_resource(entry, token, reader, supply)
        elif entry.kind == "component":
            self.definitions[entry] = read_component(entry, token, reader, supply)
        elif entry.kind == "function":
            self.definitions[entry] = read_function(target, token, "none", reader, supply, entry.deprecated)
        elif entry.kind == "type":
            shape = reader.shape(target)
            if not isinstance(shape, Record | Choice):
                raise Unsupported("@provider.type is for a model, a dataclass, a TypedDict or an enum; remove it here")
            self._chosen[shape] = entry
        elif entry is directory.factory:
            self.factory = read_factory(entry, reader)
        elif entry is directory.config:
            methods = read_methods(target, f"pulumi:providers:{self._metadata.name}", "provider", reader, supply)
            self.definitions[entry] = Config(target, read_record(target, reader), list(methods))
        elif entry.kind == "client" and entry not in directory.flaws:
            supply.read_client()

    def _check(self) -> None:
        problems, definitions = self.problems, self.definitions.values()
        field_rules.check_uses(list(self._uses), problems)
        for use in self._uses:
            name_rules.check_top_level(use, problems)
        name_rules.check_methods([found for found in definitions if not isinstance(found, Function)], problems)
        for found in definitions:
            if isinstance(found, CustomResource):
                field_rules.check_depends_on(found.inputs, found.outputs, problems)
                field_rules.check_enforced(found.inputs, found.outputs, problems)
            if not isinstance(found, ComponentResource):
                for function in [found] if isinstance(found, Function) else found.methods:
                    if function.result and function.result.eventual:
                        message = "only a component's method can return an Output; declare and return a plain value"
                        problems.add(function.function, None, message)

    def as_whole(self) -> TypeTokens:
        """Runs the checks that need the whole package, and gives each object type and enum its token."""
        types = TypeTokens(self._metadata.name, self._uses, self._chosen, self.problems)
        field_rules.check_unused_markers(list(self._uses), self.problems)
        name_rules.check_modules(self._directory.tokens, self._metadata.fields.get("meta"), self.problems)
        return types
