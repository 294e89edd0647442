"""Each tool for real APIs, through the real engine and against a server with their habits."""

import json
import zipfile
from pathlib import Path

import pytest

from tests.sdk.operations import walls_api
from tests.support.stack import is_secret

pytestmark = pytest.mark.engine

WEB, ADMIN = {"name": "web", "fromPort": 443}, {"name": "admin", "fromPort": 22, "token": "MARKER-token"}


@pytest.fixture
def api():
    with walls_api.serving() as served:
        yield served


@pytest.fixture
def plugin(stack, api):
    stack.env["WALLS_URL"] = api.url
    return stack.install("walls", Path(__file__).with_name("walls.py"))


def wall(name, type="Wall", options=None, **properties):
    return {
        "type": f"walls:{type}",
        "properties": {"org": "acme", "name": name, **properties},
        "options": options or {},
    }


def writes(api):
    found, api.requests = api.requests, []
    return found


def test_a_life_against_a_server_that_sorts_renames_and_throttles(stack, api, plugin):
    inputs = {"rules": [WEB, ADMIN], "owner": "ann", "tags": {"a": "1", "b": "2"}}
    others = {name: wall(name) for name in "xyz"}
    stack.yaml({"main": wall("a/b 100%", **inputs), **others}, outputs={"all": "${main}"})
    api.throttled = {"POST": 2, "GET": 1}
    assert "throttled; trying again" in str(stack.up().events)
    assert [method for method, _, _ in writes(api)].count("POST") == 4 and api.overlaps == 0
    held, stored = api.walls["acme", "a/b 100%"], stack.stored()["main"]
    assert held["ownedBy"] == {"login": "ann"} and "keep_logs" not in held
    assert stored["id"] == "acme/a%2Fb 100%25"
    assert "etag" not in stored["outputs"] and stored["outputs"]["__private"] == {"etag": str(held["etag"])}
    assert [is_secret(rule["token"]) for rule in stored["outputs"]["rules"]] == [True, False]
    assert "etag" not in stack.cli("package", "get-schema", plugin)

    inputs |= {"rules": [ADMIN, WEB], "keepLogs": True}
    stack.yaml({"main": wall("a/b 100%", **inputs)})
    assert stack.up().diff("main") == {"keepLogs": "update"}
    assert {method for method, _, _ in writes(api)} == {"DELETE"}

    held["rules"][0]["fromPort"] = 2222
    stack.refresh()
    stack.yaml({"main": wall("a/b 100%", **inputs | {"owner": None, "tags": {"a": "1"}, "colour": "red"})})
    run = stack.up("--diff", fails=True)
    assert run.diff("main").keys() == {"rules[0].fromPort", "owner", "tags.b", "colour"}
    rules = [ADMIN, WEB]
    assert writes(api)[0][2] == {"rules": rules, "ownedBy": {"login": None}, "tags": {"b": None}, "colour": "red"}
    assert ("info", "changing ['colour', 'owner', 'rules', 'tags']") in run.logs("main")
    assert "the write of colour had no effect" in run.text and "etag" not in run.text

    stack.yaml({"main": wall("a/b 100%", zone="south", keepLogs=True)})
    run = stack.up()
    assert [method for method, _, _ in writes(api)] == ["DELETE", "POST"]
    assert ("info", "keeping logs: True") in run.logs("main")

    api.walls.clear()
    stack.yaml({"main": wall("a/b 100%", zone="south", size=2)})
    text = stack.up(fails=True).text
    assert "main is not there; if it was deleted outside Pulumi, run `pulumi refresh`" in text
    assert "Traceback" not in text
    stack.destroy()
    assert "MARKER" not in stack.transcript + stack.everything_stored()


def test_an_enforced_input_fails_until_the_server_takes_it(stack, api, plugin):
    stack.yaml({"big": wall("big", size=20)})
    for method in ("POST", "PATCH"):
        assert "size should be 20, but the server has 10" in stack.up(fails=True).text
        assert [found for found, _, _ in writes(api)] == [method] and stack.stored()["big"]["id"] == "acme/big"
    stack.yaml({"big": wall("big", size=5)})
    stack.up()
    assert api.walls["acme", "big"]["size"] == 5 and "__incomplete" not in stack.stored()["big"]["outputs"]


