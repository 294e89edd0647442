"""Lets the components of one run share Outputs and resources, although each has an event loop of its own.

What a function declares while it fills a cache is "shared". It belongs to no component, so it must not depend on which
component called the function first.

purvey counts these as caches: a module's top level, `functools.cache` and `lru_cache`, a `cached_property` of an object
that a module or class holds, and a variable of a module or class that is set only when it is empty.
"""

from __future__ import annotations

import ast
import asyncio
import contextvars
import dis
import functools
import inspect
import linecache
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any, TypeAlias

import pulumi

from purvey._components import internals
from purvey._errors import ProviderError
from purvey._runtime import tracebacks
from purvey._runtime.operation import Operation
from purvey._values.paths import parse_urn

_Clear: TypeAlias = Callable[[], object]
"""The function that empties a cache, which also stands for the cache."""

CURRENT: contextvars.ContextVar[Share | None] = contextvars.ContextVar("share", default=None)

_FILLING: contextvars.ContextVar[tuple[_Clear, ...]] = contextvars.ContextVar("filling", default=())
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
        self.caches: set[_Clear] = set()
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
        if _left_alone not in _FILLING.get():
            share.run.repeated.add(key)
    return call


def _being_filled() -> tuple[_Clear, ...]:
    """The caches that the running code fills, or that were being filled by the code that started it."""
    share, found = CURRENT.get(), _FILLING.get()
    if share is None:
        return ()
    frame, loop = inspect.currentframe(), vars(asyncio.events)
    # Frames beyond the event loop belong to other tasks, because a blocking invoke runs the loop again.
    while (frame := frame and frame.f_back) and frame.f_globals is not loop:
        if clear := _filled_by(frame):
            found += (clear,)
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


_CACHE = type(functools.cache(len))
_PROPERTY = functools.cached_property.__get__.__code__
_STORES = {dis.opmap[name] for name in ("STORE_GLOBAL", "STORE_SUBSCR", "STORE_ATTR")}
_parsing = threading.Lock()
"""In some releases of Python 3.11, `ast.parse` fails if two threads are in it at once."""


_studied: dict[int, tuple[CodeType, list[tuple[str, range]]]] = {}
"""By `id`, the code of each function that has no `functools.cache`, with its `_fillings`."""


def _left_alone() -> None:
    """Stands for a module or for one of the author's own variables, which purvey does not empty."""


def _filled_by(frame: FrameType) -> _Clear | None:
    """The cache that will keep what the function in `frame` is making, if there is one."""
    code, caller = frame.f_code, frame.f_back
    if caller is None:
        return None
    if code.co_name == "<module>":
        return _left_alone
    if id(code) not in _studied:
        if str(frame.f_globals.get("__name__")).startswith(("purvey.", "pulumi.", "asyncio.")):
            _studied[id(code)] = code, []
        elif cache := _cache_of(frame, caller):
            return None if _has_own_result(frame, caller) else cache.cache_clear
        else:
            _studied[id(code)] = code, list(_fillings(code))
    if caller.f_code is _PROPERTY and _is_global(owner := caller.f_locals["instance"], frame):
        return functools.partial(vars(owner).pop, caller.f_locals["self"].attrname, None)
    for holder, lines in _studied[id(code)][1]:
        if frame.f_lineno in lines and (holder not in frame.f_locals or _is_global(frame.f_locals[holder], frame)):
            return _left_alone
    return None


def _cache_of(frame: FrameType, caller: FrameType) -> Any:
    """The `functools.cache` or `lru_cache` around the function that runs in `frame`. It has no frame of its own."""
    for value in _within_reach(frame, caller):
        value = value.__func__ if type(value) in (staticmethod, classmethod) else value
        value = value.fget if type(value) is property else value
        if type(value) is _CACHE and getattr(inspect.unwrap(value), "__code__", None) is frame.f_code:
            return value
    return None


