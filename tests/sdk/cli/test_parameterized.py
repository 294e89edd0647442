"""`purvey schema`, `check`, `diff` and `docs`, with arguments after `--`."""

import json

import pytest

from purvey.testing import check_schema
from tests.sdk.cli.support import TINY, purvey, refusal, write
from tests.support import tables
from tests.support.parameterized import FILE, describe


def test_the_commands_work_on_the_package_that_the_arguments_make(tmp_path):
    arguments = [describe(tmp_path, "shop", orders=["item"]), "--a-flag"]
    (tmp_path / "old.json").write_text(purvey("schema", FILE, "--", *arguments, cwd=tmp_path).stdout)
    schema = json.loads((tmp_path / "old.json").read_text())
    assert (schema["name"], list(schema["resources"])) == ("shop", ["shop:index:Orders", "shop:index:Seed"])
    assert schema["parameterization"]["baseProvider"] == {"name": "tables", "version": "0.1.0"}
    check_schema(tables.provider, tmp_path / "old.json", parameters=arguments)
    assert purvey("check", FILE, "--", *arguments, cwd=tmp_path).stdout == "0 errors, 0 warnings\n"
    purvey("docs", FILE, "--out", "pages", "--", *arguments, cwd=tmp_path)
    assert any("Orders" in page.read_text() for page in (tmp_path / "pages").rglob("*.md"))
    assert purvey("diff", FILE, FILE, "--", *arguments, cwd=tmp_path).stdout == "No changes\n"

    describe(tmp_path, "shop", orders=[])
    assert "item" in purvey("diff", "old.json", FILE, "--", *arguments, cwd=tmp_path, status=1).stdout
    with pytest.raises(AssertionError, match=r"purvey schema \. -- \S+ --a-flag > "):
        check_schema(tables.provider, tmp_path / "old.json", parameters=arguments)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["schema", FILE], "Tables.load failed with FileNotFoundError"),
        (["schema", "tiny.py"], "tiny takes no parameters"),
        (["diff", "a.json", "b.json"], "b.json is a schema file, and only a provider takes arguments"),
    ],
)
def test_refusals_take_one_line(tmp_path, command, reason):
    write(tmp_path, {"tiny.py": TINY, "a.json": '{"name": "a"}', "b.json": '{"name": "a"}'})
    [line] = refusal(*command, "--", "missing", cwd=tmp_path).splitlines()
    assert reason in line
