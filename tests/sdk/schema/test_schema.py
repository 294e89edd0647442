"""purvey derives the package schema from a provider's classes and functions."""

import enum
import json
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Literal

import pulumi
import pydantic
import pytest
from pydantic import Field
from typing_extensions import deprecated

import purvey
from purvey import Component, Env, Input, Model, Provider, Replace, ReplaceOnChanges, Resource, Router, Secret
from purvey_schema.check import check
from tests.sdk.types import zoo
from tests.sdk.types.helpers import field_plugin, input_schema, provider_for
from tests.support import sdks

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
ZOO = zoo.provider.schema()


@pytest.mark.parametrize(
    ("annotation", "default", "expected"),
    [
        (Any, ..., {"$ref": "pulumi.json#/Any"}),
        (pydantic.JsonValue, ..., {"$ref": "pulumi.json#/Json"}),
        (purvey.Asset | purvey.Archive, ..., {"$ref": "pulumi.json#/Asset"}),
        (set[date], ..., {"type": "array", "items": STRING}),
        (tuple[str, int], ..., {"type": "array", "items": {"oneOf": [STRING, INTEGER]}}),
        (dict[str, int], {}, {"type": "object", "additionalProperties": INTEGER}),
        (pulumi.Input[int] | None, None, INTEGER),
        (date | str, ..., STRING),
        (Annotated[str, Field(description="D.")] | None, None, {**STRING, "description": "D."}),
        (zoo.Box[Secret[str]], ..., {"$ref": "#/types/t:index:BoxSecretStr"}),
        (zoo.Box[int | None], ..., {"$ref": "#/types/t:index:BoxOptionalInt"}),
        (Literal["x"], "x", {**STRING, "const": "x"}),
        (Literal["x"] | None, None, {"$ref": "#/types/t:index:ArgsValue"}),
        (int, 0, {**INTEGER, "default": 0}),
        (int, 2**40, INTEGER),
        (str, "it's", STRING),
        (date, date(2020, 1, 2), {**STRING, "default": "2020-01-02"}),
        (Secret[str], "not published", {**STRING, "secret": True}),
        (list[pydantic.SecretStr], ..., {"type": "array", "items": STRING, "secret": True}),
        (Annotated[str, Replace()] | None, None, {**STRING, "willReplaceOnChanges": True}),
        (Annotated[int, Replace(lambda old, new: new < old)], ..., INTEGER),
        (Annotated[str, ReplaceOnChanges()], ..., {**STRING, "replaceOnChanges": True}),
        (str, Field(description="D.", deprecated="No."), {**STRING, "description": "D.", "deprecationMessage": "No."}),
    ],
)
def test_a_property(annotation, default, expected):
    assert input_schema(annotation, default) == expected


def test_required_lists():
    types = ZOO["types"]
    assert types["zoo:index:Entry"]["required"] == ["price", "mustHave"]
    assert types["zoo:index:Child"]["required"] == ["price", "label"]
    assert not {"absentA", "absentB", "present", "port"} & set(types["zoo:index:Zoo"]["required"])
    written = field_plugin(int, 1).schema["resources"]["t:index:Thing"]
    assert "requiredInputs" not in written and written["required"] == ["value"]


def test_names():
    properties = ZOO["types"]["zoo:index:Zoo"]["properties"]
    assert {"s3Bucket", "ipv4Address", "k8sName", "lambda", "theURL"} <= set(properties)
    assert {"zoo:index:BoxChild", "zoo:index:BagDate", "zoo:index:Tier", "zoo:index:ZooMode"} <= set(ZOO["types"])


def test_enums_have_names_and_docs():
    assert ZOO["types"]["zoo:index:Color"] == {
        "description": "A colour.",
        "type": "string",
        "enum": [
            {"name": "DarkRed", "value": "dark-red", "description": "Like wine."},
            {"name": "Blue", "value": "blue", "deprecationMessage": "use dark red."},
        ],
    }
    names = [value["name"] for value in ZOO["types"]["zoo:index:Tier"]["enum"]]
    assert names == ["Free", "PaidPlan", "ItS", "Value12h", "Value"]


def test_a_discriminated_union_has_its_mapping():
    assert ZOO["types"]["zoo:index:Zoo"]["properties"]["pets"]["items"]["discriminator"] == {
        "propertyName": "kind",
        "mapping": {"cat": "#/types/zoo:index:Cat", "dog": "#/types/zoo:index:Dog"},
    }


def test_docstrings_are_inherited_across_modules():
    for name in ("Child", "Entry"):
        assert ZOO["types"][f"zoo:index:{name}"]["properties"]["price"]["description"] == "What it costs."
    assert "description" not in ZOO["types"]["zoo:index:Data"]


def test_plain_goes_level_by_level():
    provider = Provider("t")

    class Args(Model):
        a: list[str]
        b: list[Input[str]]
        c: Input[list[str]]
        d: pulumi.Input[dict[str, pulumi.Input[str]]]
        e: str | int
        f: Input[str | int]

    @provider.component
    class Box(Component[Args]):
        def construct(self, args): ...

    plain = {"plain": True}
    assert provider.schema()["resources"]["t:index:Box"]["inputProperties"] == {
        "a": {"type": "array", "items": STRING | plain} | plain,
        "b": {"type": "array", "items": STRING} | plain,
        "c": {"type": "array", "items": STRING | plain},
        "d": {"type": "object", "additionalProperties": STRING},
        "e": {"oneOf": [STRING | plain, INTEGER | plain]} | plain,
        "f": {"oneOf": [STRING, INTEGER]},
    }


