"""Holds a provider's definitions, and reads each member when it is first asked for."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from purvey._definitions import rules
from purvey._definitions.directory import Directory
from purvey._definitions.members import Reading
from purvey._definitions.model import Client, ComponentResource, Config, CustomResource, Factory, Function, Metadata
from purvey._definitions.router import Registration, Router
from purvey._errors import BadRequest, DefinitionError, suggestion

if TYPE_CHECKING:
    from purvey._definitions.whole import Whole


class Catalog:
    """One package, as the other layers see it. Whatever reads a member can raise DefinitionError.

    It is thread-safe, and takes its lock only to read a new member.
    """

    def __init__(self, metadata: Metadata, root: Router, modules: frozenset[str] = frozenset()) -> None:
        """`modules` names further top-level Python packages whose code counts as the author's."""
        self.metadata = metadata
        self.clients: dict[Any, Client] = {}
        """The clients by their type. It holds at least those that the members read so far need, and grows with them."""
        self._directory = Directory(metadata.name, root, modules)
        self._lock = threading.RLock()
        self._known: dict[str, CustomResource | ComponentResource | Function] = {}
        self._config: Config | None = None
        self._factory: Factory | None = None
        self._started = False
        self._whole: Whole | None = None

    @property
    def config(self) -> Config | None:
        self.start()
        return self._config

    @property
    def factory(self) -> Factory | None:
        self.start()
        return self._factory

    @property
    def modules(self) -> frozenset[str]:
        """The top-level Python packages that the definitions come from."""
        return self._directory.modules

    def find(self, key: type | str) -> CustomResource | ComponentResource | None:
        """Returns the resource or component that has this class or token, if there is one."""
        if not isinstance(key, str) and key not in self._directory.tokens:
            with self._lock:
                self._directory.token_of(key)
        found = self._member(key if isinstance(key, str) else self._directory.tokens.get(key, ""))
        return found if isinstance(found, CustomResource | ComponentResource) else None

    def resource(self, token: str) -> CustomResource:
        """Finds a custom resource by its token or an alias. A stack holds the old token until the program has run."""
        found = self._member(token)
        if not isinstance(found, CustomResource):
            with self._lock:
                found = self._member(self._directory.renamed(token) or token)
        return found if isinstance(found, CustomResource) else self._refuse("resource", token)

    def component(self, token: str) -> ComponentResource:
        found = self._member(token)
        return found if isinstance(found, ComponentResource) else self._refuse("component", token)

    def function(self, token: str) -> Function:
        found = self._member(token)
        return found if isinstance(found, Function) and not found.owner else self._refuse("function", token)

    def method(self, token: str) -> Function:
        self._member(token.rpartition("/")[0])
        found = self._known.get(token)
        return found if isinstance(found, Function) and found.owner else self._refuse("method", token)

    def start(self) -> None:
        """Reads what any request may need: the config, and the clients of the routers that are already imported."""
        if not self._started:
            with self._lock:
                if not self._started:
                    if failures := self._directory.failures():
                        raise DefinitionError(*failures)
                    self._keep(Reading(self._directory, self._suppliers(())))

    def whole(self) -> "Whole":
        """Imports every router and reads every member. Raises DefinitionError, listing every mistake."""
        from purvey._definitions.whole import Whole

        with self._lock:
            if self._whole is None:
                self._directory.open_all()
                whole = Whole(self._directory, self.metadata)
                self._keep(whole, self._directory.failures())
                self._whole = whole
            return self._whole

    def check_validators(self) -> None:
        """Builds every validator, and raises DefinitionError for those that fail. A plugin skips this slow check."""
        rules.check_validators(self.whole().uses)

    def _member(self, token: str) -> object:
        """Returns the definition that has this token, if any. It reads that member if nobody has yet."""
        if token not in self._known and self._whole is None:
            with self._lock:
                self.start()
                if token not in self._known and (claims := self._directory.find(token)):
                    # Also report the mistakes of the faulty clients that this member could use. If a client's type
                    # could not be read, purvey cannot tell whether the member needs that client.
                    nearby = self._suppliers(claims[0].placement.deferred)
                    faulty = [entry for entry in nearby if entry in self._directory.flaws]
                    self._keep(Reading(self._directory, claims + faulty))
        return self._known.get(token)

    def _suppliers(self, deferred: tuple[str, ...]) -> list[Registration]:
        found = (entry for entry in self._directory.entries if entry.kind in ("config", "client", "parameterized"))
        return [entry for entry in found if entry.placement.deferred == deferred]

    def _keep(self, reading: Reading, failures: Sequence[str] = ()) -> None:
        reading.problems.raise_if_any(*failures)
        self.clients.update(reading.clients)
        self._known.update(reading.resources | reading.functions)
        self._config = reading.config or self._config
        self._factory = reading.factory or self._factory
        self._started = True

    def _refuse(self, kind: str, token: str) -> NoReturn:
        """Raises the error for an unknown token, with a similar token as a suggestion.

        It reads no member, because a definition error in that member would hide this error.
        """
        with self._lock:
            failures = self._directory.failures()
            names = [self._directory.tokens[entry.target] for entry in self._directory.entries if entry.kind == kind]
            if kind == "method":
                names = [found.token for found in self._known.values() if isinstance(found, Function) and found.owner]
        what = "custom resource" if kind == "resource" else kind
        message = f"{self.metadata.name} {self.metadata.version} has no {what} {token!r}{suggestion(token, names)}"
        if not failures:
            decorator = "@method" if kind == "method" else f"@provider.{kind}"
            message += f"\nIf you are writing this provider, check that the {what} is decorated with {decorator}"
        raise BadRequest(message + "".join(f"\nIt may be in {failure}" for failure in failures[:3]))
