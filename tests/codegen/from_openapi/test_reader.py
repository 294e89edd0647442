"""What a document's plan says."""

import copy
import json

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from purvey.testing import Harness
from purvey_codegen.from_openapi.memory import import_package
from purvey_codegen.from_openapi.plan import plan_text
from purvey_codegen.from_openapi.reader import read_plan
from purvey_codegen.from_openapi.report import report
from purvey_schema.findings import SchemaError
from tests.codegen.from_openapi.support import SHOP, WIDGET, WIDGETS, Shop, saved, shop


def brief(fields):
    return {name: field.model_dump(exclude_defaults=True, exclude={"about"}) for name, field in fields.items()}


def test_a_collection_and_its_items_are_a_resource():
    plan = read_plan(str(SHOP))
    widget, every = plan.resources["Widget"], ["create", "update", "read"]
    assert (widget.create, widget.envelope) == ("POST /stores/{store_id}/widgets", "data")
    assert widget.update == "PATCH /stores/{store_id}/widgets/{number}"
    assert brief(widget.fields) == {
        "store_id": {"type": "integer"},
        "number": {"type": "integer", "use": ["read"]},
        "display_name": {"type": "string", "use": every, "api": "displayName", "required": True},
        "note": {"type": "string", "use": every, "clear": True},
        "state": {"type": "string", "use": every, "enforced": True, "values": ["on-sale", "sold"]},
        "pin": {"type": "string", "use": ["create", "update"], "secret": True},
        "parts": {"type": "list[PartSpec]", "use": every},
        "price": {"type": "any", "use": every},
        "size": {"type": "integer", "use": ["create", "read"]},
        "widget_id": {"type": "string", "use": ["read"], "api": "id"},
    }
    assert brief(plan.types["PartSpec"]) == {
        "part_name": {"type": "string", "api": "partName", "required": True},
        "parts": {"type": "list[PartSpec]"},
    }
    assert plan.resources["Secret"].fields["value"].secret
    assert plan.functions["list_widgets"].paging == "cursor={meta.nextCursor}"
    assert (plan.base_url, plan.token, plan.basic, plan.api_key.place) == ("http://127.0.0.1:9/v1", True, True, "query")
    assert [*plan.skipped.values()] == [["POST /reindex"]]


def test_a_plan_reads_back_as_it_was_written(tmp_path):
    plan = read_plan(str(SHOP))
    plan.resources["Widget"].fields["state"].values += ["1e3", "no", "12:30"]
    (tmp_path / "plan.yaml").write_text(plan_text(plan))
    assert read_plan(str(tmp_path / "plan.yaml")) == plan


def swagger(parameter, reply, type="string"):
    ok = {"200": {"schema": {"properties": {name: {"type": kind} for name, kind in reply.items()}}}}
    form = [{"in": "formData", "name": "Title", "type": "string", "required": True}]
    item = {"parameters": [{"in": "path", "name": parameter, "type": type}], "get": {"responses": ok}, "delete": {}}
    paths = {"/policies": {"post": {"parameters": form, "responses": ok}}, f"/policies/{{{parameter}}}": item}
    return {"swagger": "2.0", "host": "127.0.0.1:9", "basePath": "/api", "paths": paths}


@pytest.mark.parametrize(
    ("parameter", "type", "key"),
    [
        ("id", "string", "policy_id"),
        ("policyId", "string", "policy_id"),
        ("index", "integer", "number"),
        ("policy", "string", "name"),
    ],
)
def test_the_key_follows_the_paths_parameter(tmp_path, parameter, type, key):
    reply = {"id": "integer", "number": "integer", "name": "string", "title": "string"}
    plan = read_plan(saved(swagger(parameter, reply, type), tmp_path))
    policy = plan.resources["Policy"]
    assert (policy.identity, policy.form, plan.base_url) == ([key], True, "https://127.0.0.1:9/api")
    assert (policy.fields["title"].api, policy.fields["title"].read_from) == ("Title", "title")


def test_a_resource_with_no_key_in_sight_is_skipped(tmp_path):
    plan = read_plan(saved(swagger("id", {"title": "string"}), tmp_path))
    assert plan.resources == {}
    assert "POST /policies" in plan.skipped["no reply has a field that looks like the key in its path"]


