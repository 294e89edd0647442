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
    for size, writes in ((2, 5), (3, 6)):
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


def imported(api, **values):
    api.disk = api.defaults | MINE | {"id": 1, "size": 1} | values
    harness, disk = harness_for(Disks, api)
    harness.import_(disk, "1")
    return harness, disk


class Merging(Api):
    """Keeps what an update leaves out. `react` may change the merged object, or answer in the server's place."""

    def __init__(self, react):
        super().__init__()
        self.react = react

    def __call__(self, request):
        if request.method != "PATCH":
            return super().__call__(request)
        body, self.writes = json.loads(request.content), self.writes + 1
        if isinstance(changes := self.react(body), Response):
            return changes
        self.disk |= body | changes
        return Response(200, json=self.disk)


@pytest.mark.parametrize("values", [{"tier": "gold"}, {"owner": "ann"}, {"note": "keep"}, {"net": {"mtu": 9000}}])
@pytest.mark.parametrize("origin", ["import", "create", "merge patch"])
def test_any_value_that_a_patch_resets_is_written_back(origin, values):
    api = Api(tier="free", owner="nobody", net={"mtu": 1500}, name="mine")
    if origin == "import":
        harness, disk = imported(api, **values)
    else:
        harness, disk = made(api, update_sends="patch" if origin == "merge patch" else None)
        api.disk |= values
    for size in (2, 3):
        harness.up(disk, MINE | {"size": size})
        assert api.disk.items() >= (values | {"size": size}).items()


def test_a_write_that_was_ignored_does_not_make_a_chosen_value_look_like_a_default():
    harness, disk = made(api := Api(tier="free"))
    api.disk["tier"] = "gold"
    api.instead = lambda request: Response(204) if request.method == "PATCH" else None
    with pytest.raises(OperationFailed, match="had no effect"):
        harness.up(disk, MINE | {"size": 2})
    api.instead = lambda request: None
    assert harness.up(disk, MINE | {"size": 2}).state.tier == "gold"


def test_a_reset_of_a_value_that_replies_leave_out_is_written_back():
    harness, disk = made(api := Api(backups=True))
    del api.disk["backups"]
    harness.up(disk, MINE | {"size": 2})
    assert api.disk["backups"] is False


def test_a_key_that_the_server_refuses_does_not_keep_an_input_from_being_written_back():
    harness, disk = imported(api := Api(tier="free", price=2), tier="gold", price=1)
    api.instead = lambda request: Response(400) if b"price" in request.content else None
    assert harness.up(disk, MINE | {"size": 2}).state.tier == "gold"


@pytest.mark.parametrize("status", [403, 500])
def test_an_update_fails_if_a_value_of_an_imported_object_cannot_be_written_back(status):
    harness, disk = imported(api := Api(tier="free"), tier="gold")
    api.instead = lambda request: Response(status) if b"gold" in request.content else None
    with pytest.raises(OperationFailed, match="has reset tier"):
        harness.up(disk, MINE | {"size": 2})


def test_the_servers_bookkeeping_costs_no_second_write():
    def books(number):
        return dict.fromkeys(("updatedAt", "version", "etag"), number) | {"meta": {"resourceVersion": number}}

    harness, disk = imported(api := Merging(lambda body: books(body["size"])), **books(1))
    harness.up(disk, MINE | {"size": 2})
    assert api.writes == 1


@pytest.mark.parametrize("key", ["price", "tier"])
@pytest.mark.parametrize("refuses", [False, True])
def test_a_value_that_follows_from_the_inputs_is_tried_only_once(key, refuses):
    api = Merging(lambda body: Response(422) if refuses and key in body else {key: f"for {body['size']}"})
    harness, disk = imported(api, **{key: "for 1"})
    for size, writes in ((2, 2), (3, 3)):
        harness.up(disk, MINE | {"size": size})
        assert (api.disk[key], api.writes) == (f"for {size}", writes)


def test_another_spelling_of_an_input_does_not_undo_the_update():
    def react(body):
        size = (body["megabytes"] - 24) // 1000 if "megabytes" in body else body["size"]
        return {"size": size, "megabytes": size * 1000 + 24}

    harness, disk = imported(api := Merging(react), megabytes=1024)
    for size, writes in ((2, 3), (3, 4)):
        assert (harness.up(disk, MINE | {"size": size}).state.size, api.writes) == (size, writes)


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


