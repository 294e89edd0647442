"""The handlers that a plan's resources inherit, against an API in memory."""

import types
from contextlib import contextmanager

import httpx
import pytest
from httpx import Response

from purvey import Model, Provider, ProviderError, Resource, RetryLater
from purvey.rest import RestResource
from purvey.testing import Harness, OperationFailed, check_lifecycle
from purvey_codegen.from_openapi.memory import import_package
from purvey_codegen.from_openapi.reader import read_plan
from tests.codegen.from_openapi.support import SHOP, Shop

WIDGET, CUP = "shop:index:Widget", {"store_id": 1, "display_name": "cup"}


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(RestResource, "poll_interval", 0)


def package(**settings):
    plan = read_plan(str(SHOP))
    plan.resources["Widget"] = plan.resources["Widget"].model_copy(update=settings)
    return import_package("shop", plan)


@contextmanager
def serving(shop, **settings):
    with Harness(package(**settings).provider, clients={httpx.Client: shop.client}) as harness:
        yield harness


@pytest.fixture
def harness(shop):
    with serving(shop) as found:
        yield found


def keyed_by(field):
    return {
        it: f"{method} /stores/{{store_id}}/widgets/{{{field}}}"
        for it, method in (("read", "GET"), ("update", "PATCH"), ("delete", "DELETE"))
    }


def test_the_public_surface():
    """A name may be added here, and never removed."""
    routes = {f"{name}_route" for name in ("create", "read", "update", "delete", "collection")}
    settings = {"create_fields", "update_fields", "update_sends", "envelope", "form", "paging", "witnesses"}
    settings |= {"singleton", "reset_to", "renames", "if_match", "idempotency_key", "headers", "media_type"}
    settings |= {"absent_when", "deleted_when", "absent_statuses", "absent_if_empty", "ready_when", "failed_when"}
    settings |= {"job_route", "job_done_when", "job_failed_when", "job_result", "poll_interval", "poll_timeout"}
    names = {*vars(RestResource), *RestResource.__annotations__} - set(dir(Resource))
    public = {name for name in names if name[0] != "_"}
    assert public == routes | settings | {"api", "request", "pages", "created_status", "created_at"}


def test_the_lifecycle(shop):
    parts = [{"part_name": "lid", "parts": [{"part_name": "knob"}]}]
    steps = [CUP | {"pin": "a long secret", "state": "sold"}, CUP | {"parts": parts, "note": "new"}, CUP | {"size": 2}]
    fields = read_plan(str(SHOP)).resources["Widget"].fields
    fields["size"] = fields["size"].model_copy(update={"replaces": True})
    check_lifecycle(package(fields=fields).provider, WIDGET, steps, clients={httpx.Client: shop.client})
    assert shop.sent("POST")[0] == {"displayName": "cup", "state": "sold", "pin": "a long secret"}
    assert shop.sent("PATCH")[0]["parts"] == [{"partName": "lid", "parts": [{"partName": "knob"}]}]
    assert shop.widgets == {}


class LabelArgs(Model):
    name: str


ROUTES = {"create_route": "POST /labels", "delete_route": "DELETE /labels/{name}"}


@pytest.mark.parametrize(
    ("routes", "base_url", "message"),
    [
        ({"create_route": "POST /labels"}, "http://shop.test", "Label has no delete_route; set it in the class"),
        ({"delete_route": "DELETE /labels/{name}"}, "http://shop.test", "Label has no create_route"),
        (ROUTES | {"delete_route": "DELETE /a/{nam}", "id": "{name}"}, "http://shop.test", "'nam'.*did you mean"),
        (ROUTES | {"renames": {"name": "name"}}, "http://shop.test", "needs an update_route"),
        (ROUTES | {"create_route": "/labels"}, "http://shop.test", "must start with an HTTP method"),
        (ROUTES, "", "the httpx.Client needs a base_url"),
    ],
)
def test_a_mistake_in_the_setup_is_explained_before_anything_is_created(routes, base_url, message):
    provider, sent = Provider("shop", version="1.0.0"), []

    @provider.client
    def connect() -> httpx.Client:
        return httpx.Client(base_url=base_url, transport=httpx.MockTransport(sent.append))

    label = types.new_class("Label", (RestResource[LabelArgs],), {}, lambda it: it.update(routes, __module__=__name__))
    provider.resource(label)
    with Harness(provider) as harness, pytest.raises(OperationFailed, match=message):
        harness.up(label, {"name": "bug"})
    assert sent == []


