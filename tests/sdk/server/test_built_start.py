"""A built plugin answers from its recordings while it loads. It runs here on the tests' Python, to spare a build."""

import json
import re
import signal
import subprocess
import sys

import grpc
import pytest
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import provider_pb2 as pb

from purvey._cli.shipping import trial
from tests.sdk.cli.support import write
from tests.support.waiting import wait_until

DEFINITIONS = """
from purvey import Model, Provider, Resource, Secret

provider = Provider("slow", version="0.1.0")

class Args(Model):
    key: Secret[str]

@provider.resource
class Lock(Resource[Args]):
    def create(self, args):
        return "it", args
"""
GATED = """
import atexit, pathlib, signal, time

home = pathlib.Path(__file__).parents[1]
signal.signal(signal.SIGABRT, signal.SIG_IGN)  # Only the main thread may.
atexit.register((home / "exited").touch)
print("loading")
(home / "began").touch()
while not (home / "gate").exists():
    time.sleep(0.01)
"""


@pytest.fixture
def plugin(tmp_path):
    """Gives the program of a plugin whose file starts with the code given."""

    def lay_out(code):
        manifest = {"name": "slow", "version": "0.1.0", "folder": "provider", "entry": "slow.py", "roots": ["."]}
        files = {"purvey-plugin.json": json.dumps(manifest | {"leftOut": []}), "provider/slow.py": code + DEFINITIONS}
        write(tmp_path, {"run.py": "from purvey._built import main; main()", **files})
        names = {"__name__": __name__}
        exec(DEFINITIONS, names)
        provider = names["provider"]
        schema = json.dumps(provider.schema() | {"description": "recorded"})
        (tmp_path / "replies").mkdir()
        for method, reply in trial.record(provider._package(), schema).items():
            (tmp_path / "replies" / method).write_bytes(reply)
        return tmp_path / "run.py"

    return lay_out


def is_recorded(stub, **fields):
    return "description" in json.loads(stub.GetSchema(pb.GetSchemaRequest(**fields), timeout=60).schema)


def check(stub):
    request = pb.CheckRequest(urn="urn:pulumi:dev::test::slow:index:Lock::it")
    request.news.update({"key": "hunter22"})
    return stub.Check(request, timeout=60)


def test_listening_needs_neither_pydantic_nor_protobuf():
    code = "import sys, purvey._server.process; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "grpc" in modules
    assert [name for name in modules if name.startswith(("pydantic", "google.protobuf", "pulumi"))] == []


def test_it_answers_while_it_loads_and_the_provider_learns_of_the_handshake(plugin, launch, engine, tmp_path):
    started = launch(engine, program=plugin(GATED))
    stub, greeting = started.stub, pb.ProviderHandshakeRequest(engine_address=engine, invoke_with_preview=True)
    wait_until((tmp_path / "began").exists)
    early = stub.Handshake(greeting, timeout=60)
    assert stub.GetPluginInfo(Empty(), timeout=60).version == "0.1.0"
    assert is_recorded(stub)
    configured = stub.Configure.future(pb.ConfigureRequest())
    stub.Cancel(Empty(), timeout=60)
    assert not configured.done()

    (tmp_path / "gate").touch()
    # The provider would refuse this Configure if it had not seen the Handshake.
    assert configured.result(timeout=60).acceptSecrets
    assert check(stub).inputs["key"]["value"] == "hunter22"
    assert early.accept_secrets and stub.Handshake(greeting) == early
    assert is_recorded(stub)
    started.stop()
    assert started.process.communicate(timeout=60) == ("", "loading\n")


def test_only_the_plain_schema_of_the_plain_package_is_recorded(plugin, launch, engine):
    stub = launch(engine, program=plugin("")).stub
    with pytest.raises(grpc.RpcError, match="schema format 1 is unknown"):
        is_recorded(stub, version=1)
    named = stub.GetSchema.future(pb.GetSchemaRequest(subpackage_name="part"))
    assert named.exception() or "recorded" not in named.result().schema
    assert is_recorded(stub)
    assert stub.Parameterize.future(pb.ParameterizeRequest()).exception()
    assert not is_recorded(stub)


