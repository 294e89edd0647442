"""Pairs a configured provider with a stack of its own, for `Harness`, `check_lifecycle` and `explore`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from purvey._definitions.model import ComponentResource, CustomResource
from purvey._errors import suggestion
from purvey._provider import Provider
from purvey._types import sdks
from purvey._types.shapes import ANY
from purvey._values.model import ResourceValue
from purvey.testing import _parameters, _sdks
from purvey.testing._engine_run import EngineRun
from purvey.testing._ledger import Entry, Ledger
from purvey.testing._plugin import Plugin
from purvey.testing._results import OperationFailed
from purvey.testing._stubs import Stub, Stubs
from purvey.testing._values import to_properties


class Sandbox:
    def __init__(
        self,
        provider: Provider,
        config: object,
        clients: Mapping[Any, object],
        stubs: Mapping[Any, Stub],
        ledger: Ledger,
        parameters: Sequence[str] | None = None,
    ) -> None:
        if not isinstance(provider, Provider):
            raise TypeError(f"the first argument must be your Provider object, not a {type(provider).__name__}")
        self.plugin = Plugin(provider._package(), clients)
        _parameters.apply(self.plugin, ledger, parameters)
        self.package = package = self.plugin.package
        name = package.metadata.name
        # Read every definition now, so that any definition error is raised and every client is known.
        package.whole()
        for key in clients.keys() - package.clients.keys():
            known = ", ".join(getattr(client, "__name__", str(client)) for client in package.clients) or "none"
            raise ValueError(
                f"{name} has no client of type {key!r}; it has: {known}. "
                "Each key of clients must be the type that a @provider.client function returns"
            )
        if config and package.config is None:
            raise ValueError(f"{name} takes no config, since it has no @provider.config class; leave out config=")
        self.ledger = ledger
        self._closed = False
        self.stubs = Stubs(package, stubs)
        self.config = to_properties(package.config.shape if package.config else ANY, config)
        self.provider = ResourceValue(ledger.urn(f"pulumi:providers:{name}", "default"), "default-id")
        self.plugin.configure(self.provider.urn, str(self.provider.id), self.config)

    def definition(self, cls: type | str) -> CustomResource | ComponentResource:
        tokens = {found.token: found for found in self.package.whole().resources.values()}
        found = tokens.get(self.stubs.full(cls)) if isinstance(cls, str) else self.package.find(cls)
        if found is None:
            metadata = self.package.metadata
            hint = suggestion(cls, tokens) if isinstance(cls, str) else ""
            if metadata.base and tokens and not hint:
                hint = f"; name what `build` makes by its token, such as {min(tokens)!r}"
            elif not (hint or isinstance(cls, str)):
                hint = "; pass a class that is decorated with @provider.resource or @provider.component"
            raise ValueError(f"{cls!r} is not a resource or component of the provider {metadata.name}{hint}")
        return found

    def goal(self, cls: type | str, name: str, args: object = None) -> Entry:
        """The entry that a program would declare for this resource and these inputs."""
        if not isinstance(cls, type | str):
            raise TypeError(
                f"expected the class or token of a resource, but got an instance of {type(cls).__name__}; "
                "pass the class first, and then its inputs"
            )
        member = None if self.package.find(cls) else _sdks.member_of(cls)
        token = member.token if member else cls if isinstance(cls, str) else ""
        if _sdks.TOKEN.fullmatch(token) and not self.stubs.is_own(token):
            token = self.stubs.full(token)
            custom = not sdks.is_pulumi(cls, "ComponentResource")
            return Entry(self.ledger.urn(token, name), custom=custom, inputs=to_properties(ANY, args))
        definition = self.definition(cls)
        return Entry(
            self.ledger.urn(definition.token, name),
            custom=isinstance(definition, CustomResource),
            inputs=to_properties(definition.inputs, args),
            aliases=[self.ledger.urn(token, name) for token in definition.aliases],
        )

    @contextmanager
    def run(self, *, preview: bool = False, origin: str = "", owner: str = "") -> Iterator[EngineRun]:
        """Opens one run of the engine. Afterwards the journal holds only what this run logged."""
        if self._closed:
            raise ValueError("the harness is closed, so nothing would delete what it made; make a new Harness")
        journal = self.plugin.journal
        journal.lines = []
        try:
            yield EngineRun(self.plugin, self.stubs, self.ledger, preview=preview, origin=origin, owner=owner)
            if self.stubs.misspelt():
                raise OperationFailed
        except OperationFailed as cause:
            failure = OperationFailed("\n".join(filter(None, [str(cause), self.stubs.misspelt()])))
            failure.logs = [line for _, line in journal.lines]
            raise failure from cause.__cause__

    def clean_up(self) -> list[str]:
        """Empties the stack. Returns a line for each resource that could not be deleted."""
        return EngineRun(self.plugin, self.stubs, self.ledger).clean_up()

    def close(self) -> list[str]:
        """Empties the stack and closes the clients. Returns a line for each resource that could not be deleted."""
        self._closed = True
        try:
            return self.clean_up()
        finally:
            self.plugin.close()
