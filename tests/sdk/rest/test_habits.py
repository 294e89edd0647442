"""Single habits of real APIs, and the mistakes that they invite."""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import httpx
import pytest
from httpx import Response

from purvey import Context, Model, ProviderError, Remote, Replace
from purvey.rest import RestResource
from purvey.testing import Harness, OperationFailed
from tests.sdk.rest.support import Member, MemberArgs, Settings, Teams, client, harness_for
from tests.simulation.rest_provider import Things, provider_with, settings_for
from tests.simulation.rest_server import MASK, Habits, Server

MINE = {"name": "mine"}


def serving(settings=(), **habits):
    server = Server(Habits(**habits))
    provider, thing = provider_with(settings_for(server.habits) | dict(settings))
    server.api = server.client()
    return server, Harness(provider, clients={httpx.Client: server.api}), thing


def on(method, reply):
    return lambda request: reply if request.method == method else None


def edited(server, change):
    """Makes `change` edit the JSON of each reply that holds an object."""

    def after(request, response):
        data = response.json() if response.content else None
        return Response(response.status_code, json=change(data)) if isinstance(data, dict) else response

    server.after = after


class TestAbsence:
    @pytest.mark.parametrize("body", [b"null", b"", b"{}", b"[]", b'{"error": "down"}', b'{"hello": 1}', b"<html>"])
    def test_a_read_that_shows_no_object_is_an_error(self, body):
        server, harness, thing = serving()
        harness.up(thing, MINE)
        server.before = on("GET", Response(200, content=body))
        for operation in (harness.refresh, harness.destroy):
            with pytest.raises(OperationFailed, match="GET /v1/things/1"):
                operation(thing)

    @pytest.mark.parametrize("reply", [Response(204), Response(200, json={"deleted": False})])
    def test_a_delete_that_leaves_the_object_fails(self, reply):
        server, harness, thing = serving()
        harness.up(thing, MINE)
        server.before = on("DELETE", reply)
        with pytest.raises(OperationFailed, match="still there"):
            harness.destroy(thing)

    def test_a_usual_flag_ends_a_delete_with_no_setting(self):
        server, harness, thing = serving({"absent_when": {}}, absence="flag")
        harness.up(thing, MINE)
        harness.destroy(thing)
        assert server.live == {}

    def test_an_object_that_no_read_has_seen_is_still_deleted(self):
        server, harness, thing = serving()
        server.before = on("GET", Response(404))
        with pytest.raises(OperationFailed, match="is not found"):
            harness.up(thing, MINE)
        harness.destroy(thing)
        assert server.live == {}

    def test_a_new_address_is_believed_once_the_object_has_been_seen_there(self):
        server, harness, thing = serving()
        harness.up(thing, MINE)
        server.api.base_url = "http://elsewhere.test/v1"
        with pytest.raises(OperationFailed, match="address has changed"):
            harness.refresh(thing)
        server.api.base_url = "http://alias.test/v1"
        assert harness.refresh(thing).action == "same"
        server.things[1]["deleted"] = True
        assert harness.refresh(thing).action == "delete"

    def test_another_servers_object_with_the_same_number_is_left_alone(self):
        server, harness, thing = serving({"created_at": ""})
        harness.up(thing, MINE)
        server.api.base_url, server.things[1]["name"] = "http://staging.test/v1", "theirs"
        with pytest.raises(OperationFailed, match="address has changed"):
            harness.destroy(thing)
        assert server.count("DELETE") == 0

    @pytest.mark.parametrize(
        ("time", "action"),
        [("2030-01-01T01:01:00.250+01:00", "same"), (1893456060, "same"), ("2030-01-01T00:01:01Z", "delete")],
    )
    def test_times_of_creation_are_compared_as_times(self, time, action):
        server, harness, thing = serving()
        harness.up(thing, MINE)
        server.things[1]["created_at"] = time
        assert harness.refresh(thing).action == action


