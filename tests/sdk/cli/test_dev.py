import re
import signal
import socket
import sys

import grpc
import pytest
from pulumi.runtime.proto import provider_pb2, provider_pb2_grpc

from tests.sdk.cli.support import TINY, Dev, refusal, write
from tests.support.sdks import BIN

PROVIDER = """
import subprocess

from pulumi import Output

from purvey import Component, Input, Model, Provider, ProviderError, Resource, Secret

provider = Provider("demo", version="0.1.0")


@provider.config
class Config(Model):
    region: str = "home"
    token: Secret[str] = ""
    proxy: str = ""


class UserArgs(Model):
    login: str
    password: Secret[str] = ""
    note: str = ""


class UserState(UserArgs):
    region: str
    key: Secret[str]


@provider.resource
class User(Resource[UserArgs, UserState]):
    config: Config

    def create(self, args: UserArgs) -> tuple[str, UserState]:
        login = args.login
        if login.startswith("stop"):
            breakpoint()
        if login == "bad":
            print("printed", args.password)
            subprocess.run(["echo", "a child printed", args.password])
            raise ProviderError(f"{args.password} is too weak")
        return login, UserState(**args.model_dump(), region=self.config.region, key="hush-made-by-create")


class TeamArgs(Model):
    password: Secret[Input[str]]


@provider.component
class Team(Component[TeamArgs]):
    region: Output[str]

    def construct(self, args: TeamArgs) -> None:
        self.region = User.new("lead", login="lead", password=args.password).region


@provider.function
def echo(text: str) -> str:
    return text
"""


def user(login, provider=None, **properties):
    options = {"provider": f"${{{provider}}}"} if provider else {}
    return {"type": "demo:index:User", "properties": {"login": login, **properties}, "options": options}


@pytest.fixture
def dev(tmp_path):
    with Dev([BIN / "purvey", "dev"], write(tmp_path, {"demo.py": PROVIDER})) as running:
        yield running


@pytest.mark.engine
def test_it_serves_several_runs_and_instances_and_masks_secrets(dev, stack):
    stack.env["PULUMI_DEBUG_PROVIDERS"] = dev.setting
    east = {"region": "east", "token": "hush-declared-config", "proxy": {"fn::secret": "hush-marked-config"}}
    resources = {
        "east": {"type": "pulumi:providers:demo", "properties": east},
        "west": {"type": "pulumi:providers:demo", "properties": {"region": "west"}},
        "ann": user("ann", "east", password="hush-declared-input"),
        "bob": user("bob", "west", note={"fn::secret": "hush-marked-input"}),
        "cy": user("cy"),
        "team": {
            "type": "demo:index:Team",
            "properties": {"password": "hush-component-input"},
            "options": {"providers": ["${east}"]},
        },
    }
    echo = {"fn::invoke": {"function": "demo:index:echo", "arguments": {"text": {"fn::secret": "hush-argument"}}}}
    stack.yaml(resources, variables={"echo": echo})
    stack.up()
    regions = {name: stack.stored()[name]["outputs"]["region"] for name in ("ann", "bob", "cy", "lead")}
    assert regions == {"ann": "east", "bob": "west", "cy": "home", "lead": "east"}

    stack.yaml(resources | {"cy": user("bad", password="hush-in-an-error")})
    assert "is too weak" in stack.up(fails=True).text
    stack.destroy()
    assert dev.stop(signal.SIGINT) == 0

    assert "hush" not in dev.shown
    assert "warning" not in dev.shown
    for line in (
        r'-> Check demo:index:User ann \{"login": "ann", "password": \[secret\]\}',
        r'<- Create demo:index:User bob \d+ ms id=bob \{"key": \[secret\], "login": "bob", "note": \[secret\],',
        r"-> Configure pulumi:providers:demo east \(proxy, region, token\b",
        r'-> Construct demo:index:Team team \{"password": \[secret\]\}',
        r"-> Invoke demo:index:echo \(text\)",
        r"<- Diff demo:index:User cy \d+ ms changes login \(replaces\)",
        r"<- Create demo:index:User cy failed: \[secret\] is too weak",
        r"(?<!child )printed \[secret\]",
        r"a child printed \[secret\]",
        r"-> Delete demo:index:User ann id=ann",
    ):
        assert re.search(line, dev.shown), f"{line} is not in:\n{dev.shown}"
    assert len(set(re.findall(r"\[(\d+)\] -> Create demo:index:User (?:ann|bob)", dev.shown))) == 2