def test_the_apis_id_has_a_name_of_its_own(harness):
    step = harness.up(WIDGET, CUP)
    assert (step.id, step.state.widget_id) == ("1/1", "w-1")


@pytest.mark.parametrize(
    ("sends", "body"),
    [
        ("inputs", {"displayName": "cup", "price": 2, "note": None}),
        ("everything", {"displayName": "cup", "price": 2, "note": None, "state": "sold", "id": "w-1", "number": 1}),
        ("patch", {"price": 2, "note": None}),
    ],
)
def test_what_an_update_sends(shop, sends, body):
    with serving(shop, update_sends=sends) as harness:
        harness.up(WIDGET, CUP | {"note": "old"})
        shop.widgets[1]["state"] = "sold"
        harness.up(WIDGET, CUP | {"price": 2})
    assert shop.sent("PATCH") == [body]


def test_an_update_that_the_server_ignores_fails(shop, harness):
    harness.up(WIDGET, CUP | {"state": "on-sale"})
    shop.answer("PATCH", Response(204))
    with pytest.raises(OperationFailed, match='state should be "sold"'):
        harness.up(WIDGET, CUP | {"state": "sold"})


def test_a_field_that_only_updates_take_is_set_after_the_create(shop):
    fields = read_plan(str(SHOP)).resources["Widget"].fields
    fields["note"].use.remove("create")
    with serving(shop, fields=fields) as harness:
        assert harness.up(WIDGET, CUP | {"note": "late"}).state.note == "late"
    assert shop.sent("POST") == [{"displayName": "cup"}]


def test_a_wrong_key_touches_no_other_object(shop):
    other = dict(shop.add(displayName="theirs", size=9))
    with serving(shop, **keyed_by("size")) as harness:
        shop.answer("GET", Response(404))
        with pytest.raises(OperationFailed, match="whose size is 9"):
            harness.up(WIDGET, CUP | {"size": 1})
        for operation in (lambda: harness.up(WIDGET, CUP | {"size": 1}), lambda: harness.destroy(WIDGET)):
            with pytest.raises(OperationFailed, match="left alone"):
                operation()
        assert (shop.widgets[1], shop.sent("DELETE"), shop.sent("PATCH")) == (other, [], [])
        del shop.widgets[1]


def test_a_key_that_has_passed_to_another_object_is_left_alone(shop, harness):
    harness.up(WIDGET, CUP)
    shop.widgets[1]["id"] = "another"
    with pytest.raises(OperationFailed, match="another object"):
        harness.destroy(WIDGET)
    assert harness.refresh(WIDGET).action == "delete"
    assert 1 in shop.widgets


def test_a_named_object_that_exists_is_not_taken_over(shop):
    shop.add(size=1)
    with serving(shop, **keyed_by("size")) as harness, pytest.raises(OperationFailed, match="exists already"):
        harness.up(WIDGET, CUP | {"size": 1})
    assert shop.sent("POST") == []


@pytest.mark.parametrize("sign", [{"created_status": 201}, {"created_at": "made"}])
def test_a_post_that_adopts_is_refused(shop, sign):
    old = shop.add(made="2020-01-01T00:00:00Z")
    shop.answer("POST", Response(200, json={"data": old}, headers={"Date": "Wed, 01 Jan 2020 00:01:00 GMT"}))
    with serving(shop, **sign) as harness, pytest.raises(OperationFailed, match="widgets/1, which existed already"):
        harness.up(WIDGET, CUP)
    assert 1 in shop.widgets


def test_a_404_is_believed_only_if_the_collection_answers(shop, harness):
    harness.up(WIDGET, CUP)
    for operation in (harness.refresh, harness.destroy):
        shop.answer("GET", Response(404))
        shop.answer("GET", Response(404))
        with pytest.raises(OperationFailed, match="may only lack the permission"):
            operation(WIDGET)
    shop.answer("DELETE", Response(404))
    with pytest.raises(OperationFailed, match="yet it exists"):
        harness.destroy(WIDGET)
    shop.widgets.clear()
    assert harness.refresh(WIDGET).action == "delete"