def _within_reach(frame: FrameType, caller: FrameType) -> Iterator[Any]:
    """The variables of a function's module and of its caller, and the attributes of their classes."""
    module = frame.f_globals.get("__name__")
    for value in [*frame.f_globals.values(), *caller.f_globals.values(), *caller.f_locals.values()]:
        yield value
        for cls in (value if issubclass(type(value), type) else type(value)).__mro__:
            yield from list(vars(cls).values()) if cls.__module__ == module else ()


def _has_own_result(frame: FrameType, caller: FrameType) -> bool:
    """Whether a cached function is a resource's method, or was called by a name that does not have the cache."""
    code = frame.f_code
    if code.co_varnames[:1] == ("self",) and isinstance(frame.f_locals.get("self"), pulumi.Resource):
        return True
    bare = getattr(frame.f_globals.get(code.co_name), "__code__", None) is code
    return bare and code.co_name in caller.f_code.co_names


def _is_global(owner: Any, frame: FrameType | None) -> bool:
    """Whether `owner` is a class, or is held by its class or by the module of a running function."""
    held = list(vars(type(owner)).values())
    while frame:
        held += list(frame.f_globals.values())
        frame = frame.f_back
    return not isinstance(owner, pulumi.Resource) and (isinstance(owner, type) or any(item is owner for item in held))


def _fillings(code: CodeType) -> Iterator[tuple[str, range]]:
    """Finds `if key is None: key = ...` and `if name in keys: return ...`, followed by `keys[name] = ...`.

    Yields the name that holds the variable, and the lines that run only while the variable is empty.
    """
    # Only a function that branches and stores is worth parsing, and none of a generated SDK, which has `__self__`.
    opcodes = set(code.co_code[::2])
    if "__self__" in code.co_varnames or opcodes.isdisjoint(_STORES) or opcodes.isdisjoint(dis.hasjrel):
        return
    last = max(end or 0 for _, end, _, _ in code.co_positions())
    source = "".join(linecache.getlines(code.co_filename)[code.co_firstlineno - 1 : last])
    nodes: list[ast.AST] = []
    with _parsing, suppress(SyntaxError):  # The lines of a lambda may be only part of a statement.
        lead = "if True:" if source[:1].isspace() else ""
        nodes += ast.walk(ast.increment_lineno(ast.parse(f"{lead}\n{source}"), code.co_firstlineno - 2))
    assignments = [node for node in nodes if isinstance(node, ast.Assign)]
    for branch in (node for node in nodes if isinstance(node, ast.If)):
        tested, end = _mentioned(branch.test), branch.body[-1].end_lineno or last
        for earlier in assignments:  # As in `key = keys.get(name)`.
            if earlier.lineno < branch.lineno and ast.unparse(earlier.targets[0]) in tested:
                tested |= _mentioned(earlier.value)
        if _tests_absence(branch.test):
            lines = range(branch.body[0].lineno, end + 1)
        elif isinstance(branch.body[-1], ast.Return) and _mentioned(branch.body[-1]) & tested:
            lines = range(end + 1, last + 1)
        else:
            continue
        for target in (target for node in assignments if node.lineno in lines for target in node.targets):
            variable = ast.unparse(target.value if isinstance(target, ast.Subscript) else target)
            # A local variable is not among the frame's own until it has a value.
            if variable in tested and variable not in (*code.co_varnames, *code.co_cellvars):
                yield variable.partition(".")[0], lines


def _mentioned(node: ast.AST) -> set[str]:
    return {ast.unparse(inner) for inner in ast.walk(node) if isinstance(inner, ast.Name | ast.Attribute)}


def _tests_absence(test: ast.expr) -> bool:
    match test:
        case ast.UnaryOp(ast.Not()) | ast.Compare(ops=[ast.NotIn()]):
            return True
        case ast.Compare(ops=[ast.Is()], comparators=[ast.Constant(None)]):
            return True
    return False
