"""A stack that the first release of the postgres and rest samples wrote. Its export must never be regenerated."""

import json
from pathlib import Path

import pytest

from tests.samples.rest_api import TOKEN
from tests.samples.support import SAMPLES
from tests.samples.test_postgres_programs import leftovers

pytestmark = pytest.mark.engine


def test_it_changes_no_resource_and_is_refreshed_and_destroyed(stack, server, cloud):
    def ids():
        return {name: found["id"] for name, found in stack.stored().items() if found["custom"] and "provider" in found}

    saved = json.loads(Path(__file__).with_name("released_stack.json").read_text(encoding="utf-8"))
    stack.env |= server.env | {"REST_URL": cloud.url, "REST_TOKEN": TOKEN}
    stack.install("postgres", SAMPLES / "postgres/provider.py")
    stack.install("rest", SAMPLES / "rest/provider.py", "0.2.0")
    stack.yaml(saved["program"], config=saved["config"])
    # This run makes the objects that the export describes, and shows which IDs they get today.
    stack.up()
    fresh = ids()
    cloud.servers = saved["cloud"]

    (stack.project / "export.json").write_text(json.dumps(saved["export"]))
    stack.cli("stack", "import", "--file", "export.json")
    (stack.project / "Pulumi.dev.yaml").write_text(saved["settings"])
    assert stack.stored()["web"]["outputs"]["name"] == cloud.servers["srv-1"]["name"]
    assert len(fresh) == 11 and ids() == fresh

    # That release did not record a component's inputs.
    assert stack.preview().changes == {"tenant": "update"}
    stack.refresh("--expect-no-changes")
    assert stack.up().changes == {"tenant": "update"}
    stack.preview("--expect-no-changes")
    assert ids() == fresh
    stack.destroy()
    assert (leftovers(server), cloud.servers) == ([], {})
