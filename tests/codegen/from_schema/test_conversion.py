import json
import subprocess
import sys

import pytest

from purvey_schema.check import check
from purvey_schema.load import read_document
from tests.codegen.from_schema.cases import KEPT, LOST, schema
from tests.codegen.from_schema.random_schemas import RandomSchema
from tests.codegen.from_schema.round_trip import RoundTrip, derive, tool
from tests.schema.support import CORPUS, FIND, IN, INTEGER, OUT, STRING, array, each_public_schema, record, spaced

EXACT = ("command", "random", "tls")
MOST_LOSSES = {"awsx": 8, "eks": 1}
SEEDS = [*range(30), 63, 161]


@pytest.fixture(scope="module")
def trip(tmp_path_factory):
    """Makes the round trip once for each name, so that the linters can see all the sources in one run."""
    root, made = tmp_path_factory.mktemp("generated"), {}

    def run(name, document):
        if name not in made:
            made[name] = RoundTrip(document, root / f"case{len(made)}")
        return made[name]

    run.root = root
    return run


def errors(document):
    return [str(finding) for finding in check(document) if finding.severity == "error"]


@each_public_schema
def test_a_public_schema_differs_only_where_a_loss_is_listed(trip, path):
    result = trip(path.name, read_document(path))
    assert result.unlisted == []
    assert errors(result.schema) == []
    assert [str(it) for it in result.changes if it.message == "removed" and it.breaking] == []
    if path.stem in EXACT:
        assert result.changes == []
    if path.stem in MOST_LOSSES:
        assert len(result.losses) <= MOST_LOSSES[path.stem]
        assert [str(it) for it in result.changes if it.breaking] == []


@pytest.mark.parametrize("name", KEPT)
def test_what_is_kept(trip, name):
    result = trip(name, schema(KEPT[name]))
    assert [*map(str, result.changes), *map(str, result.losses)] == []


@pytest.mark.parametrize("name", LOST)
def test_what_is_lost_is_listed_at_its_place(trip, name):
    edit, places = LOST[name]
    result = trip(name, schema(edit))
    assert [spaced(loss.place) for loss in result.losses] == places
    assert result.changes
    assert result.unlisted == []


@pytest.mark.parametrize("seed", SEEDS)
def test_any_mixture_of_features_differs_only_where_a_loss_is_listed(trip, seed):
    assert trip(seed, RandomSchema(seed).document).unlisted == []


def test_a_loss_that_no_comparison_shows_is_listed_too(trip):
    result = trip("unread", schema({f"{IN} tags items minLength": 1, f"{FIND} inputs description": "Arguments."}))
    assert [spaced(loss.place) for loss in result.losses] == [
        f"{FIND} inputs description",
        f"{IN} tags items minLength",
    ]
    assert result.changes == []


def test_an_enum_keeps_every_name_in_order(trip):
    name = "enum names and aliases"
    members = trip(name, schema(KEPT[name])).schema["types"]["p:index:Size"]["enum"]
    assert [member["name"] for member in members] == ["GET", "Fetch", "t2.micro", "A_b", "Ab"]
    assert members[0]["deprecationMessage"] == "Use Fetch."


def test_the_schema_comes_from_the_annotations(tmp_path):
    result = RoundTrip(schema({f"{IN} depth": STRING}), tmp_path)
    (tmp_path / "__main__.py").write_text(result.source.replace("depth: str | None = None", "depth: int"))
    box = derive(tmp_path)["resources"]["p:index:Box"]
    assert (box["inputProperties"]["depth"], box["requiredInputs"]) == ({"type": "integer"}, ["label", "depth"])


@pytest.mark.parametrize(
    ("edit", "base"),
    [
        ({}, "BoxCommon"),
        ({f"{OUT} lid": INTEGER, f"{OUT} tags": array(STRING)}, "BoxCommon"),
        ({IN: {"label": STRING}}, "BoxArgs"),
        ({IN: {"label": STRING | {"default": "x", "willReplaceOnChanges": True}}}, "BoxArgs"),
        ({IN: {"label": STRING | {"secret": True}}}, "BoxArgs"),
    ],
)
def test_a_state_inherits_the_inputs_that_it_has(tmp_path, edit, base):
    result = RoundTrip(schema(edit), tmp_path)
    assert f"class BoxState({base}):" in result.source
    assert (result.source.count("    label: "), result.unlisted) == (1, [])


@pytest.mark.parametrize(("output", "result"), [("size", "BoxState"), ("ID", "tuple[str, BoxState]")])
def test_create_returns_the_state_alone_unless_an_output_has_the_name_of_the_id(tmp_path, output, result):
    made = RoundTrip(schema({f"{OUT} {output}": STRING}), tmp_path)
    assert f"def create(self, args: BoxArgs) -> {result}:" in made.source
    assert ('id="{id}"' in made.source, made.changes) == (result == "BoxState", [])


