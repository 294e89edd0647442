"""A library over another package's generated SDK: its inputs, outputs, clients, typed children and errors."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import sdks
from tests.support.stack import UNKNOWN, is_secret

pytestmark = pytest.mark.engine

SOURCE = Path(__file__).with_name("providers") / "library.py"
HIDDEN = [424242, 17.25, ["in-a-list", [989898]], {"key": "in-a-dict"}, "in-a-model", "a-user"]
HEADER = """
import pulumi
import pulumi_library as library
import pulumi_other as other
from pulumi import Output
"""
PROGRAM = """
source = other.Thing("source", value="small")
given = library.Given(
    "given",
    id="an-id",
    login={"user": "app", "password": Output.secret("login-password")},
    route={"host": source.region, "logins": [{"user": "u", "password": source.id}]},
    env=dict.fromkeys("qwertyuiop", ""),
    anything={"inner": dict.fromkeys("LKJHGFDSA", source.id)},
    size="small",
    network="10.0.0.0/16",
    window={"first_port": 80, "label": source.id},
    later=source.value,
)
caller = library.Caller("caller")
limits = caller.limits()
other.Thing("at-home", value="x" * limits.most_users, opts=pulumi.ResourceOptions(provider=limits.home))
pulumi.export("given", [given.id, given.region])
pulumi.export("window", library.Ordinary("ordinary").window.first_port)
pulumi.export("heard", [caller.heard, caller.say(text="called")])
pulumi.export("size", library.Volume("volume").size)
"""


@pytest.fixture(scope="module")
def site(gensdk, packages):
    schema = sdks.schema_of(SOURCE, env=os.environ | {"PYTHONPATH": str(packages.site)})
    return sdks.install_python(gensdk, packages.site.parent, schema, packages.other)


@pytest.fixture(scope="module")
def life(kit_stack, site):
    stack = kit_stack(HEADER + PROGRAM)
    stack.install("library", SOURCE)
    journal = stack.folder / "journal"
    stack.env |= {"JOURNAL": str(journal), "HIDDEN": json.dumps(HIDDEN)}
    stack.configure("other:region", "south")
    preview, up = stack.preview(), stack.up()
    closed, again = journal.read_text().split(), stack.preview()
    exported = json.loads(stack.cli("stack", "export", "--show-secrets"))["deployment"]["resources"]
    clear = {found["urn"].split("::")[-1]: found for found in exported}
    outputs, stored = stack.outputs(), stack.stored()
    return SimpleNamespace(**locals())


@pytest.fixture
def failure(life, site):
    def run(program):
        life.stack.python(HEADER + program, site)
        return life.stack.preview(fails=True).text

    return run


def test_an_sdks_config_module_reads_the_stacks_settings(life):
    assert life.outputs["given"][1] == "south"


def test_id_is_an_input_and_an_output_like_any_other(life):
    assert life.outputs["given"][0] == life.stored["given"]["outputs"]["id"] == "an-id!"


def test_from_input_and_all_wait_for_the_outputs_inside_objects(life):
    assert json.loads(life.clear["login"]["inputs"]["value"]["plaintext"]) == "app:login-password"
    assert life.preview.planned("route")["value"] == UNKNOWN
    assert life.stored["route"]["inputs"] == {"value": "south source!"}
    assert life.stored["source"]["urn"] in life.stored["route"]["dependencies"]


def test_a_plain_field_beside_a_secret_one_stays_plain(life):
    assert life.stored["user"]["inputs"] == {"value": "APP"}


def test_maps_arrive_sorted_and_nothing_changes_from_run_to_run(life):
    assert life.stored["order"]["inputs"] == {"value": "eiopqrtuwy" + "ADFGHJKLS"}
    assert life.again.changes == {}


def test_to_input_hands_parsed_values_and_models_to_an_sdk(life):
    assert life.stored["parsed"]["inputs"] == {"value": "small10.0.0.0/16small"}
    assert life.stored["gate"]["inputs"] == {"window": {"firstPort": 80, "label": "source"}}


def test_an_sdks_output_type_is_an_output_with_no_warning(life):
    assert life.outputs["window"] == 7
    assert "not found" not in life.preview.text + life.up.text


def test_an_attribute_that_is_no_output_is_pointed_out(life):
    [(severity, message)] = life.up.logs("given")
    assert severity == "warning" and message.startswith("Given.forgotten is not an output")


def test_async_clients_serve_construct_its_applies_and_methods_and_are_closed(life):
    assert life.outputs["heard"] == ["BUILT APPLIED", "CALLED"]
    assert life.closed == ["closed"] * 6  # One Construct and two Calls, in the preview and in the update.


def test_a_plain_object_is_there_at_once(life):
    assert life.preview.planned("at-home")["value"] == "xxxxx"
    assert life.stored["at-home"]["outputs"]["region"] == "home"


def test_typed_children_get_lifted_values_with_their_secrecy_and_dependencies(life):
    first, second = life.stored["lifted-first"], life.stored["lifted-second"]
    assert life.outputs["size"] == len("pre-cover")
    assert is_secret(first["inputs"]["text"]) and first["dependencies"] == [life.stored["cover"]["urn"]]
    assert second["inputs"]["tags"] == {"after": "pre-first"} and second["dependencies"] == [first["urn"]]
    assert life.stored["known-second"]["inputs"]["margin"] == {"leftWidth": 5}
    assert life.stored["known"]["outputs"]["first"]["urn"] == life.stored["known-first"]["urn"]


def test_a_typed_childs_validators_run_once_whether_or_not_anything_is_lifted(life):
    assert [life.stored[name]["id"] for name in ("cover", "known-first", "lifted-first")] == [
        "pre-cover",
        "pre-first",
        "pre-first",
    ]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("unconverted", "unexpected input of type Size for value in Thing; another package's SDK"),
        ("resource_as_text", "invalid output: text: expected a string, got a other:index:Thing"),
        ("another_resource", "invalid output: part: expected a other:deep:Part resource, got a other:index:Thing"),
    ],
)
def test_a_value_of_the_wrong_kind_is_refused(failure, fault, message):
    text = failure(f"library.Wrong('wrong', fault={fault!r})")
    assert message in text
    assert ("to_input(value)" in text) == (fault == "unconverted")


def test_an_authors_summary_and_fields_are_printed_by_the_engine(failure):
    text = failure("library.Wrong('wrong', fault='several_inputs', port_range=[5, 6], password='typed-in')")
    assert "resource 'wrong' has a problem: these cannot go together\n" in text
    for line in (
        "- property portRange with value [5, 6] has a problem: reason 0",
        "- property portRange[1] with value 6 has a problem: reason 1",
        "- property no-such-input has a problem: reason 2",
        "- password: reason 3",
        "- no..path: reason 4",
    ):
        assert line in text
    assert "typed-in" not in text


def test_a_methods_summary_and_every_field_are_printed_too(failure):
    text = failure("library.Caller('caller').refuse(first_text='a', second_text='b')")
    assert "the texts do not go together" in text
    assert 'property firstText with value "a" has a problem: is taken' in text
    assert 'property secondText with value "b" has a problem: is too short' in text


def test_secret_outputs_of_any_type_are_masked(failure):
    text = failure("library.Wrong('wrong', fault='quotes_secrets')")
    assert "about to use ['a-public-part', " in text and "cannot use ['a-public-part', " in text
    for hidden in ("424242", "17.25", "in-a-list", "989898", "in-a-dict", "in-a-model", "a-user", "10000030"):
        assert hidden not in text
