"""Whatever a name or description contains, it stays text."""

import ast
import itertools

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from purvey_codegen.from_schema import text
from tests.codegen.from_schema.cases import schema
from tests.codegen.from_schema.round_trip import RoundTrip, tool
from tests.schema.support import BOX, FIND, IN, OPEN, OUT, STRING, record

FRAGMENTS = [
    *('"', '"""', "'", "'''", "\\", "\\n", "\\N{", "\n", "\n\n", "\r", "\t", " ", "    ", "\x00", "\x0c", "\x85"),
    *(
        "\u2028",
        "\u202e",
        "é",
        "ﬁ",
        "語",
        "🙂",
        "{",
        "}",
        "#",
        "# type: int",
        "# coding: latin-1",
        ":",
        "/",
        "../",
        "%",
    ),
    *('"""\nraise SystemExit\n"""', '")\nimport os\n("', "__class__", "Args:\n", "Deprecated:", "class", "a", "B", "_"),
    "word " * 30,
]
hostile = st.lists(st.sampled_from(FRAGMENTS) | st.characters(codec="utf-8"), min_size=1, max_size=6).map("".join)
seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))

DECLARATIVE = (
    *(
        ast.Module,
        ast.ImportFrom,
        ast.alias,
        ast.ClassDef,
        ast.FunctionDef,
        ast.arguments,
        ast.arg,
        ast.Raise,
        ast.Pass,
    ),
    *(ast.Assign, ast.AnnAssign, ast.Expr, ast.If, ast.Compare, ast.Eq, ast.Call, ast.keyword, ast.Name, ast.Attribute),
    *(ast.Constant, ast.Subscript, ast.Tuple, ast.List, ast.Dict, ast.BinOp, ast.BitOr, ast.Load, ast.Store),
)
CALLED = {"Provider", "Field", "method", "main", "resource", "component", "function", "config", "type"}


def assert_only_declares(source):
    for node in ast.walk(ast.parse(source)):
        assert isinstance(node, DECLARATIVE)
        if isinstance(node, ast.Call):
            assert ast.unparse(node.func).removeprefix("provider.") in CALLED
        if isinstance(node, ast.Raise):
            assert ast.unparse(node) == "raise NotImplementedError"


@settings(seeded, max_examples=300)
@given(hostile)
@example("\ud800")
def test_literals_read_back_as_they_were(value):
    assert ast.literal_eval(text.literal({value: [value * 3]})) == {value: [value * 3]}
    assert ast.literal_eval("\n".join(text.block("", value))) == f"{value}\n"
    if text.fits_docstring(value) and value.strip():
        cls = ast.parse("\n".join(["class A:", *text.docstring(value, "    ")])).body[0]
        assert (ast.get_docstring(cls).strip(), len(cls.body)) == (value.strip(), 1)


def test_descriptions_and_values_come_back_unchanged(tmp_path):
    folders = (tmp_path / str(number) for number in itertools.count())

    @settings(seeded, max_examples=60)
    @given(hostile)
    def check(value):
        described = ["provider", BOX, FIND, "types p:index:Lid", "types p:index:Size", f"{IN} label", f"{OUT} label"]
        described += [f"{FIND} inputs properties query", "resources p:index:Kit properties url"]
        edit = {f"{place} description": value for place in described}
        edit |= {f"{place} deprecationMessage": value for place in (BOX, FIND, OPEN, f"{IN} label")}
        edit |= {"description": value, "keywords": [value], "language": {"go": {value: value}}}
        edit |= {"types p:index:Size enum": [{"name": value, "value": value}]}
        result = RoundTrip(schema(edit), next(folders))
        assert (result.changes, result.losses) == ([], [])
        assert_only_declares(result.source)

    check()
    assert tool("ruff", "format", "--no-cache", "--diff", ".", cwd=tmp_path) == ""


def test_any_name_gives_a_provider_that_loads_with_every_member(tmp_path):
    folders = (tmp_path / str(number) for number in itertools.count())

    @settings(seeded, max_examples=60)
    @given(hostile, hostile, st.booleans())
    def check(name, other, as_package):
        fields = {name: STRING | {"default": other}, other: STRING | {"const": name}}
        package = name if as_package else "p"
        tokens = [f"{package}:{other}:{name}", f"{package}:index:{other}"]
        document = {
            "name": package,
            "version": other,
            "namespace": other,
            "provider": {"inputProperties": fields},
            "types": {tokens[0]: record(**fields)},
            "resources": {
                token: {"isComponent": bool(at), "inputProperties": fields, "properties": fields, "aliases": [name]}
                for at, token in enumerate(tokens)
            },
            "functions": {f"{package}:f:{name}": {"inputs": record(**fields), "outputs": record(**fields)}},
        }
        document["resources"][tokens[1]]["methods"] = {name: "p:m:method"}
        document["functions"]["p:m:method"] = {"description": other, "inputs": record(**fields)}
        result = RoundTrip(document, next(folders))
        assert result.unlisted == []
        assert [len(result.schema[key]) for key in ("types", "resources", "functions")] == [1, 2, 2]
        assert {len(it["inputProperties"]) for it in result.schema["resources"].values()} == {len(fields)}
        assert all(str(loss).isprintable() for loss in result.losses)
        assert_only_declares(result.source)

    check()
    assert tool("ruff", "format", "--no-cache", "--diff", ".", cwd=tmp_path) == ""
