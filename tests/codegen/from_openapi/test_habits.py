"""Generated providers against APIs with less usual habits."""

import json

import httpx
import pytest

from purvey.rest import RestResource
from purvey_codegen.from_openapi.memory import import_package
from purvey_codegen.from_openapi.plan import ROUTES, Resource
from purvey_codegen.from_openapi.reader import read_plan
from tests.codegen.from_openapi.support import (
    FLAG,
    NUMBER,
    SERVED,
    TEXT,
    Store,
    against,
    crud,
    document,
    guess,
    many,
    operation,
    saved,
    thing,
)

BOX = "acme:index:Box"


def boxes(**properties):
    return crud("/boxes", "id", thing(id=SERVED, **properties))


def test_the_plan_can_state_every_setting():
    settings = {name for name in RestResource.__annotations__ if name != "api" and name[0] != "_"}
    from_fields = {"create_fields", "update_fields"}
    assert settings - from_fields - {f"{it}_route" for it in ROUTES} <= Resource.model_fields.keys()


def test_a_post_on_the_items_path_creates_and_updates(tmp_path):
    body = thing(a=TEXT, b=TEXT)
    paths = {"/boxes/{name}": {"post": operation(body), "get": operation(None, body), "delete": operation()}}
    harness = against(guess(tmp_path, paths), store := Store())
    harness.up(BOX, {"name": "it", "a": "1"})
    store.objects["/boxes/it"]["b"] = "theirs"
    assert harness.up(BOX, {"name": "it", "a": "2"}).action == "update"
    assert store.objects == {"/boxes/it": {"a": "2", "b": "theirs"}}


@pytest.mark.parametrize("update", ["put", "patch"])
@pytest.mark.parametrize("required", [["metadata", "name"], []])
def test_a_key_in_a_nested_field(tmp_path, update, required):
    metadata = thing(*required, name=TEXT, labels={"type": "object", "additionalProperties": TEXT})
    plan = guess(tmp_path, crud("/boxes", "name", thing(*required, metadata=metadata, size=NUMBER), update))
    harness = against(plan, store := Store("/boxes", key=lambda it: it["metadata"]["name"]))
    assert harness.up(BOX, {"name": "it", "size": 1}).id == "it"
    harness.up(BOX, inputs := {"name": "it", "size": 2, "metadata": {"labels": {"a": "b"}}})
    assert store.objects["/boxes/it"]["metadata"] == {"name": "it", "labels": {"a": "b"}}
    harness.refresh(BOX)
    assert harness.preview(BOX, inputs).action == "same"
    harness.destroy(BOX)
    assert store.objects == {}


@pytest.mark.parametrize(
    ("required", "about", "key"),
    [([], "", "box_id"), (["name"], "", "name"), (["name"], "The ID of the box.", "box_id"), ([], "Its name.", "name")],
)
def test_the_id_is_preferred_to_an_optional_name(tmp_path, required, about, key):
    parameters = [{"in": "path", "name": "box", "description": about, "schema": TEXT}]
    paths = crud("/boxes", "box", thing(*required, id=SERVED, name=TEXT))
    paths["/boxes/{box}"]["parameters"] = parameters
    assert guess(tmp_path, paths).resources["Box"].identity == [key]


def test_required_parameters_with_a_fixed_value_are_sent(tmp_path):
    given = [
        *(("header", name, TEXT) for name in ("Accept", "content-type", "Authorization", "X-Key", "X-Tenant")),
        ("header", "X-Version", {"const": 2}),
        ("query", "api-version", TEXT),
        ("query", "view", TEXT | {"enum": ["a b&c"]}),
        ("query", "wait", FLAG | {"default": True}),
    ]
    parameters = [{"in": place, "name": name, "required": True, "schema": it} for place, name, it in given]
    schemes = {"it": {"type": "apiKey", "in": "header", "name": "x-key"}}
    paths = crud("/boxes", "id", thing(id=SERVED, size=NUMBER), parameters=parameters)
    plan = guess(tmp_path, paths, components={"securitySchemes": schemes})
    assert plan.resources["Box"].needs_headers == ["X-Tenant"]
    with against(plan, store := Store("/boxes")) as harness:
        harness.up(BOX, {"size": 1})
        harness.up(BOX, {"size": 2})
        assert len(harness.call("acme:index:listBoxes", {}).value) == len(harness.list(BOX)) == 1
    assert store.objects == {}
    for request in store.requests:
        assert dict(request.url.params) == {"api-version": "7", "view": "a b&c", "wait": "true"}
        assert request.headers["X-Version"] == "2"


