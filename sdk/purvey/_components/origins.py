"""Watches a loop's tasks: remembers where each exception was raised, and passes each result on.

A future hands its exception's traceback to its first awaiter alone, and wipes it for the next. An Output often has
many, and the author's line would be lost.
"""

import asyncio
from collections.abc import Callable, Coroutine
from types import TracebackType
from typing import Any


class Origins:
    def __init__(self, loop: asyncio.AbstractEventLoop, see: Callable[[Any], None]) -> None:
        self._see = see
        self._first: dict[int, tuple[Exception, TracebackType | None]] = {}
        self.unfinished: set[asyncio.Task[Any]] = set()
        """`asyncio.all_tasks` would search the tasks of every loop in the process."""
        factory: Any = self._task
        loop.set_task_factory(factory)

    def _task(self, loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, Any], **options: Any) -> Any:
        task = asyncio.Task(self._watch(work), loop=loop, **options)
        self.unfinished.add(task)

        def done(_: object) -> None:
            self.unfinished.remove(task)
            # A task that is cancelled before it starts would leave a warning that `work` was never awaited.
            work.close()

        task.add_done_callback(done)
        return task

    async def _watch(self, work: Coroutine[Any, Any, Any]) -> Any:
        try:
            result = await work
        except Exception as error:
            self._first.setdefault(id(error), (error, error.__traceback__))
            raise
        self._see(result)
        return result

    def restore(self) -> None:
        for error, traceback in self._first.values():
            error.__traceback__ = traceback
