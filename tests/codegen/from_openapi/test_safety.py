"""A wrong guess must be harmless: no object is deleted for it, and no secret is stored in clear."""

import httpx
import pytest

from purvey.testing import OperationFailed
from purvey_codegen.from_openapi.plan import parse_plan
from purvey_codegen.from_openapi.report import report
from tests.codegen.from_openapi.support import (
    FLAG,
    NUMBER,
    SERVED,
    TEXT,
    Store,
    against,
    crud,
    guess,
    many,
    operation,
    thing,
)

DISK = "acme:index:Disk"
DISKS = crud("/disks", "id", thing(id=SERVED, label=TEXT, note=TEXT), update=None)


@pytest.mark.parametrize("edit", [{"label": "b"}, {"label": "a", "note": "new"}])
def test_an_edit_that_no_request_can_make_is_refused_with_the_ways_out(tmp_path, edit):
    harness = against(guess(tmp_path, DISKS), store := Store("/disks"))
    harness.up(DISK, {"label": "a"})
    for step in (harness.preview, harness.up):
        with pytest.raises(OperationFailed, match=f"{[*edit][-1]}.*--replace.*replaces: true"):
            step(DISK, edit)
    assert store.writes == ["POST /disks"]


def test_drift_in_such_an_input_fails_neither_a_refresh_nor_a_destroy(tmp_path):
    harness = against(guess(tmp_path, DISKS), store := Store("/disks"))
    harness.up(DISK, {"label": "a"})
    store.objects["/disks/1"]["label"] = "b"
    assert harness.refresh(DISK).outputs["label"] == "b"
    harness.destroy(DISK)
    assert store.objects == {}


def test_the_plan_can_confirm_a_replacement(tmp_path):
    plan = guess(tmp_path, DISKS)
    plan.resources["Disk"].fields["label"].replaces = True
    harness = against(plan, store := Store("/disks"))
    harness.up(DISK, {"label": "a"})
    harness.up(DISK, {"label": "b"})
    assert store.writes == ["POST /disks", "POST /disks", "DELETE /disks/1"]


def named_disks(update):
    paths = crud("/disks", "name", thing("name", id=SERVED, name=TEXT, size=NUMBER))
    paths["/disks/{name}"]["patch"] = operation(thing(size=NUMBER, **update))
    return paths


def test_a_new_key_makes_the_new_object_first(tmp_path):
    harness = against(guess(tmp_path, named_disks({})), store := Store("/disks", key=lambda it: it["name"]))
    harness.up(DISK, {"name": "a"})
    harness.up(DISK, {"name": "b"})
    assert store.writes == ["POST /disks", "POST /disks", "DELETE /disks/a"]


@pytest.mark.parametrize("place", ["name", "new_name"])
def test_a_key_that_the_update_takes_renames_the_object(tmp_path, place):
    def key(disk):
        disk["name"] = disk.pop("new_name", disk["name"])
        return disk["name"]

    harness = against(guess(tmp_path, named_disks({place: TEXT})), store := Store("/disks", key=key))
    harness.up(DISK, {"name": "a"})
    harness.up(DISK, {"name": "b"})
    assert (store.writes, list(store.objects)) == (["POST /disks", "PATCH /disks/a"], ["/disks/b"])


def test_a_plan_of_the_last_release_is_as_careful():
    fields = {
        "name": {"type": "string", "use": ["create", "read", "update"], "required": True},
        "zone": {"type": "string", "use": ["create", "read"]},
    }
    routes = {"read": "GET /disks/{name}", "update": "PATCH /disks/{name}", "delete": "DELETE /disks/{name}"}
    plan = parse_plan({"plan": 1, "resources": {"Disk": {"create": "POST /disks", **routes, "fields": fields}}})
    harness = against(plan, store := Store("/disks", key=lambda it: it["name"]))
    harness.up(DISK, {"name": "a", "zone": "north"})
    harness.up(DISK, {"name": "b", "zone": "north"})
    with pytest.raises(OperationFailed, match="zone"):
        harness.up(DISK, {"name": "b", "zone": "south"})
    assert store.writes == ["POST /disks", "PATCH /disks/a"]