def circular():
    """Two modules whose resources and types refer to each other, and enough beside them to need several files."""
    document = {"name": "big", "resources": {f"big:index:R{number}": {} for number in range(40)}, "types": {}}
    for own, other in ("ab", "ba"):
        owner = {"$ref": f"#/resources/big:{other}:Owner"}
        document["types"][f"big:{own}:Link"] = record(owner=owner, links=array({"$ref": f"#/types/big:{other}:Link"}))
        document["resources"][f"big:{own}:Owner"] = {"inputProperties": {"link": {"$ref": f"#/types/big:{own}:Link"}}}
    return document


def test_a_large_schema_is_split_and_members_in_a_circle_share_a_file(trip):
    result = trip("circular", circular())
    assert (result.changes, result.losses) == ([], [])
    assert "big_provider/r39.py" in result.files
    assert [name for name, text in result.files.items() if "class AOwner(" in text and "class BLink(" in text]


LOOK_UP = """
import json, sys
from big_provider.provider import provider
catalog = provider._catalog()
assert catalog.config and catalog.resource("big:s3/bucket7:Bucket7") and catalog.function("big:ec2/getOne:getOne")
print(json.dumps(sorted(name for name in sys.modules if name.startswith("big_provider."))))
"""


def test_a_large_package_imports_only_the_files_that_a_request_needs(trip):
    document = {"name": "big", "meta": {"moduleFormat": "(.*)(?:/[^/]*)"}, "config": {"variables": {"zone": STRING}}}
    tagged = {"inputProperties": {"tag": {"$ref": "#/types/big:index:Tag"}}}
    document["types"] = {"big:index:Tag": record(key=STRING)}
    document["resources"] = {f"big:s3/bucket{n}:Bucket{n}": tagged for n in range(60)}
    document["functions"] = {f"big:{at}/get{n}:get{n}": {} for at in ("s3", "ec2") for n in ("One", "Two")}
    result = trip("by name", document)
    assert result.unlisted == [] and list(result.schema["types"]) == ["big:index:Tag"]
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", LOOK_UP], cwd=result.folder))
    files = ["config", "ec2", "ec2.functions", "provider", "s3", "s3.bucket7", "types"]
    assert loaded == [f"big_provider.{file}" for file in files]


def long_names():
    """Names of every length around that of a line, in each place where a formatter has to choose."""
    document = {"name": "long", "resources": {}, "functions": {}, "types": {}}
    for size in range(20, 100, 3):
        token, field = f"long:index:{'T'.ljust(size, 'x')}", "f" * (size // 2)
        named = {"$ref": f"#/types/{token}"}
        shapes = [
            named,
            array(array(named)),
            {"oneOf": [named, array(named), STRING]},
            STRING | {"default": "w " * size},
        ]
        fields = {f"{field}{at}{'s' * extra}": it for at, it in enumerate(shapes) for extra in range(3)}
        fields |= {f"{name}d": it | {"deprecationMessage": "w " * size} for name, it in fields.items()}
        document["types"][token] = record()
        document["types"][f"{token}E"] = {"type": "string", "enum": [{"name": field, "value": "v" * size}]}
        for kind in "RC":
            member = {"isComponent": kind == "C", "inputProperties": fields, "properties": fields}
            document["resources"][token + kind] = member | {"required": list(fields)[::2]}
        document["functions"][f"{token}F"] = {"inputs": record(**fields), "outputs": record(a=STRING)}
        document["functions"][f"{token}G"] = {"outputs": array(named)}
    return document


def test_all_the_sources_pass_ruff_and_mypy(trip):
    for path in [*CORPUS.glob("*.json"), *CORPUS.glob("*.yaml")]:
        trip(path.name, read_document(path))
    for name, edit in [*KEPT.items(), *((name, edit) for name, (edit, _) in LOST.items())]:
        trip(name, schema(edit))
    for seed in SEEDS:
        trip(seed, RandomSchema(seed).document)
    trip("circular", circular())
    assert trip("long names", long_names()).unlisted == []

    assert tool("ruff", "format", "--no-cache", "--diff", ".", cwd=trip.root) == ""
    assert tool("ruff", "check", "--no-cache", ".", cwd=trip.root) == ""
    rules = "--select=B,C4,E,F,I,PIE,RUF,SIM,UP,W"
    assert tool("ruff", "check", "--no-cache", "--target-version=py311", rules, ".", cwd=trip.root) == ""
    # Side by side, mypy needs a name of its own for each entry file.
    together = trip.root / "together"
    for folder in sorted(trip.root.glob("case*")):
        for file in folder.rglob("*.py"):
            copy = together / str(file.relative_to(folder)).replace("__main__", folder.name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes())
    assert tool("mypy", "--strict", "--config-file=", "--cache-dir=/dev/null", ".", cwd=together) == ""
