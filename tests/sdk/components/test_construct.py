"""What `construct` is given and what it declares, in one stack that is previewed, deployed and destroyed."""

import json
from types import SimpleNamespace

import pytest

from tests.support.stack import UNKNOWN, is_secret

pytestmark = pytest.mark.engine

PROGRAM = """
    import pulumi
    import pulumi_kit as kit
    import pulumi_other as other
    from pulumi import ResourceOptions

    a, b = kit.Note("a", text="alpha"), other.Thing("b", value="beta")
    probe = kit.Probe(
        "probe",
        title=a.zone,
        items=["plain", a.id, b.region, pulumi.Output.secret("secret-item")],
        rule={"port": 80, "host_name": b.id},
        whole=["x", b.region],
        password="given-in-clear",
    )
    kit.Probe("bare", title="literal")
    kit.Note("reader", text=probe.title)
    kit.Note("secret-reader", text=probe.hidden)

    north, east = kit.Provider("north", zone="north"), other.Provider("east", region="east")
    kit.Tree("plain")
    tree = kit.Tree("both", opts=ResourceOptions(providers=[north, east]))
    kit.Tree("single", opts=ResourceOptions(provider=north))
    kit.Note("after", text="after", opts=ResourceOptions(depends_on=[tree]))

    leaf = kit.Leaf("leaf", text="leafy")
    link = kit.Link("link", note=a, leaf=leaf, thing=b)
    pulumi.export("references", [leaf.note.apply(lambda note: note.text), link.same.apply(lambda thing: thing.value)])

    kit.Settings("settings")
"""
DESCENDANTS = ["note", "bare", "copy", "leaf", "leaf-note", "thing", "late", "later"]


@pytest.fixture(scope="module")
def life(kit_stack):
    stack = kit_stack(PROGRAM)
    stack.env["KIT_TOKEN"] = "provider-token"
    stack.cli("config", "set-all", "--plaintext", "colour=green", "--secret", "password=stack-password")
    life = SimpleNamespace(stack=stack, preview=stack.preview(), up=stack.up(), stored=stack.stored())
    life.outputs, life.again, life.destroy = stack.outputs(), stack.preview(), stack.destroy()
    return life


def output(*sources, known=True, secret=False):
    return {"known": known, "secret": secret, "from": list(sources)}


def names(urns):
    return {urn.split("::")[-1] for urn in urns}


@pytest.mark.parametrize("known", [False, True])
def test_only_a_leaf_that_was_an_output_is_one(life, known):
    seen = life.stored["probe"]["outputs"]["seen"] if known else life.preview.planned("probe")["seen"]
    assert seen == {
        "size": 3,
        "title": output("a", known=known),
        "items": ["plain", output("a", known=known), output("b", known=known), output(secret=True)],
        "rule": ["Rule", 80, output("b", known=known)],
        "whole": output("b", known=known),
        "password": output(secret=True),
    }


def test_an_input_that_was_plain_stays_plain(life):
    assert life.stored["bare"]["outputs"]["seen"]["title"] == "literal"


def test_each_child_depends_on_its_own_input_alone(life):
    sources = [names(life.stored[f"probe-{index}"].get("dependencies", ())) for index in range(4)]
    assert sources == [set(), {"a"}, {"b"}, set()]


def test_outputs_are_registered_and_carry_their_dependencies(life):
    assert life.preview.planned("probe")["title"] == UNKNOWN
    assert life.stored["probe"]["outputs"]["title"] == life.stored["reader"]["inputs"]["text"] == "default-zone"
    assert "probe-title" in names(life.stored["reader"]["dependencies"])


def test_secrets_are_stored_encrypted_and_never_shown(life):
    assert is_secret(life.stored["probe"]["outputs"]["hidden"])
    for name in ("probe-3", "probe-4", "secret-reader", "settings-token", "settings-password"):
        assert is_secret(life.stored[name]["inputs"]["text"]), name
    everything = life.stack.everything_stored() + life.stack.transcript + json.dumps(life.up.events)
    for text in ("secret-item", "given-in-clear", "declared-secret-output", "provider-token", "stack-password"):
        assert text not in everything
    assert life.up.logs("settings") == [("warning", "the password is [secret]")]


@pytest.mark.parametrize(
    ("name", "zone", "region"),
    [("plain", "default-zone", "default-region"), ("both", "north", "east"), ("single", "north", "default-region")],
)
def test_children_invokes_and_lookups_use_the_components_providers(life, name, zone, region):
    own = dict.fromkeys(["note", "leaf", "leaf's note"], zone)
    foreign = dict.fromkeys(["thing", "get", "invoke", "invoke output"], region)
    assert life.stored[name]["outputs"]["places"] == own | foreign


def test_new_is_served_by_the_provider_that_serves_the_parent(life):
    for name in ("note", "leaf-note", "late"):
        assert life.stored[f"plain-{name}"]["provider"] == life.stored["a"]["provider"]
        assert life.stored[f"single-{name}"]["provider"].startswith(life.stored["north"]["urn"])


def test_new_takes_python_names_and_gives_typed_state(life):
    assert life.stored["plain-note"]["inputs"] == {"text": "some text", "name": "named", "pageMargin": {"leftWidth": 2}}
    assert life.stored["plain-bare"]["inputs"]["pageMargin"] == {"leftWidth": 4}
    assert life.stored["plain"]["outputs"]["width"] == 2


def test_the_component_is_the_default_parent(life):
    children = {name for name, found in life.stored.items() if found.get("parent") == life.stored["both"]["urn"]}
    assert children == {f"both-{name}" for name in [*DESCENDANTS, "got"]} - {"both-leaf-note"}


def test_a_dependent_comes_after_every_descendant_and_goes_before(life):
    created, deleted = ([name for _, name in run.steps] for run in (life.up, life.destroy))
    for name in DESCENDANTS:
        assert created.index(f"both-{name}") < created.index("after")
        assert deleted.index(f"both-{name}") > deleted.index("after")


def test_references_go_in_and_come_out(life):
    quoted = "id-a *alpha* default-zone default-zone"
    assert life.stored["link"]["outputs"]["summary"] == f"id-a|alpha|{quoted}|default-zone|beta"
    assert life.outputs["references"] == ["leafy", "beta"]


def test_the_stacks_settings_are_visible(life):
    seen = {"where": ["organization", "test", "dev"], "colour": "green", "secrets": ["test:password"]}
    assert life.stored["settings"]["outputs"]["seen"] == seen | {"zone": "default-zone", "preview": False}
    assert life.preview.planned("settings")["seen"] == seen | {"zone": "default-zone", "preview": True}


def test_a_second_preview_has_no_changes(life):
    assert set(life.again.changes.values()) == {"read"}


def test_new_takes_options_as_a_generated_class_does(kit_stack):
    stack = kit_stack()
    stack.yaml({"chooser": {"type": "kit:Chooser", "properties": {"text": "a"}}})
    stack.up()
    stored = stack.stored()
    assert stored["chosen-thing"]["outputs"]["region"] == "west"
    assert is_secret(stored["counted"]["outputs"]["wordCount"])

    stack.yaml({"chooser": {"type": "kit:Chooser", "properties": {"text": "longer"}}})
    assert "counted" not in stack.preview().changes
