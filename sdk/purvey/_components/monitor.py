"""Carries a component's calls to the engine and its resource monitor, with no thread for a call that is pending."""

import asyncio
import copy
import functools
import logging
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, ClassVar, TypeAlias, TypeVar

import greenlet
import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc, resource_pb2, resource_pb2_grpc

from purvey import _shipped
from purvey._components import internals, sharing
from purvey._errors import NO_THREADS, BadRequest, Failure, InvalidInputs, ProviderError
from purvey._runtime.operation import Operation
from purvey._runtime.threads import WORKERS
from purvey._values import wire
from purvey._values.model import MAX_MESSAGE_BYTES, NO_PROXY, Properties
from purvey_proto import provider_pb2 as pb

T = TypeVar("T")

Request: TypeAlias = pb.ConstructRequest | pb.CallRequest
"""Both describe the run that they belong to, in fields of the same names."""
Result: TypeAlias = tuple[Properties, Mapping[str, Sequence[str]]]
"""A method's result, with the URNs that each of its properties depends on."""
Send: TypeAlias = Callable[[Any], Any]

_INTERCEPTOR: ContextVar[tuple[str, Callable[[Send, Any], Any]] | None] = ContextVar("interceptor", default=None)
REGISTRATION: ContextVar[Callable[[], Future[Any]] | None] = ContextVar("registration", default=None)
"""Asks for the registration of the component that is being constructed, and returns the future of its reply."""

_OPTIONS = (("grpc.max_receive_message_length", MAX_MESSAGE_BYTES), NO_PROXY)
_LEVELS = {engine_pb2.INFO: logging.INFO, engine_pb2.WARNING: logging.WARNING, engine_pb2.ERROR: logging.ERROR}

_VALUES = {"RegisterResource": "object", "ReadResource": "properties", "Invoke": "return", "Call": "return"}
"""The field of each reply that may hold secrets."""
_SECRET = wire.SECRET_SIGNATURE.encode(), b"secret"
"""The bytes that show a secret in a serialized Struct: a secret's signature, or an output value's `secret` key."""


def sources(dependencies: Any) -> dict[str, list[str]]:
    """Converts a message's map of dependencies into a dict from each property to the URNs that it depends on."""
    return {key: list(entry.urns) for key, entry in dependencies.items()}


@contextmanager
def intercepting(method: str, interceptor: Callable[[Send, Any], Any]) -> Iterator[None]:
    """Routes the calls of `method` that the block leads to through `interceptor`.

    It takes a function that sends a request, and the request. It returns the reply.
    """
    token = _INTERCEPTOR.set((method, interceptor))
    try:
        yield
    finally:
        _INTERCEPTOR.reset(token)


def refuse_text(subject: str, values: Struct) -> None:
    if internals.has_output_text(values.SerializeToString()):
        raise ProviderError(
            f"{subject} holds an Output that was formatted as text, and not the Output's value; "
            "build the text with Output.concat, Output.format or Output.json_dumps"
        )