@pytest.mark.parametrize("reply", [Response(503), Response(303, headers={"Location": "/a"}), httpx.ReadTimeout("late")])
def test_a_post_that_may_have_worked_is_not_repeated(shop, harness, reply):
    shop.answer("POST", reply)
    with pytest.raises(OperationFailed, match="may have acted on it"):
        harness.up(WIDGET, CUP)
    assert len(shop.sent("POST")) == 1


def test_a_rate_limit_is_waited_out_and_creates_once(shop, harness):
    for method in ("POST", "GET"):
        shop.answer(method, Response(429, headers={"Retry-After": "0"}))
    assert harness.up(WIDGET, CUP).state.number == 1
    assert list(shop.widgets) == [1]


def test_a_read_on_a_closed_connection_is_sent_again(shop, harness):
    shop.answer("GET", httpx.ReadError("closed"))
    assert harness.up(WIDGET, CUP).state.number == 1


def test_the_key_may_come_in_a_location_header(shop, harness):
    shop.add(displayName="cup")
    shop.answer("POST", Response(201, headers={"Location": "/v1/stores/1/widgets/1"}))
    assert harness.up(WIDGET, CUP).id == "1/1"


@pytest.mark.parametrize("location", ["/v1/jobs/1", "/v1/stores/2/widgets/1", "/"])
def test_a_location_that_leads_elsewhere_gives_no_key(shop, harness, location):
    shop.add(displayName="theirs")
    shop.answer("POST", Response(202, headers={"Location": location}))
    shop.answer("GET", Response(200, json={"id": 1, "number": 1, "status": "done"}))
    with pytest.raises(OperationFailed, match="lacks its number"):
        harness.up(WIDGET, CUP)


def test_a_key_too_large_for_pulumi_is_named_and_works_as_a_string(shop, harness):
    large = shop.widgets[2**53 + 1] = {"number": 2**53 + 1, "displayName": "cup"}
    shop.answer("POST", Response(201, json={"data": large}))
    with pytest.raises(OperationFailed, match=r"made /stores/1/widgets/9007199254740993, .* a string"):
        harness.up(WIDGET, CUP)
    fields = read_plan(str(SHOP)).resources["Widget"].fields
    fields["number"].type = "string"
    with serving(shop, fields=fields) as mended:
        assert mended.import_(WIDGET, "1/9007199254740993").state.display_name == "cup"


@pytest.mark.parametrize("mask", ["****", "sk-****cdef", "sk-...cdef", "[REDACTED]"])
def test_a_secret_that_is_shown_once_outlives_its_mask(shop, mask):
    fields = read_plan(str(SHOP)).resources["Widget"].fields
    fields["pin"].use = ["read"]
    shop.answer("POST", Response(201, json={"data": shop.add(displayName="cup", pin=mask) | {"pin": "sk-0123cdef"}}))
    with serving(shop, fields=fields) as harness:
        assert harness.up(WIDGET, CUP).state.pin == harness.refresh(WIDGET).state.pin == "sk-0123cdef"


def test_an_object_in_a_form_is_json(shop):
    rest = type("Form", (RestResource,), {"form": True})(api=shop.client)
    shop.answer("POST", Response(204))
    rest.request("POST /a", body={"a": {"on": True}, "b": [1, {"c": None}]})
    fields = httpx.QueryParams(shop.requests[0].content).multi_items()
    assert fields == [("a", '{"on": true}'), ("b", "1"), ("b", '{"c": null}')]


def test_an_object_with_no_read_is_found_in_its_list(shop):
    shop.add(), shop.add()
    with serving(shop, read=None, collection="GET /stores/{store_id}/widgets", paging="cursor={meta.nextCursor}") as it:
        it.up(WIDGET, CUP)
        shop.widgets[3]["displayName"] = "mug"
        assert it.refresh(WIDGET).state.display_name == "mug"


def test_a_field_of_another_type_than_promised_is_left_out(shop, harness):
    shop.add(displayName="cup", parts="none")
    step = harness.import_(WIDGET, "1/1")
    assert (step.state.display_name, step.state.parts) == ("cup", None)
    assert "parts is not of the declared type" in str(step.logs)


