"""What `purvey diff` learns from `language.purvey`."""

import datetime
import json
import uuid
from typing import Annotated, Any, Literal

import pytest
from click.testing import CliRunner
from pydantic import AwareDatetime, Field, create_model

from purvey import AutoName, Compare, Key, Migration, Model, Private, Provider, Renamed, Replace, Resource, Secret
from purvey._cli import main
from purvey_schema.compare import compare
from purvey_schema.parsing import parse


class Rule(Model):
    port: int = 80


def schema(inputs=None, outputs=None, updates=True, **options):
    provider = Provider("acme", version="1.0.0")
    args = create_model("Args", __base__=Model, **({"name": str} | (inputs or {})))
    state = create_model("State", __base__=args, **(outputs or {}))
    handlers = {"create": lambda self, args: None, "read": lambda self, id, state: None}
    handlers |= {"update": lambda self, id, args, state: None} if updates else {}
    provider.resource(**options)(
        type(Resource)("Thing", (Resource,), handlers | {"__orig_bases__": (Resource[args, state],)})
    )
    return provider.schema()


def breaking(old, new):
    return [str(change) for change in compare(parse(old), parse(new)) if change.breaking]


def limited(kind=int, **limits):
    return Annotated[kind, Field(**limits)]


def following(factory):
    return str, Field(default_factory=factory)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ((list[str], ["a"]), (list[str], ["a", "b"]), "default: changed from ['a'] to ['a', 'b']"),
        ((list[str], Field(default_factory=lambda: ["a"])), (list[str], Field(default_factory=list)), "default"),
        ((dict[str, int], {"a": 1}), (dict[str, int], {"a": 2}), "default"),
        ((Rule, Rule()), (Rule, Rule(port=81)), "default"),
        ((str, "it's"), (str, "it isn't"), "default"),
        ((int, 1), (int, 2), "default"),
        ((Secret[str], "hush-one"), (Secret[str], "hush-two"), "default: changed"),
        (limited(le=100), limited(le=10), "le was changed from 100 to 10"),
        (limited(ge=0), limited(gt=0), "gt was set to 0"),
        (int, limited(multiple_of=2), "multiple_of"),
        (limited(str, max_length=9) | None, limited(str, max_length=8) | None, "max_length"),
        (list[limited(str, pattern="a")], list[limited(str, pattern="b")], "pattern on [*]"),
        (dict[str, int], dict[limited(str, min_length=2), int], "min_length on {key}"),
        (limited(datetime.date, ge=datetime.date(2020, 1, 1)), limited(datetime.date, ge=datetime.date.max), "ge was"),
        (str, uuid.UUID, "format"),
        (datetime.datetime | None, AwareDatetime | None, "kind was set to 'AwareDatetime'"),
        (str, Annotated[str, Replace()], "now has Replace"),
        (Annotated[int, Replace(max)], Annotated[int, Replace()], "now has Replace"),
        (Annotated[str, Compare(str.lower)], str, "no longer has Compare"),
        (Annotated[list[Rule], Key("port")], list[Rule], "no longer has Key(port)"),
        (set[str], list[str], "no longer has set"),
        ((Any, [1]), (Any, [True]), "default"),
        (following(lambda data: data["name"] + "-a"), following(lambda data: f"{data['name']}-b"), "default"),
        (following(lambda data: data["name"]), following(lambda data: data["name"].lower()), "default"),
        (dict[Literal["a", "b"], int], dict[Literal["a", "c"], int], "values on {key}"),
        (dict[str, int], dict[int, int], "format on {key}"),
        (tuple[str, int], tuple[int, str], "format"),
        (list[str | None], list[str], "no longer allows null"),
        (Literal["a"], Annotated[Literal["b"], Renamed("y")], "values"),
        (limited(list[str], max_length=3), limited(list[str], max_length=2), "max_items"),
        (
            limited(str, max_length=9) | limited(list[str], max_length=3),
            limited(str, max_length=8) | limited(list[str], max_length=3),
            "max_length",
        ),
    ],
)
def test_a_breaking_change_to_an_input(old, new, said):
    before, after = schema({"x": old}), schema({"x": new})
    assert [line for line in breaking(before, after) if "inputProperties/x" in line and said in line]
    assert "hush" not in json.dumps([before, after]) and not compare(parse(after), parse(schema({"x": new})))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ((list[str], ["a"]), (list[str], Field(default_factory=lambda: ["a"]))),
        (
            (str, Field(default_factory=lambda: uuid.uuid4().hex)),
            (str, Field(default_factory=lambda: uuid.uuid4().hex)),
        ),
        (limited(le=10), limited(le=100)),
        (limited(gt=0), limited(ge=1)),
        (limited(ge=1), limited(gt=0)),
        (limited(multiple_of=4), limited(multiple_of=2)),
        (limited(str, pattern="a"), str),
        (Annotated[int, Replace()], Annotated[int, Replace(max)]),
        (str, Annotated[str, Compare(str.lower)]),
        (int, (int, 1)),
        ((list[float], [1]), (list[float], [1.0])),
        (following(lambda data: data["name"] + "-a"), following(lambda data: f"{data['name']}-a")),
        (dict[Literal["a", "b"], int], dict[Literal["a", "b", "c"], int]),
        (list[str], list[str | None]),
        (Literal["a"], Annotated[Literal["a"], Renamed("y")]),
    ],
)
def test_a_harmless_change_to_an_input(old, new):
    assert breaking(schema({"x": old}), schema({"x": new})) == []


