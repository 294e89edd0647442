import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from pulumi.runtime.proto import engine_pb2_grpc, provider_pb2_grpc
from pulumi.runtime.proto import provider_pb2 as pb

NOISY = Path(__file__).with_name("noisy.py")


@pytest.fixture(scope="module")
def engine():
    server = grpc.server(ThreadPoolExecutor(1))
    engine_pb2_grpc.add_EngineServicer_to_server(engine_pb2_grpc.EngineServicer(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"127.0.0.1:{port}"
    server.stop(0)


class Launched:
    def __init__(self, arguments, stdin=subprocess.PIPE, program=NOISY):
        streams = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen([sys.executable, program, *arguments], text=True, **streams)
        self.port = int(self.process.stdout.readline())
        self.channel = grpc.insecure_channel(f"127.0.0.1:{self.port}")
        self.stub = provider_pb2_grpc.ResourceProviderStub(self.channel)

    def configure(self, marker):
        self.stub.Handshake(pb.ProviderHandshakeRequest(invoke_with_preview=True))
        request = pb.ConfigureRequest()
        request.args.update({"marker": str(marker)})
        return self.stub.Configure(request)

    def stop(self):
        """On Windows, which has no SIGINT to send, it stops once `communicate` closes its stdin."""
        if sys.platform != "win32":
            self.process.send_signal(signal.SIGINT)

    def length(self, text):
        request = pb.InvokeRequest(tok="noisy:index:length")
        request.args.update({"text": text})
        return list(getattr(self.stub.Invoke(request), "return").values())


@pytest.fixture
def launch():
    started = []

    def start(*arguments, **options):
        started.append(Launched(arguments, **options))
        return started[-1]

    yield start
    for plugin in started:
        plugin.channel.close()
        plugin.process.kill()
        plugin.process.wait()