class Monitor:
    """One request's client of the resource monitor, which also replaces the stub that Pulumi's runtime calls.

    Its methods block, unless they run through `without_thread`.
    """

    def __init__(self, operation: Operation, request: Request) -> None:
        self.connection = _Connection.acquire(request.monitorEndpoint)
        self._operation = operation
        self._trace_handle = request.stack_trace_handle
        self.invokes: list[Any] = []
        """The tasks that have sent an invoke."""
        self.unready: list[str] = []
        """The URNs that have failed, are awaiting or were skipped, in a run that goes on all the same."""

    def close(self) -> None:
        self.connection.release()

    def register_package(self) -> None:
        """Registers a parameterized package, so that calls about it can carry its package reference.

        Without the reference, the engine would look for a plugin that has the package's name.
        """
        instance = self._operation.instance
        metadata = instance.package.metadata
        if (base := metadata.base) and not instance.package_ref:
            own = resource_pb2.Parameterization(name=metadata.name, version=metadata.version, value=metadata.parameter)
            request = resource_pb2.RegisterPackageRequest(
                name=base.name,
                version=base.version,
                download_url=metadata.fields.get("pluginDownloadURL") or "",
                parameterization=own,
            )
            instance.package_ref = self._ask("RegisterPackage", request, "cannot register the package: ").ref

    def __getattr__(self, method: str) -> Send:
        if not method[0].isupper():
            raise AttributeError(method)
        send, found = functools.partial(self._send, method), _INTERCEPTOR.get()
        return functools.partial(found[1], send) if found and found[0] == method else send

    def _send(self, method: str, request: Any) -> Any:
        """Sends a call, and records the secrets in the reply for masking. Every call passes through here."""
        self._screen(method, request)
        self._address(method, request)
        # A caller's hook may refuse the component. That must also stop a method, and a child that has another parent.
        if method in ("RegisterResource", "Call") and (registration := REGISTRATION.get()):
            component = _reply_to(registration())
            if method == "RegisterResource" and component.result != resource_pb2.Result.SUCCESS:
                request.dependencies.append(component.urn)  # Under --continue-on-error, the engine then skips it.
        if method == "Invoke" and isinstance(greenlet.getcurrent(), _Errand):
            self.invokes.append(asyncio.current_task())
        start = functools.partial(self.connection.start, method, request)
        shared = sharing.start_once(method, request, start)
        response = copy.deepcopy(_reply_to(shared)) if shared else _reply_to(start())  # A caller may change its reply.
        if method in ("RegisterResource", "ReadResource") and getattr(response, "result", None):
            self.unready.append(response.urn)
        if method in _VALUES:
            struct = getattr(response, _VALUES[method])
            data = struct.SerializeToString()
            if any(mark in data for mark in _SECRET):
                with suppress(BadRequest):  # Pulumi's runtime may accept a value that purvey cannot decode.
                    self._operation.decode(struct)
        return response

    def _screen(self, method: str, request: Any) -> None:
        """Looks for mistakes that the engine would deploy without a word."""
        if method in ("Invoke", "Call"):
            refuse_text(f"an argument of {request.tok}", request.args)
        elif method == "RegisterResourceOutputs":
            _shipped.check_sent(request.outputs)
        elif method == "RegisterResource":
            subject = f"{request.type} {request.name!r}"
            refuse_text(f"an input of {subject}", request.object)
            _shipped.check_sent(request.object)
            if "__provider" in request.object:
                self._operation.warn(
                    f"{subject} is a dynamic resource. Pulumi runs its code in the environment of the calling program, "
                    "which may lack your modules or have no Python at all. Make it a real resource: subclass "
                    "purvey.Resource, decorate the class with @provider.resource, and declare it with `.new`"
                )

    def _address(self, method: str, request: Any) -> None:
        """Fills in the package, the provider and the place in the program that a call belongs to."""
        instance, token = self._operation.instance, getattr(request, "tok", "") or getattr(request, "type", "")
        if instance.package_ref and getattr(request, "packageRef", None) == "":
            package = re.split("[:/]", token.removeprefix("pulumi:providers:"))[0]
            request.packageRef = instance.package_ref if package == instance.package.metadata.name else ""
        if hasattr(request, "parentStackTraceHandle"):
            request.parentStackTraceHandle = self._trace_handle
        share, package = sharing.CURRENT.get(), token.partition(":")[0]
        if not (share and share.urn) or package == "pulumi":
            return
        # Invokes and lookups that name no provider use the component's providers, as children do.
        if method in ("Invoke", "ReadResource", "ExistsResource") and not request.provider:
            features = getattr(self.connection.info, "supportedFeatures", ())
            if share.providers is not None:
                request.provider = share.providers.get(package, "")
            elif method == "Invoke" and features and resource_pb2.RESOURCE_MONITOR_FEATURE_INVOKE_PARENT in features:
                request.parent = share.urn
            else:
                action = "invoke" if method == "Invoke" else "look up a"
                raise ProviderError(
                    f"cannot tell which provider should {action} {token}: another process constructed this component, "
                    "and the engine would fall back on the default one. Name the provider in the call's options"
                )
        if method in ("Invoke", "ReadResource", "RegisterResource"):
            share.note_provider(package, request.provider)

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

    def call(self, token: str, arguments: Struct, depends: Any, provider: str, version: str = "") -> Result:
        """Calls a method. Raises InvalidInputs if it refuses its arguments."""
        request = resource_pb2.ResourceCallRequest(tok=token, args=arguments, provider=provider, version=version)
        for key, urns in depends.items():
            request.argDependencies[key].urns.extend(urns)
        response = self._ask("Call", request, "")
        if response.failures:
            raise InvalidInputs([Failure(failure.property, failure.reason) for failure in response.failures])
        return wire.decode(getattr(response, "return")), sources(response.returnDependencies)

    def register_outputs(self, urn: str, outputs: Struct) -> None:
        request = resource_pb2.RegisterResourceOutputsRequest(urn=urn, outputs=outputs)
        self._ask("RegisterResourceOutputs", request, "the engine refused its outputs: ")

    def _ask(self, method: str, request: Any, lead: str) -> Any:
        try:
            return self._send(method, request)
        except grpc.RpcError as error:
            raise ProviderError(f"{lead}{error.details()}") from None


