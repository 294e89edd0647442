"""`Harness`."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, overload

from typing_extensions import TypeVar

from purvey._api.resource import Resource
from purvey._definitions.model import Function
from purvey._provider import Provider
from purvey._types.shapes import ANY
from purvey._values.model import Properties
from purvey._values.walk import has_unknown
from purvey.testing import _saved
from purvey.testing._engine_run import EngineRun
from purvey.testing._ledger import Entry, Ledger, in_order
from purvey.testing._results import OperationFailed, Reply, Step
from purvey.testing._sandbox import Sandbox
from purvey.testing._steps import reply, top_step
from purvey.testing._stubs import Stub
from purvey.testing._values import to_properties

if TYPE_CHECKING:
    from pulumi import ComponentResource

    from purvey.testing._monitor import FakeMonitor

A = TypeVar("A", default=Any)
S = TypeVar("S", default=Any)
R = TypeVar("R")


class Harness:
    """A provider in this process, with a stack in memory. Requests go through the code that serves the engine.

    `config` is an instance of the config class, or a dict with Python's field names. `clients` maps a client's type
    to a fake. `stubs` maps a token, or one of the provider's classes or functions, to its outputs: a dict, or a
    function from a dict of inputs to one. `stack_config` is what components read through `pulumi.Config`, with keys
    as for `pulumi config set`. `saved` is a stack to start from, as `save` or `pulumi stack export --show-secrets`
    wrote it.

    `parameters` are the arguments of `pulumi package add`, and the harness then tests the package that they make.
    A token, such as `"shop:index:Orders"`, can stand for any class or function, since `build` makes its own.

    A request that the provider refuses or fails raises OperationFailed. Use it in a `with`, or call `close`.
    """

    def __init__(
        self,
        provider: Provider,
        *,
        parameters: Sequence[str] | None = None,
        config: object = None,
        clients: Mapping[Any, object] | None = None,
        stubs: Mapping[Any, Stub] | None = None,
        stack_config: Mapping[str, object] | None = None,
        saved: str | os.PathLike[str] | None = None,
    ) -> None:
        self._ledger = Ledger() if saved is None else _saved.read(Path(saved))
        self._sandbox = Sandbox(provider, config, clients or {}, stubs or {}, self._ledger, parameters)
        package = self._sandbox.package.metadata.name
        self._stack_config = {f"{package}:{key}": value for key, value in self._sandbox.config.items()} | {
            key if ":" in key else f"{self._ledger.project}:{key}": value
            for key, value in to_properties(ANY, stack_config).items()
        }

    def preview(
        self,
        resource: type[Resource[A, S]] | type[ComponentResource] | str,
        args: A | Mapping[str, Any] | None = None,
        *,
        name: str = "test",
        providers: Mapping[str, str] | None = None,
    ) -> Step[S]:
        """What `up` would do. `args` may hold UNKNOWN."""
        return self._deploy(self._sandbox.goal(resource, name, args), providers or {}, preview=True)

    def up(
        self,
        resource: type[Resource[A, S]] | type[ComponentResource] | str,
        args: A | Mapping[str, Any] | None = None,
        *,
        name: str = "test",
        providers: Mapping[str, str] | None = None,
    ) -> Step[S]:
        """Creates, updates or replaces a resource, or constructs a component, so that it has these inputs.

        `providers` gives a component explicit providers: a name for each package.
        """
        return self._deploy(self._sandbox.goal(resource, name, args), providers or {}, preview=False)

    def refresh(self, resource: type[Resource[A, S]] | type[ComponentResource] | str, *, name: str = "test") -> Step[S]:
        """Reads a resource and all below it, and records what it finds. Drift is an `update`, and loss a `delete`."""
        urn = self._recorded(resource, name)
        with self._sandbox.run() as run:
            for entry in in_order(self._ledger.family(urn)):
                run.refresh(entry)
        return top_step(run, urn)

    def import_(self, resource: type[Resource[A, S]] | str, id: str, *, name: str = "test") -> Step[S]:
        """Brings an existing resource into the stack, as `pulumi import` does."""
        goal = replace(self._sandbox.goal(resource, name), id=id)
        if not goal.custom:
            raise ValueError(f"{_label(resource)} is a component, and only custom resources can be imported")
        with self._sandbox.run() as run:
            run.adopt(goal)
        return top_step(run, goal.urn)

    def destroy(self, resource: type[Resource[A, S]] | type[ComponentResource] | str, *, name: str = "test") -> Step[S]:
        """Deletes a resource and all below it."""
        urn = self._recorded(resource, name)
        with self._sandbox.run() as run:
            run.delete(self._ledger.family(urn))
            run.finish()
        return top_step(run, urn)

    @overload
    def call(
        self,
        function: Callable[..., Awaitable[R]],
        args: Mapping[str, Any] | None = None,
        *,
        on: Step[Any] | None = None,
        preview: bool = False,
    ) -> Reply[R]: ...
    @overload
    def call(
        self,
        function: Callable[..., R] | str,
        args: Mapping[str, Any] | None = None,
        *,
        on: Step[Any] | None = None,
        preview: bool = False,
    ) -> Reply[R]: ...
    def call(
        self,
        function: Callable[..., Any] | str,
        args: Mapping[str, Any] | None = None,
        *,
        on: Step[Any] | None = None,
        preview: bool = False,
    ) -> Reply[Any]:
        """Calls a function, a method of the config class, or a method of the resource that the step `on` is about."""
        found = self._function(function, on)
        arguments = _sendable(to_properties(found.arguments, args), preview and bool(found.owner))
        with self._sandbox.run(preview=preview) as run:
            if not found.owner:
                return reply(run, found, run.invoke(found.token, arguments))
            if on and run.find(on.urn) is None:
                raise ValueError(
                    f"{on.name!r} is not in the stack; call up first, or pass preview=True after a preview"
                )
            receiver = to_properties(found.arguments, {"__self__": on}) if on else {"__self__": self._sandbox.provider}
            with self._monitor(run) as monitor:
                result, _ = monitor.call(found.token, arguments | receiver)
            run.finish()
        return reply(run, found, result)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Writes the stack, with its secrets in clear. `close` then leaves these resources in place."""
        _saved.write(self._ledger, Path(file))

    def close(self) -> None:
        """Deletes what the harness created and has not saved, and closes the clients."""
        if left := self._sandbox.close():
            raise OperationFailed("\n".join(left))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            self.close()
        except OperationFailed as failure:
            if error is None:
                raise
            error.add_note(str(failure))

    def _deploy(self, goal: Entry, providers: Mapping[str, str], *, preview: bool) -> Step[Any]:
        _sendable(goal.inputs, preview)
        if goal.custom and providers:
            raise ValueError("only a component takes providers; a custom resource runs with the harness's config")
        explicit = {p: f"{self._ledger.urn(f'pulumi:providers:{p}', n)}::{n}-id" for p, n in providers.items()}
        with self._sandbox.run(preview=preview, origin=goal.urn) as run:
            if goal.custom:
                run.register(goal)
            else:
                with self._monitor(run) as monitor:
                    goal, _ = monitor.construct(replace(goal, providers=explicit))
            run.finish()
        return top_step(run, goal.urn)

    def _monitor(self, run: EngineRun) -> AbstractContextManager[FakeMonitor]:
        # It imports `pulumi`, which is slow, and which custom resources do without.
        from purvey.testing._monitor import serving

        return serving(run, self._stack_config)

    def _recorded(self, resource: type | str, name: str) -> str:
        goal = self._sandbox.goal(resource, name)
        for urn in (goal.urn, *goal.aliases):
            if urn in self._ledger.entries:
                return urn
        names = [
            repr(entry.name) for entry in self._ledger.entries.values() if entry.type == goal.type and not entry.parent
        ]
        raise ValueError(f"the stack has no {_label(resource)} named {name!r}; it has: {', '.join(names) or 'none'}")

    def _function(self, function: Callable[..., Any] | str, on: Step[Any] | None) -> Function:
        package, label = self._sandbox.package, getattr(function, "__qualname__", repr(function))
        known = (*package.functions.values(), *package.methods.values())
        found = [f for f in known if f.function is function or f.token == function]
        if not found:
            raise ValueError(f"{label} is not a function or method of the provider {package.metadata.name}")
        for candidate in found:
            of_resource = candidate.owner in package.resources or candidate.owner in package.components
            if (candidate.owner == on.type) if on else not of_resource:
                return candidate
        raise ValueError(
            f"{label} is not a method of {on.type}" if on else f"{label} needs on=, a step of its resource"
        )


def _label(resource: type | str) -> str:
    return resource if isinstance(resource, str) else resource.__name__


def _sendable(values: Properties, may_be_unknown: bool) -> Properties:
    if has_unknown(values) and not may_be_unknown:
        raise ValueError("the engine sends unknown values only in the preview of a resource or method")
    return values