class TestCreates:
    @pytest.mark.parametrize("reply", [Response(201, text="2\n"), Response(201, json="2"), Response(201, json=2)])
    def test_a_bare_id(self, reply):
        server, harness, thing = serving()
        server.add({"name": "theirs"})
        server.after = lambda request, response: reply if request.method == "POST" else response
        assert harness.up(thing, MINE).id == "2"

    @pytest.mark.parametrize("reply", [Response(201, json=1), Response(202, json={"id": 1})], ids=["count", "job"])
    def test_a_number_that_leads_to_a_stranger_is_not_taken_for_the_id(self, reply):
        server, harness, thing = serving()
        server.add({"name": "theirs", "enabled": True, "size": 1})
        server.after = lambda request, response: reply if request.method == "POST" else response
        with pytest.raises(OperationFailed, match="left alone"):
            harness.up(thing, MINE)

    def test_a_202_may_hold_a_value_that_is_shown_once(self):
        server, harness, thing = serving()
        reply = Response(202, json={"id": 1, "token": "only-here", "created_at": "2031-01-01T00:00:00Z"})
        server.after = lambda request, response: reply if request.method == "POST" else response
        harness.up(thing, MINE)
        assert harness.refresh(thing).state.token == "only-here"

    def test_an_error_in_a_200_is_shown(self):
        server, harness, thing = serving()
        server.before = on("POST", Response(200, json={"ok": False, "error": "over quota", "id": 9}))
        with pytest.raises(OperationFailed, match="over quota"):
            harness.up(thing, MINE)

    def test_a_named_object_is_found_after_a_lost_reply(self):
        server, harness, thing = serving(key="name")
        server.after = lambda request, response: Response(504) if request.method == "POST" else response
        assert (harness.up(thing, MINE).id, server.count("POST")) == ("mine", 1)

    @pytest.mark.parametrize("status", [500, 502, 504])
    def test_retry_after_does_not_repeat_a_create_that_may_have_worked(self, status):
        server, harness, thing = serving()
        server.after = lambda request, response: Response(status, headers={"Retry-After": "0"})
        with pytest.raises(OperationFailed, match="may have acted"):
            harness.up(thing, MINE)
        assert len(server.live) == 1

    @pytest.mark.parametrize("slow", ["location", "operation", "job"])
    @pytest.mark.parametrize("key", ["number", "name"])
    def test_a_failed_job_records_nothing(self, slow, key):
        server, harness, thing = serving(slow=slow, key=key)
        server.failing = True
        with pytest.raises(OperationFailed, match="out of capacity"):
            harness.up(thing, MINE)
        server.failing = False
        assert harness.up(thing, MINE).action == "create"

    def test_an_object_that_a_failed_job_leaves_behind_is_recorded(self):
        server, harness, thing = serving(slow="job", key="name")
        server.failing = True

        def leave_it_behind(request):
            if "jobs" in request.url.path and not server.things:
                server.add(MINE)

        server.before = leave_it_behind
        with pytest.raises(OperationFailed, match="out of capacity"):
            harness.up(thing, MINE)
        server.failing = False
        harness.destroy(thing)
        assert (len(server.things), server.live) == (1, {})

    @pytest.mark.parametrize("slow", ["location", "operation", "job"])
    @pytest.mark.parametrize("then", ["up", "refresh", "destroy"])
    def test_a_job_that_outlasts_the_wait_is_recorded(self, slow, then):
        server, harness, thing = serving(slow=slow)
        server.add({"name": "theirs"})
        server.before = on("GET", Response(500))
        with pytest.raises(OperationFailed, match="jobs/1"):
            harness.up(thing, MINE)
        server.before = lambda request: None
        if then == "up":
            with pytest.raises(OperationFailed, match=r"stand-in.*up --refresh"):
                harness.up(thing, MINE)
            harness.refresh(thing)
            assert harness.up(thing, MINE).state.token == "token-of-2"
        elif then == "refresh":
            assert harness.refresh(thing).id == "2"
        harness.destroy(thing)
        assert (list(server.live), len(server.things)) == ([1], 2)

    def test_a_job_may_redirect_to_the_object(self):
        server, harness, thing = serving(slow="location")
        moved = Response(303, headers={"Location": "/v1/things/1"})
        server.after = lambda request, it: moved if "jobs" in request.url.path and it.status_code == 200 else it
        assert harness.up(thing, MINE).id == "1"

    def test_a_wait_ends_at_the_setting_poll_timeout(self):
        server, harness, thing = serving({"poll_timeout": 0.05}, slow="status")
        server.frozen = True
        with pytest.raises(OperationFailed, match=r"timed out.*status is 'starting'"):
            harness.up(thing, MINE)


