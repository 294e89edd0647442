"""Gives each request a thread, or refuses the request if no thread can start.

An exception here would end gRPC's own serving thread, and every later request would hang.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import grpc

from purvey._errors import NO_THREADS
from purvey._runtime.threads import WORKERS


class Admission(ThreadPoolExecutor):
    """gRPC's executor.

    It passes requests to the workers, and keeps one thread to refuse them when no worker can start.
    """

    def __init__(self) -> None:
        super().__init__(1, "purvey-reserve")
        self._reserve = super().submit(threading.get_ident)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            return WORKERS.submit(fn, *args, **kwargs)
        except RuntimeError:
            return super().submit(fn, *args, **kwargs)

    def check(self, method: str, context: grpc.ServicerContext) -> None:
        """Refuses a call that is on the reserve thread. Cancel is let through, since it frees the other threads."""
        if method != "Cancel" and threading.get_ident() == self._reserve.result():
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, NO_THREADS)
