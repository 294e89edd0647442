"""`purvey from-openapi`, and the project that it writes."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from purvey._cli import main
from purvey._cli.target import load_schema
from purvey_codegen.from_openapi.memory import import_package
from purvey_codegen.from_openapi.reader import read_plan
from tests.codegen.from_openapi.support import SHOP, WIDGET, WIDGETS, saved, shop
from tests.codegen.from_openapi.survey import convert, edit_plan

TEXT = "a \"\"\" \\ {b} ''' \x1b[0m" + " long" * 30
NAMES = ["class", "str", "model_config", "2fa", "a-b", "aB", 'q"\n', "\u540d", "id", "urn", "models", "to_remote"]


def tool(*arguments, cwd):
    done = subprocess.run([sys.executable, "-m", *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_text_stays_text_in_a_project_that_passes_the_tools(tmp_path):
    document = shop()
    document["info"]["title"] = document["paths"][WIDGETS]["get"]["summary"] = TEXT
    for name in ("Changeable", "Part"):
        odd = {name: {"type": "string", "description": TEXT} for name in NAMES}
        document["components"]["schemas"][name]["properties"] |= odd
    for name in ("imports", "models", "routers", "providers", 'x"\\'):
        document["paths"] |= {f"/{name}": document["paths"][WIDGETS], f"/{name}/{{number}}": document["paths"][WIDGET]}
    parts = document["components"]["schemas"]["Changeable"]["properties"]["parts"]
    parts["uniqueItems"] = True
    listed = {"in": "query", "name": "ids", "explode": False, "schema": {"type": "array", "items": {"type": "integer"}}}
    fixed = {"in": "header", "name": "X-View", "required": True, "schema": {"const": TEXT}}
    document["paths"][WIDGETS]["get"]["parameters"] += [listed, fixed]
    document["components"]["securitySchemes"] |= {
        "odd": {"type": "apiKey", "in": "header", "name": TEXT},
        "oauth": {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": TEXT}}},
    }
    file, out = saved(document, tmp_path), tmp_path / "out"
    assert "\x1b" not in convert(file, "shop", out)
    tool("ruff", "format", "--no-cache", "--diff", ".", cwd=out)
    tool("ruff", "check", "--no-cache", "--select=B,C4,E,F,I,PIE,RUF,SIM,UP,W", ".", cwd=out)
    tool("mypy", "--strict", "--cache-dir=/dev/null", ".", cwd=out)
    schema = load_schema(str(out))
    (tmp_path / "schema.json").write_text(json.dumps(schema))
    assert CliRunner().invoke(main, ["check", str(tmp_path / "schema.json")]).exit_code == 0
    assert {"shop:index:Import", "shop:index:Model", "shop:index:Router"} < schema["resources"].keys()
    inputs = schema["resources"]["shop:index:Widget"]["inputProperties"]
    assert inputs["widgetClass"]["description"] == TEXT.replace("\x1b", "\\x1b")
    assert import_package("shop", read_plan(file)).provider.schema() == schema


def test_the_report(tmp_path):
    lines = [" ".join(line.split()) for line in convert(SHOP, "shop", tmp_path).splitlines()]
    assert {"Widget POST /stores/{store_id}/widgets", "Widget: size"} < set(lines)
    assert {"Resources: 2", "Functions: 2", "getWidget, listWidgets", "Skipped: 1"} < set(lines)


def test_running_again_follows_the_plan_and_keeps_the_authors_work(tmp_path):
    convert(SHOP, "shop", tmp_path)
    widget = tmp_path / "shop_provider/widget.py"
    edited = widget.read_text() + "    def delete(self, id, state):\n        pass\n"
    widget.write_text(edited)

    def edit(resources):
        resources["Widget"]["fields"]["note"]["secret"] = True
        resources["Vault"] = resources.pop("Secret")

    edit_plan(tmp_path, edit)
    convert(SHOP, "shop", tmp_path)
    resources = load_schema(str(tmp_path))["resources"]
    assert sorted(resources) == ["shop:index:Vault", "shop:index:Widget"]
    assert resources["shop:index:Widget"]["inputProperties"]["note"]["secret"]
    assert list(tmp_path.rglob("secret.py")) == []

    edit_plan(tmp_path, lambda resources: resources.pop("Widget"))
    assert "widget.py has your edits" in convert(SHOP, "shop", tmp_path)
    convert(SHOP, "shop", tmp_path, "--replan")
    assert sorted(load_schema(str(tmp_path))["resources"]) == ["shop:index:Vault", "shop:index:Widget"]
    assert widget.read_text() == edited


def test_a_file_that_only_the_formatter_changed_is_not_an_edit(tmp_path):
    convert(SHOP, "shop", tmp_path)
    name = "Secret" + "OfTheShop" * 4
    edit_plan(tmp_path, lambda resources: resources.update({name: resources.pop("Secret")}))
    convert(SHOP, "shop", tmp_path)
    [stub] = (tmp_path / "shop_provider").glob("secret*.py")
    assert f"import (\n    {name}Base,\n)" in stub.read_text()
    edit_plan(tmp_path, lambda resources: resources.pop(name))
    assert "has your edits" not in convert(SHOP, "shop", tmp_path)
    assert not stub.exists()


def test_an_edited_description_is_an_edit(tmp_path):
    convert(SHOP, "shop", tmp_path)
    widget = tmp_path / "shop_provider/widget.py"
    widget.write_text(widget.read_text().replace("A Widget of the API.", "My own words."))
    edit_plan(tmp_path, lambda resources: resources.pop("Widget"))
    assert "widget.py has your edits" in convert(SHOP, "shop", tmp_path)
    assert widget.exists()


@pytest.mark.parametrize(
    ("spec", "name", "message"),
    [
        ("http://127.0.0.1:9/api.json", "shop", "never fetches a URL"),
        ("missing.json", "shop", "missing.json: cannot read the file"),
        (SHOP, "a b", "cannot name a provider"),
        (SHOP, "shop", "holds another project"),
    ],
)
def test_refusals_write_nothing(tmp_path, spec, name, message):
    (tmp_path / "__main__.py").touch()
    result = CliRunner().invoke(main, ["from-openapi", str(spec), "--name", name, "--out", str(tmp_path)])
    assert (result.exit_code, [path.name for path in tmp_path.iterdir()]) == (2, ["__main__.py"])
    assert message in result.output
