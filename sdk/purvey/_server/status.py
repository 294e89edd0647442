"""Turns an exception into the gRPC status, and the details, that the engine acts on."""

from bisect import bisect
from collections.abc import Callable, Iterable
from urllib.parse import quote

import grpc
from google.protobuf.message import Message

from purvey._errors import BadRequest, InvalidInputs, MissingConfig, ProviderError
from purvey._runtime.tracebacks import describe
from purvey._values import wire
from purvey._values.model import Properties
from purvey_proto import errors_pb2

_HEADER_BYTES = 7600
"""The room for an error's message and details, out of the 8 KB of headers that every gRPC client takes."""

_MESSAGE_BYTES = 6000
"""The longest message. It leaves room for what the engine adds when it passes the error on to a program."""

_HEADLINE_BYTES, _REASON_BYTES = 150, 500
"""The message of an error that records a resource, which the engine does not show, and the least for its reason."""

SMALL_STATE_BYTES, LARGE_STATE_BYTES = 4700, 4_000_000
"""The room for a failed resource's ID and state, with and without the limit of 8 KB. Details travel in base64."""

_UNESCAPED = bytes(range(0x20, 0x7F)).replace(b"%", b"")


class Rejection(Exception):
    """A failed call, ready to send. Its text is masked."""

    def __init__(self, code: grpc.StatusCode, message: str, detail: Message | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = _shortened(message, _MESSAGE_BYTES)
        self.headline = self.message
        """The message that goes in the gRPC status."""
        self.detail = detail
        self.span_label = code.name

    def trailers(self) -> tuple[tuple[str, bytes], ...]:
        if self.detail is None:
            return ()
        status = errors_pb2.Status(code=self.code.value[0], message=self.headline)
        type_url = f"type.googleapis.com/pulumirpc.{self.detail.DESCRIPTOR.name}"
        status.details.add(type_url=type_url, value=self.detail.SerializeToString())
        return (("grpc-status-details-bin", status.SerializeToString()),)

    def fits(self) -> bool:
        return _encoded_size(self.headline) + sum(len(data) for _, data in self.trailers()) * 4 / 3 <= _HEADER_BYTES


def incomplete(message: str, id: str, outputs: Properties, room: int, *, refresh_first: bool) -> Rejection:
    """The Rejection for a failure that leaves an incomplete resource. The ID and the outputs fit in `room` bytes."""
    detail = errors_pb2.ErrorResourceInitFailed(id=id, refresh_before_update=refresh_first)
    wire.encode(outputs, detail.properties)
    spare = max(room - detail.ByteSize(), 0)
    detail.reasons.append(_shortened(message, min(_REASON_BYTES + spare, _MESSAGE_BYTES)))
    failure = Rejection(grpc.StatusCode.UNKNOWN, message, detail)
    failure.headline = _shortened(message, _HEADLINE_BYTES)
    return failure


def awaiting(message: str) -> Rejection:
    """The Rejection for a create or update that has written nothing, and has run out of time to wait."""
    return _with_detail(grpc.StatusCode.UNKNOWN, message, errors_pb2.ErrorResourceAwaitFailed())


def _with_detail(code: grpc.StatusCode, message: str, detail: Message, lines: Iterable[str] = ()) -> Rejection:
    """A Rejection with `detail` if that fits. Otherwise the message has the `lines`, which say the same."""
    if (failure := Rejection(code, _shortened(message, _MESSAGE_BYTES // 2), detail)).fits():
        return failure
    return Rejection(code, "\n\t\t- ".join([message, *lines]))


def rejection(error: BaseException, mask: Callable[[str], str], *, subject: str = "") -> Rejection:
    """The Rejection for `error`.

    `subject` names the component being constructed, which the engine's message does not.
    """
    if isinstance(error, MissingConfig):
        missing = errors_pb2.ConfigureErrorMissingKeys()
        for name, description in error.descriptions.items():
            missing.missingKeys.add(name=name, description=description)
        return _with_detail(grpc.StatusCode.INVALID_ARGUMENT, message_of(error, mask), missing)
    if isinstance(error, InvalidInputs) and (subject or error.summary):
        properties = errors_pb2.InputPropertiesError()
        message = error.summary or f"{subject} has invalid inputs"
        for failure in error.failures:
            if failure.path:
                properties.errors.add(property_path=failure.path, reason=failure.reason)
            else:  # A failure without a property path is listed in the message instead.
                message += f"\n\t\t- {failure.reason}"
        lines = (f"{entry.property_path}: {entry.reason}" for entry in properties.errors)
        return _with_detail(
            grpc.StatusCode.INVALID_ARGUMENT, message_of(ProviderError(message), mask), properties, lines
        )
    code = (
        grpc.StatusCode.INVALID_ARGUMENT if isinstance(error, BadRequest | InvalidInputs) else grpc.StatusCode.UNKNOWN
    )
    return Rejection(code, (f"{subject} failed: " if subject else "") + message_of(error, mask))


def message_of(error: BaseException, mask: Callable[[str], str]) -> str:
    try:
        return mask(describe(error))
    except Exception:  # An exception's own __str__ can fail.
        return type(error).__name__


def _encoded_size(text: str) -> int:
    """The size of `text` as a gRPC message, in which a Japanese character takes nine bytes."""
    return len(quote(text, _UNESCAPED, errors="backslashreplace"))


def _shortened(text: str, limit: int) -> str:
    """`text`, with as much of its middle cut out as it takes to fit in `limit` encoded bytes."""
    if len(text) <= limit and _encoded_size(text) <= limit:
        return text

    def ends(length: int) -> str:
        return f"{text[:length]} ... {text[len(text) - length :]}"

    lengths = range(min(len(text), limit) // 2)
    return ends(bisect(lengths, limit, key=lambda length: _encoded_size(ends(length))) - 1)
