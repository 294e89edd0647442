"""One story told twice, through the harness and through the real engine, with the same steps and outputs."""

import json
import random

import pytest

from purvey.testing import UNKNOWN, Harness, OperationFailed, secret
from tests.sdk.testing import parity_provider
from tests.sdk.testing.parity_provider import Fixed, Group, Guarded, Item, provider
from tests.support import stack as engine

pytestmark = pytest.mark.engine

PIN = "a-pin-to-hide"

FIRST = {
    "same": (Item, {"key": "same", "pin": PIN}),
    "updated": (Item, {"key": "updated", "text": "a", "tags": {"a": "1", "b.c": "2"}}),
    "hidden": (Item, {"key": "hidden", "text": "soon a secret"}),
    "replaced": (Item, {"key": "old"}),
    "fixed": (Fixed, {"key": "fixed", "text": "a"}),
    "group": (Group, {"text": "a", "extra": True}),
}
SECOND = FIRST | {
    "updated": (Item, {"key": "updated", "text": "a", "tags": {"b.c": "3", "d": "4"}}),
    "hidden": (Item, {"key": "hidden", "text": {"secret": "soon a secret"}}),
    "replaced": (Item, {"key": "new", "text": "b"}),
    "fixed": (Fixed, {"key": "fixed", "text": "b"}),
    "group": (Group, {"text": "longer"}),
}
STALLED = SECOND | {"stalled": (Item, {"key": "stalled", "text": "stall"})}

PROGRAM = """
    import pulumi

    for name, (type, inputs) in {resources!r}.items():
        inputs = {{k: pulumi.Output.secret(v["secret"]) if k == "text" and isinstance(v, dict) else v
                  for k, v in inputs.items()}}
        if type == "Group":
            group = pulumi.ComponentResource("parity:index:Group", name, inputs, remote=True)
            pulumi.runtime.call("parity:index:Group/add", {{"__self__": group, "key": "added"}}, res=group)
        elif type == "Guarded":
            pulumi.ComponentResource("parity:index:Guarded", name, inputs, remote=True)
        else:
            pulumi.CustomResource(f"parity:index:{{type}}", name, inputs)
"""


def flat(steps):
    return {found.name: found for step in steps for found in [step, *flat(step.children).values()]}


def deploy(harness, resources, preview=False):
    steps = []
    for name, (cls, inputs) in resources.items():
        inputs = {k: secret(v["secret"]) if k == "text" and isinstance(v, dict) else v for k, v in inputs.items()}
        steps.append((harness.preview if preview else harness.up)(cls, inputs, name=name))
        if cls is Group:
            steps += harness.call(Group.add, {"key": "added"}, on=steps[-1], preview=preview).children
    return flat(steps)


def write(stack, resources):
    stack.python(PROGRAM.format(resources={name: (cls.__name__, inputs) for name, (cls, inputs) in resources.items()}))


def shown(values, step=None):
    """Either side's outputs, with a word for each secret and unknown."""
    hidden = {key for key, value in values.items() if isinstance(value, dict) and engine.SECRET_KEY in value}
    return {
        key: "secret"
        if key in (step.secrets if step else hidden)
        else "?"
        if value in (UNKNOWN, engine.UNKNOWN)
        else value
        for key, value in values.items()
        if value is not None and not key.startswith("__")
    }


def assert_same_steps(run, steps):
    assert run.changes == {name: step.action for name, step in steps.items() if step.action != "same"}
    for name, step in steps.items():
        if step.changes and step._custom:  # The engine gives no paths for a component.
            assert {path: kind.endswith("-replace") for path, kind in run.diff(name).items()} == {
                path: path in step.replaces for path in step.changes
            }, name
        if step.action == "replace":
            order = [op for op, found in run.steps if found == name]
            assert (order[0] == "delete-replaced") == step.delete_before_replace, name
        if step.action != "delete":
            assert shown(run.planned(name)) == shown(step.outputs, step), name


def assert_same_stack(stack, steps):
    stored = stack.stored()
    for name, step in steps.items():
        if step.action != "delete":
            found = stored[name]
            assert (found["urn"], found.get("id")) == (step.urn, step.id)
            assert shown(found.get("outputs", {})) == shown(step.outputs, step), name
            assert set(found.get("dependencies", ())) == step.dependencies, name
            assert found["parent"] == (step.parent or stored["test-dev"]["urn"]), name


@pytest.fixture
def both(stack, purvey_harness, tmp_path):
    """A harness, and the folders in which it and the engine keep their objects."""
    ours, theirs = folders = tmp_path / "harness", tmp_path / "engine"
    for folder in folders:
        folder.mkdir()
    harness = purvey_harness(provider, config={"folder": str(ours)})
    stack.install("parity", parity_provider.__file__)
    stack.configure("parity:folder", theirs)
    return harness, folders


