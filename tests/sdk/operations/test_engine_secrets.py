"""Distinct marker secrets take every path, failures included, and turn up in neither the output nor the state."""

import json
import re

import pytest

from tests.support.stack import is_secret

pytestmark = pytest.mark.engine


def test_no_marker_leaks(cloud):
    stack = cloud.stack
    stack.configure("cloud:token", "MARKER-config", "--secret")

    def hidden(text):
        return {"fn::secret": f"MARKER-{text}"}

    def server(name, round, **more):
        inputs = {
            "password": f"MARKER-declared-{round}",
            "note": hidden(f"arrived-{round}"),
            "tags": {"plain": "visible", "hidden": hidden(f"in-a-map-{round}")},
            "rules": [{"port": 1, "key": f"MARKER-nested-{round}"}],
            "host": hidden(f"derived-{round}"),
        }
        return cloud.resource(name=name, **inputs | more)

    def program(round, **more):
        resources = {name: server(name, round, **more) for name in ("good", "bad")}
        resources["explicit"] = {"type": "pulumi:providers:cloud", "properties": {"token": "MARKER-provider"}}
        resources["other"] = cloud.resource(name="other", options={"provider": "${explicit}"})
        resources["found"] = {"type": "cloud:Server", "get": {"id": "outside"}}
        login = {"fn::invoke": {"function": "cloud:logIn", "arguments": {}}}
        outputs = {
            "dsn": "${good.dsn}",
            "session": "${login.session}",
            "header": "${login.header}",
            "key": "${good.privateKey}",
        }
        stack.yaml(resources, variables={"login": login}, outputs=outputs)

    for id in ("outside", "imported"):
        cloud.edit(id, name=id, host="h", nonce="n", etag="e", rules=[{"port": 1, "key": f"MARKER-{id}"}])
    program(0, password="weak-MARKER-invalid", rules=[{"port": 0, "key": "MARKER-beside-invalid"}])
    assert "[secret] is too weak" in stack.preview("--diff", fails=True).text

    program(1)
    stack.preview("--diff")
    cloud.faults(bad="crash")
    run = stack.up("--diff", "--continue-on-error", "--debug", fails=True)
    assert "the boot failed" in run.text and "the output 'dsn' contains a secret" in run.text
    assert any(message.startswith("creating ServerArgs(name='good'") for _, message in run.logs("good"))
    outputs = stack.stored()["good"]["outputs"]
    assert outputs["tags"]["plain"] == "visible" and is_secret(outputs["tags"]["hidden"])

    program(2)
    assert "the update failed" in stack.up("--diff", "--continue-on-error", fails=True).text
    cloud.faults()
    cloud.edit(
        "good",
        note="MARKER-drift",
        tags={"hidden": "MARKER-drift-in-map"},
        rules=[{"port": 2, "key": "MARKER-drift-key"}],
    )
    stack.refresh("--diff")
    stack.up("--diff")
    assert stack.outputs() == {
        "dsn": "db://admin:MARKER-declared-2@MARKER-derived-2",
        "session": "session-of-admin",
        "header": "Bearer MARKER-config",
        "key": "generated-key-of-good",
    }
    stack.cli(
        "import",
        "--yes",
        "--protect=false",
        "--generate-code=false",
        "--diff",
        "cloud:index:Server",
        "imported",
        "imported",
    )
    cloud.faults(good="stuck")
    assert "cannot delete" in stack.destroy("--diff", fails=True).text

    everything = stack.transcript + stack.everything_stored()
    assert re.findall(r".{0,80}(?:marker-|session-of|generated-key).{0,30}", everything, re.IGNORECASE) == []


def test_an_input_that_turns_secret_does_not_leave_its_outputs_in_clear(cloud):
    stack = cloud.stack

    def program(wrap):
        stack.yaml(
            {"top": cloud.resource(note=wrap("MARKER-a")), "nested": cloud.resource(tags={"a": wrap("MARKER-b")})}
        )

    program(lambda text: text)
    stack.up()
    cloud.calls()
    program(lambda text: {"fn::secret": text})
    assert stack.up().changes == {"nested": "update"} and cloud.calls() == []
    assert "MARKER" not in json.dumps(stack.stored())
    stack.preview("--expect-no-changes")