def test_listing_importing_and_refreshing_before_an_update(stack, api, plugin):
    for name in ("one", "two"):
        api.answer("POST", "/acme", {}, {"name": name})
    listed = stack.cli("do", "--package", plugin, "walls:index:Wall", "list", "--all", "--org", "acme")
    assert '"acme/two"' in listed and '"Two"' in listed

    stack.yaml({"one": wall("one", options={"import": "one"})})
    assert "the ID 'one' does not have the form {org}/{name}" in stack.up(fails=True).text
    stack.yaml({"one": wall("one", options={"import": "acme/one"}), "watched": wall("w", "WatchedWall", owner="ann")})
    assert stack.up().changes == {"one": "import", "watched": "create"}

    for name in ("one", "w"):
        api.walls["acme", name]["ownedBy"] = {"login": "intruder"}
    stack.up()
    assert [api.walls["acme", name]["ownedBy"]["login"] for name in ("one", "w")] == ["intruder", "ann"]
    api.walls.clear()
    stack.refresh()
    assert not {"one", "watched"} & stack.stored().keys()


def test_a_stack_of_format_2_opens_whole(stack, api, plugin):
    """The export was written by the release that brought format 2, and must never be regenerated."""
    saved = json.loads(Path(__file__).with_name("format_2.json").read_text())
    api.walls = {(found["org"], found["name"]): found for found in saved["walls"]}
    stack.yaml(saved["program"])
    (stack.project / "export.json").write_text(json.dumps(saved["export"]))
    (stack.project / "Pulumi.dev.yaml").write_text(saved["settings"])
    stack.cli("stack", "import", "--file", "export.json")
    assert stack.preview().changes == {}
    saved["program"]["main"]["properties"]["size"] = 2
    stack.yaml(saved["program"])
    stack.up()  # The server takes a patch only with the ETag from the stack.
    assert writes(api) == [("PATCH", "main", {"size": 2})]


UNAIDED = """
from pathlib import Path
from typing import Annotated
from purvey import Archive, Model, Provider, Replace, Resource

provider = Provider("plain", version="0.1.0")

class Args(Model):
    name: str
    mode: Annotated[int, Replace()] = 0
    code: Archive

class State(Args):
    id: str
    members: int | None

@provider.resource
class Page(Resource[Args, State]):
    def create(self, args):
        Path(args.name).touch()
        members = None if args.code.assets is None else len(args.code.assets)
        return args.name, State(**dict(args), id=args.name, members=members)
    def read(self, id, state):
        return state if Path(id).exists() else None
    def update(self, id, args, state):
        Path(id).rename(args.name)
        return self.create(args)[1]
    def delete(self, id, state):
        Path(id).unlink()

provider.main()
"""


def test_with_no_opt_in_a_changed_id_is_followed_and_a_reused_one_is_never_deleted(stack, tmp_path):
    def deploy(name, mode=0):
        properties = {"name": name, "mode": mode, "code": {"fn::fileArchive": "code.zip"}}
        stack.yaml({"page": {"type": "plain:Page", "properties": properties, "options": {"ignoreChanges": ["code"]}}})
        return stack.up().text

    (tmp_path / "plain.py").write_text(UNAIDED)
    stack.install("plain", tmp_path / "plain.py")
    with zipfile.ZipFile(stack.project / "code.zip", "w") as archive:
        archive.writestr("main.py", "pass")
    deploy("a")
    stack.refresh()
    assert "the ID has changed to 'b'" in deploy("b")
    assert stack.stored()["page"]["outputs"]["members"] is None, "an archive with only its hash is not an empty one"
    assert "the object 'b' stays, because its replacement holds it" in deploy("b", mode=1)
    assert not (stack.project / "a").exists() and (stack.project / "b").exists()
