import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from purvey_codegen.docs import render_docs
from purvey_schema import load
from purvey_schema.check import check
from purvey_schema.compare import compare
from purvey_schema.findings import SchemaError
from purvey_schema.load import read_document
from purvey_schema.parsing import parse
from tests.schema.check.cases import ERRORS, QUIET, WARNINGS
from tests.schema.support import BASE, BOX, FIND, IN, OPEN, STRING, array, each_public_schema, edited


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_document(tmp_path / name)

    return read


@each_public_schema
def test_public_schemas_are_written_back_equal(path):
    expected = (json.loads if path.suffix == ".json" else yaml.safe_load)(path.read_bytes())
    assert parse(read_document(path)).to_document() == expected


def test_unknown_keys_and_nulls_are_kept():
    extras = {"x-owner": {"a": [None]}, "unread": 1, "display_name": 2, "keywords": None, f"{IN} label ref": "r"}
    document = edited(extras, {f"{BOX} aliases": ["a:b:C", {"type": "a:b:D", "name": "n"}]})
    package = parse(document)
    assert package.to_document() == document
    assert (package.display_name, package.keywords) == ("", [])
    assert package.resources["p:index:Box"].alias_tokens == ["a:b:C", "a:b:D"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "dump"), [("s.json", json.dumps), ("s.YML", yaml.safe_dump)])
def test_byte_order_marks_and_crlf(read, name, dump, encoding):
    document = edited({"description": "Größe\nzwei"})
    text = dump(document, indent=2).replace("\n", "\r\n")
    assert read(name, text.encode(encoding)) == document


def test_yaml_reads_as_json_would(read):
    text = "base: &b {on: 2024-01-02, 404: 12:30, null: 1e3}\nmore: {<<: *b, 404: =}"
    base = {"on": "2024-01-02", "404": "12:30", "null": 1000.0}
    assert read("s.yaml", text) == {"base": base, "more": base | {"404": "="}}


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
LADDER = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(100))
REFUSED = [
    ("s.json", " \n", "the file is empty"),
    ("s.json", '{\n"name": }', "line 2, column 9: not valid JSON"),
    ("s.json", "[]", "does not hold an object"),
    ("s.json", b'{"name": "\xe9"}', "byte 10: not valid UTF-8"),
    ("s.json", '{"a": {"b": 1, "b": 2}}', "#/a/b: this key is given twice"),
    ("s.json", '{"a": [NaN]}', "#/a/0: nan is not a JSON value"),
    ("s.json", '{"a": "\\ud800"}', "#/a: the text holds half of a surrogate pair"),
    ("s.json", '{"a": ' + "9" * 5000 + "}", "a value cannot be read"),
    ("s.json", '{"a":' * 65 + "1" + "}" * 65, "nested more than 64 levels"),
    ("s.json", "[" * 200_000, "nested more than 64 levels"),
    ("s.yaml", "- " * 200_000, "line 1, column 129: nested more than 64 levels"),
    ("s.yaml", LADDER, "nested more than 64 levels"),
    ("s.yaml", BOMB, "aliases expand to more than 16 MB"),
    ("s.yaml", "a: &a [*a]", "inside its own anchor"),
    ("s.yaml", "a: 1\n b: 2", "line 2, column 3: not valid YAML"),
    ("s.yaml", "a: 1\na: 2", "line 2, column 1: the key 'a' is given twice"),
    ("s.yaml", "[a]: 1", "a key must be text"),
    ("s.yaml", "a: !!binary AAAA", "#/a: .* is not a JSON value"),
    ("s.yaml", "a: !!bool maybe", "does not fit its !! tag"),
    ("s.yaml", "a: !!python/name:os.getcwd", "line 1, column 4: not valid YAML"),
    ("s.yaml", b"a: \xe9t\xe9", "save it as UTF-8"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSED, ids=[case[2] for case in REFUSED])
def test_refused(read, name, content, message):
    with pytest.raises(SchemaError, match=message) as refusal:
        read(name, content)
    assert "\n" not in str(refusal.value)


def test_too_large(tmp_path):
    with (tmp_path / "s.json").open("wb") as file:
        file.truncate(load.MAX_BYTES + 1)
    with pytest.raises(SchemaError, match="larger than 256 MB"):
        read_document(tmp_path / "s.json")


def test_wrong_type_names_its_place():
    with pytest.raises(SchemaError, match=r"^#/resources/p:index:Box/aliases/0: expected .*, found a number$"):
        parse(edited({f"{BOX} aliases": [1], "version": "not the fault"}))


def test_the_deepest_allowed_schema_works_everywhere(read):
    deep = STRING
    for _ in range(load.MAX_DEPTH - 5):
        deep = array(deep)
    document = read("s.json", json.dumps(edited({f"{IN} label": deep})))
    assert check(document) == []
    assert len(compare(parse(BASE), parse(document))) == 1
    assert "list of " * 59 + "string" in render_docs(parse(document))["resources/Box.md"]


EDITS = [*QUIET.values(), *(edit for edit, _ in (*ERRORS.values(), *WARNINGS.values()))]
PATHS = sorted({path for edit in EDITS for path in edit} | {BOX, FIND, OPEN, "provider", "meta"})
VALUES = [value for edit in EDITS for value in edit.values() if type(value) is not object]


@given(st.sampled_from(PATHS), st.sampled_from([*VALUES, [None], {"a": None}, 1.5]))
def test_any_misplaced_value_is_reported_or_kept(path, value):
    document = edited({path: value})
    findings = check(document)
    try:
        package = parse(document)
    except SchemaError as refusal:
        assert f"error: {refusal}" in map(str, findings)
        return
    assert package.to_document() == document
    assert compare(package, parse(document)) == []
    assert bool(compare(package, parse(BASE))) == bool(compare(parse(BASE), package))
    assert "README.md" in render_docs(package)
