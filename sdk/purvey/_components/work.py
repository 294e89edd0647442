"""Tracks the tasks of one Construct or Call."""

import asyncio
from collections.abc import Callable, Coroutine
from types import TracebackType
from typing import Any, TypeVar

from purvey._components import internals, sharing
from purvey._errors import ProviderError

T = TypeVar("T")

_CANCEL_SECONDS = 1.0
_TURNS = 4
"""More turns of the loop than lie between the end of a task and the end of a task that has only waited for it."""


class Work:
    """Tracks a request's tasks, to tell when its work is done and when it has failed.

    Each registration and each Output is a task of Pulumi's runtime, and is counted at the moment that it is made. Only
    a task can make another task, so no more work can come once the count is zero.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop, hide: Callable[[Any], None]) -> None:
        """`hide` is called with the value of each secret Output, before the author's code sees that value."""
        self._hide = hide
        self._tasks: set[asyncio.Task[Any]] = set()
        """All tasks of this loop. `asyncio.all_tasks` would search the tasks of every loop in the process."""
        self._awaited: set[asyncio.Task[Any]] = set()
        """The runtime's tasks, which `finished` waits for. The author's own tasks are cancelled at the end."""
        self._body: asyncio.Task[Any] | None = None
        self.failure: BaseException | None = None
        self._news = asyncio.Event()
        self._quiet_turns = 0
        """The turns of the loop that `stalled` has counted since one of the runtime's tasks last ended."""
        self._origins: dict[int, tuple[BaseException, TracebackType | None]] = {}
        factory: Any = self._start
        loop.set_task_factory(factory)

    def _start(self, loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, Any], **options: Any) -> Any:
        options["context"] = options.get("context") or sharing.context_for_task()
        task = asyncio.Task(self._watch(coroutine), loop=loop, **options)
        self._tasks.add(task)
        if internals.is_runtime_work(coroutine):
            self._awaited.add(task)

        def done(_: object) -> None:
            # A task that is cancelled before it starts would leave a warning that it was never awaited.
            coroutine.close()
            self._tasks.discard(task)
            if task in self._awaited:
                self._awaited.remove(task)
                self._quiet_turns = 0
            # Once any task has raised, each task that ends may have passed that exception on to an Output that nothing
            # recovers from, which fails the request.
            if not self._awaited or self._origins or task is self._body:
                self._news.set()

        task.add_done_callback(done)
        return task

    async def _watch(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        try:
            result = await coroutine
        except Exception as error:
            self._origins.setdefault(id(error), (error, error.__traceback__))
            raise
        except asyncio.CancelledError:
            # If something that this task awaited was cancelled, whatever needs its Output would wait for ever.
            task = asyncio.current_task()
            if task in self._awaited and not task.cancelling():
                self.fail(
                    "an Output that a resource needs was cancelled, as by a timeout while awaiting it; "
                    "wrap what you await in asyncio.shield(...), so that the timeout does not cancel the Output"
                )
            raise
        if (value := internals.secret_in(coroutine, result)) is not None:
            self._hide(value)
        return result

    async def finished(self) -> None:
        """Waits for every registration and Output so far, and for all that they lead to."""
        while self._awaited:
            self._news.clear()
            await self._news.wait()
        self._raise_failure()

    async def stalled(self) -> None:
        """Waits until the registrations and Outputs so far have got as far as they can without the engine."""
        self._quiet_turns = 0
        while self._quiet_turns < _TURNS:
            self._quiet_turns += 1
            await asyncio.sleep(0)

    async def supervise(self, body: Coroutine[Any, Any, T]) -> T:
        """Returns the result of `body`. A failed registration or Output is raised at once, even if work is pending."""
        task = asyncio.create_task(body)
        self._body = task
        while not task.done():
            self._raise_failure()
            self._news.clear()
            await self._news.wait()
        return task.result()

    def fail(self, reason: str) -> None:
        if self.failure is None:
            self.failure = ProviderError(reason)
        self._news.set()

    def _raise_failure(self) -> None:
        if self._origins and self.failure is None:
            self.failure = internals.failure()
        if self.failure is not None:
            raise self.failure

    async def cancel(self, *, authors_too: bool) -> None:
        """Cancels the body and the runtime's tasks, if a failure has left any, and perhaps all other tasks."""
        tasks = self._tasks - {asyncio.current_task()} if authors_too else self._tasks & {self._body, *self._awaited}
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=_CANCEL_SECONDS)

    def restore_tracebacks(self) -> None:
        """Restores the original tracebacks. Awaiting a failed Output rewrites one, and loses the author's line."""
        for error, traceback in self._origins.values():
            error.__traceback__ = traceback
