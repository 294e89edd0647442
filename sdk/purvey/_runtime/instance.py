"""Holds the state of one configured provider, which the engine knows as a provider resource."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from concurrent import futures
from dataclasses import field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from purvey._definitions.catalog import Catalog
from purvey._errors import BadRequest
from purvey._runtime.clients import Clients
from purvey._runtime.secrets import Memory
from purvey._runtime.threads import WORKERS, Locks
from purvey._values.model import Properties, frozen
from purvey_proto import provider_pb2 as pb

_CLOSE_SECONDS = 3.0
"""How long to wait for clients to close. The engine gives Cancel five seconds in all."""


class Engine(Protocol):
    address: str | None
    verbose: bool

    def log(self, level: int, message: str, urn: str, *, ephemeral: bool = False) -> None:
        """Shows `message`, which is already masked, at a `logging` level. Never fails."""


class RunRecord(Protocol):
    def tidy_up(self) -> None:
        """Removes the files that are not needed once the engine has ended the run in good order."""


R = TypeVar("R", bound=RunRecord)


@frozen()
class Settings:
    """What Configure was given."""

    config: Any = None
    values: Properties = field(default_factory=dict)
    """The config as wire values, with every secret marked."""
    secrets: frozenset[str] = frozenset()
    urn: str = ""
    id: str = ""


class Instance:
    def __init__(
        self, package: Catalog, engine: Engine, fakes: Mapping[Any, Any] | None = None, home: Path | None = None
    ) -> None:
        """`fakes` maps a client's type to an object to use in place of that client, for tests."""
        self.home = home
        """The folder for what must outlast this process, or reach the other processes of the run."""
        self.base = package
        """The plugin's own package."""
        self.package = package
        """The package being served, which Parameterize replaces before the config comes."""
        self.package_ref = ""
        """What the engine calls a parameterized package, once a component has registered it."""
        self.engine = engine
        self.handshake = pb.ProviderHandshakeRequest()
        self.settings = Settings()
        self.memory = Memory()
        self.locks = Locks()
        self._records: dict[Any, Any] = {}
        self.listings: dict[Any, Any] = {}
        """The paused `list_ids` calls, each waiting for the engine to ask for its next page."""
        self.providers_of: dict[str, Mapping[str, str]] = {}
        """By URN, the explicit providers of the components with methods that were constructed here."""
        self.fakes = fakes or {}
        self._lock = threading.Lock()
        self.running: set[Callable[[], None]] = set()
        """The function that interrupts each running operation."""
        self._closers: list[Callable[[], None]] = []
        self._clients: Clients | None = None

    def configure(self, settings: Settings) -> None:
        with self._lock:
            self.settings, self._clients = settings, None

    def config(self) -> Any:
        if self.settings.config is None:
            raise BadRequest("this call needs the provider's config, but came before a successful Configure")
        return self.settings.config

    def clients(self) -> Clients:
        with self._lock:
            if self._clients is None:
                self._clients = Clients()
                self._closers.append(self._clients.close)
            return self._clients

    def record(self, cls: Callable[[Instance], R]) -> R:
        """This run's one object of the class `cls`, which is made at first use."""
        with self._lock:
            if cls not in self._records:
                self._records[cls] = cls(self)
            found: R = self._records[cls]
            return found

    def begin_run(self) -> None:
        """Forgets the last run, for a caller that does not make a new instance for each run as the engine does."""
        self._tidy_up()
        self._records = {}

    def _tidy_up(self) -> None:
        for record in list(self._records.values()):
            record.tidy_up()

    def close_later(self, close: Callable[[], None]) -> None:
        with self._lock:
            self._closers.append(close)

    def cancel(self) -> None:
        """Interrupts the running operations. If none is running, closes the clients, which reopen if they are needed.

        The engine sends Cancel before every shutdown, and kills a source plugin right after, with no signal. So this is
        the last chance to close them.
        """
        for interrupt in self.running.copy():
            interrupt()
        self._tidy_up()
        self.close(only_if_idle=True)

    def close(self, *, only_if_idle: bool = False) -> None:
        with self._lock:
            if only_if_idle and self.running:
                return
            closers, self._closers, self._clients = self._closers, [], None
            self.listings.clear()
        if closers:
            futures.wait([WORKERS.submit(close) for close in closers], _CLOSE_SECONDS)
