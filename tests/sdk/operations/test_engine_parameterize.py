"""A parameterized plugin's whole life with the real CLI: from source and built, in YAML and in Python."""

import json
import os
import shutil
from pathlib import Path

import pytest

from purvey.testing import Stack
from tests.sdk.cli.support import purvey
from tests.support import sdks, tables
from tests.support.parameterized import FILE, describe, release, rows
from tests.support.stack import is_secret

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = release(tmp_path_factory.mktemp("built"), 1).parent
    return folder / purvey("build", cwd=folder).stdout.strip()


@pytest.fixture(params=["source", "built"])
def plugin(request, stack):
    """The path of the first release, which is installed."""
    if request.param == "source":
        return stack.install("tables", FILE)
    stack.cli("plugin", "install", "resource", "tables", "0.1.0", "--file", request.getfixturevalue("archive"))
    return stack.folder / "home/plugins/resource-tables-v0.1.0/pulumi-resource-tables"


def upgrade(stack):
    """The engine takes only the recorded version from its cache, and any version from PATH."""
    plugin = stack.install("tables", release(stack.folder / "later", 2), "0.2.0")
    stack.env["PATH"] += f"{os.pathsep}{plugin.parent}"
    return plugin


def folders(stack, *names):
    for name in names:
        (stack.folder / name).mkdir()
        yield stack.folder / name


def providers(stack):
    """The plugin and version behind each provider in the stack, by the provider's package and name."""
    found = {}
    for entry in stack._stored():
        package = entry["type"].partition("pulumi:providers:")[2]
        if package not in ("", "pulumi"):
            internal = entry["inputs"]["__internal"]
            found[package, entry["urn"].split("::")[-1]] = internal["name"], internal["version"]
    return found


def test_two_packages_in_a_yaml_program(stack, plugin):
    shop, blog = folders(stack, "shop", "blog")
    files = [describe(stack.project, "shop", orders=["item"]), describe(stack.project, "blog", "2.0.0", posts=["text"])]
    for file, folder in zip(files, (shop, blog), strict=True):
        stack.cli("package", "add", plugin, Path(file).name)
        stack.configure(f"{folder.name}:folder", folder)
        Path(file).unlink()
    stack.configure("shop:password", "correct-horse")
    packages = {"shop": {"source": "tables", "version": "0.1.0", "parameters": ["shop.tables"]}}
    resources = {
        "a": {"type": "shop:index:Orders", "properties": {"key": "a", "item": "tea"}},
        "b": {"type": "blog:index:Posts", "properties": {"key": "b", "text": "${a.item}"}},
        "seed": {"type": "blog:index:Seed", "properties": {"key": "s", "token": "blog:index:Posts"}},
    }
    stack.yaml(resources, packages=packages, outputs={"path": "${seed.path}"})
    stack.up()
    assert (rows(shop), rows(blog)) == (["orders-a"], ["posts-b", "posts-s", "posts-s-bare"])
    assert stack.outputs() == {"path": str(blog / "posts-s.row")}
    assert providers(stack) == dict.fromkeys(
        [("shop", "default_1_0_0"), ("blog", "default_2_0_0")], ("tables", "0.1.0")
    )
    assert is_secret(stack.stored()["default_1_0_0"]["inputs"]["password"])

    def refresh_and_import(key):
        (shop / "orders-a.row").write_text(json.dumps({"key": "a", "item": key}))
        stack.refresh()
        assert stack.stored()["a"]["outputs"]["item"] == key
        (shop / f"orders-{key}.row").write_text(json.dumps({"key": key, "item": "ink"}))
        flags = ["--yes", "--skip-preview", "--protect=false", "--generate-code=false"]
        stack.cli("import", "shop:index:Orders", key, f"orders-{key}", *flags)
        assert stack.stored()[key]["inputs"]["item"] == "ink"
        resources[key] = {"type": "shop:index:Orders", "properties": {"key": key, "item": "ink"}}

    refresh_and_import("c")
    later = upgrade(stack)
    refresh_and_import("d")
    stack.yaml(resources)
    stack.cli("package", "add", later, describe(stack.project, "shop", orders=["item"]))
    assert stack.up().steps == [("update", "a")]
    assert providers(stack)["shop", "default_1_0_0"] == ("tables", "0.2.0")
    shutil.rmtree(stack.project / "sdks")
    (stack.project / "shop.tables").unlink()
    stack.destroy()
    assert rows(shop) + rows(blog) == []