def test_functions(shop, harness):
    shop.add(displayName="a"), shop.add(displayName="b")
    found = harness.call("shop:index:listWidgets", {"id": 1, "min_size": 2}).value
    assert [it.display_name for it in found] == ["a", "b"]
    assert dict(shop.requests[-1].url.params) == {"minSize": "2", "cursor": "1"}


def test_a_value_stays_in_its_step_of_the_path(shop, harness):
    harness.up("shop:index:Secret", {"name": "../a b?c#{d}", "value": "hidden value"})
    assert shop.requests[-1].url.raw_path == b"/v1/secrets/..%2Fa%20b%3Fc%23%7Bd%7D"
    with pytest.raises(OperationFailed, match="needs a value for name"):
        harness.up("shop:index:Secret", {"name": "..", "value": "hidden value"}, name="dots")


@pytest.mark.parametrize(
    ("config", "header", "query"),
    [
        ({"token": "t"}, "Bearer t", b""),
        ({"username": "a", "password": "b"}, "Basic YTpi", b""),
        ({"api_key": "k"}, None, b"key=k"),
    ],
)
def test_the_credentials(config, header, query):
    with package().Config(base_url="http://127.0.0.1:9", **config).client() as client:
        request = next((client.auth or httpx.Auth()).auth_flow(client.build_request("GET", "/a")))
    assert (request.url.path, request.headers.get("Authorization"), request.url.query) == ("/v1/a", header, query)


@pytest.mark.parametrize(
    "reply",
    [
        Response(302, headers={"Location": "http://127.0.0.1:10/a"}),
        Response(200, json=[{}], headers={"Link": '<http://127.0.0.1:10/a>; rel="next"'}),
    ],
    ids=["redirect", "link"],
)
def test_nothing_goes_to_another_origin(shop, reply):
    shop.client.follow_redirects = True
    shop.answer("GET", reply)
    with pytest.raises(ProviderError, match="gets no credentials"):
        list(RestResource(api=shop.client).pages("GET /a"))
    assert len(shop.requests) == 1


def test_only_reads_follow_a_redirect_to_another_path(shop):
    rest, moved = RestResource(api=shop.client), Response(307, headers={"Location": "/v1/stores/1/widgets/1"})
    shop.add()
    shop.answer("GET", moved)
    assert rest.request("GET /old")["data"]["number"] == 1
    shop.answer("DELETE", moved)
    with pytest.raises(ProviderError, match="was not followed"):
        rest.request("DELETE /old")


@pytest.mark.parametrize(
    ("paging", "pages", "last"),
    [
        ("page={page}", [[1], [1], [2], []], "page=3"),
        ("page={page}", [[1], [2], [2]], "page=2"),
        ("page={page}", [[1, 2], [1], [2]], "page=2"),
        ("offset={count}", [[1], [2], []], "offset=2"),
        ("{next}", [{"items": [{"a": 1}], "next": "?at=x"}, {"items": [{"a": 2}], "next": None}], "at=x"),
    ],
)
def test_paging(shop, paging, pages, last):
    for page in pages:
        shop.answer("GET", Response(200, json=page))
    assert len(list(RestResource(api=shop.client).pages("GET /a", paging=paging))) == 2
    assert shop.requests[-1].url.query.decode() == last


def test_errors_are_the_servers_words_on_one_line(shop):
    rest = RestResource(api=shop.client)
    shop.answer("PUT", Response(422, json={"detail": [{"loc": ["body", "pin"], "msg": "too\nshort", "input": "123"}]}))
    with pytest.raises(ProviderError, match=r"^PUT /v1/a failed with status 422: body.pin: too short$"):
        rest.request("PUT /a")
    times = {"Date": "Wed, 01 Jan 2020 00:00:00 GMT", "Retry-After": "Wed, 01 Jan 2020 00:00:30 GMT"}
    shop.answer("GET", Response(429, headers=times))
    with pytest.raises(RetryLater) as raised:
        rest.request("GET /a")
    assert raised.value.after == 30


def test_a_client_whose_base_url_has_no_host_is_accepted():
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json={"id": 7}))
    client = httpx.Client(base_url="mock://", transport=transport)
    assert RestResource(api=client).request("GET /labels/7") == {"id": 7}