@pytest.mark.parametrize("route", ["/version", "/flags", None])
@pytest.mark.parametrize("secured", [False, True])
def test_a_404_counts_only_if_something_shows_that_the_api_is_there(tmp_path, route, secured):
    flag = thing(note=TEXT)
    paths = {"/flags/{name}": {"put": operation(flag), "get": operation(None, flag), "delete": operation()}}
    paths |= {"/logout": {"get": operation()}} | ({route: {"get": operation()}} if route else {})
    schemes = {"it": {"type": "http", "scheme": "bearer"}} if secured else {}
    harness = against(guess(tmp_path, paths, components={"securitySchemes": schemes}), store := Store())
    harness.up("acme:index:Flag", {"name": "beta"})
    store.objects.clear()
    for step in (harness.refresh, harness.destroy):
        with pytest.raises(OperationFailed, match="pulumi state delete"):
            step("acme:index:Flag")
    if route:
        store.objects[route] = {}
        assert harness.refresh("acme:index:Flag").action == "delete"
    assert "/logout" not in [it.url.path for it in store.requests]


SECRET = [
    *("privatekey", "key", "auth_psk", "connection_string", "connectionString", "sshPrivateKeyPem", "apikey", "dsn"),
    *("clientSecret", "secret_value", "adminpassword", "tokens", "database_url", "wpa_psk", "kubeconfig", "pin"),
    *("pat", "githubPAT", "private", "rsa_private", "priv", "keytab", "redis_url", "invite_code", "customHeaders"),
]
PUBLIC = ["name", "token_type", "secret_id", "public_key", "next_page_token", "token_url", "keyboard", "author", "spin"]
PUBLIC += ["path", "pattern", "compat", "pat_id", "private_ip", "is_private", "privilege", "task", "allowed_headers"]


def test_secrecy_fails_closed(tmp_path):
    described = {
        "blob": TEXT | {"description": "Opaque data.\n\nKeep it secret."},
        "hook_url": TEXT | {"description": "Anyone who has it can post, so it is sensitive."},
        "seed": {"$ref": "#/components/schemas/Seed"},
        "session_id": TEXT | {"description": "A secret identifier of the session."},
        "note": TEXT | {"description": "Keep it private."},
        "proof": TEXT | {"description": "Do not log this value."},
        **dict.fromkeys(("authString", "client_assertion", "userData", "cloud_init"), TEXT),
        "code": TEXT | {"writeOnly": True},
        "credentials": thing(user=TEXT),
        "headers": many(TEXT, description="These may hold a password."),
    }
    plain = {
        "title": TEXT | {"description": "The title of the secret."},
        "query": TEXT | {"description": "It is case-sensitive."},
        "vault_name": TEXT | {"description": "The secret's name."},
        "rule": TEXT | {"description": "Rules are sensitive to the time zone."},
        "has_password": FLAG,
        "max_tokens": NUMBER,
    }
    properties = dict.fromkeys(SECRET + PUBLIC, TEXT) | described | plain
    schemas = {"Seed": TEXT | {"description": "The shared secret."}}
    paths = crud("/disks", "id", thing(id=SERVED, inner=thing(**properties), **properties))
    plan = guess(tmp_path, paths, components={"schemas": schemas})
    for fields in (plan.resources["Disk"].fields, plan.types["DiskInnerSpec"], plan.types["DiskInnerInfo"]):
        assert {it.api or name for name, it in fields.items() if it.secret} == {*SECRET, *described}


@pytest.mark.parametrize("schema", [FLAG, NUMBER, TEXT | {"enum": ["yes", "no"]}])
def test_a_switch_named_private_is_not_secret(tmp_path, schema):
    plan = guess(tmp_path, crud("/disks", "id", thing(id=SERVED, private=schema)))
    assert not plan.resources["Disk"].fields["private"].secret


def test_a_key_that_is_the_id_is_not_secret(tmp_path):
    plan = guess(tmp_path, crud("/flags", "key", thing("key", key=TEXT)))
    assert not plan.resources["Flag"].fields["key"].secret


@pytest.mark.parametrize("later", [None, "********"])
def test_a_secret_that_the_server_makes_up_is_an_output(tmp_path, later):
    def answer(request):
        reply = store(request)
        if not reply.content or (request.url.path == "/disks" and request.method == "GET"):
            return reply
        shown = {"secret": "made up"} | reply.json() if request.method == "POST" else reply.json() | {"secret": later}
        return httpx.Response(reply.status_code, json=shown)

    store = Store("/disks")
    harness = against(guess(tmp_path, crud("/disks", "id", thing(id=SERVED, label=TEXT, secret=TEXT))), answer)
    assert harness.up(DISK, {"label": "a"}).outputs["secret"] == "made up"
    harness.refresh(DISK)
    assert harness.up(DISK, {"label": "b"}).outputs["secret"] == "made up"
    assert harness.up(DISK, {"label": "b", "secret": "my own"}).outputs["secret"] == "my own"
    harness.refresh(DISK)
    assert harness.preview(DISK, {"label": "b", "secret": "my own"}).action == "same"