class TestUpdates:
    def test_reads_that_stay_stale_do_not_overrule_the_reply(self):
        server, harness, thing = serving(terse=True)
        harness.up(thing, MINE)
        server.before = on("GET", server.api.get("/things/1"))
        state = harness.up(thing, MINE | {"title": "new", "enabled": False}).state
        assert (state.title, state.enabled) == ("new", False)

    def test_a_reply_that_describes_something_else_is_not_taken_for_the_object(self):
        server, harness, thing = serving()
        harness.up(thing, MINE)
        server.after = lambda request, it: Response(200, json={"id": 9, "size": 0}) if request.method == "PATCH" else it
        step = harness.up(thing, MINE | {"size": 2})
        assert (step.id, step.state.number, step.state.size) == ("1", 1, 2)

    def test_a_put_sends_no_mask_of_a_key_that_no_field_declares(self):
        server, harness, thing = serving(update="put")
        harness.up(thing, MINE)
        server.things[1] |= {"hook": {"url": "a", "signing": MASK}, "api_key": "sk-...9f", "about": "so ... *** on"}
        harness.up(thing, MINE | {"size": 2})
        assert [server.things[1].get(key) for key in ("hook", "api_key", "about")] == [
            {"url": "a"},
            None,
            "so ... *** on",
        ]

    def test_a_refusal_for_another_reason_drops_no_key(self):
        server, harness, thing = serving(update="put")
        harness.up(thing, MINE)
        server.before = on("PUT", Response(422, json={"message": "'color' does not go with this size"}))
        with pytest.raises(OperationFailed, match="does not go"):
            harness.up(thing, MINE | {"size": 2})
        assert server.count("PUT") == 1

    def test_a_failed_update_that_added_an_input_is_rolled_back(self):
        server, harness, thing = serving()
        harness.up(thing, MINE)
        server.after = lambda request, response: Response(500) if request.method == "PATCH" else response
        with pytest.raises(OperationFailed):
            harness.up(thing, MINE | {"note": "new"})
        server.after = lambda request, response: response
        harness.up(thing, MINE)
        assert server.things[1]["note"] is None

    @pytest.mark.parametrize(("setting", "sent"), [("strong", None), ("any", 'W/"1"'), ("never", None)])
    def test_which_tags_go_in_if_match(self, setting, sent):
        server, harness, thing = serving({"if_match": setting})
        server.after = lambda _, it: Response(it.status_code, content=it.content, headers={"ETag": 'W/"1"'})
        harness.up(thing, MINE), harness.up(thing, MINE | {"size": 2})
        assert [it.headers.get("If-Match") for it in server.requests if it.method == "PATCH"] == [sent]

    def test_a_rename_never_takes_the_name_of_another_object(self):
        server, harness, thing = serving(key="renamable name")
        harness.up(thing, MINE), server.add({"name": "theirs"})
        with pytest.raises(OperationFailed, match="exists already"):
            harness.up(thing, {"name": "theirs"})
        assert server.count("PATCH") == 0

    def test_a_rename_that_the_server_ignores_fails_and_keeps_the_object(self):
        server, harness, thing = serving({"renames": {"name": "name"}}, key="name")
        harness.up(thing, MINE)
        with pytest.raises(OperationFailed, match="name"):
            harness.up(thing, {"name": "yours"})
        harness.destroy(thing)
        assert server.live == {}

    @pytest.mark.parametrize("place", ["name", "id"])
    def test_a_key_that_the_server_derives_is_followed(self, place):
        class Args(Model):
            title: str

        class State(Args):
            slug: Annotated[str, Remote(place)]

        class Page(RestResource[Args, State]):
            create_route = "POST /things"
            read_route = "GET /things/{slug}"
            update_route = "PATCH /things/{slug}"
            delete_route = "DELETE /things/{slug}"

        def slugs(request):
            body = Response(200, content=request.content or b"{}").json()
            body = body | {"name": body["title"].lower()} if body else None
            return server(httpx.Request(request.method, request.url, json=body))

        server = Server(Habits(key="renamable name"))
        edited(server, lambda data: data | {place: data.get("name")})
        harness, page = harness_for(Page, slugs)
        harness.up(page, {"title": "Runbok"})
        assert harness.up(page, {"title": "Runbook"}).state.slug == "runbook"
        harness.destroy(page)
        assert (server.live, len(server.things)) == ({}, 1)

    def test_a_reply_with_another_key_is_not_followed_while_the_object_keeps_its_own(self):
        server, harness, thing = serving()
        harness.up(thing, MINE), server.add({"name": "theirs"})
        server.after = lambda request, it: (
            Response(200, json=it.json() | {"id": 2}) if request.method == "PATCH" else it
        )
        assert harness.up(thing, MINE | {"size": 2}).state.number == 1
        harness.destroy(thing)
        assert list(server.live) == [2]

    def test_an_input_that_no_request_can_change_is_refused_in_the_preview(self):
        server, harness, thing = serving({"update_fields": ["size"]})
        harness.up(thing, MINE)
        for operation in (harness.preview, harness.up):
            with pytest.raises(OperationFailed, match="no request can change note"):
                operation(thing, MINE | {"note": "new"})
        assert server.count("PATCH") == 0


