import pytest
from jsonschema import Draft202012Validator

from purvey_schema.check import check
from purvey_schema.json_schema import JSON_SCHEMA
from purvey_schema.load import read_document
from tests.schema.check.cases import ERRORS, QUIET, WARNINGS
from tests.schema.support import IN, STRING, each_public_schema, edited, record, ref, spaced


def found(document):
    return [(finding.severity, spaced(finding.place)) for finding in check(document)]


@pytest.mark.parametrize("name", ERRORS)
def test_error(name):
    edit, place = ERRORS[name]
    assert {at for severity, at in found(edited(edit)) if severity == "error"} == {place}


@pytest.mark.parametrize("name", WARNINGS)
def test_warning(name):
    edit, place = WARNINGS[name]
    assert found(edited(edit)) == [("warning", place)]


@pytest.mark.parametrize("name", QUIET)
def test_nothing_to_report(name):
    assert found(edited(QUIET[name])) == []


@each_public_schema
def test_public_schemas_pass(path):
    assert [str(finding) for finding in check(read_document(path)) if finding.severity == "error"] == []


def test_json_schema_is_itself_valid():
    assert list(Draft202012Validator(Draft202012Validator.META_SCHEMA).iter_errors(JSON_SCHEMA)) == []


def test_other_packages_are_not_looked_up():
    assert found(edited({f"{IN} x": {"$ref": "/nowhere/v9.1.0/schema.json#/types/nowhere:a%2Fb:C"}})) == []


def test_each_of_several_equal_faults_is_reported():
    fault = STRING | {"secret": 1}
    assert found(edited({f"{IN} a": fault, f"{IN} b": fault})) == [("error", f"{IN} {it} secret") for it in "ab"]


def test_wording():
    document = edited({f"{IN} label secrets": True, "types p:a/b:C\n": record(), "version": "1"})
    assert {str(finding) for finding in check(document)} == {
        "error: #/version: '1' is not a full semantic version such as 1.2.3",
        r"error: #/types/p:a%2Fb:C\n: 'p:a/b:C\n' is not a token such as package:module:Member",
        r"error: #/types/p:a%2Fb:C\n: a token cannot hold white space or unprintable characters",
        "warning: #/resources/p:index:Box/inputProperties/label/secrets: Pulumi does not know this key;"
        " did you mean secret?",
    }


def test_a_long_cycle_is_one_finding():
    types = {f"p:index:T{at}": record("next", next=ref(f"T{(at + 1) % 1500}")) for at in range(1500)}
    assert [severity for severity, _ in found({"name": "p", "types": types})] == ["error"]


def test_a_module_format_that_would_backtrack_without_end():
    assert found(edited({"meta moduleFormat": "^(a+)+$", f"resources p:{'a' * 60}b:T": {}})) == []