@pytest.mark.parametrize("how", ["signal", "death of the engine"])
def test_it_does_not_finish_loading_before_it_stops(plugin, launch, engine, tmp_path, how):
    process = launch(engine, program=plugin(GATED)).process
    wait_until((tmp_path / "began").exists)
    process.send_signal(signal.SIGINT) if how == "signal" else process.stdin.close()
    assert process.wait(timeout=60) == 0
    assert process.stderr.read() == "loading\n"
    assert (tmp_path / "exited").exists()


FORKING = """
import multiprocessing, time

with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply(abs, [-1]) == 1
    pool.apply_async(time.sleep, [600])
"""
ENDING_A_NEW_CHILD = """
import os, signal, time

for _ in range(20):
    if not (child := os.fork()):
        time.sleep(10)
        os._exit(0)
    os.kill(child, signal.SIGTERM)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGTERM, "the child missed its signal"
assert not signal.pthread_sigmask(signal.SIG_BLOCK, [])
"""


@pytest.mark.parametrize("code", [FORKING, ENDING_A_NEW_CHILD], ids=["a pool", "a child that is ended at once"])
def test_it_may_fork_as_it_loads(plugin, launch, engine, monkeypatch, code):
    monkeypatch.setenv("GRPC_ENABLE_FORK_SUPPORT", "0")  # Otherwise gRPC may crash the child, as the manual warns.
    stub = launch(engine, program=plugin(code)).stub
    stub.Handshake(pb.ProviderHandshakeRequest(invoke_with_preview=True), timeout=60)
    assert stub.Configure(pb.ConfigureRequest(), timeout=60).acceptSecrets


BAD_CONFIG = "import purvey\np = purvey.Provider('slow')\n@p.config\nclass C(purvey.Model): version: str\np.main()"


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("\nimport absent", r"(?s)load: ModuleNotFoundError: No module named 'absent'.*slow.py\", line 2"),
        ("def", r"(?s)slow.py\", line 1.*SyntaxError"),
        ("raise SystemExit('set TOKEN first')", "failed to load: set TOKEN first"),
        ("raise SystemExit(0)", r"called sys.exit\(0\)"),
        (BAD_CONFIG, r"(?s)failed to load: 1 problem in the provider's definitions.*Pulumi reserves the name"),
    ],
)
def test_a_failure_to_load_refuses_every_call_that_needs_the_provider(plugin, launch, engine, code, reason):
    started = launch(engine, program=plugin(code))
    for _ in range(2):
        with pytest.raises(grpc.RpcError) as caught:
            check(started.stub)
        assert re.search(reason, caught.value.details())
    assert is_recorded(started.stub)
    started.stub.Cancel(Empty())
    assert started.process.communicate(timeout=60) == ("", "")


def test_started_by_hand_it_fails_before_it_listens(plugin):
    done = subprocess.run([sys.executable, plugin("import absent")], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (1, "")
    assert "No module named 'absent'" in done.stderr


NEEDS_TOKEN = """
import os
print("loading")
TOKEN = os.environ["SLOW_TOKEN"]
assert TOKEN == "given", "a" * 9000 + "middle" + "z" * 9000
"""


@pytest.mark.engine
def test_the_engine_shows_a_failure_to_load_and_keeps_the_stack(plugin, stack):
    stack.install("slow", plugin(NEEDS_TOKEN))
    stack.yaml({"lock": {"type": "slow:index:Lock", "properties": {"key": "hunter22"}}})
    stack.env["SLOW_TOKEN"] = "given"
    assert stack.up().changes == {"lock": "create"}
    assert "hunter22" not in stack.everything_stored()

    del stack.env["SLOW_TOKEN"]
    text = stack.destroy(fails=True).text
    assert "the provider failed to load: KeyError: 'SLOW_TOKEN'" in text
    assert 'TOKEN = os.environ["SLOW_TOKEN"]' in text
    assert "exited prematurely" not in text
    assert "lock" in stack.stored()

    stack.env["SLOW_TOKEN"] = "wrong"
    assert "a" * 9000 + "middle" + "z" * 9000 in stack.preview(fails=True).text
