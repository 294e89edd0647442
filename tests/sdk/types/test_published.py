"""`Published` adds details to the schema that an annotation cannot express."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import pytest

from purvey import DefinitionError, Model, Published, Reference
from purvey_schema.check import check
from tests.sdk.types import native
from tests.sdk.types.helpers import field_plugin, input_schema, provider_for
from tests.support import sdks

RULE = "/aws/v6.1.0/schema.json#/types/aws:s3%2FRule:Rule"
BUCKET = "/aws/v6.1/schema.json#/resources/aws:s3%2Fbucket:Bucket"
BORROWER = Path(__file__).with_name("borrower.py")


def names(schema):
    (enum,) = schema["types"].values()
    return {member["value"]: member["name"] for member in enum["enum"]}


def test_references_stand_on_any_level_and_list_their_package_once():
    rule, bucket = Annotated[Any, Published(ref=RULE)], Annotated[Reference, Published(ref=BUCKET)]
    schema = field_plugin(list[bucket | rule] | None, None).schema
    items = schema["resources"]["t:index:Thing"]["inputProperties"]["value"]["items"]
    assert items == {"oneOf": [{"$ref": BUCKET}, {"$ref": RULE}]}
    assert schema["dependencies"] == [{"name": "aws", "version": "6.1.0"}]


def test_several_markers_add_up():
    language = {"csharp": {"name": "Text"}}
    inner = Annotated[Any, Published(ref=RULE, will_replace_on_changes=True)]
    written = input_schema(Annotated[inner | None, Published(language=language)], None)
    assert written == {"$ref": RULE, "willReplaceOnChanges": True, "language": language}


def test_positional_names_stay_and_draw_a_warning():
    schema = field_plugin(Literal["<", ">"]).schema
    assert names(schema) == {"<": "Value", ">": "ValueV2"}
    assert [finding.place for finding in check(schema)] == [("types", "t:index:ArgsValue", "enum", 1)]


def test_a_new_value_cannot_take_a_chosen_name():
    chosen = {"<": "Value", ">": "ValueV2"}
    found = names(field_plugin(Annotated[Literal["<=", "=", "<", ">"], Published(member_names=chosen)]).schema)
    assert chosen.items() <= found.items() and len(set(found.values())) == 4


def test_names_given_once_serve_every_use_of_the_enum_and_may_not_disagree():
    def schema(**marker):
        class GateArgs(Model):
            sign: Annotated[Literal[0, -1], Published(**marker)]

        class GateState(Model):
            sign: Annotated[Literal[0, -1], Published(member_names={0: "Zero"})]

        return provider_for(GateArgs, GateState)[0].schema()

    assert names(schema()) == {0: "Zero", -1: "Minus1"}
    with pytest.raises(DefinitionError, match="GateSign names 0 both 'None' and 'Zero'"):
        schema(member_names={0: "None"})


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (Annotated[Any, Published(ref="aws:s3:Rule")], "ref= takes '/PACKAGE"),
        (Annotated[Any, Published(ref="#/types/t:index:Rule")], "ref= takes '/PACKAGE"),
        (Annotated[Any, Published(ref="/aws/v1/schema.json#/types/Rule")], "ref= takes '/PACKAGE"),
        (Annotated[list[Any], Published(ref=RULE)], "goes directly on Any"),
        (Annotated[Any, Published(ref=BUCKET)], "goes directly on Reference"),
        (Annotated[str, Published(member_names={"a": "A"})], "goes directly on a Literal"),
        (Annotated[Literal["a", "b"], Published(member_names={"c": "C"})], "'c', which is not one of"),
        (Annotated[Literal["a", "b"], Published(member_names={"a": "C", "b": "C"})], "two values the same name"),
        (list[Annotated[str, Published(language={"go": {}})]], "applies to a whole field"),
    ],
)
def test_a_misplaced_marker_is_named_with_its_field(annotation, message):
    with pytest.raises(DefinitionError, match=rf"Args\.value .*{message}"):
        field_plugin(annotation)


@pytest.mark.parametrize(
    "options", [{"language": {"csharp": "Name"}}, {"language": {"go": {"a": {1}}}}, {"member_names": {"<": ""}}]
)
def test_a_malformed_option_is_refused_at_once(options):
    with pytest.raises(TypeError, match=f"{next(iter(options))}= takes"):
        Published(**options)


@pytest.mark.engine
def test_programs_pass_another_packages_values_to_a_provider_without_its_sdk(stack, gensdk, tmp_path):
    stack.install("native", native.__file__, native.provider.version)
    stack.install("borrower", BORROWER)
    schema = sdks.schema_of(BORROWER, env=stack.env)
    (stack.project / "schema.json").write_text(json.dumps(schema))
    assert stack.cli("schema", "check", "schema.json") == ""

    sdks.install_python(gensdk, tmp_path, native.provider.schema())
    site = sdks.install_python(gensdk, tmp_path, schema, native.provider.schema())
    program = """
        import pulumi, pulumi_borrower as borrower, pulumi_native as native

        bucket = native.storage.Bucket("bucket", rule={"max_age": 7})
        inputs = dict(bucket=bucket, rule=native.storage.RuleArgs(max_age=bucket.rule.max_age))
        note = borrower.Note("note", sign=borrower.NoteSign.ABOVE, **inputs)
        group = borrower.Group("group", through=native.Provider("explicit"), **inputs)
        pulumi.export("note", [note.sign, note.rule.max_age, note.bucket.rule.max_age])
        pulumi.export("group", [group.age, group.bucket.rule.max_age, group.bucket_id])
    """
    stack.python(program, site)
    stack.preview()
    stack.up()
    assert stack.outputs() == {"note": [">", 7, 7], "group": [7, 7, "bucket-id"]}
    stack.preview("--expect-no-changes")