def test_a_file_beside_the_document_is_followed(tmp_path):
    document = shop()
    (tmp_path / "more").mkdir()
    part = {"properties": {"next": {"$ref": "#/Part"}, "size": {"$ref": "size.yaml"}}}
    (tmp_path / "more/parts.json").write_text(json.dumps({"Part": part}))
    (tmp_path / "more/size.yaml").write_text("type: integer")
    document["components"]["schemas"]["Part"] = {"$ref": "more/parts.json#/Part"}
    types = read_plan(saved(document, tmp_path)).types
    assert brief(types["PartSpec"]) == {"next": {"type": "PartSpec"}, "size": {"type": "integer"}}


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        ({"$ref": "http://127.0.0.1:9/part.json"}, "never fetches a URL"),
        ({"$ref": "../outside.json"}, "no such file in the document's folder"),
        ({"$ref": "#/nowhere"}, "'api.json#/nowhere' cannot be followed"),
        ({"$ref": "#/components/schemas/Part"}, "leads to itself"),
        ({"allOf": [{"$ref": "#/components/schemas/Part"}]}, "without end"),
        ({"properties": ["a"]}, "not as OpenAPI describes"),
    ],
)
def test_what_cannot_be_understood_costs_only_its_own_operations(tmp_path, part, reason):
    document = shop()
    document["components"]["schemas"]["Part"] = part
    (tmp_path / "outside.json").write_text('{"type": "string"}')
    (tmp_path / "inside").mkdir()
    plan = read_plan(saved(document, tmp_path / "inside"))
    assert (list(plan.resources), plan.types) == (["Secret"], {})
    assert f"POST {WIDGETS}" in [it for why, found in plan.skipped.items() if reason in why for it in found]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("openapi: 3.0.0\npaths: [\n", r"line 3, column 1: not valid YAML"),
        ("- a", "an OpenAPI document is an object"),
        ("paths: {}", "neither 'openapi' nor 'swagger'"),
        ("openapi: 4.0.0", "#/openapi: it has version '4.0.0'"),
        ("openapi: 3.0.0\npaths: 7", "#/paths: this should be an object"),
        ("openapi: 3.0.0\npaths: {/a: 7}", "nothing here makes a resource or a function; /a: "),
        ("plan: 1\nresources: {A: {create: /a}}", "#/resources/A/create: '/a' should be a method and a path"),
        ("plan: 1\ntypes: {A: {'b()': {type: string}}}", r"#/types/A/b\(\): 'b\(\)' should be a name"),
        ("plan: 1\ntypes: {A: {b: {type: B}}}", "#/types/A/b/type: B is none of"),
        ("plan: 1\ntypes: {A: {b: {type: any, secert: true}}}", "#/types/A/b/secert: a plan has no such setting"),
        (
            "plan: 1\nresources: {A: {create: POST /a, delete: 'DELETE /a/{b}', fields: {}}}",
            "#/resources/A: a path has",
        ),
    ],
)
def test_a_broken_file_gets_the_cause_and_the_place(tmp_path, text, message):
    (tmp_path / "api.yaml").write_text(text)
    with pytest.raises(SchemaError, match=f"api.yaml: .*{message}"):
        read_plan(str(tmp_path / "api.yaml"))


def test_the_update_that_can_change_most_is_chosen(tmp_path):
    document = shop()
    document["paths"][WIDGET]["put"] = {"requestBody": {"$ref": "#/components/requestBodies/Widget"}}
    widget = read_plan(saved(document, tmp_path)).resources["Widget"]
    assert (widget.update.split()[0], widget.update_sends) == ("PUT", "everything")
    assert "update" in widget.fields["size"].use


def places(node, at=()):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield (*at, key)
        yield from places(value, (*at, key))


DOCUMENT = shop()