def test_a_rename_is_harmless_until_its_marker_goes_or_the_field_changes():
    old = schema({"team": str, "gigs": (int, 1)}, {"link": str, "tag": Annotated[str, Private()]}, id="{team}")
    inputs = {"owner": Annotated[str, Renamed("team")], "size": (Annotated[int, Renamed("gigs")], 1)}
    outputs = {"url": Annotated[str, Renamed("link")], "etag": Annotated[str, Private(), Renamed("tag")]}
    new = schema(inputs, outputs, id="{owner}")
    assert breaking(old, new) == []
    assert [it for it in compare(parse(old), parse(new)) if "/url" in str(it) and "additionalSecretOutputs" in str(it)]
    assert breaking(old | {"language": {k: v for k, v in old["language"].items() if k != "purvey"}}, new) == []
    assert "size/default" in breaking(old, schema(inputs | {"size": (inputs["size"][0], 2)}, outputs, id="{owner}"))[0]
    assert "team: removed" in breaking(new, schema(inputs | {"owner": str}, outputs, id="{owner}"))[0]


def test_the_id_the_state_version_and_the_update_handler():
    def migrations(*numbers):
        return [Migration(number, state=dict, inputs=dict) for number in numbers]

    org = {"org": Annotated[str, Replace()], "name": Annotated[str, Replace()]}
    assert "form of the ID" in breaking(schema(org, id="{org}/{name}"), schema(org, id="{org}:{name}"))[0]
    assert breaking(schema(id="{name}"), schema({"name": org["name"]}, id="{name}")) == []
    assert "no `update` handler" in breaking(schema(), schema(updates=False))[0]
    assert "fell from 2 to 1" in breaking(schema(migrations=migrations(2)), schema())[0]
    assert breaking(schema(), schema(migrations=migrations(2))) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"x": int | str}, {"x": int}),
        ({"x": list[float]}, {"x": list[int]}),
        ({"x": str}, {"x": datetime.datetime}),
        ({"x": bytes}, {"x": str}),
        ({"x": dict[str, int]}, {"x": dict[int, int]}),
        ({"x": Annotated[str, Private()]}, {"x": Annotated[int, Private()]}),
        ({"x": Annotated[str, Private()]}, {"y": Annotated[str, Private()]}),
        ({"x": Annotated[list[str], Private()]}, {"x": Annotated[list[Rule], Private()]}),
    ],
)
def test_a_stored_field_that_changes_form_needs_a_migration(old, new):
    (line,) = breaking(schema(outputs=old), schema(outputs=new))
    assert ("stored field x" in line or "(Private)" in line) and "no Migration" in line
    assert not breaking(schema(outputs=old), schema(outputs=new, migrations=[Migration(2, state=dict, inputs=dict)]))


def test_an_older_schema_says_what_was_not_compared(tmp_path):
    old, new = schema({"x": limited(le=100)}), schema({"x": limited(le=10)})
    del old["language"]["purvey"]
    files = [tmp_path / "old.json", tmp_path / "new.json"]
    for file, document in zip(files, (old, new), strict=True):
        file.write_text(json.dumps(document))
    result = CliRunner().invoke(main, ["diff", *map(str, files)])
    assert result.exit_code == 0 and "not compared" in result.output and "old.json has no" in result.output
    assert (
        "constraints"
        in json.loads(CliRunner().invoke(main, ["diff", "--json", *map(str, files)]).output)["notCompared"]
    )

    new["language"]["purvey"]["resources"]["acme:index:Thing"]["stateVersion"] = "two"
    files[1].write_text(json.dumps(new))
    result = CliRunner().invoke(main, ["diff", *map(str, files)])
    assert result.exit_code == 2 and "language/purvey/resources/acme:index:Thing/stateVersion" in result.output


def test_users_can_read_the_rules(tmp_path):
    inputs = {"name": Annotated[str, AutoName(max_length=30)], "ports": list[limited(ge=1, le=9)]}
    document = schema(inputs | {"org_name": limited(str, pattern="^[a`]+$")}, id="{org_name}/{name}")
    (tmp_path / "schema.json").write_text(json.dumps(document))
    assert CliRunner().invoke(main, ["docs", str(tmp_path / "schema.json"), "--out", str(tmp_path)]).exit_code == 0
    (page,) = (tmp_path / "resources").rglob("*.md")
    for sentence in (
        "To import one, give an ID of the form `{orgName}/{name}`.",
        "Each element must be at least 1 and be at most 9.",
        "It must match the regular expression `` ^[a`]+$ ``.",
        "made from the resource's name and 7 random characters, with at most 30 characters.",
    ):
        assert sentence in page.read_text() and sentence in json.dumps(document["resources"])