class TestValues:
    def test_a_set_input_that_changes_its_type_fails_a_refresh_but_not_a_delete(self):
        server, harness, thing = serving()
        harness.up(thing, MINE)
        server.things[1]["zone"] = {"name": "north"}
        with pytest.raises(OperationFailed, match="zone is not of the declared type"):
            harness.refresh(thing)
        assert harness.preview(thing, MINE).action == "same"
        harness.destroy(thing)

    def test_a_value_that_replies_stop_showing_replaces_nothing(self):
        server, harness, thing = serving()
        harness.up(thing, MINE | {"zone": "south"})
        del server.things[1]["zone"]
        harness.refresh(thing)
        assert harness.preview(thing, MINE | {"zone": "south"}).action == "same"

    def test_a_required_input_that_no_read_shows_is_no_drift(self):
        class Args(Model):
            name: str
            invitation: str
            notify: bool = True
            seed: Annotated[int, Replace()] = 7

        class Plain(RestResource[Args]):
            create_route = "POST /things"
            read_route = "GET /things/{name}"
            delete_route = "DELETE /things/{name}"

        server, inputs = Server(Habits(key="name")), MINE | {"invitation": "hello"}
        edited(server, lambda data: {"name": data["name"]})
        harness, plain = harness_for(Plain, server)
        harness.up(plain, inputs), harness.refresh(plain)
        assert harness.preview(plain, inputs).action == "same"

    def test_nested_inputs_that_a_write_requires_and_no_read_shows(self):
        class Part(Model):
            login: str
            action: str
            order: int

        class Args(Model):
            name: str
            users: list[Part]

        class Parts(RestResource[Args]):
            create_route = "POST /things"
            read_route = "GET /things/{name}"
            update_route = "PATCH /things/{name}"
            delete_route = "DELETE /things/{name}"

        server, inputs = Server(Habits(key="name")), MINE | {"users": [{"login": "ann", "action": "add", "order": 3}]}
        edited(server, lambda data: MINE | {"users": [{"login": it["login"]} for it in data["users"]]})
        harness, parts = harness_for(Parts, server)
        harness.up(parts, inputs)
        assert harness.refresh(parts).action == "same"
        server.things[1]["users"].append({"login": "bob"})
        assert [it.login for it in harness.refresh(parts).state.users] == ["ann", "bob"]


class TestSingletonsAndMemberships:
    def test_a_singleton_with_no_way_to_reset_it_keeps_its_values(self):
        harness, settings = harness_for(Settings, teams := Teams(), reset_to=None)
        harness.up(settings, {"theme": "dark"})
        assert "keeps its values" in str(harness.destroy(settings).logs)
        assert teams.settings == {"theme": "dark", "language": "fr"}
        assert harness.import_(settings, "settings").state.theme == "dark"

    @pytest.mark.parametrize("settings", [{}, {"read_route": None}], ids=["route", "list"])
    def test_a_membership(self, settings):
        harness, member = harness_for(Member, teams := Teams(), **settings)
        assert harness.up(member, {"team": "ops", "user": "a b"}).id == "ops/a b"
        assert harness.list(member, {"team": "ops"}) == [("ops/a b", "")]
        assert harness.refresh(member).action == "same"
        teams.members.clear()
        assert harness.refresh(member).action == "delete"


