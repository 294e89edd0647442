"""The newest parts of the protocol, through the real engine."""

import json
from pathlib import Path

import pytest

from tests.support.plugin import byte_string, output, reference
from tests.support.stack import is_secret

pytestmark = pytest.mark.engine

LIMIT = "GRPC_GO_EXPERIMENTAL_ENABLE_8KB_DEFAULT_HEADER_LIST_SIZE"

# Pulumi's Python SDK sends neither byte strings nor output values in an invoke, so this program writes its requests.
BY_HAND = """
import json, grpc, pulumi
from google.protobuf.json_format import MessageToDict, ParseDict
from pulumi.runtime.proto import resource_pb2 as pb

def send(method, request, **fields):
    try:
        return MessageToDict(getattr(pulumi.runtime.settings.get_monitor(), method)(ParseDict(fields, request())))
    except grpc.RpcError as error:
        return {"error": error.details()}

ABLE = {"acceptsByteString": True}

def register(kind, name, inputs, **fields):
    fields |= {"custom": kind == "Item", "remote": kind != "Item", "name": name, "object": inputs, **ABLE}
    return send("RegisterResource", pb.RegisterResourceRequest, type=f"latest:index:{kind}", **fields)

def invoke(name, **args):
    fields = {"tok": f"latest:index:{name}", "args": args, "acceptOutputValues": True, **ABLE}
    return send("Invoke", pb.ResourceInvokeRequest, **fields)

def call(name, args, **fields):
    fields |= {"tok": f"latest:index:{name}", "args": args, "acceptOutputValues": True, **ABLE}
    return send("Call", pb.ResourceCallRequest, **fields)

def at(line):
    return {"frames": [{"pc": {"uri": "file:///program.py", "line": line}}]}
"""


@pytest.fixture
def stack(stack):
    stack.install("latest", Path(__file__).with_name("latest.py"), "1.0.0")
    return stack


def item(**properties):
    return {"type": "latest:Item", "properties": properties}


def by_hand(stack, source):
    stack.python(f"{BY_HAND}\n{source}")


def test_a_write_that_cannot_be_waited_out_is_awaiting_and_costs_nothing(stack):
    stack.yaml({"updated": item(), "replaced": item()})
    stack.up("--skip-preview")
    before = stack.stored()
    busy = {"updated": item(fault="busy"), "replaced": item(zone="b", fault="busy"), "new": item(fault="busy")}
    stack.yaml(busy | {"free": item()})
    process = stack.start("up", "--yes", "--skip-preview", "--parallel=1")
    text = stack.finish(process, fails=True)
    assert process.returncode == 10 and "the zone is full" in text and "the item is locked" in text
    after = stack.stored()
    assert "new" not in after and "free" in after
    for name in ("updated", "replaced"):
        assert [after[name][key] for key in ("id", "inputs")] == [before[name][key] for key in ("id", "inputs")]
        assert not after[name].get("delete") and not after[name].get("initErrors")


def test_a_child_that_cannot_be_waited_out_does_not_reset_what_takes_its_components_output(stack):
    def program(**properties):
        stack.yaml({"site": {"type": "latest:Site", "properties": properties}, "user": item(zone="${site.zone}")})

    program(zone="b")
    stack.up("--skip-preview")
    program(zone="c", fault="busy")
    assert "the zone is full" in stack.up("--skip-preview", fails=True).text
    assert stack.stored()["user"]["inputs"]["zone"] == "b"


def test_a_renamed_resource_that_is_held_back_keeps_its_object(stack):
    stack.yaml({"old": item(zone="b")})
    stack.up("--skip-preview")
    renamed = item(zone="b") | {"options": {"dependsOn": ["${first}"]}}
    stack.yaml({"first": item(fault="busy"), "new": renamed})
    assert "nothing was deleted, because 'first' is awaiting" in stack.up("--skip-preview", fails=True).text
    assert "old" in stack.stored()
    stack.yaml({"first": item(), "new": renamed})
    assert "the object 'b' stays" in stack.up("--skip-preview").text


