"""Sends one request's calls to the resource monitor, both those of Pulumi's runtime and purvey's own.

Looks at what a component sends to the engine, for mistakes that the engine would deploy without a word.
"""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias

import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime.proto import resource_pb2

from purvey import _shipped
from purvey._components import assumptions, sharing
from purvey._components.connection import Connection
from purvey._errors import BadRequest, Failure, InvalidInputs, ProviderError
from purvey._runtime.instance import Instance
from purvey._runtime.operation import Operation
from purvey._runtime.secrets import Secrets
from purvey._values import wire
from purvey._values.model import Properties

Send: TypeAlias = Callable[[Any], Any]
Interceptor: TypeAlias = Callable[[Any, Send], Any]
"""Takes a request and a function that sends it, and returns the reply."""

_INTERCEPTORS: ContextVar[tuple[tuple[str, Interceptor], ...]] = ContextVar("interceptors", default=())

_SENT = {"RegisterResource": "object", "RegisterResourceOutputs": "outputs"}
"""The field of each request that holds values to deploy."""
_VALUES = {"RegisterResource": "object", "ReadResource": "properties", "Invoke": "return", "Call": "return"}
"""The field of each reply that may hold secrets."""
_SECRET = wire.SECRET_SIGNATURE.encode(), b"secret"
"""The bytes that show a secret in a serialized Struct: a secret's signature, or an output value's `secret` key."""


def intercept(method: str, interceptor: Interceptor) -> None:
    """Routes this context's later calls of `method` through `interceptor`, including calls from its `apply`s."""
    _INTERCEPTORS.set((*_INTERCEPTORS.get(), (method, interceptor)))


@contextmanager
def intercepting(method: str, interceptor: Interceptor) -> Iterator[None]:
    """Like `intercept`, but only for the resources that are declared inside the block."""
    before = _INTERCEPTORS.get()
    intercept(method, interceptor)
    try:
        yield
    finally:
        _INTERCEPTORS.set(before)


class Outcome(NamedTuple):
    """A component's outputs or a method's result, with the URNs that each property depends on."""

    values: Properties
    dependencies: Mapping[str, Sequence[str]]
    urn: str = ""


def sources(dependencies: Any) -> dict[str, list[str]]:
    """Converts a message's map of dependencies into a dict from each property to the URNs that it depends on."""
    return {key: list(entry.urns) for key, entry in dependencies.items()}


