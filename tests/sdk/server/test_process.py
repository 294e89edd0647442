"""The plugin as a process, seen through Pulumi's own client stubs."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import grpc
import pytest
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import plugin_pb2, provider_pb2_grpc
from pulumi.runtime.proto import provider_pb2 as pb

from purvey._server.process import parse_arguments
from tests.support.sdks import RECENT_PULUMI
from tests.support.waiting import wait_until

NOISY = Path(__file__).with_name("noisy.py")


@RECENT_PULUMI
def test_a_launch_from_the_port_to_the_shutdown(launch, engine, tmp_path):
    plugin = launch("--logtostderr", "-v=9", "--tracing", "file:trace", engine)
    stub = plugin.stub
    flags = stub.Handshake(pb.ProviderHandshakeRequest(engine_address=engine))
    assert [field.name for field, _ in flags.ListFields()] == [
        "accept_secrets",
        "accept_resources",
        "accept_outputs",
        "supports_autonaming_configuration",
        "accepts_byte_string",
        "accepts_outputs_in_invoke",
        "accepts_outputs_in_call",
    ]
    assert stub.GetPluginInfo(Empty()).version == "1.0.0-alpha.1"
    assert json.loads(stub.GetSchema(pb.GetSchemaRequest()).schema)["name"] == "noisy"
    with pytest.raises(grpc.RpcError) as caught:
        plugin.channel.unary_unary("/pulumirpc.ResourceProvider/GetMapping")(b"")
    assert caught.value.code() is grpc.StatusCode.UNIMPLEMENTED

    with pytest.raises(grpc.RpcError, match="before a successful Configure"):
        plugin.length("early")
    configured = plugin.configure(tmp_path / "marker")
    assert configured.acceptSecrets and configured.supportsPreview and configured.acceptOutputs
    with pytest.raises(grpc.RpcError, match=r"called sys.exit\(3\)"):
        stub.Invoke(pb.InvokeRequest(tok="noisy:index:leave"))
    stub.Cancel(Empty())
    assert plugin.length("abc") == [3]

    plugin.stop()
    out, err = plugin.process.communicate(timeout=60)
    assert (plugin.process.returncode, out) == (0, "")
    assert err.splitlines()[:3] == ["from print", "from the descriptor", "from a child"]
    assert (tmp_path / "marker").read_text() == "closed"


def test_a_request_may_be_far_larger_than_grpcs_usual_limit(launch, engine, tmp_path):
    plugin = launch(engine)
    plugin.configure(tmp_path / "marker")
    assert plugin.length("x" * 50_000_000) == [50_000_000]


def test_it_listens_on_loopback_alone(launch, engine):
    plugin = launch(engine)
    # Binding another address to the same port would fail if the plugin had taken them all.
    with socket.socket() as other:
        other.bind(("127.0.0.2", plugin.port))
    assert plugin.stub.GetPluginInfo(Empty()).version


def test_it_ends_when_the_engine_dies_even_with_a_handler_stuck(launch, engine, tmp_path):
    plugin, marker = launch(engine), tmp_path / "marker"
    plugin.configure(marker)
    request = pb.CreateRequest(urn="urn:pulumi:dev::test::noisy:index:Stuck::it")
    request.properties.update({"text": "a"})
    pending = plugin.stub.Create.future(request)
    wait_until(marker.exists)
    for stream in (plugin.process.stdin, plugin.process.stdout, plugin.process.stderr):
        stream.close()
    assert plugin.process.wait(timeout=60) == 0
    assert pending.exception() is not None


def test_a_source_plugin_outlives_its_empty_stdin_and_closes_its_clients_on_cancel(launch, engine, tmp_path):
    (tmp_path / "__main__.py").write_text(NOISY.read_text())
    (tmp_path / "PulumiPlugin.yaml").write_text("runtime: python")
    plugin = launch(engine, stdin=subprocess.DEVNULL, program=tmp_path)
    plugin.configure(tmp_path / "marker")
    assert plugin.length("abc") == [3]
    plugin.stub.Cancel(Empty())
    wait_until(lambda: (tmp_path / "marker").exists())
    assert plugin.process.poll() is None


HOST = """
import subprocess, sys
plugin = subprocess.Popen([sys.executable, *sys.argv[1:]], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
print(int(plugin.stdout.readline()), flush=True)
sys.stdin.read()
"""


def test_a_source_plugin_ends_when_its_language_host_dies(launch, engine, tmp_path):
    (tmp_path / "host.py").write_text(HOST)
    (tmp_path / "__main__.py").write_text(NOISY.read_text())
    (tmp_path / "PulumiPlugin.yaml").write_text("runtime: python")
    host, marker = launch(tmp_path, engine, program=tmp_path / "host.py"), tmp_path / "marker"
    host.configure(marker)
    assert host.length("abc") == [3]
    assert not marker.exists()
    host.process.stdin.close()
    wait_until(marker.exists)


def test_started_by_hand_it_waits_to_be_attached(engine):
    sample = Path(__file__).parents[3] / "samples/files/provider.py"
    with subprocess.Popen([sys.executable, sample], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.close()
        with grpc.insecure_channel(f"127.0.0.1:{int(process.stdout.readline())}") as channel:
            stub = provider_pb2_grpc.ResourceProviderStub(channel)
            for _ in range(2):
                stub.Attach(plugin_pb2.PluginAttach(address=engine))
                stub.Cancel(Empty())
                assert stub.GetPluginInfo(Empty()).version == "0.1.0"
        process.terminate()
        assert process.wait(timeout=60) == 0


@pytest.mark.parametrize(
    ("argv", "address"),
    [
        (["127.0.0.1:1"], "127.0.0.1:1"),
        (["--logtostderr", "-v=3", "--tracing", "127.0.0.1:2", "--new-flag", "127.0.0.1:1"], "127.0.0.1:1"),
        (["--tracing", "127.0.0.1:2"], None),
        ([], None),
    ],
)
def test_the_engines_address_is_the_last_argument(argv, address):
    assert parse_arguments(argv)[0] == address


def test_an_ordinary_program_keeps_its_stdout():
    assert subprocess.check_output([sys.executable, "-c", "import purvey; print('hi')", "word"], text=True) == "hi\n"


def test_a_mistake_in_the_config_ends_the_launch_without_a_traceback(tmp_path, engine):
    (tmp_path / "bad.py").write_text(
        "import purvey\np = purvey.Provider('t')\n@p.config\nclass C(purvey.Model): version: str\np.main()"
    )
    done = subprocess.run([sys.executable, tmp_path / "bad.py", engine], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines()[1].startswith(f"  - C.version ({tmp_path / 'bad.py'}:4): Pulumi reserves the name")
