"""Parses a request's bytes, however deeply they nest."""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from purvey._server.status import Rejection
from purvey._values.model import MAX_DEPTH

_SHALLOW_BYTES = 2048
"""A request of at most this size cannot nest deeply enough to overflow any thread's stack."""

_STACK_BYTES = 128 * 2**20
"""The stack size of the parser's thread. Only the pages that it touches use memory.

With its usual limit off, protobuf's C parser recurses up to 65,535 times.
"""

_lock = threading.Lock()
_parsers: list[ThreadPoolExecutor] = []


def parse(message_class: Any, data: bytes) -> Any:
    """Parses `data` as a `message_class`, or raises Rejection if it is not valid."""
    try:
        if len(data) <= _SHALLOW_BYTES:
            return message_class.FromString(data)
        return _parser().submit(message_class.FromString, data).result()
    except DecodeError:
        raise Rejection(
            grpc.StatusCode.INVALID_ARGUMENT,
            f"the request is not a valid {message_class.DESCRIPTOR.name}, "
            f"or a value in it is nested far more than {MAX_DEPTH} levels deep",
        ) from None


def _parser() -> ThreadPoolExecutor:
    """The thread with the large stack. One thread is enough, since the parser holds the GIL."""
    with _lock:
        if not _parsers:
            parser = ThreadPoolExecutor(1, "purvey-parser")
            usual = threading.stack_size(_STACK_BYTES)
            try:
                parser.submit(int)  # Starts the thread.
            finally:
                threading.stack_size(usual)
            _parsers.append(parser)
        return _parsers[0]
