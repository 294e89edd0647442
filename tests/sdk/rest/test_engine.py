"""Each kind of API that `RestResource` serves by its settings, through the real engine and against a local server."""

import json
import signal
import threading
from contextlib import ExitStack

import httpx
import pytest

from tests.samples.support import listed
from tests.sdk.rest.support import Teams
from tests.simulation.rest_provider import settings_for
from tests.simulation.rest_server import Habits, Server
from tests.support.engine_tools import ROOT
from tests.support.json_server import json_server

pytestmark = pytest.mark.engine

PROVIDER = """
import sys

sys.path.insert(0, {root!r})
from tests.sdk.rest.support import add_teams
from tests.simulation.rest_provider import provider_with

provider, _ = provider_with({settings!r})
add_teams(provider)
provider.main()
"""


@pytest.fixture
def serve(stack):
    """Serves a fake on loopback, and installs the provider with the settings that its habits call for."""

    def start(fake):
        def answer(method, target, headers, body):
            sent = [(key, it) for key, it in headers.items() if key.lower() != "content-length"]
            reply = fake(httpx.Request(method, url + target, headers=sent, json=body))
            return reply.status_code, reply.content, dict(reply.headers)

        url = servers.enter_context(json_server(answer))
        stack.env["FAKE_URL"] = f"{url}/v1"
        settings = settings_for(getattr(fake, "habits", Habits())) | {"poll_interval": 0.01}
        (stack.folder / "fake.py").write_text(PROVIDER.format(root=str(ROOT), settings=settings))
        fake.plugin = stack.install("fake", stack.folder / "fake.py")
        return fake

    with ExitStack() as servers:
        yield start


def thing(options=None, **properties):
    return {"type": "fake:Thing", "properties": {"name": "mine", **properties}, "options": options or {}}


@pytest.mark.parametrize(
    ("slow", "absence"), [("location", "403"), ("operation", "null"), ("job", "flag"), ("status", "404")]
)
def test_slow_operations_and_other_signs_of_absence(stack, serve, slow, absence):
    server = serve(Server(Habits(slow=slow, absence=absence)))
    server.add({"name": "theirs"})
    stack.yaml({"a": thing(), "b": thing(name="other")})
    assert "waiting for" in str(stack.up("--skip-preview", "--parallel", "1").logs("a"))
    assert [it["status"] for it in server.live.values()] == ["ready"] * 3

    server.things[int(stack.stored()["b"]["id"])]["deleted"] = True
    stack.yaml({"a": thing(size=5)})
    stack.up("--refresh", "--skip-preview")
    assert (server.things[int(stack.stored()["a"]["id"])]["size"], server.count("DELETE"), server.busy) == (5, 0, False)
    stack.destroy()
    assert list(server.live) == [1]


@pytest.mark.parametrize("ending", ["timed out", "interrupted"])
def test_a_wait_for_a_job_ends_at_the_timeout_or_at_ctrl_c_and_the_next_run_finishes_it(stack, serve, ending):
    server, polled = serve(Server(Habits(slow="operation"))), threading.Event()
    server.frozen, server.before = True, lambda request: polled.set() if "jobs" in request.url.path else None
    stack.yaml({"a": thing({"customTimeouts": {"create": "2s"}} if ending == "timed out" else {})})
    process = stack.start("up", "--yes", "--skip-preview")
    assert polled.wait(240)
    if ending == "interrupted":
        process.send_signal(signal.SIGINT)
    text = stack.finish(process, fails=True)
    assert ending in text and "/v1/jobs/1" in text

    server.frozen = False
    server.rest()
    assert "stand-in" in stack.up("--skip-preview", fails=True).text
    stack.up("--refresh")
    assert (server.count("POST"), stack.stored()["a"]["id"], stack.stored()["a"]["outputs"]["number"]) == (1, "1", 1)
    stack.destroy()
    assert server.live == {}


def test_a_singleton_and_a_membership(stack, serve):
    teams = serve(Teams())
    member = {"type": "fake:Member", "properties": {"team": "ops", "user": "ann"}}
    stack.yaml({"settings": {"type": "fake:Settings", "properties": {"theme": "dark"}}, "ann": member})
    stack.up()
    assert (stack.stored()["settings"]["id"], stack.stored()["ann"]["id"]) == ("settings", "ops/ann")
    assert (teams.settings, teams.members) == ({"theme": "dark", "language": "fr"}, {"ops": ["ann"]})
    stack.refresh("--expect-no-changes")
    stack.destroy()
    assert (teams.settings, teams.members) == ({"theme": "light", "language": "fr"}, {"ops": []})


def test_a_rename_beside_a_concurrent_edit(stack, serve):
    server = serve(Server(Habits(key="renamable name", update="put", etag=True)))
    stack.yaml({"a": thing()})
    stack.up("--skip-preview")

    server.before = lambda request: server.things[1].update(color="red") if request.method == "PUT" else None
    stack.yaml({"a": thing(name="yours")})
    assert stack.up().changes == {"a": "update"}
    assert [(it["name"], it["color"]) for it in server.things.values()] == [("yours", "red")]
    assert server.count("PUT") == 2
    stack.refresh()
    assert stack.stored()["a"]["id"] == "yours"
    stack.destroy()
    assert server.live == {}


def test_objects_that_only_a_list_shows_are_listed_and_all_destroyed_in_parallel(stack, serve):
    server = serve(Server(Habits(read="link")))
    stack.yaml({f"t{n}": thing(name=f"t{n}") for n in range(24)})
    stack.up("--skip-preview")
    assert listed(stack, server.plugin, "fake:index:Thing", "--all") == [str(n) for n in range(1, 25)]
    stack.destroy("--parallel", "8")
    assert server.live == {}


def test_a_404_from_another_address_forgets_nothing(stack, serve):
    server = serve(Server(Habits()))
    stack.yaml({"a": thing()})
    stack.up("--skip-preview")
    assert "127.0.0.1" not in json.dumps(stack.stored()["a"])
    stack.env["FAKE_URL"] = stack.env["FAKE_URL"].replace("/v1", "/v2")
    assert "address has changed" in stack.destroy(fails=True).text
    assert "a" in stack.stored() and len(server.live) == 1


def test_what_an_update_had_reset_when_it_broke_off_is_kept_encrypted_and_written_back(stack, serve):
    server = serve(Server(Habits(update="resetting patch")))
    stack.yaml({"thing": thing()})
    stack.up()
    server.things[1]["color"] = "ultramarine"
    server.before = lambda request: httpx.Response(500) if server.things[1]["color"] == "grey" else None
    stack.yaml({"thing": thing(size=2)})
    stack.up(fails=True)
    server.before = lambda request: None
    stack.refresh()
    stack.up()
    assert server.things[1]["color"] == "ultramarine"
    assert "ultramarine" not in stack.everything_stored()