PROGRAM = """
import pulumi
import pulumi_shop as shop

shop.Orders("a", key="a", item="tea")
shop.Orders("c", key="c", item="ink", opts=pulumi.ResourceOptions(import_="orders-c"))
away = shop.Provider("away", folder={away!r})
for name, provider in ("here", None), ("there", away):
    seed = shop.Seed(name, key=name, token="shop:index:Orders", opts=pulumi.ResourceOptions(provider=provider))
    pulumi.export(name, [seed.path, seed.add(key=name + "-too").result])
pulumi.export("positive", seed.path.apply(lambda _: shop.count(pulumi.InvokeOptions(provider=away)).result > 0))
"""


def test_a_generated_python_sdk(stack, plugin, gensdk):
    home, away = folders(stack, "rows", "away")
    file = describe(stack.project, "shop", orders=["item"])

    def generate(plugin, folder):
        schema = json.JSONDecoder().raw_decode(stack.cli("package", "get-schema", plugin, file))[0]
        stack.python(PROGRAM.format(away=str(away)), sdks.install_python(gensdk, stack.folder / folder, schema))

    generate(plugin, "sdk")
    stack.configure("shop:folder", home)
    (home / "orders-c.row").write_text('{"key": "c", "item": "ink"}')
    assert ("import", "c") in stack.up().steps
    assert rows(home) == ["orders-a", "orders-c", "orders-here", "orders-here-bare", "orders-here-too"]
    assert rows(away) == ["orders-there", "orders-there-bare", "orders-there-too"]
    assert stack.outputs() == {
        "here": [str(home / "orders-here.row"), "orders-here-too"],
        "there": [str(away / "orders-there.row"), "orders-there-too"],
        "positive": True,
    }
    assert set(providers(stack)) == {("shop", "away"), ("shop", "default_1_0_0")}
    (home / "orders-a.row").unlink()
    stack.refresh()
    assert "a" not in stack.stored()

    later = upgrade(stack)
    stack.refresh()
    assert stack.up().steps == [("create", "a")]
    generate(later, "later-sdk")
    assert stack.up().steps == []
    assert set(providers(stack).values()) == {("tables", "0.2.0")}
    Path(file).unlink()
    stack.destroy()
    assert rows(home) + rows(away) == []


def test_the_stack_kit_with_a_source_near_the_limit(tmp_path, new_stack):
    """It also shows how the CLI reports an error in `load`, and an extension."""
    file = tmp_path / "padded.py"
    padded = "    version: str\n    padding: str = 'x' * (8 * 2**20 - 200)\n"
    file.write_text(FILE.read_text().replace("    version: str\n", padded))
    path = new_stack().env["PATH"]
    with Stack(tmp_path / "stack", pulumi=shutil.which("pulumi", path=path)) as stack:
        stack.env["PATH"] = path
        stack.install(tables.provider, file, parameters=[describe(tmp_path, "shop", orders=[]), "--a-flag"])
        stack.cli("config", "set", "shop:folder", tmp_path)
        stack.yaml({"a": {"type": "shop:index:Orders", "properties": {"key": "a"}}})
        stack.up()
        assert rows(tmp_path) == ["orders-a"]

        [plugin] = (tmp_path / "stack").glob("home/plugins/*/pulumi-resource-tables")
        [line] = stack.cli("package", "add", plugin, "missing", fails=True).splitlines()
        assert "Tables.load failed with FileNotFoundError" in line
        [line] = stack.cli("package", "add", plugin, "--extension", tmp_path / "shop.tables", fails=True).splitlines()
        assert "may not support extension parameterization" in line
    assert rows(tmp_path) == []
