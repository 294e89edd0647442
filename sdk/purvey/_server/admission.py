"""Gives each request a thread, or refuses it. An exception here would end gRPC's own thread, and all would hang."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import grpc

from purvey._errors import NO_THREADS
from purvey._runtime.threads import WORKERS


class Admission(ThreadPoolExecutor):
    """Its one thread is kept in reserve, to answer the requests for which no worker can be started."""

    def __init__(self) -> None:
        super().__init__(1, "purvey-reserve")
        self._reserve = super().submit(threading.get_ident)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            return WORKERS.submit(fn, *args, **kwargs)
        except RuntimeError:
            return super().submit(fn, *args, **kwargs)

    def check(self, method: str, context: grpc.ServicerContext) -> None:
        """Ends a call that is on the reserve thread. Cancel is let through, since it frees the others."""
        if method != "Cancel" and threading.get_ident() == self._reserve.result():
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, NO_THREADS)