@pytest.mark.parametrize("required", [[], ["password"]])
def test_a_password_that_comes_back_hashed_is_no_drift(tmp_path, required):
    store = Store("/disks", show=lambda it: it | {"password": f"sha256${len(it['password'])}"})
    harness = against(guess(tmp_path, crud("/disks", "id", thing(*required, id=SERVED, password=TEXT))), store)
    for password in ("one word", "two words"):
        harness.up(DISK, {"password": password})
        harness.refresh(DISK)
        assert harness.preview(DISK, {"password": password}).action == "same"


def test_the_report_has_the_worst_guess_first(tmp_path):
    paths = DISKS | crud("/apps", "app", thing("name", id=SERVED, name=TEXT, deleted=FLAG))
    paths["/aliases/{name}"] = {"put": operation(thing(to=TEXT)), "delete": operation()}
    lines = list(report(guess(tmp_path, paths)))
    assert [it.strip() for it in lines if it.startswith("    ")] == [
        "App: {app} is the reply's name",
        "Alias: PUT /aliases/{name}",
        "Alias: name",
        "App: deleted = True",
        "Alias: to",
        "Disk: label, note",
        "Alias: to",
    ]


@pytest.mark.parametrize("shown", [None, thing(id=SERVED, spec=thing(size=NUMBER))])
def test_an_edit_to_a_part_that_the_update_lacks_is_refused(tmp_path, shown):
    paths = crud("/disks", "id", thing(id=SERVED, spec=thing(size=NUMBER, zone=TEXT)), shown=shown)
    paths["/disks/{id}"]["patch"] = operation(thing(spec=thing(size=NUMBER)))
    plan, moved = guess(tmp_path, paths), {"spec": {"size": 2, "zone": "south"}}
    assert "    Disk: spec.zone" in report(plan)
    harness = against(plan, store := Store("/disks"))
    for size in (1, 2):
        harness.up(DISK, {"spec": {"size": size, "zone": "north"}})
        harness.refresh(DISK)
    for step in (harness.preview, harness.up):
        with pytest.raises(OperationFailed, match=r"spec\.zone.*replaces: true"):
            step(DISK, moved)
    assert store.writes == ["POST /disks", "PATCH /disks/1"]

    plan.types["DiskSpecSpec"]["zone"].replaces = True
    harness = against(plan, Store("/disks"))
    harness.up(DISK, {"spec": {"size": 2, "zone": "north"}})
    assert harness.up(DISK, moved).action == "replace"


def walls(container, shown=None):
    paths = crud("/disks", "id", thing(id=SERVED, rules=container(thing(port=NUMBER, zone=TEXT))), shown=shown)
    paths["/disks/{id}"]["patch"] = operation(thing(rules=container(thing(port=NUMBER))))
    return paths


def rules(*pairs):
    return {"rules": [{"port": port, "zone": zone} for port, zone in pairs]}


@pytest.mark.parametrize("shows_the_zone", [True, False])
@pytest.mark.parametrize("place", ["rules[*].zone", "rules.zone"])
def test_a_part_of_a_lists_elements_that_the_update_does_not_take_is_refused(tmp_path, place, shows_the_zone):
    def show(disk):
        return disk if shows_the_zone else disk | {"rules": [{"port": it["port"]} for it in disk["rules"]]}

    plan = guess(tmp_path, walls(many, None if shows_the_zone else thing(id=SERVED, rules=many(thing(port=NUMBER)))))
    assert "    Disk: rules[*].zone" in report(plan)
    plan.resources["Disk"].fixed = [place]
    harness = against(plan, store := Store("/disks", show=show))
    for pairs in ([(1, "north"), (2, "south"), (3, "west")], [(3, "west"), (2, "south")], [(4, "west"), (2, "south")]):
        harness.up(DISK, rules(*pairs))
        harness.refresh(DISK)
    for pairs in ([(4, "west"), (2, "east")], [(4, "west"), (2, "west")], [(4, "west"), (2, "south"), (5, "south")]):
        with pytest.raises(OperationFailed, match=r"no request can change rules\S*\.zone.*replaces: true"):
            harness.preview(DISK, rules(*pairs))
    assert store.writes == ["POST /disks", "PATCH /disks/1", "PATCH /disks/1"]


def test_the_plan_can_confirm_that_a_part_of_an_element_replaces(tmp_path):
    plan = guess(tmp_path, walls(many))
    plan.types["DiskRulesSpec"]["zone"].replaces = True
    harness = against(plan, Store("/disks"))
    steps = [harness.up(DISK, rules(pair)) for pair in ((1, "north"), (2, "north"), (2, "south"))]
    assert [step.action for step in steps] == ["create", "update", "replace"]