@pytest.mark.parametrize("limited", [True, False])
def test_a_failed_create_keeps_its_id_and_as_much_as_the_headers_take(stack, limited):
    stack.env[LIMIT] = str(limited).lower()
    stack.yaml({"it": item(fault="crash")})
    run = stack.up("--skip-preview", fails=True)
    stored = stack.stored()["it"]
    assert stored["id"] == "made" and is_secret(stored["outputs"]["token"]) and "no boot: 日日日" in run.text
    assert ("page" in stored["outputs"], "so it lacks page" in run.text) == (not limited, limited)
    assert stack.up("--skip-preview").steps == [("update", "it")]
    outputs = stack.stored()["it"]["outputs"]
    assert len(outputs["page"]) == 20_000 and is_secret(outputs["token"])


def test_the_config_is_checked_by_check_config_2(stack):
    stack.env["PULUMI_DEBUG_GRPC"] = str(log := stack.folder / "calls.json")
    explicit = {"type": "pulumi:providers:latest", "properties": {"password": "hunter22", "port": 2}}
    stack.yaml({"explicit": explicit})
    stack.up("--skip-preview")
    assert is_secret(stack.stored()["explicit"]["inputs"]["password"])
    methods = {json.loads(line)["method"].rpartition("/")[2] for line in log.read_text().splitlines()}
    assert "CheckConfig2" in methods and "CheckConfig" not in methods
    stack.configure("latest:port", "many")
    stack.yaml({"it": item()})
    assert "expected an integer" in stack.preview(fails=True).text


def test_output_values_byte_strings_stack_traces_and_long_errors_reach_the_program(stack):
    blob, found = byte_string(b"\xff\x00abc"), stack.folder / "found.json"
    by_hand(
        stack,
        f"""
OUTPUT, REFERENCE = {output()}, {reference("")}
a, b = register("Item", "a", {{"blob": {blob}}}), register("Item", "b", {{}})
group = register("Group", "group", {{}}, stackTrace=at(111))
zones = [OUTPUT | {{"value": "z", "dependencies": [source["urn"]]}} for source in (a, b)]
receiver = REFERENCE | {{"urn": group["urn"]}}
found = {{
    "state": a["object"]["blob"],
    "size": call("Item/size", {{"__self__": REFERENCE | {{"urn": a["urn"], "id": a["id"]}}}}),
    "invoked": invoke("reverse", data=OUTPUT | {{"value": {blob}, "dependencies": [a["urn"]]}}),
    "called": call("Group/grow", {{"__self__": receiver, "zones": zones}}, stackTrace=at(222)),
    "refused": invoke("refuse"),
}}
open({str(found)!r}, "w").write(json.dumps(found))
""",
    )
    stack.up("--skip-preview")
    found, stored = json.loads(found.read_text()), stack.stored()
    a, b, grown = (stored[name]["urn"] for name in ("a", "b", "grown0"))

    assert found["state"] == blob and found["size"]["return"]["result"]["value"] == 5
    assert found["invoked"]["return"] == {"res": output(value=byte_string(b"cba\x00\xff"), dependencies=[a])}
    result = found["called"]["return"]["result"]
    assert result["value"] == "z" and {a, b, grown} <= set(result["dependencies"])
    assert [stored[name]["dependencies"] for name in ("grown0", "grown1")] == [[a], [b]]
    for name, line in (("constructed", 111), ("grown0", 222)):
        assert stored[name]["stackTrace"][0]["sourcePosition"].endswith(f"program.py#{line}")
    assert "no quota: 日" in found["refused"]["error"] and found["refused"]["error"].endswith("日 until noon")
    stack.refresh("--expect-no-changes")


def test_a_component_refuses_a_byte_string_by_name(stack):
    by_hand(stack, f'register("Group", "group", {{"blob": {byte_string(bytes([255]))}}})')
    assert "a component cannot take bytes that are not UTF-8 text" in stack.up("--skip-preview", fails=True).text