class Monitor:
    """One request's client of the resource monitor, which also replaces the stub that Pulumi's runtime calls.

    Its methods block, except on the loop's executor.
    """

    def __init__(self, connection: Connection, secrets: Secrets, trace_handle: str = "") -> None:
        self.connection = connection
        self._secrets = secrets
        self._trace_handle = trace_handle
        self._package_refs: dict[str, str] = {}

    def route_to(self, instance: Instance) -> None:
        """Registers a parameterized package, so that calls about it can carry its package reference.

        Without the reference, the engine would look for a plugin that has the package's name.
        """
        metadata = instance.package.metadata
        if base := metadata.base:
            if not instance.package_ref:
                request = resource_pb2.RegisterPackageRequest(
                    name=base.name,
                    version=base.version,
                    download_url=metadata.fields.get("pluginDownloadURL") or "",
                    parameterization=resource_pb2.Parameterization(
                        name=metadata.name, version=metadata.version, value=metadata.parameter
                    ),
                )
                instance.package_ref = self._ask("RegisterPackage", request, "cannot register the package: ").ref
            self._package_refs[metadata.name] = instance.package_ref

    def __getattr__(self, method: str) -> Send:
        if not method[0].isupper():
            raise AttributeError(method)
        send: Send = functools.partial(self._send, method)
        for intercepted, interceptor in _INTERCEPTORS.get():
            if intercepted == method:
                send = functools.partial(interceptor, send=send)  # type: ignore[call-arg]
        return send

    def _send(self, method: str, request: Any) -> Any:
        """Sends a call, and records the secrets in the reply for masking. Every reply passes through here."""
        if self._package_refs and getattr(request, "packageRef", None) == "":
            token = getattr(request, "tok", "") or request.type
            package = re.split("[:/]", token.removeprefix("pulumi:providers:"))[0]
            request.packageRef = self._package_refs.get(package, "")
        if hasattr(request, "parentStackTraceHandle"):
            request.parentStackTraceHandle = self._trace_handle
        if method in _SENT:
            _shipped.check_sent(getattr(request, _SENT[method]))
        response = sharing.send(self.connection, method, request)
        if method in _VALUES:
            struct = getattr(response, _VALUES[method])
            data = struct.SerializeToString()
            if any(mark in data for mark in _SECRET):
                with suppress(BadRequest):  # Pulumi's runtime may accept a value that purvey cannot decode.
                    wire.decode(struct, self._secrets.learn)
        return response

    def GetDeploymentInfo(self, request: Empty) -> Any:
        return self.connection.info or self._send("GetDeploymentInfo", request)

    def state_of(self, urn: str, *, byte_strings: bool = False) -> Properties:
        """The outputs that the engine has for a resource of this run."""
        request = resource_pb2.ResourceInvokeRequest(tok="pulumi:pulumi:getResource", acceptResources=True)
        if byte_strings and hasattr(request, "accepts_byte_string"):  # An older `pulumi` lacks the field.
            request.accepts_byte_string = True
        wire.encode({"urn": urn}, request.args)
        response = self._ask("Invoke", request, f"cannot look up {urn}: ")
        if response.failures:
            raise ProviderError(f"cannot look up {urn}: {response.failures[0].reason}")
        state = wire.decode(getattr(response, "return")).get("state")
        return state if type(state) is dict else {}

    def call(self, token: str, arguments: Struct, depends: Any, provider: str, version: str = "") -> Outcome:
        """Calls a method. Raises InvalidInputs if it refuses its arguments."""
        request = resource_pb2.ResourceCallRequest(tok=token, args=arguments, provider=provider, version=version)
        for key, urns in depends.items():
            request.argDependencies[key].urns.extend(urns)
        response = self._ask("Call", request, "")
        if response.failures:
            raise InvalidInputs([Failure(failure.property, failure.reason) for failure in response.failures])
        return Outcome(wire.decode(getattr(response, "return")), sources(response.returnDependencies))

    def register_outputs(self, urn: str, outputs: Struct) -> None:
        request = resource_pb2.RegisterResourceOutputsRequest(urn=urn, outputs=outputs)
        self._ask("RegisterResourceOutputs", request, "the engine refused its outputs: ")

    def _ask(self, method: str, request: Any, lead: str) -> Any:
        try:
            return self._send(method, request)
        except grpc.RpcError as error:
            raise ProviderError(f"{lead}{error.details()}") from None


NO_TEXT = "<an Output, which has no text>"
"""The `repr` of an input that arrived as an Output. It shows in the text of a list or dict that holds the input."""

_CODE = "__provider"
"""The input in which a dynamic resource sends its code."""


def refuse_text(subject: str, values: Struct) -> None:
    """Raises ProviderError if `values` hold the `str` or the `repr` of an Output."""
    data = values.SerializeToString()
    if any(text.encode() in data for text in (NO_TEXT, assumptions.NO_TEXT, assumptions.REPR)):
        raise ProviderError(
            f"{subject} holds an Output that was formatted as text, and not the Output's value; "
            "build the text with Output.concat, Output.format or Output.json_dumps"
        )


def begin(operation: Operation) -> None:
    def screen_call(request: Any, send: Send) -> Any:
        refuse_text(f"an argument of {request.tok}", request.args)
        return send(request)

    def screen(request: Any, send: Send) -> Any:
        subject = f"{request.type} {request.name!r}"
        refuse_text(f"an input of {subject}", request.object)
        if _CODE in request.object:
            operation.warn(
                f"{subject} is a dynamic resource. Pulumi runs its code in the environment of the calling program, "
                "which may lack your modules or have no Python at all. Make it a real resource: subclass "
                "purvey.Resource, decorate the class with @provider.resource, and declare it with `.new`"
            )
        return send(request)

    intercept("RegisterResource", screen)
    intercept("Invoke", screen_call)
    intercept("Call", screen_call)
