"""The calls to the engine that Pulumi's runtime makes for a component, other than logging."""

import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
import pytest
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc

from purvey._components.monitor import Engine


class StandIn(engine_pb2_grpc.EngineServicer):
    def GetRootResource(self, request, context):
        return engine_pb2.GetRootResourceResponse(urn="the root")


@pytest.fixture
def address():
    server = grpc.server(ThreadPoolExecutor(1))
    engine_pb2_grpc.add_EngineServicer_to_server(StandIn(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"127.0.0.1:{port}"
    server.stop(None).wait()


def test_a_proxy_in_the_environment_is_not_used(address, monkeypatch):
    engine = Engine(SimpleNamespace(instance=SimpleNamespace(engine=SimpleNamespace(address=address))))
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))  # It holds the port but does not listen, so a call through it fails.
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_grpc_proxy", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert engine.GetRootResource(engine_pb2.GetRootResourceRequest()).urn == "the root"
