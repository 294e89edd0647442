"""Answers the ResourceProvider calls for one provider instance. It knows the messages, but not the network."""

import json
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from google.protobuf.empty_pb2 import Empty

from purvey import _bridge
from purvey._errors import BadRequest, InvalidInputs, ProviderError
from purvey._runtime.instance import Instance
from purvey._runtime.operation import Operation, StillWaiting
from purvey._server import engine, status
from purvey._values import wire
from purvey._values.model import MAX_MESSAGE_BYTES
from purvey_proto import provider_pb2 as pb

_FUNCTIONS = {
    "Handshake": "_server.servicer:_handshake",
    "Attach": "_server.servicer:_attach",
    "GetPluginInfo": "_server.servicer:_plugin_info",
    "GetSchema": "_server.servicer:_schema",
    "Parameterize": "_operations.parameterize:parameterize",
    "CheckConfig": "_operations.config:check_config",
    "CheckConfig2": "_operations.config:check_config",
    "DiffConfig": "_operations.config:diff_config",
    "Configure": "_operations.config:configure",
    "Check": "_operations.check:check",
    "Diff": "_operations.diff:diff",
    "Create": "_operations.write:create",
    "Read": "_operations.read:read",
    "Update": "_operations.write:update",
    "Delete": "_operations.delete:delete",
    "List": "_operations.listing:list_ids",
    "Invoke": "_operations.invoke:invoke",
    "Construct": "_components.construct:construct",
    "Call": "_components.call:call",
}
"""For each RPC, the function that takes an Operation and the request, and returns the response or a list of them.

Each is imported at first use, since many of the processes that the engine starts for one command serve few calls.
"""

_WITH_FAILURES = {
    "CheckConfig": pb.CheckResponse,
    "CheckConfig2": pb.CheckConfigResponse,
    "Check": pb.CheckResponse,
    "Invoke": pb.InvokeResponse,
    "Call": pb.CallResponse,
}
"""The RPCs that report invalid inputs in their response, and not as an error."""


@cache
def _function(method: str) -> Any:
    module, name = _FUNCTIONS[method].split(":")
    return getattr(import_module(f"purvey.{module}"), name)


class Servicer:
    def __init__(self, instance: Instance) -> None:
        wire.allow_deep_messages()
        self.instance = instance
        self._configuring = False

    def handle(
        self, method: str, request: Any, on_abandon: Callable[[Callable[[], None]], object] | None = None
    ) -> Any:
        """Answers one call, or raises Rejection. `on_abandon` registers what to do if the caller goes away."""
        if method == "Cancel":
            self.instance.cancel()
            return Empty()
        self._configuring = self._configuring or "Config" in method
        # Config requests log without a URN. The engine would hide a message about a provider that it has not registered
        # yet.
        urn = getattr(request, "urn", "") if "Config" not in method else ""
        operation = Operation(self.instance, urn, getattr(request, "timeout", 0), _forbid_resources)
        if on_abandon:
            on_abandon(operation.interrupt)
        with operation:
            try:
                return self._answer(operation, method, request)
            except BaseException as error:
                raise _rejection(operation, method, request, error) from None

    def _answer(self, operation: Operation, method: str, request: Any) -> Any:
        # `pulumi package add --extension` sends a Parameterize too, but only after it has sent the provider's config.
        if method == "Parameterize" and self._configuring:
            raise BadRequest(f"{self.instance.base.metadata.name} serves no extensions; add it without --extension")
        try:
            response = _function(method)(operation, request)
        except InvalidInputs as error:
            if error.summary or method not in _WITH_FAILURES:  # A response has no place for a summary.
                raise
            return _WITH_FAILURES[method](
                failures=[{"property": it.path, "reason": it.reason} for it in error.failures]
            )
        if method in ("Create", "Read", "Update") and response.ByteSize() > MAX_MESSAGE_BYTES:
            raise ProviderError("the resource's state is larger than the 400 MiB that the engine accepts")
        return response


def _rejection(operation: Operation, method: str, request: Any, error: BaseException) -> status.Rejection:
    mask = operation.secrets.mask
    if left := operation.left_behind():
        from purvey._operations.reply import trimmed

        (id, outputs), address = left, operation.instance.engine.address
        large = not address or engine.takes_large_headers(address)
        room = status.LARGE_STATE_BYTES if large else status.SMALL_STATE_BYTES
        held = wire.decode(request.olds) if method == "Update" else {}
        if (kept := trimmed(operation, outputs, held, room - wire.size(id))) is not None:
            message = status.message_of(error, mask)
            return status.incomplete(message, id, kept, room, refresh_first=operation.resource.refresh_before_update)
    elif isinstance(error, StillWaiting) and method in ("Create", "Update") and _may_await(request):
        from purvey._operations.run import Run

        operation.instance.record(Run).awaiting.add(operation.urn)
        operation.warn(str(error))  # The engine itself shows only that the resource is awaiting.
        return status.awaiting(status.message_of(error, mask))
    return status.rejection(error, mask, subject=f"{request.type} {request.name!r}" if method == "Construct" else "")


def _may_await(request: pb.CreateRequest | pb.UpdateRequest) -> bool:
    """A resource that has a parent may not, since the engine would go on with whatever depends only on that parent.

    In a YAML program, a resource that takes a component's output would be deployed as if that input were omitted.
    """
    return not request.preview and "$" not in request.urn.split("::")[2]


def _handshake(operation: Operation, request: pb.ProviderHandshakeRequest) -> pb.ProviderHandshakeResponse:
    operation.instance.handshake = request
    operation.instance.engine.address = request.engine_address or operation.instance.engine.address
    return pb.ProviderHandshakeResponse(
        accept_secrets=True,
        accept_resources=True,
        accept_outputs=True,
        supports_autonaming_configuration=True,
        accepts_byte_string=True,
        accepts_outputs_in_invoke=True,
        accepts_outputs_in_call=True,
    )


def _attach(operation: Operation, request: pb.PluginAttach) -> Empty:
    operation.instance.engine.address = request.address
    return Empty()


def _plugin_info(operation: Operation, request: Empty) -> pb.PluginInfo:
    return pb.PluginInfo(version=operation.instance.base.metadata.version)


def _schema(operation: Operation, request: pb.GetSchemaRequest) -> pb.GetSchemaResponse:
    from purvey._schema.package import write_schema

    if request.version != 0:
        raise BadRequest(f"schema format {request.version} is unknown; there is only format 0")
    if request.subpackage_name not in ("", operation.instance.package.metadata.name):
        raise BadRequest(f"no Parameterize call has made the package {request.subpackage_name!r}")
    return pb.GetSchemaResponse(schema=json.dumps(write_schema(operation.instance.package)))


def _forbid_resources() -> None:
    """Arranges for an error with advice if a handler or function declares a Pulumi resource."""
    if "pulumi" in sys.modules:
        from purvey._components import internals

        internals.forbid(lambda args: _bridge.refuse(f"declaring a {args.type_}"))