def test_a_class_that_is_plain_for_a_component_and_not_for_a_resource_gets_two_tokens():
    resources, types = ZOO["resources"], ZOO["types"]
    assert resources["zoo:index:Echo"]["inputProperties"]["zoo"] == {"$ref": "#/types/zoo:index:Zoo"}
    assert resources["zoo:index:Keeper"]["inputProperties"]["eventual"] == {"$ref": "#/types/zoo:index:ZooPlain"}
    assert types["zoo:index:ZooPlain"]["properties"]["child"] == {"$ref": "#/types/zoo:index:ChildPlain", "plain": True}
    assert "plain" not in types["zoo:index:Child"]["properties"]["price"]


def test_purveys_own_check_finds_no_error():
    assert [finding for finding in check(ZOO) if finding.severity == "error"] == []


def test_the_output_is_the_same_in_every_process():
    assert [sdks.schema_of(zoo.__file__, env={"PYTHONHASHSEED": seed}) for seed in "12"] == [
        json.loads(json.dumps(ZOO))
    ] * 2


@pytest.mark.parametrize(
    ("given", "semver"),
    [
        ("1.2", "1.2.0"),
        ("v1.2.3-beta.1+x", "1.2.3-beta.1+x"),
        ("1.0.0a1", "1.0.0-alpha.1"),
        ("2.0rc2.dev3", "2.0.0-rc.2.dev.3"),
        ("1.0.post1+g1f", "1.0.0+post.1.g1f"),
    ],
)
def test_versions_become_semver(given, semver):
    assert Provider("t", version=given).schema()["version"] == semver


def test_metadata_and_language_options():
    provider = Provider(
        "t", display_name="T", repository="https://example.com/t", language={"python": {"packageName": "tee"}}
    )
    schema = provider.schema()
    assert (schema["displayName"], schema["repository"]) == ("T", "https://example.com/t")
    assert schema["language"]["python"] == {
        "respectSchemaVersion": True,
        "pyproject": {"enabled": True},
        "packageName": "tee",
    }


def test_config_and_provider_agree_and_env_stays_in_the_description():
    provider = Provider("t")

    @provider.config
    class Config(Model):
        url: str
        token: Annotated[Secret[str], Env("T_TOKEN", "TOKEN")]
        retries: int = 3

    schema = provider.schema()
    assert schema["config"]["variables"] == schema["provider"]["inputProperties"]
    assert schema["config"]["defaults"] == schema["provider"]["requiredInputs"] == ["url"]
    description = "When omitted, it is read from the environment variable `T_TOKEN` or `TOKEN`."
    assert schema["config"]["variables"]["token"] == {**STRING, "secret": True, "description": description}


def test_resource_options():
    written = provider_for(zoo.Circle, name="Disc", module="a/b", aliases=["t:index:Old"], deprecated="Gone.")[
        0
    ].schema()
    assert written["resources"]["t:a/b:Disc"]["aliases"] == [{"type": "t:index:Old"}]
    assert written["resources"]["t:a/b:Disc"]["deprecationMessage"] == "Gone."


@pytest.mark.parametrize(
    "docstring",
    [
        "Finds one.\n\nArgs:\n    login: Who.\n",
        "Finds one.\n\nParameters\n----------\nlogin : str\n    Who.\n",
        "Finds one.\n\n:param login: Who.\n",
    ],
)
def test_a_function_takes_its_parameters_docs_from_its_docstring(docstring):
    provider = Provider("t")

    @provider.function
    @deprecated("Use another.")
    def get_user(login: str, limit: int = 1) -> list[str]: ...

    get_user.__doc__ = docstring
    assert provider.schema()["functions"]["t:index:getUser"] == {
        "description": "Finds one.",
        "deprecationMessage": "Use another.",
        "inputs": {
            "type": "object",
            "properties": {"login": {**STRING, "description": "Who."}, "limit": {**INTEGER, "default": 1}},
            "required": ["login"],
        },
        "outputs": {"type": "array", "items": STRING},
    }


def test_routers_nest_and_may_be_filled_after_they_are_included():
    provider, storage, inner = Provider("t"), Router(module="storage"), Router()
    provider.include(storage)
    storage.include(inner)

    @inner.type(name="Class")
    class Tier(enum.Enum):
        HOT = "hot"

    @dataclass
    class Args:
        tier: Tier

    @inner.resource
    class Bucket(Resource[Args]):
        def create(self, args): ...

    written = provider.schema()["resources"]["t:storage:Bucket"]
    assert written["inputProperties"] == {"tier": {"$ref": "#/types/t:storage:Class"}}


def test_a_provider_without_components_never_imports_pulumi_or_the_tools():
    code = """if True:
        import sys, purvey
        class Args(purvey.Model):
            name: purvey.Input[str]
        provider = purvey.Provider("t")
        @provider.resource
        class Thing(purvey.Resource[Args]):
            def create(self, args): ...
        provider.schema()
        import purvey._server.process
        print([name for name in ("pulumi", "jsonschema", "click", "docstring_parser") if name in sys.modules])
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