def test_the_harness_and_the_engine_agree(stack, both, tmp_path):
    harness, folders = both
    for resources in (FIRST, SECOND):
        write(stack, resources)
        assert_same_steps(stack.preview(), deploy(harness, resources, preview=True))
        run, steps = stack.up(), deploy(harness, resources)
        assert_same_steps(run, steps)
        assert_same_stack(stack, steps)
        assert run.logs("replaced") == steps["replaced"].logs != []
    assert {step.action for step in steps.values()} == {"same", "update", "replace", "delete"}

    # What the engine stored means the same to the harness.
    stack.cli("stack", "export", "--show-secrets", "--file", tmp_path / "export.json")
    with Harness(provider, config={"folder": str(folders[1])}, saved=tmp_path / "export.json") as replay:
        replayed = deploy(replay, SECOND, preview=True)
    assert replayed["same"].state.pin == PIN and replayed["head"].action == "same"
    # An export does not say that a method declared `added`, so its component seems to drop it.
    assert {name for name, step in replayed.items() if step.action != "same"} <= {"added", "group"}

    write(stack, STALLED)
    assert "stalled" in stack.up(fails=True).text
    with pytest.raises(OperationFailed, match="stalled"):
        deploy(harness, STALLED)

    for folder in folders:
        (folder / "fixed.json").unlink()
        edited = json.loads((folder / "updated.json").read_text()) | {"text": "drift"}
        (folder / "updated.json").write_text(json.dumps(edited))
        (folder / "stray.json").write_text(json.dumps(edited | {"key": "stray"}))
    run = stack.refresh()
    steps = flat(harness.refresh(cls, name=name) for name, (cls, _) in STALLED.items())
    assert run.changes == {name: step.action for name, step in steps.items() if step.action != "same"}
    assert run.diff("updated") == {"text": "update"}
    assert_same_stack(stack, steps)

    steps = deploy(harness, STALLED)
    assert_same_steps(stack.up(), steps)
    assert [steps[name].action for name in ("stalled", "fixed", "updated")] == ["update", "create", "update"]

    stack.cli(
        "import",
        "--yes",
        "--skip-preview",
        "--protect=false",
        "--generate-code=false",
        "parity:index:Item",
        "stray",
        "stray",
    )
    imported = harness.import_(Item, "stray", name="stray")
    assert_same_stack(stack, {"stray": imported})

    everything = STALLED | {"stray": (Item, {})}
    assert_same_steps(stack.destroy(), flat(harness.destroy(cls, name=name) for name, (cls, _) in everything.items()))
    calls, engine_calls = ({file.name: file.read_text() for file in folder.iterdir()} for folder in folders)
    assert calls == engine_calls and all(name.endswith(".calls") for name in calls)


def story(seed, rounds):
    """Programs in turn. Each resource changes by itself, so one run of the CLI tries many sequences."""
    chance = random.Random(seed)
    pick = chance.choice

    def item(name):
        inputs = {"key": name + pick(["", "", "-moved"]), "text": pick(["a", "b", "", {"secret": "a secret text"}])}
        inputs |= {"tags": pick([{}, {"a": "1"}, {"a": "2", "b.c": "3"}]), "pin": pick([None, None, PIN])}
        return {key: value for key, value in inputs.items() if value is not None}

    def guarded(name):
        return {"key": pick(["a", "b"]), "text": pick(["a", "b"]), "extra": pick([False, True])}

    kinds = {f"item{n}": (Item, item) for n in range(8)} | {f"fixed{n}": (Fixed, item) for n in range(3)}
    kinds |= {f"guarded{n}": (Guarded, guarded) for n in range(3)}
    program = {}
    for _ in range(rounds):
        program = {
            name: program[name] if name in program and chance.random() < 0.25 else (cls, make(name))
            for name, (cls, make) in kinds.items()
            if cls is Guarded or chance.random() < 0.85
        }
        yield program, chance.sample([name for name in program if program[name][0] is not Guarded], 2)


def test_seeded_sequences_give_the_same_steps_calls_and_state(stack, both):
    harness, folders = both
    held, actions = {}, set()

    for number, (program, (lost, edited)) in enumerate(story(seed=1, rounds=4)):
        write(stack, program)
        steps = deploy(harness, program)
        steps |= flat(harness.destroy(cls, name=name) for name, (cls, _) in held.items() if name not in program)
        assert_same_steps(stack.up(), steps)
        assert_same_stack(stack, steps)
        held, actions = dict(program), actions | {step.action for step in steps.values()}
        if number == 1:
            for folder in folders:
                (folder / f"{steps[lost].id}.json").unlink()
                file = folder / f"{steps[edited].id}.json"
                file.write_text(json.dumps(json.loads(file.read_text()) | {"tags": {"drift": "1"}}))
            steps = flat(harness.refresh(cls, name=name) for name, (cls, _) in program.items())
            assert stack.refresh().changes == {lost: "delete", edited: "update"}
            assert (steps[lost].action, steps[edited].action) == ("delete", "update")
            assert_same_stack(stack, steps)
            del held[lost]
        files, engine_files = ({file.name: file.read_text() for file in folder.iterdir()} for folder in folders)
        assert files == engine_files
    assert actions == {"create", "same", "update", "replace", "delete"}
    assert all(f"{when}_{what}" in "".join(files.values()) for when, what in parity_provider.MOMENTS)

    assert {name for name, found in stack.stored().items() if found.get("protect")} == {
        name for name, step in steps.items() if step.options.get("protect")
    }
    moved = {"guarded0": (Guarded, program["guarded0"][1] | {"vault": "moved"})}
    write(stack, program | moved)
    assert "marked for protection" in stack.up(fails=True).text
    with pytest.raises(OperationFailed, match="because it is protected"):
        deploy(harness, moved)