def listing(full, empty, *, others=()):
    """A disk that only a list shows. `others` are in that list at the time of the create."""

    def answer(request):
        items = [it for it in (api.disk, *api.others) if it]
        return Response(200, json=api.glitch(full(items) if items else empty)) if request.method == "GET" else None

    api = Api()
    api.instead, api.others, api.glitch = answer, others, lambda reply: reply
    harness, disk = made(api, **LISTED)
    api.others = ()
    return api, harness, disk


def data(items):
    return {"data": items}


def coded(items):
    return {"code": 0, "data": items}


OTHERS = [{"id": 9}]


@pytest.mark.parametrize(
    ("full", "empty", "others", "reply"),
    [
        *((list, [], others, reply) for others in ((), OTHERS) for reply in ({}, data(None))),
        (data, data([]), (), data(None)),
        (data, data([]), (), data(None) | {"included": []}),
        (data, data([]), OTHERS, {}),
        (data, data(None), (), {}),
        (data, data(None), OTHERS, {"other": None}),
        (data, data([]), OTHERS, data(None)),
        (coded, coded(None), (), {"code": 500, "data": None}),
    ],
)
def test_a_reply_with_no_list_is_not_taken_for_an_empty_list(full, empty, others, reply):
    api, harness, disk = listing(full, empty, others=others)
    api.glitch = lambda _: reply
    for operation in (harness.refresh, harness.destroy):
        with pytest.raises(OperationFailed, match="answered with no list"):
            operation(disk)
    api.glitch = lambda reply: reply
    assert harness.refresh(disk).action == "same"


@pytest.mark.parametrize(
    ("full", "empty", "others"),
    [
        (list, None, ()),
        (data, {}, ()),
        (data, data(None), ()),
        (coded, coded(None), ()),
        (lambda items: {"accounts": items}, {"accounts": None}, ()),
        (data, {"total": 0}, OTHERS),
    ],
)
@pytest.mark.parametrize("operation", ["refresh", "destroy"])
def test_an_empty_list_is_known_by_the_form_of_earlier_replies(full, empty, others, operation):
    api, harness, disk = listing(full, empty, others=others)
    api.disk = None
    assert getattr(harness, operation)(disk).action == "delete"


def test_the_last_object_of_a_list_that_was_never_seen_empty_can_be_deleted():
    api, harness, disk = listing(data, data(None), others=OTHERS)
    harness.destroy(disk)
    assert api.disk is None


def test_a_delete_is_sent_although_the_list_is_null():
    api, harness, disk = listing(data, data(None))
    api.glitch = lambda _: data(None)
    harness.destroy(disk)
    assert api.disk is None


@pytest.mark.parametrize(
    ("paging", "first", "later"),
    [
        ("cursor={next}", {"data": OTHERS, "next": "b"}, {}),
        ("cursor={nxet}", {"data": OTHERS, "next": "b"}, None),
        ("paeg={page}", {"data": OTHERS, "total": 2}, {"data": OTHERS, "total": 2}),
    ],
)
def test_an_object_on_a_page_that_never_came_does_not_count_as_gone(paging, first, later):
    harness, disk = made(api := Api(), paging=paging, **LISTED)
    api.instead = lambda request: Response(200, json=later if request.url.query else first)
    with pytest.raises(OperationFailed, match=r"no list|more pages"):
        harness.refresh(disk)


@pytest.mark.parametrize(
    "replies",
    [
        [Response(202), Response(202), Response(409), Response(404)],
        [Response(202), Response(204)],
        [Response(200, json={"status": "deleting"}), Response(410)],
        [Response(202, headers={"Location": "/v1/jobs/7"}), Response(404), Response(202), Response(404)],
        [Response(202, headers={"Location": "/v1/jobs/7"}), Response(200, json={"id": 7, "status": "done"})],
        [Response(204)],
    ],
)
def test_a_delete_that_no_read_can_confirm_is_repeated_until_the_server_has_finished(replies):
    harness, disk = made(api := Api(), read_route=None)
    left = iter(replies)
    api.instead = lambda request: next(left)
    harness.destroy(disk)
    assert list(left) == []


def test_a_delete_that_is_only_ever_accepted_leaves_the_object_in_the_stack():
    harness, disk = made(api := Api(), read_route=None, poll_timeout=0.05)
    api.instead = lambda request: Response(202)
    with pytest.raises(OperationFailed, match="only a 404"):
        harness.destroy(disk)
    api.instead = lambda request: None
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