class TestLists:
    @pytest.mark.parametrize(
        ("link", "followed"),
        [
            ('<?p=0>; rel="prev"; title="a, <b>; rel=next", <?p=2>; REL=next', True),
            ('<?p=2> ; title="\\"" ; rel = "last next"', True),
            ('<?p=2>; rel="prev"; rel="next"', False),
            ('<?p=2>; rel="next"; anchor="/other"', False),
            ('<?p=2>; rel="next-archive"', False),
        ],
    )
    def test_links(self, link, followed):
        def answer(request):
            return Response(
                200, json=[request.url.params.get("p")], headers={} if request.url.query else {"Link": link}
            )

        assert list(RestResource(api=client(answer)).pages("GET /a")) == [None, "2"][: 1 + followed]

    @pytest.mark.parametrize(
        ("reply", "items"),
        [
            ({"ids": [1, 2], "errors": []}, [1, 2]),
            ({"items": [], "included": [{"a": 1}]}, []),
            ({"_embedded": {"things": [{"a": 1}]}, "_links": {}}, [{"a": 1}]),
            ({"kind": "list", "totalSize": 0}, []),
        ],
    )
    def test_wrapped_lists(self, reply, items):
        assert list(RestResource(api=client(lambda _: Response(200, json=reply))).pages("GET /a")) == items

    @pytest.mark.parametrize("reply", [{"success": False, "errors": ["no"], "result": None}, {"message": "no"}])
    def test_an_error_is_no_empty_list(self, reply):
        with pytest.raises(ProviderError):
            list(RestResource(api=client(lambda _: Response(200, json=reply))).pages("GET /a"))

    def test_an_object_beyond_pages_that_cannot_be_followed_does_not_count_as_gone(self):
        server, harness, thing = serving({"paging": None}, read="cursor")
        harness.up(thing, MINE)
        server.add({"name": "a"}), server.add({"name": "b"})
        assert harness.refresh(thing).action == "same"
        server.things = dict(reversed(server.things.items()))
        with pytest.raises(OperationFailed, match="should set paging"):
            harness.refresh(thing)

    def test_headers_go_with_every_page(self):
        server = Server(Habits())
        for name in "abc":
            server.add({"name": name})
        rest = type("Versioned", (RestResource,), {"headers": {"X-Version": "2"}})(api=server.client())
        rest.request("GET /things/1", headers={"X-Also": "1"})
        assert len(list(rest.pages("GET /things", headers={"X-Also": "1"}))) == 3
        assert [(it.headers["X-Version"], it.headers["X-Also"]) for it in server.requests] == [("2", "1")] * 3

    def test_refreshes_share_a_listing_but_never_read_one_object_twice_from_it(self):
        server, arrived = Server(Habits(read="link")), threading.Barrier(2)
        for number in range(20):
            server.add({"name": f"n{number}"})
        api, cls = server.client(), type("Listed", (Things,), settings_for(server.habits))

        class Meeting(Context):
            def poll(self, ready, **options):
                # Each of the first two reads asks for the listing before either of them makes it.
                if options.get("interval") == 0 and "timeout" not in options and self.id_parts["number"] < 3:
                    arrived.wait(60)
                return super().poll(ready, **options)

        def read(number, context=Meeting):
            return cls(api=api, context=context(id_parts={"number": number}, old_args=MINE)).read(str(number), None)

        with ThreadPoolExecutor(2) as pool:
            found = [*pool.map(read, (1, 2))]
            found += pool.map(read, range(3, 21))
        assert [it.number for it in found] == list(range(1, 21))
        assert len(server.requests) == 10
        server.things[5]["title"] = "changed"
        assert read(5, Context).title == "changed"


def test_a_handler_can_be_called_directly():
    member = Member(api=client(teams := Teams()))
    assert member.create(MemberArgs(team="ops", user="ann")) == MemberArgs(team="ops", user="ann")
    assert teams.members == {"ops": ["ann"]}
