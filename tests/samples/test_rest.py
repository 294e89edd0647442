"""The rest sample, through the real engine and against an API on loopback."""

import re
import signal
from pathlib import Path

import pytest

from tests.samples.rest_api import TOKEN
from tests.samples.support import SAMPLES, listed, readme_blocks
from tests.support import sdks
from tests.support.stack import UNKNOWN

pytestmark = pytest.mark.engine

SAMPLE = SAMPLES / "rest/provider.py"


@pytest.fixture
def plugin(stack, cloud):
    stack.env |= {"REST_URL": cloud.url, "REST_TOKEN": TOKEN}
    return stack.install("rest", SAMPLE, "0.2.0")


def server(options=None, image="debian", **properties):
    return {"type": "rest:Server", "properties": {"image": image, **properties}, "options": options or {}}


def declare(stack, **resources):
    stack.yaml(resources, config={"rest:pollInterval": {"value": "0.02"}})


def test_the_readme_deploys_the_yaml_program(stack, cloud):
    stack.env |= {"REST_URL": cloud.url, "REST_TOKEN": TOKEN}
    (output,) = readme_blocks(stack, "rest")
    assert "srv-1.test" in output and '"srv-1"' in output
    assert (cloud.count("POST"), cloud.servers) == (1, {})


def test_a_server_is_named_changed_replaced_and_deleted(stack, cloud, plugin):
    declare(stack, My_Web=server())
    cloud.faults = [429, "lost", 503]
    created = stack.up()
    (first,) = cloud.servers.values()
    assert cloud.count("POST") == 4
    assert re.fullmatch(r"my-web-[0-9a-f]{7}", first["name"]) and first["status"] == "running"
    assert all(cause in str(created.logs("My_Web")) for cause in ("status 429", "status 503", "status is 'starting'"))

    declare(stack, My_Web=server(memoryMb=512))
    planned = stack.preview().planned("My_Web")
    assert (planned["name"], planned["address"], planned["status"]) == (first["name"], "srv-1.test", UNKNOWN)
    assert stack.up().changes == {"My_Web": "update"}
    assert (first["memory_mb"], first["status"]) == (512, "running")

    first["memory_mb"] = 4096
    stack.refresh()
    assert stack.up().diff("My_Web") == {"memoryMb": "update"}
    assert first["memory_mb"] == 512

    declare(stack, My_Web=server(image="alpine"))
    assert [op for op, _ in stack.up().steps] == ["create-replacement", "replace", "delete-replaced"]
    (second,) = cloud.servers.values()
    assert second["image"] == "alpine" and second["name"] != first["name"]

    cloud.servers.clear()
    stack.destroy()
    assert "My_Web" not in stack.stored()
    assert TOKEN not in stack.transcript + stack.everything_stored()


@pytest.mark.parametrize("ending", ["failure", "timeout", "interrupt"])
def test_a_create_that_ends_early_is_recorded_and_finished_by_the_next_run(ending, stack, cloud, plugin):
    cloud.outcome = "failed" if ending == "failure" else "starting"
    declare(stack, web=server({"customTimeouts": {"create": "2s"}} if ending == "timeout" else {}))
    if ending == "interrupt":
        process = stack.start("up", "--yes", "--skip-preview")
        assert cloud.watched.wait(240)
        process.send_signal(signal.SIGINT)
        text = stack.finish(process, fails=True)
    else:
        text = stack.up(fails=True).text
    assert {"failure": "its status is 'failed'", "timeout": "timed out", "interrupt": "interrupted"}[ending] in text
    assert stack.stored()["web"]["id"] == "srv-1"

    cloud.outcome = "running"
    assert stack.up().changes == {"web": "update"}
    assert stack.stored()["web"]["outputs"]["status"] == cloud.servers["srv-1"]["status"] == "running"
    assert (cloud.count("POST"), cloud.count("PATCH")) == (1, ending == "failure")


def test_a_server_is_made_once_when_replies_to_its_post_are_lost(stack, cloud, plugin):
    declare(stack, web=server())
    cloud.faults = ["lost", "cut"]
    assert stack.up().changes == {"web": "create"}
    assert (cloud.faults, list(cloud.servers), stack.stored()["web"]["id"]) == ([], ["srv-1"], "srv-1")
    assert stack.stored()["web"]["outputs"]["status"] == "running"


def test_servers_are_listed_page_by_page_and_imported(stack, cloud, plugin):
    for n in range(7):
        cloud.add(f"old-{n}", image="a b&c" if n % 2 else "debian", memory_mb=2048)
    assert listed(stack, plugin, "rest:index:Server", "--all") == list(cloud.servers)
    assert listed(stack, plugin, "rest:index:Server", "--all", "--image", "a b&c") == ["srv-2", "srv-4", "srv-6"]
    cloud.requests.clear()
    assert listed(stack, plugin, "rest:index:Server", "--count", "3") == ["srv-1", "srv-2", "srv-3"]
    assert cloud.count("GET") == 2

    declare(stack, web=server({"import": "srv-3"}, memoryMb=2048))
    assert stack.up().changes == {"web": "import"}
    stack.up("--expect-no-changes")
    assert stack.stored()["web"]["outputs"]["name"] == "old-2"
    assert {method for method, _ in cloud.requests} == {"GET"}


def test_state_from_the_previous_release_is_migrated_without_touching_the_server(stack, cloud, plugin):
    stack.install("rest", Path(__file__).with_name("rest_previous.py"), "0.1.0")
    stack.yaml({"web": server(name="web", memoryGb=2)})
    stack.up()
    assert stack.stored()["web"]["outputs"]["memoryGb"] == 2

    stack.install("rest", SAMPLE, "0.2.0")
    declare(stack, web=server(name="web", memoryMb=2048))
    cloud.requests.clear()
    stack.up()
    for part in ("inputs", "outputs"):
        assert stack.stored()["web"][part]["memoryMb"] == 2048 and "memoryGb" not in stack.stored()["web"][part]
    assert cloud.requests == []
    stack.destroy()
    assert cloud.servers == {}


def test_refusals_get_a_short_error_without_the_token(stack, cloud, plugin):
    declare(stack, web=server())
    cloud.faults = [400]
    assert "POST /servers failed with status 400" in stack.up(fails=True).text

    stack.env["REST_TOKEN"] = "not-the-token"
    assert "POST /servers failed with status 401" in stack.up(fails=True).text
    assert cloud.count("POST") == 2
    assert "not-the-token" not in stack.transcript and "Traceback" not in stack.transcript
    assert "web" not in stack.stored()


@pytest.mark.parametrize("sample", ["postgres", "rest"])
def test_pulumi_accepts_the_schema(sample, stack):
    (stack.project / "schema.json").write_text(sdks.run(sdks.BIN / "purvey", "schema", SAMPLES / sample))
    assert stack.cli("schema", "check", "schema.json") == ""
