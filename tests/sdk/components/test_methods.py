"""Methods of components, custom resources and providers, called from Python through the generated SDK."""

from types import SimpleNamespace

import pytest

from tests.support.stack import UNKNOWN, is_secret

pytestmark = pytest.mark.engine

PROGRAM = """
    import pulumi
    import pulumi_kit as kit
    import pulumi_other as other
    from pulumi import Output, ResourceOptions, export

    north, east = kit.Provider("north", zone="north"), other.Provider("east", region="east")
    source = kit.Note("source", text="two words", opts=ResourceOptions(provider=north))
    book = kit.Book("book", text="Title", opts=ResourceOptions(providers=[north, east]))

    entry = book.add(slug="one", body=source.id)
    export("object", [entry.text, entry.zone])
    export("default overridden", book.add(slug="two", body="b", suffix="?").text)
    export("single", book.shout(text="quiet").result)
    export("plain", book.double(number=21) + 1)
    export("objects", book.margins().result[0].left_width)
    export("resource", book.bookmark(slug="mark").text)
    made = book.connect(region="west")
    export("provider", other.Thing("western", value="v", opts=ResourceOptions(provider=made)).region)
    book.touch(slug="touched")
    export("survey", book.survey().seen)
    export("get", book.look_up().result)
    export("details", book.details().seen)
    export("default survey", kit.Book("other-book").survey().seen)

    kit.Note("from-argument", text=book.shout(text=source.id).result)
    kit.Note("from-plain-argument", text=book.add(slug=source.text, body="b").zone)
    kit.Note("from-secret-argument", text=book.shout(text=Output.secret("whispered")).result)
    kit.Note("from-self", text=book.reveal().result)

    export("custom", [source.quote().text, source.count(times=2).result])
    kit.Note("from-state", text=source.quote(mark="*").text)
    kit.Note("from-secret-state", text=kit.Note("hushed", text=Output.secret("whispered")).quote().text)
    export("stamps", [north.stamp(text="a").text, kit.Provider("south", zone="south").stamp(text="b").text])
    kit.Note("from-unknown-argument", text=north.stamp(text=source.id).text)

    export("shelf", kit.Shelf("shelf").seen)

    # The program does not know of a provider that a transform chooses, so it sends calls to the default one.
    def moved(**chosen):
        def move(args):
            if args.type_ in ("kit:index:Book", "kit:index:Folder"):
                return pulumi.ResourceTransformResult(args.props, ResourceOptions(**chosen))
        return ResourceOptions(transforms=[move])

    away = kit.Book("away", text="Away", opts=moved(provider=north, providers=[east]))
    export("away", [away.survey().seen, away.look_up().result])
    kit.Note("from-forwarded", text=away.add(slug="one", body=Output.secret(source.id)).text)
    folder = kit.Folder("folder", text="Tab", opts=moved(provider=north, providers=[north, east]))
    export("folder", folder.survey().seen)
    export("by reference", kit.Reader("reader", book=book).zone)
"""
SURVEY = {"note": "north", "leaf": "north", "thing": "east", "invoke": "east", "config": "north", "unset": [True, True]}


@pytest.fixture(scope="module")
def life(kit_stack):
    stack = kit_stack(PROGRAM)
    stack.cli("config", "set-all", "--plaintext", "colour=green", "--secret", "password=stack-password")
    life = SimpleNamespace(stack=stack, preview=stack.preview(), up=stack.up(), stored=stack.stored())
    life.outputs, life.again = stack.outputs(), stack.preview()
    return life


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("object", ["Title: id-source!", "north"]),
        ("default overridden", "Title: b?"),
        ("single", "QUIET"),
        ("plain", 43),
        ("objects", 7),
        ("resource", "bookmark"),
        ("provider", "west"),
    ],
)
def test_each_kind_of_result(life, kind, expected):
    assert life.outputs[kind] == expected