@pytest.mark.engine
def test_breakpoints_in_parallel_handlers_take_turns(dev, stack):
    stack.env["PULUMI_DEBUG_PROVIDERS"] = dev.setting
    stack.yaml({"one": user("stop-one"), "two": user("stop-two")})
    up = stack.start("up", "--yes", "--skip-preview")
    for _ in range(2):
        dev.wait_for("(Pdb) ")
        dev.type("p login.upper()")
        dev.wait_for("(Pdb) ")
        dev.type("continue")
    stack.finish(up)
    assert "'STOP-ONE'" in dev.shown
    assert "'STOP-TWO'" in dev.shown
    assert {"one", "two"} <= stack.stored().keys()


def test_it_says_when_it_cannot_tell_the_instance(dev):
    with grpc.insecure_channel(
        f"127.0.0.1:{dev.setting.partition(':')[2]}", [("grpc.enable_http_proxy", 0)]
    ) as channel:
        provider_pb2_grpc.ResourceProviderStub(channel).GetSchema(provider_pb2.GetSchemaRequest())
    assert "warning: calls on a connection that named no provider instance" in dev.wait_for("<- GetSchema")


def test_a_chosen_port(tmp_path):
    write(tmp_path, {"p.py": TINY})
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        reason = "" if sys.platform == "win32" else "Address already in use"  # Windows has its own words for it.
        assert f"cannot listen on port {port}: {reason}" in refusal("dev", "--port", port, cwd=tmp_path)
    with Dev([BIN / "purvey", "dev", "--port", port], tmp_path) as dev:
        assert dev.setting == f"tiny:{port}"


RELOADED = {
    "demo.py": """
from purvey import Model, Provider, Resource
from words import text

provider = Provider("demo", version="0.1.0")


class Args(Model):
    stop: bool = False


class State(Args):
    word: str


@provider.resource
class Thing(Resource[Args, State]):
    def create(self, args: Args) -> tuple[str, State]:
        if args.stop:
            breakpoint()
        from words.text import WORD

        return "id", State(stop=args.stop, word=text.WORD + " " + WORD)
""",
    "words/text.py": 'WORD = "one"',
}


@pytest.mark.engine
def test_it_reloads_between_runs_and_outlives_a_broken_file(tmp_path, stack):
    folder = write(tmp_path / "provider", RELOADED)
    things = {"first": {"type": "demo:Thing", "properties": {"stop": True}}}
    things["second"] = {"type": "demo:Thing", "options": {"dependsOn": ["${first}"]}}
    with Dev([BIN / "purvey", "dev"], folder) as dev:
        stack.env["PULUMI_DEBUG_PROVIDERS"] = dev.setting
        stack.yaml(things)
        up = stack.start("up", "--yes", "--skip-preview")
        dev.wait_for("(Pdb) ")
        (folder / "words/text.py").write_text('WORD = "two"')
        dev.wait_for("It reloads when the calls in progress have ended.")
        dev.type("continue")
        assert "<- Create demo:index:Thing first" in dev.wait_for("Reloaded demo 0.1.0.")
        stack.finish(up)

        (folder / "words/text.py").write_text("from words.more import WORD")
        assert "No module named 'words.more'" in dev.wait_for("Still serving the last version that loaded.")
        stack.yaml(things := things | {"third": {"type": "demo:Thing"}})
        stack.up()

        (folder / "words/more.py").write_text('WORD = "new"')
        dev.wait_for("Reloaded demo 0.1.0.")
        stack.yaml(things := things | {"fourth": {"type": "demo:Thing"}})
        stack.up()
    words = {name: stack.stored()[name]["outputs"]["word"] for name in things}
    assert words.pop("second").startswith("one "), "a run keeps the version that it began with"
    assert words == {"first": "one one", "third": "two two", "fourth": "new new"}
