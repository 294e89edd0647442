"""The project and the stacks in `release/`, which purvey 0.1.0 made from `shop.yaml`, on the real engine."""

import shutil
from pathlib import Path

import httpx
import pytest

from tests.codegen.from_openapi.support import SHOP, Shop
from tests.codegen.from_openapi.survey import convert
from tests.support.engine_tools import ROOT
from tests.support.json_server import json_server

pytestmark = pytest.mark.engine

RELEASE = Path(__file__).with_name("release")
CUP = {"displayName": "cup", "size": 2, "state": "sold", "parts": [{"partName": "lid"}]}


def program(**edits):
    return {
        "cup": {"type": "shop:index:Widget", "properties": CUP | {"storeId": 1, "pin": "a long pin"} | edits},
        "vault": {"type": "shop:index:Secret", "properties": {"name": "door", "value": "open sesame"}},
    }


@pytest.fixture
def shop(stack):
    def answer(method, path, headers, body):
        reply = api.handle(httpx.Request(method, f"http://shop.test{path}", json=body))
        return reply.status_code, reply.read()

    api = Shop()
    api.add(**CUP)
    with json_server(answer) as url:
        stack.env["SHOP_BASE_URL"] = url
        yield api


def refresh_and_destroy(stack, shop):
    shop.widgets[1]["size"] = 3
    stack.refresh()
    assert stack.stored()["cup"]["outputs"]["size"] == 3
    stack.destroy()
    assert shop.widgets == {}
    assert [it.url.path for it in shop.requests if it.method != "GET"].count("/v1/secrets/door") == 1


@pytest.mark.parametrize("again", [False, True], ids=["as it was", "generated again"])
def test_a_project(stack, shop, tmp_path, again):
    project = shutil.copytree(RELEASE / "project", tmp_path / "shop")
    if again:
        convert(SHOP, "shop", project)
    stack.install("shop", project / "__main__.py")
    stack.cli("stack", "import", "--file", RELEASE / "project.json")
    stack.yaml(program())
    assert [op for op, _ in stack.preview("--refresh").steps if op != "refresh"] == []
    if again:
        stack.yaml(program(size=5))
        assert "no request can change size" in stack.preview(fails=True).text
    refresh_and_destroy(stack, shop)


def test_the_plugin(stack, shop):
    stack.install("openapi", ROOT / "samples/openapi/provider.py")
    stack.cli("stack", "import", "--file", RELEASE / "plugin.json")
    refresh_and_destroy(stack, shop)
