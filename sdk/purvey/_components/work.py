"""Tracks a request's tasks, to tell when its work is done and when it has failed.

Each registration and each Output is a task of Pulumi's runtime, and is counted at the moment that it is made. Only a
task can make another task, so no more work can come once the count is zero.
"""

import asyncio
from collections.abc import Callable, Coroutine
from types import TracebackType
from typing import Any, TypeVar

from purvey._components import internals, sharing
from purvey._errors import ProviderError

T = TypeVar("T")

_CLEAN_UP_SECONDS = 1.0


class Work:
    def __init__(self, loop: asyncio.AbstractEventLoop, hide: Callable[[Any], None]) -> None:
        """`hide` is called with the value of each secret Output, before the author's code sees that value."""
        self._hide = hide
        self._tasks: set[asyncio.Task[Any]] = set()
        """All tasks of this loop. `asyncio.all_tasks` would search the tasks of every loop in the process."""
        self._awaited: set[asyncio.Task[Any]] = set()
        """The runtime's tasks, which `finished` waits for. The author's own tasks are cancelled at the end."""
        self._body: asyncio.Task[Any] | None = None
        self.failure: BaseException | None = None
        self._idle, self._news = asyncio.Event(), asyncio.Event()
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
            self._awaited.discard(task)
            if not self._awaited:
                self._idle.set()
            # Wake `supervise`. Once any task has raised, each task that ends may have passed that exception on to an
            # Output that nothing recovers from, which fails the request.
            if self._origins or task is self._body:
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
                self._fail(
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
            self._idle.clear()
            await self._idle.wait()
        self._raise_failure()

    async def supervise(self, body: Coroutine[Any, Any, T]) -> T:
        """Returns the result of `body`. A failed registration or Output is raised at once, even if work is pending."""
        task = asyncio.create_task(body)
        self._body = task
        while not task.done():
            self._raise_failure()
            self._news.clear()
            await self._news.wait()
        return task.result()

    def interrupt(self) -> None:
        self._fail("interrupted")

    def _fail(self, reason: str) -> None:
        if self.failure is None:
            self.failure = ProviderError(reason)
        self._news.set()

    def _raise_failure(self) -> None:
        if self._origins and self.failure is None:
            self.failure = internals.failure()
        if self.failure is not None:
            raise self.failure

    async def abandon(self) -> None:
        """Cancels the body and the runtime's tasks, if a failure has left any."""
        await _cancel(self._tasks & {self._body, *self._awaited})

    async def cancel_the_rest(self) -> None:
        await _cancel(self._tasks - {asyncio.current_task()})

    def restore_tracebacks(self) -> None:
        """Restores the original tracebacks. Awaiting a failed Output rewrites one, and loses the author's line."""
        for error, traceback in self._origins.values():
            error.__traceback__ = traceback


async def _cancel(tasks: set[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=_CLEAN_UP_SECONDS)
