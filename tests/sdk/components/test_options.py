"""The caller's options reach the component, and a component's own transforms and hooks reach its children."""

from types import SimpleNamespace

import pytest

from tests.support.stack import is_secret

pytestmark = pytest.mark.engine

PROGRAM = """
    import pulumi
    import pulumi_kit as kit
    from pulumi import Alias, ResourceOptions

    def write(args):
        with open(JOURNAL, "a") as journal:
            print("caller's hook", args.name, file=journal)

    def tag(args):
        if args.type_ == "kit:index:Note":
            return pulumi.ResourceTransformResult({**args.props, "name": "tagged"}, args.opts)

    group = pulumi.ComponentResource("test:index:Group", "group")
    anchor = kit.Note("anchor", text="anchor")
    kit.Leaf("all", opts=ResourceOptions(
        parent=group,
        depends_on=[anchor],
        retain_on_delete=True,
        deleted_with=anchor,
        replace_with=[anchor],
        ignore_changes=["text"],
        replace_on_changes=["other"],
        custom_timeouts=pulumi.CustomTimeouts(create="2m", update="3m", delete="4m"),
        additional_secret_outputs=["zone"],
        hooks=pulumi.ResourceHookBinding(after_create=[pulumi.ResourceHook("callers", write)]),
        transforms=[tag],
    ))
    kit.Note("reader", text=kit.Leaf("hushed", opts=ResourceOptions(additional_secret_outputs=["zone"])).zone)
    kit.Leaf("triggered", opts=ResourceOptions(replacement_trigger=ROUND))

    guarded = ResourceOptions(protect=ROUND == 1, retain_on_delete=True)
    vault = pulumi.ComponentResource("test:index:Group", "vault", opts=guarded)
    kit.Leaf("inherits", opts=ResourceOptions(parent=vault))
    kit.Leaf("opts-out", opts=ResourceOptions(parent=vault, protect=False, retain_on_delete=False))

    if ROUND == 1:
        for name in ("old", "former", "adopted"):
            kit.Leaf(name)
    else:
        kit.Leaf("by-spec", opts=ResourceOptions(aliases=[Alias(name="old")]))
        kit.Leaf("by-urn", opts=ResourceOptions(aliases=["urn:pulumi:dev::test::kit:index:Leaf::former"]))
        kit.Leaf("adopted", opts=ResourceOptions(parent=group, aliases=[Alias(parent=pulumi.ROOT_STACK_RESOURCE)]))

    for index in range(6):
        kit.Hooked(f"hooked{index}", journal=JOURNAL)
"""


@pytest.fixture(scope="module")
def life(kit_stack, packages, tmp_path_factory):
    stack, journal = kit_stack(), tmp_path_factory.mktemp("hooks") / "journal"

    def deploy(round):
        stack.python(f"    JOURNAL, ROUND = {str(journal)!r}, {round}\n{PROGRAM}", packages.site)
        return stack.up()

    life = SimpleNamespace(first=deploy(1), stored=stack.stored(), second=deploy(2), moved=stack.stored())
    life.destroy = stack.destroy("--run-program", *stack._client)
    life.journal = journal.read_text().splitlines()
    return life


def test_the_options_are_on_the_components_record(life):
    anchor = life.stored["anchor"]["urn"]
    expected = {
        "parent": life.stored["group"]["urn"],
        "dependencies": [anchor],
        "retainOnDelete": True,
        "deletedWith": anchor,
        "replaceWith": [anchor],
        "ignoreChanges": ["text"],
        "replaceOnChanges": ["other"],
        "customTimeouts": {"create": 120, "update": 180, "delete": 240},
        "additionalSecretOutputs": ["zone"],
    }
    assert {key: life.stored["all"].get(key) for key in expected} == expected


def test_children_inherit_what_the_engine_passes_down(life):
    child = life.stored["all-note"]
    assert (child["retainOnDelete"], child["deletedWith"]) == (True, life.stored["anchor"]["urn"])
    assert child["inputs"]["name"] == "tagged"


@pytest.mark.parametrize(("name", "expected"), [("inherits", True), ("opts-out", False)])
def test_unset_is_not_false(life, name, expected):
    for found in (life.stored[name], life.stored[f"{name}-note"]):
        assert (found.get("protect", False), found.get("retainOnDelete", False)) == (expected, expected)


def test_additional_secret_outputs_are_secret_in_the_record_and_for_the_caller(life):
    assert is_secret(life.stored["hushed"]["outputs"]["zone"])
    assert is_secret(life.stored["reader"]["inputs"]["text"])


def test_aliases_move_the_children_too_and_only_the_trigger_replaces(life):
    assert life.second.changes == {"triggered": "replace"}
    assert life.moved["by-spec-note"]["id"] == "id-old-note"
    assert life.moved["by-urn-note"]["id"] == "id-former-note"
    assert life.moved["adopted"]["parent"] == life.moved["group"]["urn"]


def test_the_callers_hook_runs_for_the_component(life):
    assert life.journal.count("caller's hook all") == 1


def test_a_childs_transform_and_hooks_run_even_after_construct_has_returned(life):
    for index in range(6):
        name = f"hooked{index}-note"
        assert life.stored[name]["inputs"]["text"] == "QUIET"
        assert [line for line in life.journal if line.endswith(name)] == [f"created {name}", f"deleting {name}"]