RULE = thing("name", name=TEXT, port=NUMBER)
RULES = [{"name": "a", "port": 1}, {"name": "b", "port": 2}]


@pytest.mark.parametrize(
    ("schema", "value", "action"),
    [
        (many(TEXT, uniqueItems=True), ["b", "a"], "same"),
        (many(RULE, uniqueItems=True), RULES, "same"),
        (many(RULE, **{"x-kubernetes-list-map-keys": ["name"]}), RULES, "same"),
        (many(thing("key", key=TEXT), **{"x-ms-identifiers": ["key"]}), [{"key": "first"}, {"key": "other"}], "same"),
        (many(RULE), RULES, "update"),
    ],
)
def test_order_counts_unless_the_document_says_that_it_does_not(tmp_path, schema, value, action):
    harness = against(guess(tmp_path, boxes(parts=schema)), store := Store("/boxes"))
    harness.up(BOX, {"parts": value})
    assert store.objects["/boxes/1"]["parts"] == value
    store.objects["/boxes/1"]["parts"].reverse()
    harness.refresh(BOX)
    assert harness.preview(BOX, {"parts": value}).action == action
    store.objects["/boxes/1"]["parts"].pop()
    harness.refresh(BOX)
    assert harness.preview(BOX, {"parts": value}).action == "update"


@pytest.mark.parametrize(
    ("kind", "value"),
    [(TEXT, "set"), (TEXT | {"enum": ["set", "drop"]}, "set"), (NUMBER, 3), (FLAG, True), (many(TEXT), ["a"])],
)
@pytest.mark.parametrize("documented", [False, True])
def test_a_nested_field_that_a_write_requires_and_replies_lack(tmp_path, kind, value, documented):
    sent = thing(id=SERVED, parts=many(thing("how", how=kind, host=TEXT)))
    shown = thing(id=SERVED, parts=many(thing(host=TEXT))) if documented else None
    store = Store("/boxes", show=lambda it: it | {"parts": [{"host": part["host"]} for part in it["parts"]]})
    harness = against(guess(tmp_path, crud("/boxes", "id", sent, shown=shown)), store)
    harness.up(BOX, inputs := {"parts": [{"how": value, "host": "a"}]})
    harness.refresh(BOX)
    assert harness.preview(BOX, inputs).action == "same"
    store.objects["/boxes/1"]["parts"] = [{"host": "b"}, {"host": "theirs"}]
    harness.refresh(BOX)
    harness.up(BOX, inputs)
    assert store.objects["/boxes/1"]["parts"] == inputs["parts"]


def test_dots_and_brackets_in_names(tmp_path):
    odd = {"retention.ms": NUMBER, "retention_ms": NUMBER, "tag[a]": TEXT, "inner": thing(**{"a.b": TEXT})}
    harness = against(guess(tmp_path, boxes(**odd)), store := Store("/boxes"))
    step = harness.up(BOX, {"retentionMs": 1, "retentionMs2": 2, "tagA": "x", "inner": {"aB": "y"}})
    assert store.objects["/boxes/1"] == {
        "id": "1",
        "retention_ms": 1,
        "retention.ms": 2,
        "tag[a]": "x",
        "inner": {"a.b": "y"},
    }
    assert step.outputs["retentionMs2"] == 2