@settings(max_examples=60)
@given(st.sampled_from([*places(DOCUMENT)]), st.sampled_from([None, True, 7, "text", [], ["a"], {}, {"a": "b"}]))
def test_any_damage_gives_a_provider_or_an_explanation(tmp_path_factory, place, value):
    document = node = copy.deepcopy(DOCUMENT)
    for step in place[:-1]:
        node = node[step]
    node[place[-1]] = value
    try:
        plan = read_plan(saved(document, tmp_path_factory.mktemp("damaged")))
    except SchemaError as failure:
        assert "api.json: #/" in str(failure)
    else:
        assert len(import_package("shop", plan).provider.schema().get("resources", {})) == len(plan.resources)


def test_secrets_below_the_top(tmp_path):
    document = shop()
    schemas = document["components"]["schemas"]
    schemas["Part"]["properties"]["code"] = {"type": "string", "format": "password"}
    schemas["Widget"]["allOf"][1]["properties"]["meter"] = {"oneOf": [{"properties": {"n": {}}}, {"type": "number"}]}
    plan = read_plan(saved(document, tmp_path))
    fields = plan.resources["Widget"].fields
    assert (fields["price"].secret, fields["meter"].secret, fields["parts"].secret) == (True, False, False)
    types = import_package("shop", plan).provider.schema()["types"]
    assert types["shop:index:PartSpec"]["properties"]["code"]["secret"]


def test_schemas_that_double_at_every_level_are_read_once(tmp_path):
    document = shop()
    schemas = document["components"]["schemas"]
    schemas["Part60"] = schemas["Part"]
    for level in range(60):
        schemas[f"Part{level or ''}"] = {"allOf": [{"$ref": f"#/components/schemas/Part{level + 1}"}] * 2}
    assert read_plan(saved(document, tmp_path)).types["PartSpec"]["part_name"].required


@pytest.mark.parametrize("url", ["http://127.0.0.1:9//127.0.0.2/v1", "http://[bad/v1", "http://[::1]:9/v1", "/v1"])
def test_the_documents_address_never_changes_the_configured_host(tmp_path, url):
    plan = read_plan(saved(shop() | {"servers": [{"url": url}]}, tmp_path))
    with import_package("shop", plan).Config(base_url="http://127.0.0.1:8").client() as client:
        assert client.build_request("GET", "/a").url.netloc == b"127.0.0.1:8"


def test_an_argument_may_be_named_like_a_builtin(tmp_path):
    document, api = shop(), Shop()
    document["paths"][WIDGETS]["get"]["parameters"].append({"name": "map", "in": "query", "type": "string"})
    provider = import_package("shop", read_plan(saved(document, tmp_path))).provider
    api.add(displayName="cup")
    with Harness(provider, clients={httpx.Client: api.client}) as harness:
        assert len(harness.call("shop:index:listWidgets", {"id": 1, "map": "a"}).value) == 1


def test_a_post_that_attaches_an_object_does_not_own_it(tmp_path):
    document = swagger("id", {"id": "integer"})
    reply = document["paths"]["/policies"]["post"]["responses"]["200"]
    document["definitions"], reply["schema"] = {"Policy": reply["schema"]}, {"$ref": "#/definitions/Policy"}
    form = [{"in": "formData", "name": "policyId", "type": "integer"}]
    document["paths"]["/users/{user}/policies"] = {"post": {"parameters": form, "responses": {"200": reply}}}
    plan = read_plan(saved(document, tmp_path))
    assert [it.create for it in plan.resources.values()] == ["POST /policies"]


def test_a_jobs_id_is_no_key(tmp_path):
    document = swagger("id", {"id": "integer", "title": "string"})
    job = {"properties": {"id": {"type": "integer"}, "status": {"type": "string"}}}
    document["paths"]["/policies"]["post"]["responses"] = {"202": {"schema": job}}
    plan = read_plan(saved(document, tmp_path))
    assert (plan.resources, "with a job" in str(plan.skipped)) == ({}, True)


def test_a_credential_does_not_become_an_id_unnoticed(tmp_path):
    document = swagger("token", {"token": "string"})
    assert "may be a credential" in "".join(report(read_plan(saved(document, tmp_path))))
    document["paths"]["/policies"]["post"]["responses"]["200"]["schema"]["properties"]["token"]["format"] = "password"
    assert read_plan(saved(document, tmp_path)).resources == {}
