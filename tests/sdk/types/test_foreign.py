"""Resources, providers, input types and enums of other packages' SDKs."""

import json
from pathlib import Path

import pytest

from tests.sdk.types import bridged, native
from tests.support import sdks

pytestmark = pytest.mark.engine

FOREIGN = Path(__file__).with_name("foreign.py")


def test_they_are_versioned_references_and_arrive_as_the_sdks_classes(stack, gensdk, tmp_path):
    for other in (native, bridged):
        stack.env["PYTHONPATH"] = str(sdks.install_python(gensdk, tmp_path, other.provider.schema()))
        stack.install(other.provider.name, other.__file__, other.provider.version)
    stack.install("foreign", FOREIGN)

    schema = sdks.schema_of(FOREIGN, env=stack.env)
    assert schema["dependencies"] == [{"name": "bridged", "version": "5.0.0"}, {"name": "native", "version": "2.1.0"}]
    assert "types" not in schema
    assert {
        key: value["$ref"] for key, value in schema["resources"]["foreign:index:Note"]["inputProperties"].items()
    } == {
        "bucket": "/native/v2.1.0/schema.json#/resources/native:storage:Bucket",
        "through": "/native/v2.1.0/schema.json#/provider",
        "tier": "/native/v2.1.0/schema.json#/types/native:storage:Tier",
        "rule": "/native/v2.1.0/schema.json#/types/native:storage:Rule",
        "ruleDict": "/native/v2.1.0/schema.json#/types/native:storage:Rule",
        "subject": "/bridged/v5.0.0/schema.json#/types/bridged:index%2FCertSubject:CertSubject",
    }
    (stack.project / "schema.json").write_text(json.dumps(schema))
    assert stack.cli("schema", "check", "schema.json") == ""

    site = sdks.install_python(gensdk, tmp_path, schema, native.provider.schema(), bridged.provider.schema())
    program = """
        import pulumi, pulumi_bridged as bridged, pulumi_foreign as foreign, pulumi_native as native

        bucket = native.storage.Bucket("bucket", rule={"max_age": 7})
        inputs = dict(
            bucket=bucket,
            through=native.Provider("explicit"),
            tier=native.storage.Tier.HOT,
            rule=native.storage.RuleArgs(max_age=1, filter=native.storage.FilterArgs(key_prefix="p")),
            rule_dict={"max_age": 2},
            subject=bridged.CertSubjectArgs(common_name="n"),
        )
        note, group = foreign.Note("note", **inputs), foreign.Group("group", **inputs)
        pulumi.export("all", [note.rule.filter.key_prefix, note.bucket.id, group.bucket.id, group.age])
    """
    stack.python(program, site)
    stack.preview()
    stack.up()
    assert stack.outputs() == {"all": ["p", "bucket-id", "bucket-id", 7]}
    stack.preview("--expect-no-changes")
