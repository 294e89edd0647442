"""Replies with a value that is not of the type which the provider declares."""

from typing import Annotated

import pytest

from purvey import Computed, Model, Replace
from purvey.rest import RestResource
from purvey.testing import OperationFailed
from tests.sdk.rest.support import harness_for
from tests.sdk.rest.test_losses import Api

WRONG = "is not of the declared type"


class Args(Model):
    size: int = 1
    owner: str | None = None
    zone: Annotated[str | None, Replace()] = None
    tags: list[str] | None = None
    tier: Annotated[str | None, Computed()] = None


class State(Args):
    id: int
    host: str | None = None


class Disks(RestResource[Args, State]):
    create_route = "POST /disks"
    read_route = "GET /disks/{id}"
    update_route = "PATCH /disks/{id}"
    delete_route = "DELETE /disks/{id}"


def showing(**shown):
    api = Api()
    api.masks = shown
    return api, *harness_for(Disks, api)


@pytest.mark.parametrize(
    ("field", "value", "shown", "drifted"),
    [
        ("owner", "ann", {"id": 4, "login": "ann"}, {"id": 5, "login": "bob"}),
        ("zone", "north", ["north"], ["north", "south"]),
        ("tier", "gold", {"name": "Gold"}, {"name": "Free"}),
        ("tags", ["a"], [{"name": "a"}], [{"name": "a"}, {"name": "b"}]),
        ("tags", [], {}, {"a": 1}),
        ("owner", None, {"login": "nobody"}, {"login": "bob"}),
    ],
)
def test_another_form_of_the_programs_value_is_accepted_but_hides_no_drift(field, value, shown, drifted):
    api, harness, disk = showing(**{field: shown})
    harness.up(disk, inputs := {field: value})
    assert harness.refresh(disk).action == "same"
    api.masks = {field: drifted}
    with pytest.raises(OperationFailed, match=f"{field} {WRONG}"):
        harness.refresh(disk)
    assert harness.preview(disk, inputs).action == "same"


@pytest.mark.parametrize("owner", ["bob", None])
def test_an_update_that_had_no_effect_stays_in_the_plan(owner):
    api, harness, disk = showing(owner={"login": "ann"})
    harness.up(disk, {"owner": "ann"})
    with pytest.raises(OperationFailed, match=WRONG):
        harness.up(disk, {"owner": owner})
    assert harness.preview(disk, {"owner": owner}).action == "update"
    api.masks = {"owner": {"login": owner}}
    assert harness.up(disk, {"owner": owner}).state.owner == owner
    assert harness.refresh(disk).action == "same"


def test_a_list_that_was_empty_at_first_may_show_its_items_in_another_form():
    api, harness, disk = showing()
    harness.up(disk, {"tags": []})
    api.instead = lambda request: api.masks.update({"tags": [{"name": "a"}]} if request.content else {})
    assert harness.up(disk, {"tags": ["a"]}).state.tags == ["a"]
    assert harness.refresh(disk).action == "same"


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("shown", [[{"id": 4}], "4,5"])
def test_a_write_that_cannot_be_confirmed_does_not_block_the_delete(exists, shown):
    api, harness, disk = showing()
    if exists:
        harness.up(disk, {})
    api.masks = {"tags": shown}
    with pytest.raises(OperationFailed, match=f"tags {WRONG}"):
        harness.up(disk, {"tags": ["a"]})
    harness.destroy(disk)
    assert api.disk is None


def test_a_create_that_cannot_be_confirmed_fails_and_keeps_the_object():
    api, harness, disk = showing(size="unlimited")
    with pytest.raises(OperationFailed, match=f"size {WRONG}"):
        harness.up(disk, {"size": 5, "zone": "north"})
    assert harness.preview(disk, {"size": 5, "zone": "north"}).action == "update"
    harness.destroy(disk)
    assert api.disk is None


def test_an_empty_list_may_be_written_as_a_map():
    api, harness, disk = showing()
    harness.up(disk, {"tags": ["a"]})
    api.masks = {"tags": {}}
    assert harness.refresh(disk).state.tags == []
    assert harness.preview(disk, {"tags": ["a"]}).action == "update"


def test_an_output_does_not_go_stale():
    api, harness, disk = showing(host="a.test")
    harness.up(disk, {})
    api.masks = {"host": {"name": "b.test"}}
    with pytest.raises(OperationFailed, match=f"host {WRONG}"):
        harness.refresh(disk)


def test_what_the_program_leaves_to_the_server_may_have_any_type():
    api, harness, disk = showing(host=[1, 2], tier={"name": "free"})
    harness.up(disk, {})
    api.masks = {"host": [3], "tier": {"name": "gold"}}
    state = harness.refresh(disk).state
    assert (state.host, state.tier) == (None, None)


def test_an_omitted_input_that_would_replace_the_object_is_steady():
    _, harness, disk = showing(zone={"name": "north"})
    harness.up(disk, {})
    assert harness.refresh(disk).action == harness.preview(disk, {}).action == "same"
