"""Sends standard `logging` records to the engine, with secrets masked, as messages about the current resource."""

import logging
import sys
import threading
from collections.abc import Iterable

from purvey._runtime import operation, tracebacks
from purvey._runtime.instance import Instance
from purvey._values import redaction


def mask_anywhere(text: str) -> str:
    """Masks text that belongs to no running operation, and so may hold the secrets of any operation."""
    return mask_for({found.instance for found in operation.recent()}, text)


def mask_for(instances: Iterable[Instance], text: str) -> str:
    return redaction.mask(text, *(instance.memory.everything for instance in instances))


class _EngineHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._sending = threading.local()

    def handle(self, record: logging.LogRecord) -> bool:
        """Takes no lock, so that one handler's log call does not wait for another's."""
        current = operation.CURRENT.get()
        source = current or next(reversed(operation.recent()), None)
        if source is None or getattr(self._sending, "now", False):
            return False
        self._sending.now = True
        try:
            level, text = _worded(record, source.instance.package.modules)
            running = current is not None and current.running
            text = source.secrets.mask(text if running else mask_anywhere(text))
            # The handlers after this one get the masked text too.
            record.msg, record.args, record.exc_info, record.exc_text = text, None, None, None
            source.instance.engine.log(level, text, source.urn if running else "")
        finally:
            self._sending.now = False
        return True


def _worded(record: logging.LogRecord, own: frozenset[str]) -> tuple[int, str]:
    """The level at which to show a record, and its text. Like `logging` itself, it never fails the caller."""
    try:
        text = record.getMessage()
        if record.exc_info and record.exc_info[1] is not None:
            text += "\n" + tracebacks.describe(record.exc_info[1])
    except Exception as error:
        # Report the failure here, because the report from `logging` would print the arguments, which may be secret.
        return logging.WARNING, f"a log call at {record.pathname}:{record.lineno} failed: {type(error).__name__}"
    chatter = record.levelno < logging.WARNING and _is_library(record, own)
    # OpenTelemetry's messages are shown at debug level, because a span that cannot be sent does not harm the
    # deployment.
    return logging.DEBUG if chatter or record.name.startswith("opentelemetry.") else record.levelno, text


def _is_library(record: logging.LogRecord, own: frozenset[str]) -> bool:
    """Whether a record comes from a dependency, such as an HTTP client that notes every request."""
    package = record.name.partition(".")[0]
    return "-packages" in record.pathname and package not in own and package in sys.modules


_HANDLER = _EngineHandler()


def forward_logging(*, verbose: bool = False) -> None:
    root = logging.getLogger()
    if _HANDLER not in root.handlers:
        root.handlers.insert(0, _HANDLER)
    if verbose or root.level == logging.WARNING:
        root.setLevel(logging.DEBUG if verbose else logging.INFO)


def to_stderr() -> None:
    """Stops forwarding. With no handler left, `logging` prints warnings and errors to stderr."""
    logging.getLogger().removeHandler(_HANDLER)
