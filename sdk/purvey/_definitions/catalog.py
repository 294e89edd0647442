"""Holds a provider's definitions, and reads each member when it is first asked for.

Reads the annotations of some or all members, and collects every mistake in them.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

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
    Package,
    uses_of,
)
from purvey._definitions.parameterized import read_factory
from purvey._definitions.resources import read_record, read_resource
from purvey._definitions.router import Registration, Router
from purvey._definitions.supply import Supply
from purvey._definitions.tokens import TypeTokens
from purvey._errors import BadRequest, DefinitionError, suggestion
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


K = TypeVar("K")
V = TypeVar("V")


class _Section(Mapping[K, V], Generic[K, V]):
    """The members of one kind. Looking up a key reads only that member. Counting or iterating reads the package."""

    def __init__(self, read_one: Callable[[K], None], read_all: Callable[[], object]) -> None:
        self.known: dict[K, V] = {}
        self._read_one = read_one
        self._read_all = read_all

    def __getitem__(self, key: K) -> V:
        if key not in self.known:
            self._read_one(key)
        return self.known[key]

    def __iter__(self) -> Iterator[K]:
        self._read_all()
        return iter(self.known)

    def __len__(self) -> int:
        self._read_all()
        return len(self.known)


class Catalog(Package):
    """A `Package` that reads its members on demand. It is thread-safe, and takes its lock only to read a new member."""

    resources: _Section[str, CustomResource]
    components: _Section[str, ComponentResource]
    functions: _Section[str, Function]
    methods: _Section[str, Function]
    by_class: _Section[type, CustomResource | ComponentResource]
    clients: dict[Any, Client]

    def __init__(self, metadata: Metadata, root: Router, modules: frozenset[str] = frozenset()) -> None:
        """`modules` names further top-level Python packages whose code counts as the author's."""
        self.metadata = metadata
        self.resources = _Section(lambda token: self._read_member(token, "resource"), self.read_all)
        self.components = _Section(lambda token: self._read_member(token, "component"), self.read_all)
        self.functions = _Section(lambda token: self._read_member(token, "function"), self.read_all)
        self.methods = _Section(self._read_method, self.read_all)
        self.by_class = _Section(self._read_class, self.read_all)
        self.clients = {}
        self._directory = Directory(metadata.name, root)
        self._lock = threading.RLock()
        self._done: set[Registration] = set()
        self._started = False
        self._config: Config | None = None
        self._factory: Factory | None = None
        self._modules = modules
        self._types: TypeTokens | None = None

    @property
    def config(self) -> Config | None:
        if not self._started:
            self.start()
        return self._config

    @property
    def factory(self) -> Factory | None:
        self.start()
        return self._factory

    @property
    def types(self) -> TypeTokens:
        return self.read_all()

    @property
    def modules(self) -> frozenset[str]:
        return self._directory.modules | self._modules

    def start(self) -> None:
        """Reads what any request may need: the config, and the clients of the routers that are already imported."""
        with self._lock:
            if not self._started:
                if failures := self._directory.failures():
                    raise DefinitionError(*failures)
                self._read(self._suppliers(()))
                self._started = True

    def read_all(self) -> TypeTokens:
        """Imports every router and reads every member. Raises DefinitionError, listing every mistake."""
        if self._types is None:
            with self._lock:
                if self._types is None:
                    self._directory.open_all()
                    reading = Reading(self.metadata, self._directory, self._directory.entries)
                    types = reading.as_whole()
                    reading.problems.raise_if_any(*self._directory.failures())
                    self._keep(reading)
                    self._types, self._started = types, True
        return self._types

    def check_validators(self) -> None:
        """Builds every validator, and raises DefinitionError for those that fail. A plugin skips this slow check."""
        problems = Problems()
        definitions = (*self.by_class.values(), *self.functions.values(), self.config)
        field_rules.check_validators((use for found in definitions if found for use in uses_of(found)), problems)
        problems.raise_if_any()

    def resource(self, token: str) -> CustomResource:
        found = self.resources.get(token)
        if found is None:
            with self._lock:
                present = self._directory.renamed(token)
            if present is None:
                raise self.unknown("custom resource", token, self.resources)
            found = self.resources[present]
        return found

    def unknown(self, kind: str, token: str, known: Mapping[str, object]) -> BadRequest:
        """Returns the error for an unknown token, with a similar token as a suggestion.

        It reads no member, because a definition error in that member would hide this error.
        """
        sections = {id(self.resources): "resource", id(self.components): "component", id(self.functions): "function"}
        with self._lock:
            tokens, failures = self._directory.tokens, self._directory.failures()
            names = [tokens[entry.target] for entry in self._directory.entries if entry.kind == sections.get(id(known))]
            names += self.methods.known if known is self.methods else ()
        message = f"{self.metadata.name} {self.metadata.version} has no {kind} {token!r}{suggestion(token, names)}"
        if not failures:
            decorator = f"@provider.{sections[id(known)]}" if id(known) in sections else "@method"
            message += f"\nIf you are writing this provider, check that the {kind} is decorated with {decorator}"
        return BadRequest(message + "".join(f"\nIt may be in {failure}" for failure in failures[:3]))

    def _read_member(self, token: str, *kinds: str) -> None:
        if self._types is not None:
            return
        with self._lock:
            self.start()
            claims = self._directory.find(token)
            if not claims:
                ours = token.startswith(f"{self.metadata.name}:") and not self._directory.renamed(token)
                if ours and (failures := self._directory.failures(token)):
                    raise DefinitionError(*failures)
            elif any(entry.kind in kinds for entry in claims) and claims[0] not in self._done:
                self._directory.open_imported()
                # Also report the mistakes of the faulty clients that this member could use. If a client's type could
                # not be read, purvey cannot tell whether the member needs that client.
                nearby = self._suppliers(claims[0].placement.deferred)
                self._read([*claims, *(entry for entry in nearby if entry in self._directory.flaws)])

    def _read_method(self, token: str) -> None:
        self.start()
        self._read_member(token.rpartition("/")[0], "resource", "component")

    def _read_class(self, cls: type) -> None:
        with self._lock:
            self.start()
            if token := self._directory.token_of(cls):
                self._read_member(token, "resource", "component")

    def _suppliers(self, deferred: tuple[str, ...]) -> list[Registration]:
        found = (entry for entry in self._directory.entries if entry.kind in ("config", "client", "parameterized"))
        return [entry for entry in found if entry.placement.deferred == deferred]

    def _read(self, entries: Sequence[Registration]) -> None:
        reading = Reading(self.metadata, self._directory, entries)
        reading.problems.raise_if_any()
        self._keep(reading)

    def _keep(self, reading: Reading) -> None:
        self.clients.update(reading.clients)
        self._factory = reading.factory or self._factory
        for found in reading.definitions.values():
            if isinstance(found, Function):
                self.functions.known[found.token] = found
                continue
            self.methods.known.update((method.token, method) for method in found.methods)
            if isinstance(found, Config):
                self._config = found
                continue
            self.by_class.known[found.cls] = found
            if isinstance(found, CustomResource):
                self.resources.known[found.token] = found
            else:
                self.components.known[found.token] = found
        self._done.update(reading.definitions)