class Engine:
    """Replaces the stub through which Pulumi's runtime calls the engine.

    It masks secrets in `pulumi.log` messages, and drops the runtime's debug messages without a round trip.
    """

    def __init__(self, operation: Operation) -> None:
        self._operation = operation

    def Log(self, request: Any) -> None:
        operation, level = self._operation, _LEVELS.get(request.severity, logging.DEBUG)
        if level > logging.DEBUG or operation.instance.engine.verbose:
            message = operation.secrets.mask(request.message)
            operation.instance.engine.log(level, message, request.urn or operation.urn, ephemeral=request.ephemeral)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)

        def call(request: Any) -> Any:
            with grpc.insecure_channel(self._operation.instance.engine.address or "", [NO_PROXY]) as channel:
                return getattr(engine_pb2_grpc.EngineStub(channel), name)(request)

        return call


class _Connection:
    """One channel that all requests in flight to a monitor share. The last request to finish closes it."""

    _lock = threading.Lock()
    _open: ClassVar[dict[str, "_Connection"]] = {}

    def __init__(self, address: str) -> None:
        self._address = address
        self._channel = grpc.insecure_channel(address, _OPTIONS)
        self._stub: Any = resource_pb2_grpc.ResourceMonitorStub(self._channel)
        self._users = 0
        self._starting = threading.Lock()
        self._deaf = False
        """True once gRPC has failed to start the thread that receives this channel's replies."""

    @classmethod
    def acquire(cls, address: str) -> "_Connection":
        if not address:
            raise BadRequest("the request names no resource monitor")
        with cls._lock:
            if address not in cls._open:
                cls._open[address] = cls(address)
            cls._open[address]._users += 1
            return cls._open[address]

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users:
                return
            del self._open[self._address]
        # Closing waits until gRPC's thread has seen each call end, and a deaf channel has no such thread.
        if not self._deaf:
            self._channel.close()

    @functools.cached_property
    def info(self) -> Any:
        """The deployment's details, or None from an engine too old to give them."""
        try:
            return self._stub.GetDeploymentInfo(Empty())
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.UNIMPLEMENTED:
                return None
            raise ProviderError(f"cannot reach the engine's resource monitor: {error.details()}") from None

    def start(self, method: str, request: Any) -> Any:
        """Starts a call. One gRPC thread receives all replies, and gRPC never retries if that thread fails to start."""
        with self._starting:
            if not self._deaf:
                with suppress(RuntimeError):
                    return getattr(self._stub, method).future(request)
                self._deaf = True
        raise ProviderError(NO_THREADS)


class _Errand(greenlet.greenlet):
    """Runs a function on an event loop's thread, and lets the loop go on whenever the function waits for a reply."""


class Errands(ThreadPoolExecutor):
    """The default executor of a request's event loop. asyncio requires a subclass of ThreadPoolExecutor.

    Pulumi's runtime would give each call to the monitor a thread for as long as its resource is pending. Here such a
    call gets a greenlet instead. Any other function gets a thread.
    """

    def __init__(self) -> None:
        self._unfinished: set[_Errand] = set()

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        if getattr(fn, "__module__", None) != internals.MONITOR_CALLS:
            return WORKERS.submit(fn, *args, **kwargs)
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()

        def run() -> None:
            try:
                outcome.set_result(fn(*args, **kwargs))
            except Exception as error:
                outcome.set_exception(error)
            finally:
                self._unfinished.discard(errand)

        self._unfinished.add(errand := _Errand(run))
        errand.switch()
        return outcome

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Unwinds the calls that a failed request has left waiting, which Python would never collect."""
        for errand in list(self._unfinished):
            with suppress(greenlet.error):  # It belongs to another thread.
                errand.throw()


async def without_thread(function: Callable[..., T], *args: Any) -> T:
    """Runs a function that calls the monitor, without blocking the request's loop or using a thread."""
    errand: Callable[..., T] = internals.private("runtime._context.wrap_with_context")(function)
    return await asyncio.get_running_loop().run_in_executor(None, errand, *args)


def _reply_to(call: Any) -> Any:
    """Waits for a future, as of a call that `_Connection.start` began. Outside an errand, it blocks the thread."""
    errand = greenlet.getcurrent()
    if isinstance(errand, _Errand) and errand.parent is not None and not call.done():
        loop = asyncio.get_running_loop()

        def wake(_: object) -> None:
            with suppress(RuntimeError):  # The request has failed meanwhile, and its loop is closed.
                loop.call_soon_threadsafe(errand.switch)

        call.add_done_callback(wake)
        errand.parent.switch()
    return call.result()
