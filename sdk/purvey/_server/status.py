"""Turns an exception into the gRPC status, and the details, that the engine acts on."""

from collections.abc import Callable

import grpc
from google.protobuf.message import Message

from purvey._errors import BadRequest, InvalidInputs, MissingConfig, ProviderError
from purvey._runtime.tracebacks import describe
from purvey._values import wire
from purvey._values.model import Properties
from purvey_proto import errors_pb2

_MAX_MESSAGE = 6000
"""The longest error message to send. The message travels in a header, and gRPC clients limit the size of headers."""


class Rejection(Exception):
    """A failed call, ready to send. Its text is masked."""

    def __init__(self, code: grpc.StatusCode, message: str, detail: Message | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.detail = detail
        self.span_label = code.name

    def trailers(self) -> tuple[tuple[str, bytes], ...]:
        if self.detail is None:
            return ()
        status = errors_pb2.Status(code=self.code.value[0], message=self.message)
        type_url = f"type.googleapis.com/pulumirpc.{self.detail.DESCRIPTOR.name}"
        status.details.add(type_url=type_url, value=self.detail.SerializeToString())
        return (("grpc-status-details-bin", status.SerializeToString()),)


def incomplete(
    error: BaseException, mask: Callable[[str], str], id: str, outputs: Properties, refresh_first: bool
) -> Rejection:
    """The Rejection for a failure that leaves an incomplete resource, which the engine records with these outputs."""
    message = _message(error, mask)
    detail = errors_pb2.ErrorResourceInitFailed(id=id, reasons=[message], refresh_before_update=refresh_first)
    wire.encode(outputs, detail.properties)
    return Rejection(grpc.StatusCode.UNKNOWN, message, detail)


def rejection(error: BaseException, mask: Callable[[str], str], *, subject: str = "") -> Rejection:
    """The Rejection for `error`.

    `subject` names the component being constructed, which the engine's message does not.
    """
    if isinstance(error, MissingConfig):
        missing = errors_pb2.ConfigureErrorMissingKeys()
        for name, description in error.descriptions.items():
            missing.missingKeys.add(name=name, description=description)
        return Rejection(grpc.StatusCode.INVALID_ARGUMENT, _message(error, mask), missing)
    if isinstance(error, InvalidInputs) and (subject or error.summary):
        properties = errors_pb2.InputPropertiesError()
        message = error.summary or f"{subject} has invalid inputs"
        for failure in error.failures:
            if failure.path:
                properties.errors.add(property_path=failure.path, reason=failure.reason)
            else:  # A failure without a property path is listed in the message instead.
                message += f"\n\t\t- {failure.reason}"
        return Rejection(grpc.StatusCode.INVALID_ARGUMENT, _message(ProviderError(message), mask), properties)
    code = (
        grpc.StatusCode.INVALID_ARGUMENT if isinstance(error, BadRequest | InvalidInputs) else grpc.StatusCode.UNKNOWN
    )
    return Rejection(code, (f"{subject} failed: " if subject else "") + _message(error, mask))


def _message(error: BaseException, mask: Callable[[str], str]) -> str:
    try:
        text = mask(describe(error))
    except Exception:  # An exception's own __str__ can fail.
        text = type(error).__name__
    text = text.encode(errors="backslashreplace").decode()
    return text if len(text) <= _MAX_MESSAGE else f"{text[: _MAX_MESSAGE // 2]} ... {text[-_MAX_MESSAGE // 2 :]}"
