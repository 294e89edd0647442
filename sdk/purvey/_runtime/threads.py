"""Provides the process's worker threads, the named locks, and the event loop that async handlers and clients share."""

import asyncio
import contextvars
import queue
import threading
from collections.abc import Callable, Coroutine, Set
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

IDLE_SECONDS = 2.0
LOOK_AGAIN_SECONDS = 0.05
"""How often a waiting thread looks for an interrupt or a timeout."""

SIDE_WORK: contextvars.ContextVar[list[Future[Any]] | None] = contextvars.ContextVar("side_work", default=None)
"""Collects the work that an async handler hands to threads, so that its operation can wait for that work to end."""


class Outcome(Future[T]):
    """A future that raises its exception even if the exception is falsy.

    The standard Future returns None in that case.
    """

    def result(self, timeout: float | None = None) -> T:
        if (error := self.exception(timeout)) is not None:
            raise error
        return super().result()


class Locks:
    """The named locks behind a resource's `lock=` option."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._held: set[str] = set()

    def held(self, names: Set[str], check: Callable[[], None]) -> ExitStack:
        """Takes all the named locks at once, so that two callers cannot deadlock. `check` may raise to end the wait."""
        releasing = ExitStack()
        if names:
            with self._changed:
                while not self._held.isdisjoint(names):
                    check()
                    self._changed.wait(LOOK_AGAIN_SECONDS)
                self._held |= names
            releasing.callback(self._release, names)
        return releasing

    def _release(self, names: Set[str]) -> None:
        with self._changed:
            self._held -= names
            self._changed.notify_all()


class ElasticExecutor(ThreadPoolExecutor):
    """Starts a thread whenever no thread is idle, and lets idle threads end.

    A bounded pool would deadlock: a component waits on its children, which come back as requests to this same process.
    The class subclasses ThreadPoolExecutor only because asyncio requires that of a default executor.
    """

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._idle = 0

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Outcome()
        context = contextvars.copy_context()

        def job() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(context.run(fn, *args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        if (noted := SIDE_WORK.get()) is not None:
            noted.append(future)
        with self._lock:
            if self._idle:
                self._idle -= 1
            else:
                threading.Thread(target=self._work, name="purvey-worker", daemon=True).start()
            self._jobs.put(job)
        return future

    def _work(self) -> None:
        while True:
            try:
                self._jobs.get(timeout=IDLE_SECONDS)()
            except queue.Empty:
                with self._lock:
                    # If the idle count is zero, `submit` has just counted on this thread to take a job.
                    if self._idle:
                        self._idle -= 1
                        return
            else:
                with self._lock:
                    self._idle += 1

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Does nothing. Every loop shares this executor, so a loop that closes must leave it running."""


WORKERS = ElasticExecutor()

_starting = threading.Lock()
_loops: list[asyncio.AbstractEventLoop] = []


def shared_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        if not _loops:
            _loops.append(asyncio.new_event_loop())
            _loops[0].set_default_executor(WORKERS)
            threading.Thread(target=_run_forever, args=_loops, name="purvey-loop", daemon=True).start()
        return _loops[0]


def _run_forever(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # If a task raises one of these two exceptions, asyncio stops the loop and raises it here. Restart the loop.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


def run_shared(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs `coroutine` on the shared loop, in this thread's context, and waits for it to end."""
    outcome: Future[T] = Outcome()

    async def run() -> None:
        try:
            outcome.set_result(await coroutine)
        except BaseException as error:
            outcome.set_exception(error)

    asyncio.run_coroutine_threadsafe(run(), shared_loop())
    return outcome.result()