@pytest.mark.parametrize(
    ("parameter", "arguments", "query"),
    [
        ({"schema": many(NUMBER)}, {"f": [1, 2]}, [("f", "1"), ("f", "2")]),
        ({"schema": many(FLAG), "explode": False}, {"f": [True, False]}, [("f", "true,false")]),
        ({"schema": many(TEXT), "style": "pipeDelimited"}, {"f": ["a", "b"]}, [("f", "a|b")]),
        ({"schema": many(TEXT), "style": "spaceDelimited"}, {}, []),
        ({"schema": thing(size=NUMBER), "style": "deepObject", "explode": True}, {"fSize": 1}, [("f[size]", "1")]),
        ({"schema": thing(size=NUMBER)}, {"size": 1}, [("size", "1")]),
        (many(TEXT), {"f": ["a", "b"]}, [("f", "a,b")]),
        (many(TEXT, collectionFormat="ssv"), {"f": ["a", "b"]}, [("f", "a b")]),
        (many(TEXT, collectionFormat="multi"), {"f": ["a", "b"]}, [("f", "a"), ("f", "b")]),
    ],
)
def test_query_styles(tmp_path, parameter, arguments, query):
    listing = operation(None, many(thing(id=TEXT)), parameters=[{"in": "query", "name": "f", **parameter}])
    version = {"openapi": "3.0.3"} if "schema" in parameter else {"swagger": "2.0"}
    plan = read_plan(saved(version | {"paths": {"/boxes": {"get": listing}}}, tmp_path))
    against(plan, store := Store("/boxes")).call("acme:index:listBoxes", arguments)
    assert store.requests[0].url.params.multi_items() == query


def test_media_types(tmp_path):
    media, box = "application/vnd.acme+json; v=2", thing(id=SERVED, size=NUMBER)
    paths = crud("/boxes", "id", box, media=media)
    kinds = ["application/json-patch+json", "application/strategic-merge-patch+json", "application/merge-patch+json"]
    paths["/boxes/{id}"]["patch"]["requestBody"]["content"] = {kind: {"schema": box} for kind in kinds}
    harness = against(guess(tmp_path, paths), store := Store("/boxes"))
    harness.up(BOX, {"size": 1})
    harness.up(BOX, {"size": 2})
    assert [it.headers["Content-Type"] for it in store.requests if it.content] == [media, kinds[-1]]
    assert {it.headers["Accept"] for it in store.requests} == {media}


def test_yaml_words_are_text_except_where_openapi_expects_a_boolean(tmp_path):
    paths = boxes(mode=TEXT | {"enum": ["on", "no"]}, a=TEXT | {"readOnly": "no"}, b=TEXT | {"readOnly": "Yes"})
    text = json.dumps(document(paths))
    for word in ("on", "no", "Yes"):
        text = text.replace(f'"{word}"', word)
    (tmp_path / "api.yaml").write_text(text)
    box = read_plan(str(tmp_path / "api.yaml")).resources["Box"]
    assert (box.fields["mode"].values, box.is_input("a"), box.is_input("b")) == (["on", "no"], True, False)


@pytest.mark.parametrize(
    ("name", "schema", "mark", "refreshed"),
    [
        ("isDeleted", FLAG, True, "delete"),
        ("deleted_at", TEXT, "2030-01-01T00:00:00Z", "delete"),
        ("state", TEXT | {"enum": ["live", "DELETED"]}, "DELETED", "delete"),
        ("is_active", FLAG, False, "update"),
        ("archived_at", TEXT, "2030-01-01T00:00:00Z", "update"),
    ],
)
def test_soft_deletes(tmp_path, name, schema, mark, refreshed):
    def answer(request):
        if request.method != "DELETE":
            return store(request)
        store.objects[request.url.path][name] = mark
        return httpx.Response(204)

    store = Store("/boxes")
    harness = against(guess(tmp_path, boxes(size=NUMBER, **{name: schema | {"readOnly": True}})), answer)
    harness.up(BOX, {"size": 1})
    harness.destroy(BOX)
    assert store.objects["/boxes/1"][name] == mark
    harness.up(BOX, {"size": 1})
    store.objects["/boxes/2"][name] = mark
    assert (harness.refresh(BOX).action == "delete") == (refreshed == "delete")


def test_a_status_is_waited_for(tmp_path):
    states = iter(["creating", "creating", "stopped"])
    store = Store("/boxes", show=lambda it: it | {"status": next(states, "running")})
    status = SERVED | {"enum": ["creating", "running", "stopped", "failed"]}
    harness = against(guess(tmp_path, boxes(size=NUMBER, status=status)), store)
    assert harness.up(BOX, {"size": 1}).outputs["status"] == "stopped"


