"""Check, preview, diff and read, as the real engine acts on them."""

import json
import re

import pytest

from tests.support.stack import UNKNOWN, is_secret

pytestmark = pytest.mark.engine


def test_check_failures_and_autonaming(cloud):
    stack, server = cloud.stack, cloud.resource
    stack.yaml({"web": server(rules=[{"port": 1}, {"port": 0}], size=1.5)})
    text = stack.preview(fails=True).text
    assert "rules[1].port" in text and "greater than 0" in text and "a number with a fraction" in text

    def autonaming(resources, **settings):
        stack.yaml(resources, config={"pulumi:autonaming": {"value": settings}})

    autonaming({"web": server()}, mode="disabled")
    assert "automatic naming is disabled" in stack.preview(fails=True).text
    autonaming({"web": server()}, pattern="${name}-much-too-long-for-a-server", enforce=True)
    assert "at most 20 characters" in stack.preview(fails=True).text
    autonaming({"web": server()}, pattern="${stack}-${name}")
    stack.up()
    stack.yaml({"web": server(), "db": server()})
    assert stack.up().changes == {"db": "create"}
    first = sorted(cloud.objects())
    assert re.fullmatch("db-[0-9a-f]{7} dev-web", " ".join(first))

    stack.yaml({"web": server(), "db": server(zone="b")})
    assert stack.up().steps == [("create-replacement", "db"), ("replace", "db"), ("delete-replaced", "db")]
    assert len(cloud.objects()) == 2 and first[0] not in cloud.objects()


def test_previews_and_diffs(cloud):
    stack = cloud.stack
    inputs = {"name": "web", "host": "Host", "zone": "z", "ports": [1, 2], "script": {"fn::stringAsset": "echo"}}

    def program(options=None, **changes):
        outputs = ("id", "name", "arn", "url", "zone", "nonce", "host")
        links = {output: cloud.resource("Link", target=f"${{web.{output}}}") for output in outputs}
        given = {key: value for key, value in (inputs | changes).items() if value is not None}
        stack.yaml({"web": cloud.resource(options=options, **given), **links})

    program()
    planned = stack.preview().planned("web")
    assert (planned["name"], planned["ports"]) == ("web", [1, 2])
    assert {planned[key] for key in ("host", "nonce", "arn", "url", "etag", "note")} == {UNKNOWN}
    assert cloud.calls() == []
    stack.up()

    program(host="HOST", zone=None, ports=[2, 1])
    stack.up("--expect-no-changes")

    tags = {"k8s.io/a": "1", 'q"é\\x': "2"}
    program(tags=tags, rules=[{"port": 80}])
    preview = stack.preview("--diff")
    assert preview.changes == stack.up().changes == {"web": "update"}
    assert preview.diff("web") == {'tags["k8s.io/a"]': "add", 'tags["q\\"é\\x"]': "add", "rules[0].port": "add"}

    program({"ignoreChanges": ["tags", "rules[0].port"]}, rules=[{"port": 81}])
    stack.preview("--expect-no-changes")
    program({"replaceOnChanges": ["rules[*].port"]}, tags=tags, rules=[{"port": 81}])
    assert stack.preview().changes["web"] == "replace"

    program(tags=tags, rules=[{"port": 80}], host="other")
    assert stack.preview().changes == {"web": "update", "url": "replace", "host": "replace"}
    steps = [op for op, name in stack.up().steps if name == "url"]
    assert steps == ["delete-replaced", "replace", "create-replacement"]
    assert cloud.objects()["link-url"] == {"target": "https://other"}


