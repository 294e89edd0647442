"""`Context`: what an operation knows besides its arguments."""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Generic, Literal

from typing_extensions import TypeVar

from purvey._errors import ProviderError

if TYPE_CHECKING:
    from pulumi import Output

A = TypeVar("A", default=Any)
S = TypeVar("S", default=Any)
T = TypeVar("T")

_ASYNC_CHECK_INTERVAL = 0.1


class Context(Generic[A, S]):
    """The operation in progress. A handler finds it as `self.context`; a function asks for it with a parameter.

    To call a handler directly, make one: `File(context=Context(name="a"))`. With no `changed`, everything has.
    """

    name: str
    """The resource's name in the program."""
    urn: str
    """The resource's URN."""
    preview: bool
    """Whether this run is a preview, where the engine says so."""
    old_args: A | None
    """The recorded inputs, in update, delete and refresh."""
    lookup: Mapping[str, Any]
    """The values that a `.get` passed beside the ID, by Python name."""
    deadline: float | None
    """When the resource's custom timeout ends, as a `time.monotonic()` value."""
    resuming: bool
    """True in the `update` that finishes a resource whose last operation failed after a checkpoint."""

    def __init__(
        self,
        *,
        name: str = "",
        urn: str = "",
        preview: bool = False,
        old_args: A | None = None,
        changed: Collection[str] | None = None,
        lookup: Mapping[str, Any] | None = None,
        deadline: float | None = None,
        resuming: bool = False,
        id_parts: Mapping[str, Any] | None = None,
        patch: Mapping[str, Any] | None = None,
    ) -> None:
        self.name = name
        self.urn = urn
        self.preview = preview
        self.old_args = old_args
        self.lookup = lookup or {}
        self.deadline = deadline
        self.resuming = resuming
        self._changed = changed
        self._id_parts = id_parts or {}
        self._patch = patch or {}
        self._interrupted = threading.Event()

    @property
    def cancelled(self) -> bool:
        """Whether the user interrupted the run."""
        return self._interrupted.is_set()

    def changed(self, *fields: str) -> bool:
        """Whether any of these inputs, by Python name, differs from the recorded one. With no names: any input."""
        return self._changed is None or any(field in self._changed for field in fields or self._changed)

    @property
    def changes(self) -> frozenset[str]:
        """The Python names of the inputs that differ from the recorded ones, which a refresh keeps up to date."""
        return frozenset(self._changed or ())

    def patch(self) -> dict[str, Any]:
        """In `update`: the `changes` as a JSON merge patch (RFC 7396), spelt as `to_remote` spells them.

        For example, `{"size": 2, "tags": {"old": None}}` sets the size and removes one tag.
        """
        return dict(self._patch)

    @property
    def id_parts(self) -> Mapping[str, Any]:
        """The fields that the resource's `id=` names, by Python name, each with its declared type."""
        return self._id_parts

    def checkpoint(self, id: str | A | S, state: S | None = None) -> None:
        """From here on a failure, a timeout or a first Ctrl-C still records the resource, marked as incomplete.

        Given no state, purvey asks `read` for one when it next needs it. A resource with an `id=` may pass its state or
        its inputs in place of the ID.
        """

    def status(self, message: str) -> None:
        """Shows a line of progress beside the resource, in place of the last one."""

    def secret(self, field: str) -> Output[Any]:
        """In a component: a field of the provider's config, by Python name, as a secret Output."""
        raise ProviderError("context.secret() is for components; elsewhere, read the field from the config")

    def poll(
        self, ready: Callable[[], T | Literal[False] | None], *, interval: float = 1.0, timeout: float | None = None
    ) -> T:
        """Calls `ready` every `interval` seconds, and returns its first result that is neither None nor False.

        Raises ProviderError when the user interrupts or time runs out: at the custom timeout or, if the resource has
        none, after `timeout` seconds.
        """
        end = self._end(timeout)
        while (result := ready()) is None or result is False:
            self._interrupted.wait(self._pause(interval, end))
            self._pause(0, None)
        return result

    async def poll_async(
        self,
        ready: Callable[[], Awaitable[T | Literal[False] | None]],
        *,
        interval: float = 1.0,
        timeout: float | None = None,
    ) -> T:
        """`poll` for async handlers."""
        end = self._end(timeout)
        while (result := await ready()) is None or result is False:
            wake = time.monotonic() + self._pause(interval, end)
            while (left := self._pause(wake - time.monotonic(), None)) > _ASYNC_CHECK_INTERVAL:
                await asyncio.sleep(_ASYNC_CHECK_INTERVAL)
            await asyncio.sleep(left)
        return result

    def _end(self, timeout: float | None) -> float | None:
        return time.monotonic() + timeout if self.deadline is None and timeout is not None else self.deadline

    def _pause(self, seconds: float, end: float | None) -> float:
        """How long to wait now. Raises if waiting is over."""
        if self.cancelled:
            raise ProviderError("interrupted while waiting")
        if end is not None and time.monotonic() >= end:
            raise ProviderError("timed out while waiting")
        return seconds if end is None else min(seconds, end - time.monotonic())


RUNNING: ContextVar[Callable[[], Context] | None] = ContextVar("context", default=None)


def current_context() -> Context:
    """The Context of the operation in progress, for clients and helpers: `current_context().status("uploading")`."""
    running = RUNNING.get()
    if running is None:
        raise RuntimeError("current_context() works only while purvey is running a handler, function or component")
    return running()
