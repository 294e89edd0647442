"""Calls a component's transforms and hooks as the engine does, on the server that Pulumi's runtime starts for them."""

from collections.abc import Callable, Sequence
from typing import Any

import grpc
from pulumi.runtime.proto import callback_pb2, callback_pb2_grpc, resource_pb2

from purvey._values import wire
from purvey._values.model import NO_PROXY, OutputValue
from purvey._values.walk import dependencies, lowered
from purvey.testing._plugin import struct
from purvey.testing._results import OperationFailed

_OPTIONS = {
    "import": "importId",
    "depends_on": "dependencies",
    "protect": "protect",
    "ignore_changes": "ignoreChanges",
    "replace_on_changes": "replaceOnChanges",
    "version": "version",
    "aliases": "aliases",
    "provider": "provider",
    "providers": "providers",
    "custom_timeouts": "customTimeouts",
    "retain_on_delete": "retainOnDelete",
    "deleted_with": "deletedWith",
    "delete_before_replace": "deleteBeforeReplace",
    "additional_secret_outputs": "additionalSecretOutputs",
    "hooks": "hooks",
}
"""Maps each option's name in a transform request to its name in a registration."""
_SECONDS = 120
"""The time limit of a callback. Pulumi's runtime never answers if one raises a BaseException, as `pytest.fail` does."""
_CHANNEL = [NO_PROXY, ("grpc.max_receive_message_length", -1)]


def _invoke(callback: Any, request: Any, response: Any) -> Any:
    with grpc.insecure_channel(callback.target, _CHANNEL) as channel:
        sent = callback_pb2.CallbackInvokeRequest(token=callback.token, request=request.SerializeToString())
        try:
            reply = response.FromString(
                callback_pb2_grpc.CallbacksStub(channel).Invoke(sent, timeout=_SECONDS).response
            )
        except grpc.RpcError as error:
            raise OperationFailed(error.details()) from None
    if failure := getattr(reply, "error", ""):
        raise OperationFailed(failure)
    return reply


def resource_hook(callback: Any) -> Callable[..., bool]:
    def call(**fields: Any) -> bool:
        _invoke(callback, resource_pb2.ResourceHookRequest(**fields), resource_pb2.ResourceHookResponse)
        return False

    return call


def error_hook(callback: Any) -> Callable[..., bool]:
    def call(**fields: Any) -> bool:
        return bool(_invoke(callback, resource_pb2.ErrorHookRequest(**fields), resource_pb2.ErrorHookResponse).retry)

    return call


def state_migration(callback: Any) -> Callable[[str, str], tuple[str | None, dict[str, str]]]:
    def call(urn: str, state: str) -> tuple[str | None, dict[str, str]]:
        sent = resource_pb2.StateMigrationRequest(urn=urn, old_state=state.encode())
        try:
            reply = _invoke(callback, sent, resource_pb2.StateMigrationResponse)
        except OperationFailed as failure:
            raise OperationFailed(f"a state migration of {urn} failed: {failure}") from None
        return reply.new_state.decode() or None, dict(reply.successors)

    return call


def transform(request: Any, callbacks: Sequence[Any]) -> None:
    """Passes a registration through each callback in turn, and writes the result back into it."""
    if not callbacks:
        return
    values = wire.decode(request.object)
    # Transforms see the inputs as Outputs only if the resource has transforms of its own.
    for key, needs in request.propertyDependencies.items() if request.transforms else ():
        if key in values and not dependencies(values[key]) >= set(needs.urns):
            values[key] = OutputValue(values[key], tuple(needs.urns))
    properties, options = struct(values), resource_pb2.TransformResourceOptions()
    _copy(request, options, {theirs: ours for ours, theirs in _OPTIONS.items()})
    if request.deleteBeforeReplaceDefined:
        options.delete_before_replace = request.deleteBeforeReplace
    subject = {name: getattr(request, name) for name in ("type", "name", "custom", "parent")}
    for callback in callbacks:
        sent = resource_pb2.TransformRequest(**subject, properties=properties, options=options)
        try:
            reply = _invoke(callback, sent, resource_pb2.TransformResponse)
        except OperationFailed as failure:
            raise OperationFailed(f"a transform of {request.name!r} failed: {failure}") from None
        properties = reply.properties if reply.HasField("properties") else properties
        options = reply.options if reply.HasField("options") else options
    _copy(options, request, _OPTIONS)
    request.deleteBeforeReplaceDefined = options.HasField("delete_before_replace")
    values = wire.decode(properties)
    request.object.CopyFrom(struct(values if request.remote else {k: lowered(v) for k, v in values.items()}))


def _copy(source: Any, target: Any, names: dict[str, str]) -> None:
    fields = {names[field.name]: value for field, value in source.ListFields() if field.name in names}
    copied = type(target)(**fields)
    for name in names.values():
        target.ClearField(name)
    target.MergeFrom(copied)
