"""Replies that could make a stack lose a value or an object, although no setting is wrong."""

import json
from typing import Annotated

import pytest
from httpx import Response

from purvey import Computed, Model, Replace, Secret, Unreadable
from purvey.rest import RestResource
from purvey.testing import OperationFailed
from tests.sdk.rest.support import harness_for

MINE = {"name": "mine"}
LISTED = {"read_route": None, "collection_route": "GET /disks", "poll_timeout": 0.3}


class Args(Model):
    name: Annotated[str, Replace()]
    size: int = 1
    tier: Annotated[str | None, Computed()] = None
    password: str | None = None
    pin: Annotated[Secret[str] | None, Unreadable()] = None
    phrase: Annotated[Secret[str] | None, Computed()] = None


class State(Args):
    id: int
    status: str | None = None


class Disks(RestResource[Args, State]):
    create_route = "POST /disks"
    read_route = "GET /disks/{id}"
    update_route = "PATCH /disks/{id}"
    delete_route = "DELETE /disks/{id}"


class Api:
    """Holds one object. Every write replaces it, and fills in the defaults."""

    def __init__(self, **defaults):
        self.defaults, self.disk, self.masks, self.writes = defaults, None, {}, 0
        self.instead = lambda request: None

    def __call__(self, request):
        if reply := self.instead(request):
            return reply
        if request.content:
            self.disk, self.writes = self.defaults | json.loads(request.content) | {"id": 1}, self.writes + 1
        elif request.method == "DELETE":
            self.disk = None
        if not self.disk:
            return Response(204 if request.method == "DELETE" else 404)
        shown = self.disk | self.masks
        return Response(200, json=[shown] if request.method == "GET" and request.url.path.endswith("s") else shown)


def made(api, inputs=MINE, **settings):
    harness, disk = harness_for(Disks, api, **settings)
    harness.up(disk, inputs)
    return harness, disk


@pytest.mark.parametrize("first", [MINE, MINE | {"tier": "gold"}])
def test_what_a_patch_resets_is_written_back_and_not_reset_again(first):
    harness, disk = made(api := Api(tier="free", owner="nobody"), first)
    api.disk |= {"tier": "gold", "owner": "ann", "note": "keep"}
    for size, writes in ((2, 3), (3, 4)):
        assert harness.up(disk, MINE | {"size": size}).state.tier == "gold"
        assert (api.disk["owner"], api.disk["note"], api.disk["size"], api.writes) == ("ann", "keep", size, writes)


def test_a_reset_that_cannot_be_undone_fails_the_update():
    harness, disk = made(api := Api(tier="free"))
    api.disk["tier"] = "gold"
    api.instead = lambda request: Response(403) if b"gold" in request.content else None
    with pytest.raises(OperationFailed, match="has reset tier"):
        harness.up(disk, MINE | {"size": 2})


def test_a_value_that_the_server_derives_anew_is_no_reset():
    harness, disk = made(api := Api(tier="small"))
    api.defaults["tier"] = "large"
    assert (harness.up(disk, MINE | {"size": 2}).state.tier, api.writes) == ("large", 2)


@pytest.mark.parametrize(
    ("field", "mask"), [("pin", "$2b$12$hash"), ("phrase", "hu***r2"), ("phrase", "xxxxxx"), ("password", "********")]
)
def test_a_changed_password_is_output_and_not_its_mask(field, mask):
    api = Api()
    api.masks = {field: mask}
    harness, disk = made(api, MINE | {field: "the first"})
    assert getattr(harness.up(disk, MINE | {field: "the second"}).state, field) == "the second"
    assert harness.refresh(disk).action == "same"


@pytest.mark.parametrize("mask", ["$encrypted$", "<sensitive>", "(sensitive value)", "__REDACTED__"])
def test_a_put_sends_no_mask_but_keeps_what_only_resembles_one(mask):
    api, kept = Api(phrase="the server's"), {"token_scope": "*", "password_hint": "my dog...", "view": "HIDDEN"}
    api.masks = {"phrase": mask}
    harness, disk = made(api, update_route="PUT /disks/{id}")
    api.disk |= kept
    harness.up(disk, MINE | {"size": 2})
    assert api.disk.items() >= (kept | {"phrase": "the server's"}).items()


@pytest.mark.parametrize(
    ("key", "spell"),
    [
        *((key, "{}-01-01T00:00:00Z".format) for key in ("inserted_at", "CreatedAt", "timeCreated", "createdDateTime")),
        ("created", "Tue, 01 Jan {} 00:00:00 GMT".format),
        ("created", "{}-01-01 00:00:00 UTC".format),
        ("meta", lambda year: {"created": f"{year}-01-01T00:00:00Z"}),
    ],
)
def test_a_reused_number_is_known_by_any_usual_time_of_creation(key, spell):
    harness, disk = made(api := Api(**{key: spell(2030)}))
    api.disk[key] = spell(2031)
    with pytest.raises(OperationFailed, match="another object"):
        harness.destroy(disk)
    assert api.disk


@pytest.mark.parametrize(
    ("settings", "reply"),
    [
        ({}, Response(200, json={"status": "error", "message": "the database is down"})),
        ({}, Response(200, json={"status": 404})),
        (LISTED, Response(200, text="null")),
        (LISTED, Response(200)),
        (LISTED, Response(202, json={})),
        (LISTED, Response(200, json={"items": [{"id": 9}], "total_pages": 3})),
        (LISTED, Response(200, json=[{"id": 9}], headers={"X-Next-Page": "2"})),
        (LISTED, Response(200, json=[{"id": 9}], headers={"Content-Range": "0-0/9"})),
    ],
)
def test_a_reply_that_says_nothing_of_the_object_is_not_believed(settings, reply):
    harness, disk = made(api := Api(), **settings)
    api.instead = lambda request: reply if request.method == "GET" else None
    for operation in (harness.refresh, harness.destroy):
        with pytest.raises(OperationFailed, match="GET"):
            operation(disk)
    assert api.disk


def test_a_list_may_be_null_after_the_last_delete():
    harness, disk = made(api := Api(), **LISTED)
    api.instead = lambda request: None if api.disk else Response(200, text="null")
    harness.destroy(disk)
    assert api.disk is None


def test_an_error_in_a_200_fails_a_delete_that_no_read_can_confirm():
    harness, disk = made(api := Api(), read_route=None)
    api.instead = lambda request: Response(200, json={"status": "error", "message": "locked"})
    with pytest.raises(OperationFailed, match="locked"):
        harness.destroy(disk)


def test_a_create_may_answer_with_a_list_of_the_one_object():
    api = Api()
    harness, disk = harness_for(Disks, lambda it: Response(201, json=[api(it).json()]) if it.content else api(it))
    assert harness.up(disk, MINE).id == "1"


def test_a_delete_waits_for_as_long_as_the_object_says_that_it_is_going():
    harness, disk = made(api := Api())
    going = Response(200, json=api.disk | {"status": "Deleting"})
    replies = iter([going] * 60)
    api.instead = lambda request: None if api.disk else next(replies, None)
    harness.destroy(disk)
    assert list(replies) == []
