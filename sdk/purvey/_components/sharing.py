"""Lets the components of one run share Outputs and resources, although each has an event loop of its own.

What a function declares while it fills a cache is "shared". It belongs to no component, so it must not depend on which
component called the function first.
"""

from __future__ import annotations

import asyncio
import contextvars
import threading
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import pulumi

from purvey._components import internals
from purvey._components.caches import Clear, left_alone, on_the_stack
from purvey._errors import ProviderError
from purvey._runtime import tracebacks
from purvey._runtime.operation import Operation
from purvey._values.paths import parse_urn

CURRENT: contextvars.ContextVar[Share | None] = contextvars.ContextVar("share", default=None)

_FILLING: contextvars.ContextVar[tuple[Clear, ...]] = contextvars.ContextVar("filling", default=())
"""The caches that were being filled when this task started."""

_DECLARATIONS = {
    "RegisterResource": ("object", "provider"),
    "ReadResource": ("id", "properties", "provider"),
    "RegisterResourceOutputs": ("outputs",),
    "RegisterResourceHook": (),
    "RegisterErrorHook": (),
}
"""The calls that the engine takes once for each name, with the fields in which a repetition must agree."""

_lock = threading.RLock()
_shares: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, Share] = weakref.WeakKeyDictionary()


class Run:
    """One preview or update, which every request to the same monitor belongs to."""

    latest: Run | None = None

    def __init__(self, monitor: str, preview: bool) -> None:
        self.monitor, self.preview = monitor, preview
        self.caches: set[Clear] = set()
        """The caches whose filling has used Pulumi's runtime."""
        self.calls: dict[tuple[str, ...], tuple[Any, Any]] = {}
        """The request and the gRPC call of each shared declaration."""
        self.repeated: set[tuple[str, ...]] = set()
        """The shared declarations that the next run in this process makes again, since their caches get emptied."""
        self.reaches_back = False
        """Whether it has used a value from an earlier run, which only the test harness allows."""

    @classmethod
    def of(cls, monitor: str, preview: bool) -> Run:
        with _lock:
            if not cls.latest or (cls.latest.monitor, cls.latest.preview) != (monitor, preview):
                if cls.latest:
                    cls.latest.end()
                cls.latest = cls(monitor, preview)
            return cls.latest

    def end(self) -> None:
        """Empties the caches, for a process that serves several runs. Each run must declare its resources again."""
        with _lock:
            while self.caches:
                self.caches.pop()()
            self.calls.clear()
            if Run.latest is self:
                Run.latest = None


def key_of(method: str, request: Any) -> tuple[str, ...]:
    return method, *(getattr(request, field, "") for field in ("type", "name", "parent", "urn"))


def start_once(method: str, request: Any, start: Callable[[], Any]) -> Any:
    """The gRPC call of a shared declaration, or None for any other request.

    Two threads can be in a cached function at once, and only the first one starts the call.
    """
    share = CURRENT.get()
    if not (share and method in _DECLARATIONS and _FILLING.get()):
        return None
    with _lock:
        first, call = share.run.calls.get(key := key_of(method, request), (None, None))
        if first is None or any(getattr(first, name) != getattr(request, name) for name in _DECLARATIONS[method]):
            share.run.calls[key] = request, (call := start())
        if left_alone not in _FILLING.get():
            share.run.repeated.add(key)
    return call


def _being_filled() -> tuple[Clear, ...]:
    """The caches that the running code fills, or that were being filled by the code that started it."""
    share = CURRENT.get()
    if share is None:
        return ()
    found = (*_FILLING.get(), *on_the_stack())
    share.run.caches.update(found)
    return found


def context_for_task() -> contextvars.Context | None:
    """The context for a new task, if the task carries on the work of a cached function."""
    if not (found := _being_filled()):
        return None
    context = contextvars.copy_context()
    context.run(_FILLING.set, found)
    return context


def local(future: asyncio.Future[Any]) -> asyncio.Future[Any]:
    """A future with the same result, which the running request can await."""
    share = CURRENT.get()
    return future if share is None or share.loop is future.get_loop() or share.loop is None else share.borrow(future)