def test_a_part_of_a_maps_values_that_the_update_does_not_take_is_refused(tmp_path):
    plan = guess(tmp_path, walls(lambda values: {"type": "object", "additionalProperties": values}))
    harness = against(plan, Store("/disks"))
    for port in (1, 2):
        harness.up(DISK, {"rules": {"web": {"port": port, "zone": "north"}}})
    with pytest.raises(OperationFailed, match=r"no request can change rules\[\*\]\.zone"):
        harness.preview(DISK, {"rules": {"web": {"port": 2, "zone": "south"}}})


def test_a_web_page_does_not_show_that_the_api_is_there(tmp_path):
    def answer(request):
        return httpx.Response(200, html="<h1>Welcome</h1>") if request.url.path == "/" else store(request)

    flag, store = thing(note=TEXT), Store()
    item = {"put": operation(flag), "get": operation(None, flag), "delete": operation()}
    harness = against(guess(tmp_path, {"/": {"get": operation()}, "/flags/{name}": item}), answer)
    harness.up("acme:index:Flag", {"name": "beta"})
    store.objects.clear()
    with pytest.raises(OperationFailed, match="answered with a web page"):
        harness.refresh("acme:index:Flag")


def test_a_merge_patch_with_a_required_field_keeps_its_media_type(tmp_path):
    paths = crud("/disks", "id", thing(id=SERVED, label=TEXT))
    paths["/disks/{id}"]["patch"] = operation(thing("label", label=TEXT), media="application/merge-patch+json")
    harness = against(guess(tmp_path, paths), store := Store("/disks"))
    for label in "ab":
        harness.up(DISK, {"label": label})
    sent = [it.headers["Content-Type"] for it in store.requests if it.method == "PATCH"]
    assert sent == ["application/merge-patch+json"]


def test_a_secret_inside_a_value_that_has_no_secret_field_hides_all_of_it(tmp_path):
    login, word = thing(password=TEXT), TEXT | {"description": "A secret value."}
    hidden = {
        "open": login | {"additionalProperties": True},
        "choice": {"oneOf": [many(login), TEXT]},
        "deep": {"oneOf": [thing(a={"type": "object", "additionalProperties": login}), thing(b=TEXT)]},
        "scalar": {"oneOf": [TEXT | {"writeOnly": True}, NUMBER]},
        "words": many(word),
        "password": thing(value=TEXT),
        "api_keys": many(thing(name=TEXT, value=TEXT)),
        "env": many(thing(name=TEXT, value=TEXT), description="The secret variables."),
        "sync_token": TEXT | {"description": "Keep this secret."},
        "upstream": TEXT | {"description": "Bearer token for the upstream."},
        "blob": TEXT | {"title": "Client Secret"},
        "pin_code": NUMBER,
    } | dict.fromkeys(["passwordhash", "keydata", "bindpw", "connection_strings", "webhook_url"], TEXT)
    shown = {"auth": thing(user=TEXT, password=TEXT), "ssh_keys": many(thing(id=TEXT, name=TEXT)), "bypass": TEXT}
    fields = guess(tmp_path, crud("/disks", "id", thing(id=SERVED, **hidden, **shown))).resources["Disk"].fields
    assert {name for name, it in fields.items() if it.secret} == set(hidden)


def test_a_secret_that_only_the_create_shows_is_kept_wherever_it_is(tmp_path):
    def answer(request):
        reply = store(request)
        if request.method != "POST":
            return reply
        made = reply.json() | {"client": {"secret": "first"}, "codes": ["second"]}
        return httpx.Response(201, json={"disk": made, "token": "third"})

    paths, store = crud("/disks", "id", thing(id=SERVED, label=TEXT)), Store("/disks")
    made = thing(id=SERVED, label=TEXT, client=thing(secret=TEXT), codes=many(TEXT))
    paths["/disks"]["post"] = operation(thing(label=TEXT), thing(disk=made, token=TEXT), "201")
    harness = against(guess(tmp_path, paths), answer)
    harness.up(DISK, {"label": "a"})
    harness.refresh(DISK)
    outputs = harness.up(DISK, {"label": "b"}).outputs
    assert [outputs[it] for it in ("client", "codes", "token")] == [{"secret": "first"}, ["second"], "third"]


@pytest.mark.parametrize(("summary", "adopts"), [("Delete the default route", False), ("Go back to defaults", True)])
def test_only_a_delete_that_resets_is_sent_for_what_the_stack_did_not_make(tmp_path, summary, adopts):
    item = {"get": operation(None, thing(to=TEXT)), "put": operation(thing(to=TEXT))}
    plan = guess(tmp_path, {"/route": item | {"delete": operation(summary=summary)}})
    assert plan.resources["Route"].singleton == adopts
