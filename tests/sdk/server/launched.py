"""A real plugin process, with stand-ins on loopback for the engine's log and resource monitor."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import grpc
from google.protobuf import json_format, message_factory
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import engine_pb2_grpc, resource_pb2, resource_pb2_grpc
from pulumi.runtime.proto import provider_pb2 as pb

from tests.support.plugin import HANDSHAKE

STEADY = Path(__file__).with_name("steady.py")
THING = "urn:pulumi:dev::test::steady:index:Thing::it"
METHODS = pb.DESCRIPTOR.services_by_name["ResourceProvider"].methods_by_name


class _Engine(engine_pb2_grpc.EngineServicer, resource_pb2_grpc.ResourceMonitorServicer):
    """A resource's outputs are its inputs."""

    def __init__(self):
        self.logged = []

    def Log(self, request, context):
        self.logged.append(request.message)
        return Empty()

    def GetDeploymentInfo(self, request, context):
        context.abort(grpc.StatusCode.UNIMPLEMENTED, "unknown method")

    def SupportsFeature(self, request, context):
        return resource_pb2.SupportsFeatureResponse(hasSupport=True)

    def RegisterResource(self, request, context):
        urn = f"urn:pulumi:dev::test::{request.type}::{request.name}"
        return resource_pb2.RegisterResourceResponse(urn=urn, id="id" * request.custom, object=request.object)

    def RegisterResourceOutputs(self, request, context):
        return Empty()


def request(method, **fields):
    """The bytes of a request, from its fields as JSON."""
    message = message_factory.GetMessageClass(METHODS[method].input_type)()
    return json_format.ParseDict(fields, message).SerializeToString()


class Launched:
    def __init__(self, process, channel, engine, logged):
        self.process, self.channel, self.engine, self.logged = process, channel, engine, logged

    def send(self, method, data):
        replies = list(self.channel.unary_stream(f"/pulumirpc.ResourceProvider/{method}")(data, timeout=120))
        return message_factory.GetMessageClass(METHODS[method].output_type).FromString(replies[0])

    def call(self, method, **fields):
        return self.send(method, request(method, **fields))

    def configure(self, **config):
        self.call("Handshake", engine_address=self.engine, **HANDSHAKE)
        self.call("Configure", args=config)

    def construct(self, name):
        place = {"monitorEndpoint": self.engine, "project": "test", "stack": "dev"}
        return self.call("Construct", type="steady:index:Group", name=name, inputs={"text": "a"}, **place)


@contextmanager
def launched(file=STEADY, *, stderr=None, **variables):
    with ExitStack() as stack:
        server, stand_in = grpc.server(ThreadPoolExecutor(8)), _Engine()
        engine_pb2_grpc.add_EngineServicer_to_server(stand_in, server)
        resource_pb2_grpc.add_ResourceMonitorServicer_to_server(stand_in, server)
        engine = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        stack.callback(server.stop, 0)
        env = {key: value for key, value in os.environ.items() if not key.startswith("PULUMI_")} | variables
        env.setdefault("PULUMI_HOME", stack.enter_context(TemporaryDirectory()))  # For the journal of creates.
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
        process = stack.enter_context(subprocess.Popen([sys.executable, file, engine], env=env, **pipes))
        stack.callback(process.kill)
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
        channel = stack.enter_context(grpc.insecure_channel(f"127.0.0.1:{int(process.stdout.readline())}", options))
        yield Launched(process, channel, engine, stand_in.logged)