def test_refresh(cloud):
    stack, server = cloud.stack, cloud.resource
    inputs = {"host": "UPPER", "password": "a password", "script": {"fn::stringAsset": "echo"}}
    names = ("calm", "tagged", "noted", "gone")
    stack.yaml({name: server(name=name, **inputs) for name in names} | {"link": cloud.resource("Link", target="t")})
    stack.up()
    stack.refresh("--expect-no-changes")
    assert is_secret(stack.stored()["calm"]["outputs"]["privateKey"])

    cloud.edit("tagged", tags={"by": "hand"})
    cloud.edit("noted", note="scribbled")
    (cloud.folder / "gone.json").unlink()
    stack.refresh()
    assert "gone" not in stack.stored() and stack.stored()["link"]["outputs"]["target"] == "t"
    assert stack.up().changes == {"tagged": "update", "noted": "update", "gone": "create"}
    assert (cloud.objects()["tagged"]["tags"], cloud.objects()["noted"]["note"]) == ({}, None)


def test_import_get_and_list(cloud):
    stack, server = cloud.stack, cloud.resource
    for name in ("one", "two", "three", "four"):
        cloud.edit(
            name, name=name, size=2, host="host", zone="z", nonce="made-elsewhere", etag="e", tags={"by": "hand"}
        )
    listed = stack.cli("do", "--package", cloud.plugin, "cloud:index:Server", "list", "--all")
    assert sorted(entry["id"] for entry in json.loads(listed[listed.index("[") :])) == ["four", "one", "three", "two"]
    assert "cannot be imported" in stack.cli("import", "--yes", "cloud:index:Link", "link", "x", fails=True)
    assert "does not exist" in stack.cli("import", "--yes", "cloud:index:Server", "none", "x", fails=True)
    stack.cli(
        "import",
        "--yes",
        "--skip-preview",
        "--protect=false",
        "--generate-code=false",
        "cloud:index:Server",
        "one",
        "one",
    )

    def program(**more):
        resources = {
            "one": server(name="one", size=2, tags={"by": "hand"}, **more),
            "two": server(size=2, tags={"by": "hand"}, options={"import": "two"}),
            "three": server(name="three", size=2, options={"import": "three", "ignoreChanges": ["tags"]}),
            "four": {"type": "cloud:Server", "get": {"id": "four"}},
        }
        stack.yaml(resources, outputs={"zone": "${four.zone}"})

    program()
    assert stack.up().changes == {"two": "import", "three": "import", "four": "read"}
    assert stack.outputs() == {"zone": "z"}
    stack.refresh("--expect-no-changes")
    stack.preview("--expect-no-changes")

    program(seed="would replace")
    assert stack.up().changes["one"] == "update" and cloud.calls() == []
    program(seed="would replace", password="first")
    assert stack.up().changes["one"] == "update" and cloud.calls() == ["update one"]
    stack.preview("--expect-no-changes")
    program(seed="another", password="first")
    assert stack.preview().changes["one"] == "replace"


def test_the_optional_handlers_and_delete_before_replace(cloud):
    stack = cloud.stack
    stack.yaml({"topic": cloud.resource("Topic", name="News", partitions=2)})
    assert stack.preview().planned("topic") == {"name": "news", "partitions": 2, "url": "topic://news"}
    stack.up()
    stack.yaml({"topic": cloud.resource("Topic", name="NEWS", partitions=1)})
    run = stack.up()
    assert [op for op, _ in run.steps] == ["delete-replaced", "replace", "create-replacement"]
    assert run.diff("topic") == {"partitions": "update-replace"}


def test_the_import_option_with_a_secret_and_with_replace_on_changes(cloud):
    stack = cloud.stack
    cloud.edit("one", name="one", host="host", zone="z", nonce="n", etag="e", note="MARKER", tags={"a": "1"})

    def program(tag):
        options = {"import": "one", "replaceOnChanges": ["tags.a"]}
        stack.yaml({"one": cloud.resource(options=options, note={"fn::secret": "MARKER"}, tags={"a": tag})})

    program("2")
    assert "replace" in stack.preview().text
    program("1")
    stack.up()
    assert "MARKER" not in json.dumps(stack.stored()) and cloud.calls() == []
    stack.preview("--expect-no-changes")