def test_a_job_is_followed(tmp_path):
    def answer(request):
        if request.url.path == "/jobs/9":
            return httpx.Response(200, json={"id": "9", "status": "succeeded", "resource_id": "1"})
        reply = store(request)
        return httpx.Response(202, json={"id": "9", "status": "queued"}) if request.method == "POST" else reply

    job, store = {"$ref": "#/components/schemas/Job"}, Store("/boxes")
    paths = boxes(size=NUMBER) | {"/jobs/{job_id}": {"get": operation(None, job)}}
    paths["/boxes"]["post"] = operation(thing(size=NUMBER), job, "202")
    plan = guess(tmp_path, paths, components={"schemas": {"Job": thing(id=TEXT, status=TEXT, resource_id=TEXT)}})
    assert against(plan, answer).up(BOX, {"size": 1}).id == "1"


@pytest.mark.parametrize(
    ("element", "shown"),
    [
        (NUMBER, 7),
        (thing(id=NUMBER, login=TEXT), {"id": 7, "login": "ann"}),
        (thing(id=NUMBER, user=NUMBER), {"id": 1, "user": 7}),
        (thing(id=NUMBER, user=thing(id=NUMBER)), {"id": 1, "user": {"id": 7}}),
    ],
)
@pytest.mark.parametrize("method", ["put", "post"])
def test_a_membership_is_found_in_its_list(tmp_path, element, shown, method):
    def answer(request):
        if request.method == "GET":
            return httpx.Response(200, json=members)
        members[:] = [] if request.method == "DELETE" else [shown]
        return httpx.Response(204)

    members, parameters = [], [{"in": "path", "name": "user_id", "schema": NUMBER}]
    paths = {
        "/teams/{team}/members": {"get": operation(None, many(element))},
        "/teams/{team}/members/{user_id}": {method: operation(), "delete": operation(), "parameters": parameters},
    }
    harness, member = against(guess(tmp_path, paths), answer), "acme:index:Member"
    assert harness.up(member, {"team": "ops", "userId": 7}).id == "ops/7"
    assert harness.refresh(member).action == "same"
    members.clear()
    assert harness.refresh(member).action == "delete"


def test_a_membership_that_is_described_with_its_parents_schema(tmp_path):
    team = {"$ref": "#/components/schemas/Team"}
    paths = crud("/teams", "id", team) | {
        "/teams/{id}/members": {"get": operation(None, team)},
        "/teams/{id}/members/{username}": {"put": operation(team, team), "delete": operation()},
    }
    plan = guess(tmp_path, paths, components={"schemas": {"Team": thing("name", id=SERVED, name=TEXT)}})
    against(plan, store := Store()).up("acme:index:Member", {"teamId": "1", "username": "ann"})
    assert store.objects == {"/teams/1/members/ann": {}}


def test_settings_are_a_singleton_and_a_list_is_not(tmp_path):
    settings, listing = thing(theme=TEXT, size=NUMBER), thing(rules=many(RULE))
    paths = {
        "/teams/{team}/settings": {"get": operation(None, settings), "put": operation(settings)},
        "/me": {"get": operation(None, settings), "patch": operation(settings), "delete": operation()},
        "/rules": {"get": operation(None, listing), "put": operation(listing), "delete": operation()},
    }
    plan, store = guess(tmp_path, paths), Store()
    assert list(plan.resources) == ["Me", "TeamSettings"]
    store.objects = {path: {"theme": "light", "size": 1} for path in ("/me", "/teams/ops/settings")}
    with against(plan, store) as harness:
        harness.up("acme:index:TeamSettings", {"team": "ops", "theme": "dark"})
        harness.up("acme:index:Me", {"theme": "dark"})
    assert list(store.objects.values()) == [{"theme": "dark", "size": 1}] * 2


@pytest.mark.parametrize("ending", ["", ".json"])
def test_a_post_to_a_numbered_object_makes_no_resource(tmp_path, ending):
    box = thing(size=NUMBER)
    item = {"get": operation(None, box), "post": operation(box), "delete": operation()}
    assert guess(tmp_path, {f"/boxes/{{id}}{ending}": item}).resources == {}


def test_a_singleton_takes_no_name_from_an_object(tmp_path):
    box = thing(size=NUMBER)
    paths = {"/box": {"get": operation(None, box), "patch": operation(box)}} | boxes(size=NUMBER)
    plan = guess(tmp_path, paths)
    assert plan.resources["Box"].create == "POST /boxes"
    assert len(import_package("acme", plan).provider.schema()["resources"]) == 2