class Share:
    """One request's part in sharing. It outlives the request for as long as one of the request's Outputs does."""

    def __init__(self, loop: asyncio.AbstractEventLoop, operation: Operation, run: Run) -> None:
        self.loop: asyncio.AbstractEventLoop | None = loop
        """None once the request has ended."""
        self.run = run
        self.urn = ""
        """The component that resources with no parent belong to, if there is one."""
        self.providers: Mapping[str, str] | None = None
        """That component's providers, if this process knows them."""
        self._lent: dict[str, str] = {}
        """By package, the provider that a cached function has taken from the component."""
        self._engine, self._mask = operation.instance.engine, operation.secrets.mask
        self._adopted: weakref.WeakSet[pulumi.Resource] = weakref.WeakSet()
        """The resources that are below the component by default, and are not named after it."""
        self._borrowed: dict[asyncio.Future[Any], asyncio.Future[Any]] = {}
        self._ended: Future[str] = Future()
        """Resolves when the request ends, to the masked text of its failure."""
        self._ended.set_running_or_notify_cancel()  # So that no borrower can cancel it.
        _shares[loop] = self

    def end(self, error: BaseException | None) -> None:
        self.loop = None
        self._borrowed.clear()
        self._ended.set_result(self._mask(tracebacks.describe(error)) if error else "")

    def own(self, component: pulumi.Resource, urn: str, providers: Mapping[str, str] | None) -> None:
        """Makes the component the parent of each resource that names no parent, unless that resource is shared."""
        self.urn, self.providers, name = urn, providers, parse_urn(urn).name

        def place(args: pulumi.ResourceTransformationArgs, nobody: pulumi.Resource) -> None:
            opts = args.opts
            orphan = opts.parent is None and opts.urn is None
            if orphan and _being_filled():
                # The alias keeps a resource that a stack has as the component's child.
                opts.parent, opts.aliases = nobody, [*(opts.aliases or ()), pulumi.Alias(parent=component)]
                return
            if (orphan and not args.name.startswith(name)) or opts.parent in self._adopted:
                self._adopted.add(args.resource)
            if orphan:
                opts.parent = component

        internals.give_parents(component, place)

    def note_provider(self, package: str, reference: str) -> None:
        """Notes the provider that a call names, if a cached function has taken it from the component."""
        if self.providers is not None and reference == self.providers.get(package, "") and _being_filled():
            self._lent[package] = reference

    def borrow(self, future: asyncio.Future[Any]) -> asyncio.Future[Any]:
        if future not in self._borrowed:
            self._borrowed[future] = asyncio.ensure_future(self._borrow(future), loop=self.loop)
        return self._borrowed[future]

    async def _borrow(self, future: asyncio.Future[Any]) -> Any:
        lender = _shares.get(future.get_loop())
        if lender is None:
            if future.done():
                return future.result()
            raise ProviderError(
                "an Output that was made outside any component, as at import, never resolves; "
                "make it in a function under functools.cache, and call that function from the component"
            )
        if not future.done():
            done: Future[None] = Future()
            done.set_running_or_notify_cancel()
            with suppress(RuntimeError):  # The loop is closed.
                future.get_loop().call_soon_threadsafe(future.add_done_callback, lambda _: done.set_result(None))
            either = asyncio.wrap_future(done), asyncio.wrap_future(lender._ended)
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not future.done() or future.cancelled():
            # The engine may show only this failure, so it has to give the cause.
            cause = await asyncio.wrap_future(lender._ended)
            raise ProviderError(f"it shares a value with a component that ended before the value was ready: {cause}")
        if (error := future.exception()) and not internals.is_reported(error):
            raise ProviderError(lender._mask(tracebacks.describe(error)))
        self._check(lender, future.result())
        return future.result()

    def _check(self, lender: Share, data: Any) -> None:
        """Refuses a value that would be another if the components had run in another order, or in a new process."""
        if lender.run is not self.run:
            in_one_harness = lender._engine is self._engine and not self._engine.address
            if not in_one_harness or lender.run.preview > self.run.preview:
                raise ProviderError(
                    "it uses an Output or a resource that a variable has kept from an earlier preview, update or test; "
                    "keep it with functools.cache, which purvey empties between runs, or reset the variable"
                )
            self.run.reaches_back = True
        if lender.urn in ("", self.urn):
            return
        other = repr(parse_urn(lender.urn).name)
        for resource in filter(lender._adopted.__contains__, getattr(data, "resources", ())):
            raise ProviderError(
                f"it shares {resource.pulumi_resource_name!r} with the component {other}, which became its parent only "
                "by running first; declare a shared resource in a function under functools.cache, or give it a parent"
            )
        for package, reference in list(lender._lent.items()):
            if self.providers is not None and self.providers.get(package, "") != reference:
                raise ProviderError(
                    f"it shares the result of a cached function with the component {other}, which has another "
                    f"provider for {package}; make a provider in that function, and name it in the options there"
                )
