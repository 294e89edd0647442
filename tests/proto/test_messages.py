"""Our message definitions against Pulumi's."""

import os
import subprocess
import sys

import pytest
from pulumi.runtime.proto import alias_pb2, plugin_pb2, status_pb2
from pulumi.runtime.proto import engine_pb2 as their_engine
from pulumi.runtime.proto import errors_pb2 as their_errors
from pulumi.runtime.proto import provider_pb2 as their_provider

from purvey_proto import engine_pb2, errors_pb2, provider_pb2
from tests.support import sdks
from tests.support.engine_tools import ROOT

OURS = [module.DESCRIPTOR for module in (engine_pb2, errors_pb2, provider_pb2)]
THEIRS = [
    module.DESCRIPTOR for module in (alias_pb2, plugin_pb2, status_pb2, their_engine, their_errors, their_provider)
]
NEWER = {"CheckConfig2", "CheckConfigRequest", "CheckConfigResponse", "CheckConfigFailure"}
"""The `pulumi` package lacks these, so only the tests through the engine check them."""


def theirs(kind, name):
    return next(getattr(file, kind)[name] for file in THEIRS if name in getattr(file, kind))


def facts(field):
    target = field.message_type or field.enum_type
    oneof = field.containing_oneof
    label = field.is_repeated if hasattr(field, "is_repeated") else field.label
    return field.number, field.type, label, field.has_presence, target and target.name, oneof and oneof.name


def compare(mine, other):
    for field in mine.fields:
        assert facts(field) == facts(other.fields_by_name[field.name]), field.full_name
        if field.enum_type:
            their_values = other.fields_by_name[field.name].enum_type.values
            assert [(v.name, v.number) for v in field.enum_type.values] == [(v.name, v.number) for v in their_values]
    for nested in mine.nested_types:
        compare(nested, other.nested_types_by_name[nested.name])


@sdks.RECENT_PULUMI
@pytest.mark.parametrize(
    "message",
    [m for file in OURS for m in file.message_types_by_name.values() if m.name not in NEWER],
    ids=lambda m: m.name,
)
def test_each_field_has_pulumis_name_number_and_type(message):
    compare(message, theirs("message_types_by_name", message.name))


def test_each_method_takes_and_gives_pulumis_messages():
    for service in (service for file in OURS for service in file.services_by_name.values()):
        other = theirs("services_by_name", service.name)
        assert other.full_name == f"pulumirpc.{service.name}"
        for method in (method for method in service.methods if method.name not in NEWER):
            twin = other.methods_by_name[method.name]
            assert (method.input_type.name, method.output_type.name) == (twin.input_type.name, twin.output_type.name)


def test_the_stubs_are_what_the_command_generates(tmp_path):
    sdks.run(ROOT / "proto/generate", tmp_path)
    generated = {path.name: path.read_text() for path in (tmp_path / "purvey_proto").iterdir()}
    assert generated == {path.name: path.read_text() for path in (ROOT / "proto/purvey_proto").glob("*_pb2.py*")}


@pytest.mark.parametrize("protobuf", ["==5.26.1" if sys.version_info < (3, 14) else "==6.31.1", ">=6,<7"])
def test_the_stubs_load_on_the_oldest_and_newest_protobuf_allowed(protobuf, tmp_path):
    sdks.run(sdks.BIN / "uv", "pip", "install", "--python", sys.executable, "--target", tmp_path, f"protobuf{protobuf}")
    code = "from purvey_proto import engine_pb2, errors_pb2, provider_pb2 as p\n"
    code += "print(p.PluginInfo(version='1').ByteSize())"
    env = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT / 'proto'}"}
    warnings = ["-Werror", "-Wignore:Type google._upb"]  # Old protobuf warns of itself on Python 3.12.
    assert subprocess.check_output([sys.executable, "-S", *warnings, "-c", code], env=env, text=True) == "3\n"
