"""Every kind of type, through the binder, the three SDK generators and the engine."""

import json

import pytest

from tests.sdk.types import zoo
from tests.sdk.types.helpers import without_nulls
from tests.support import languages, sdks

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def deployed(new_stack):
    stack = new_stack()
    stack.install("zoo", zoo.__file__, zoo.provider.version)
    stack.configure("zoo:zoo", json.dumps(zoo.WIRE))
    return stack


def test_the_binder_accepts_the_schema_without_a_warning(deployed):
    (deployed.project / "schema.json").write_text(json.dumps(zoo.provider.schema()))
    assert deployed.cli("schema", "check", "schema.json") == ""


def test_every_value_is_echoed_unchanged_and_plans_no_change(deployed, gensdk, tmp_path):
    site = sdks.install_python(gensdk, tmp_path, zoo.provider.schema())
    # The untyped classes send and read the wire form as it is. The import shows that the generated SDK loads.
    program = f"""
        import pulumi, pulumi_zoo

        wire = {zoo.WIRE!r}
        options = pulumi.ResourceOptions(version="1.2.0-rc.1")
        target = pulumi_zoo.Target("target", radius=1)
        inputs = dict(zoo=wire, target=target, typedTarget=target, asset=pulumi.StringAsset("content"))
        inputs["archive"] = pulumi.AssetArchive({{"a.txt": pulumi.StringAsset("inside")}})
        echo = pulumi.CustomResource("zoo:index:Echo", "echo", inputs, options)
        inputs = dict(plain=wire, eventual=echo.zoo, first=None, second=None)
        keeper = pulumi.ComponentResource("zoo:index:Keeper", "keeper", inputs, options, remote=True)
        again = pulumi.runtime.call("zoo:index:Keeper/again", {{"__self__": keeper, "zoo": wire}}, keeper)
        versioned = pulumi.InvokeOptions(version=options.version)
        invoked = pulumi.runtime.invoke("zoo:index:echoAll", {{"zoo": wire}}, versioned)
        pulumi.export("all", [echo.zoo, keeper.first, keeper.second, again["boxedItem"], invoked.value["boxedItem"]])
        pulumi.export("target", echo.target.id)
    """
    deployed.python(program, site)
    deployed.preview()
    deployed.up()
    assert without_nulls(deployed.outputs()) == {"all": [zoo.WIRE] * 5, "target": "target-id"}
    deployed.refresh("--expect-no-changes")
    deployed.preview("--expect-no-changes")
    deployed.destroy()


def test_the_node_sdk_compiles(gensdk, tmp_path):
    languages.node_sdks(gensdk, tmp_path, zoo.provider.schema())
    assert (tmp_path / "node_modules/@pulumi/zoo/echo.js").is_file()


def test_the_go_sdk_compiles(gensdk, tmp_path):
    assert languages.go_sdks(gensdk, tmp_path, zoo.provider.schema()) == ["example.com/pulumi-zoo/sdk/go/zoo"]
