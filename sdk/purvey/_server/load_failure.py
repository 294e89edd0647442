"""Tells the user why a built plugin, which was already listening, could not load its provider."""

import logging
import threading
from typing import NoReturn

import grpc

from purvey._errors import ProviderError
from purvey._runtime.tracebacks import describe
from purvey._server.engine import EngineLog
from purvey._server.status import rejection


class LoadFailure:
    def __init__(self, error: BaseException, engine: str | None) -> None:
        said = error.code if isinstance(error, SystemExit) else None
        reason = said.removeprefix("error: ") if isinstance(said, str) else describe(error)
        self._text = f"the provider failed to load: {reason}"
        self._engine = EngineLog(engine)
        self._first = threading.Lock()

    def refuse(self, context: grpc.ServicerContext) -> NoReturn:
        """Fails a call with the reason why the provider did not load.

        A reason that is too long for a gRPC status is also sent whole to the engine's log, once. The engine would hide
        it if it went to stderr.
        """
        refusal = rejection(ProviderError(self._text), str)
        if refusal.message != self._text and self._first.acquire(blocking=False):
            self._engine.log(logging.ERROR, self._text, "")
        context.abort(refusal.code, refusal.message)