def test_a_method_with_no_result_still_waits_for_its_children(life):
    assert life.stored["book-touched"]["inputs"] == {"value": "Title"}


def test_a_methods_resources_are_the_components_children(life):
    for name in ("one", "mark", "west", "touched", "leaf", "thing", "got"):
        assert life.stored[f"book-{name}"]["parent"] == life.stored["book"]["urn"], name


def test_resources_invokes_and_lookups_use_the_components_providers(life):
    assert life.outputs["survey"] == SURVEY | {"constructed here": True}
    assert life.outputs["get"] == "east"
    defaults = dict.fromkeys(["note", "leaf", "config"], "default-zone")
    defaults |= dict.fromkeys(["thing", "invoke"], "default-region")
    assert life.outputs["default survey"] == life.outputs["survey"] | defaults


def test_a_call_that_reaches_another_provider_is_passed_to_the_one_that_constructed(life):
    assert life.outputs["away"] == [life.outputs["survey"], "east"]
    assert life.outputs["by reference"] == "north"
    assert "__constructedBy" not in life.stack.transcript


def test_a_call_that_cannot_be_passed_on_runs_where_it_lands(life):
    expected = {"text": "Tab", "note": "north", "thing": "east", "invoke": "east", "constructed here": False}
    assert life.outputs["folder"] == expected
    assert life.stored["filed"]["parent"] == life.stored["folder"]["urn"]


def test_a_call_sees_the_stacks_settings(life):
    expected = {"where": ["organization", "test", "dev"], "colour": "green", "secrets": ["test:password"]}
    assert life.outputs["details"] == expected


def test_a_preview_plans_what_methods_create(life):
    assert life.preview.changes == life.up.changes
    assert life.preview.planned("book-two")["text"] == "Title: b?"
    assert life.again.changes == {"book-got": "read", "away-got": "read"}


@pytest.mark.parametrize("name", ["from-argument", "from-state", "from-unknown-argument"])
def test_unknowns_reach_the_result(life, name):
    assert life.preview.planned(name)["text"] == UNKNOWN


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("from-argument", "source"),
        ("from-plain-argument", "source"),
        ("from-forwarded", "source"),
        ("from-self", "book"),
        ("from-state", "source"),
        ("from-unknown-argument", "source"),
    ],
)
def test_dependencies_reach_the_result(life, name, source):
    assert life.stored[source]["urn"] in life.stored[name]["dependencies"]


def test_secrets_reach_the_result(life):
    for name in ("from-secret-argument", "from-self", "from-secret-state", "from-forwarded"):
        assert is_secret(life.stored[name]["inputs"]["text"]), name
    everything = life.stack.everything_stored() + life.stack.transcript
    assert "whispered" not in everything.lower()
    assert "own-key" not in everything


def test_a_custom_resources_method_gets_its_id_state_config_and_clients(life):
    assert life.outputs["custom"] == ["id-source 'two words' north north", 4]


def test_each_provider_answers_from_its_own_config(life):
    assert life.outputs["stamps"] == ["a@north", "b@south"]


def test_a_component_calls_the_methods_of_what_it_declares(life):
    expected = {"object": "inner: two words!", "plain": 8, "resource": 1, "nothing": True, "custom": 6, "secret": 18}
    assert life.outputs["shelf"] == expected
    assert is_secret(life.stored["shelf"]["outputs"]["seen"]["secret"])


def test_a_call_on_a_reference_needs_no_default_provider(kit_stack):
    stack = kit_stack("""
        import pulumi
        import pulumi_kit as kit

        north, south = (pulumi.ResourceOptions(provider=kit.Provider(zone, zone=zone)) for zone in ("north", "south"))
        pulumi.export("zone", kit.Reader("reader", book=kit.Book("book", opts=north), opts=south).zone)
    """)
    stack.cli("config", "set", "pulumi:disable-default-providers", '["kit"]')
    assert stack.preview().changes == stack.up().changes
    assert stack.outputs() == {"zone": "north"}
