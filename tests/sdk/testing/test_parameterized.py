"""Parameterized packages in the harness and in `check_lifecycle`."""

import base64
import json
from pathlib import Path

import pytest

from purvey.testing import Harness, check_lifecycle
from tests.support import tables
from tests.support.parameterized import describe, provider_of, release, rows

ORDERS = "shop:index:Orders"


@pytest.fixture
def options(tmp_path):
    return {"parameters": [describe(tmp_path, "shop", orders=["item"])], "config": {"folder": str(tmp_path)}}


def test_the_built_package_has_all_that_a_provider_has(options, tmp_path):
    with Harness(tables.provider, **options) as harness:
        made = harness.up(ORDERS, {"key": "a", "item": "tea"})
        assert (made.action, made.id, made.state.item) == ("create", "orders-a", "tea")
        assert harness.up(ORDERS, {"key": "a", "item": "jam"}).action == "update"
        assert harness.call(f"{ORDERS}/path", on=made).value == str(tmp_path / "orders-a.row")
        seed = harness.up("shop:index:Seed", {"key": "b", "token": ORDERS}, name="seed")
        assert [child.type for child in seed.children] == [ORDERS, ORDERS]
        assert harness.call("shop:index:count").value == harness.call(tables.count).value == 3
        (tmp_path / "orders-c.row").write_text('{"key": "c", "item": "ink"}')
        assert harness.import_(ORDERS, "orders-c", name="c").state.item == "ink"
    assert rows(tmp_path) == ["orders-c"]


def test_check_lifecycle(options, tmp_path):
    steps = [{"key": "a", "item": "tea"}, {"key": "a", "item": "jam"}]
    assert check_lifecycle(tables.provider, ORDERS, steps, **options) == {}
    assert rows(tmp_path) == []


def test_a_fake_stands_in_for_a_client_of_the_built_package(options, tmp_path):
    (tmp_path / "fake").mkdir()
    with Harness(tables.provider, **options, clients={tables.Store: tables.Store(tmp_path / "fake")}) as harness:
        harness.up(ORDERS, {"key": "a"})
        assert (rows(tmp_path), rows(tmp_path / "fake")) == ([], ["orders-a"])


def test_a_saved_stack_brings_its_own_source_to_a_later_release(options, tmp_path):
    with Harness(tables.provider, **options) as harness:
        harness.up(ORDERS, {"key": "a", "item": "tea"})
        harness.save(tmp_path / "stack.json")
    Path(options["parameters"][0]).unlink()
    later = provider_of(release(tmp_path / "later", 2))
    with Harness(later, config=options["config"], saved=tmp_path / "stack.json") as harness:
        assert harness.up(ORDERS, {"key": "a", "item": "tea"}).action == "same"
        assert harness.destroy(ORDERS).action == "delete"
    assert rows(tmp_path) == []


def test_new_parameters_take_the_place_of_the_saved_ones(options, tmp_path):
    saved = tmp_path / "stack.json"
    with Harness(tables.provider, **options) as harness:
        harness.up(ORDERS, {"key": "a"})
        harness.save(saved)
    describe(tmp_path, "shop", "1.1.0", orders=["item", "note"])
    with Harness(tables.provider, **options, saved=saved) as harness:
        assert harness.up(ORDERS, {"key": "a", "note": "soon"}).action == "update"
        harness.save(saved)
    [inputs] = [
        r["inputs"] for r in json.loads(saved.read_text())["deployment"]["resources"] if r["id"] == "default-id"
    ]
    assert inputs["version"] == "1.1.0"
    assert b"note" in base64.b64decode(inputs["__internal"]["parameterization"])


def test_mistakes_in_a_test_are_explained(options):
    with Harness(tables.provider, **options) as harness:
        with pytest.raises(ValueError, match="did you mean 'shop:index:Orders'"):
            harness.up("shop:index:Order")
        with pytest.raises(ValueError, match="by its token, such as 'shop:index:Orders'"):
            harness.up(tables.row_class("orders", []))
    for parameters in ("shop", [], [1]):
        with pytest.raises(ValueError, match="a list of one or more strings"):
            Harness(tables.provider, parameters=parameters)
