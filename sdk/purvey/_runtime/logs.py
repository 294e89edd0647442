"""Sends standard `logging` to the engine, masked, against the resource being worked on."""

import logging
import sys
import threading

from purvey._runtime import operation, tracebacks


class _EngineHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._sending = threading.local()

    def handle(self, record: logging.LogRecord) -> bool:
        """Takes no lock, so that one handler's log call does not wait for another's."""
        current = operation.CURRENT.get()
        # A thread that the author started has no context, so its text may hold any running operation's secrets.
        operations = [current] if current and current.running else operation.recent()
        if not operations or getattr(self._sending, "now", False):
            return False
        self._sending.now = True
        try:
            text = record.getMessage()
            if record.exc_info and record.exc_info[1]:
                text += "\n" + tracebacks.describe(record.exc_info[1])
            for found in operations:
                text = found.secrets.mask(text)
            # The handlers after this one get the masked text too.
            record.msg, record.args, record.exc_info, record.exc_text = text, None, None, None
            instance = operations[-1].instance
            chatter = record.levelno < logging.WARNING and _is_library(record, instance.package.modules)
            # Spans that cannot be sent are no fault of the deployment.
            chatter = chatter or record.name.startswith("opentelemetry.")
            urn = current.urn if current and current.running else ""
            instance.engine.log(logging.DEBUG if chatter else record.levelno, text, urn)
        except (TypeError, ValueError, KeyError) as error:
            # logging's own report of a bad format string would print the arguments.
            record.msg, record.args = (
                f"a log call at {record.pathname}:{record.lineno} failed: {type(error).__name__}",
                None,
            )
            operations[-1].instance.engine.log(logging.WARNING, record.msg, "")
        finally:
            self._sending.now = False
        return True


def _is_library(record: logging.LogRecord, own: frozenset[str]) -> bool:
    """Whether a record comes from a dependency, such as an HTTP client that notes every request."""
    package = record.name.partition(".")[0]
    installed = "-packages" in record.pathname or getattr(sys, "frozen", False)
    return bool(installed and package not in own and package in sys.modules)


_HANDLER = _EngineHandler()


def forward_logging(*, verbose: bool = False) -> None:
    root = logging.getLogger()
    if _HANDLER not in root.handlers:
        root.handlers.insert(0, _HANDLER)
    if verbose or root.level == logging.WARNING:
        root.setLevel(logging.DEBUG if verbose else logging.INFO)
