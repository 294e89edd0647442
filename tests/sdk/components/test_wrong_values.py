"""What would deploy a wrong value, or show a secret, raises or is mended."""

import json
from typing import Annotated, Any

import pulumi
import pytest
from pulumi import Output
from pydantic import AfterValidator
from pydantic.alias_generators import to_camel

from purvey import Component, Input, Model, Provider, Resource, Secret, lift
from purvey.testing import UNKNOWN, OperationFailed, output, secret

Prefixed = Annotated[str, AfterValidator(lambda name: f"team-{name}")]


class Label(Model):
    text: Prefixed


class DiskArgs(Model):
    name: Prefixed = "none"
    size: int = 1
    label: Label | None = None
    password: str | None = None


class DiskState(Model):
    name: str
    size: int
    label: Label | None = None
    password: Secret[str] | None = None


class Disk(Resource[DiskArgs, DiskState]):
    def create(self, args):
        return args.name, DiskState.model_construct(**dict(args))


class LoginArgs(Model):
    size: int
    password: Secret[str]


class Login(Resource[LoginArgs]):
    def create(self, args):
        return "login", args


class Settings(Model):
    enabled: bool
    zone: str


class Args(Model):
    name: Input[str] | None = None
    public: Input[bool] | None = None
    settings: Input[Settings] | None = None
    names: list[Input[str]] = []
    anything: Input[Any] = None
    disk: DiskArgs | None = None


@pytest.fixture
def run(purvey_harness):
    """Constructs a component whose output `value` is what `body` makes of its args."""

    def run(body, inputs=None, *, preview=False):
        class Site(Component[Args]):
            value: Output[Any] | None

            def construct(self, args):
                self.value = body(args)

        provider = Provider("lib", version="1.0.0")
        provider.resource(Disk)
        provider.resource(Login)
        provider.component(Site)
        harness = purvey_harness(provider)
        return (harness.preview if preview else harness.up)(Site, inputs)

    return run


def release(values):
    pulumi.CustomResource("kubernetes:helm.sh/v3:Release", "release", {"values": values})


GIVEN = {"name": "n", "public": False, "settings": {"enabled": False, "zone": "a"}}
MISTAKES = {
    "lifted condition": lambda args: "public" if lift(args.public) else "private",
    "lifted comparison": lambda args: lift(args.name) == "prod",
    "lifted field": lambda args: not lift(args.settings).enabled,
    "lifted text": lambda args: f"{lift(args.name)}",
    "lifted derived text": lambda args: str(lift(Output.concat("a", "b"))),
    "condition": lambda args: "public" if args.public else "private",
    "condition on a field": lambda args: 1 if args.settings.enabled else 2,
    "comparison": lambda args: args.public != False,  # noqa: E712
    "comparison with a dict": lambda args: args.settings == {"zone": "a"},
    "membership": lambda args: args.name in ("prod", "staging"),
    "text": lambda args: f"{args.name}/*",
    "padded text": lambda args: f"{args.name:>9}",
    "percent": lambda args: "%s" % args.name,  # noqa: UP031
}


@pytest.mark.parametrize("mark", [secret, output, lambda value: UNKNOWN], ids=["secret", "known", "unknown"])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_an_output_that_is_used_as_a_plain_value_raises_at_its_line(run, mistake, mark):
    with pytest.raises(OperationFailed, match=r"(?s)TypeError: this value is an Output.*test_wrong_values\.py"):
        run(MISTAKES[mistake], {key: mark(value) for key, value in GIVEN.items()}, preview=True)


@pytest.mark.parametrize("mark", [secret, output], ids=["secret", "known"])
@pytest.mark.parametrize("wrap", [lift, lambda value: value], ids=["lifted", "as it arrived"])
def test_a_set_or_dict_that_has_the_value_of_an_output_does_not_deny_it(run, wrap, mark):
    def size(args):
        return {"prod": "large"}.get(wrap(args.name), "small")

    assert run(size, {"name": mark("test")}).outputs["value"] == "small"
    for body in (size, lambda args: wrap(args.name) in {"prod", "staging"}):
        with pytest.raises(OperationFailed, match="TypeError: this value is an Output"):
            run(body, {"name": mark("prod")})


USES = {
    "'release'": release,
    "an output": lambda text: text,
    "an argument of a:b:find": lambda text: pulumi.runtime.invoke("a:b:find", {"name": text}),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    "text", [lambda args: f"{args.names}", lambda args: f"{Output.concat('a')}/*", lambda args: str([Output.concat()])]
)
def test_the_text_of_any_output_is_not_deployed(run, text, use):
    with pytest.raises(OperationFailed, match=f"{use} holds an Output that was formatted as text"):
        run(lambda args: USES[use](text(args)), {"names": [output("a")]})


def test_a_guarded_output_passes_through_pulumis_own_functions(run):
    def body(args):
        flag, name = args.public, lift(args.name)
        release(
            {"flag": flag, "names": [name], "json": Output.json_dumps({"on": flag}), "text": Output.format("{0}", name)}
        )

    inputs = run(body, {key: output(value) for key, value in GIVEN.items()}).child("release").inputs
    assert inputs["values"] == {"flag": False, "names": ["n"], "json": '{"on": false}', "text": "n"}


def test_plain_values_and_defaults_work_as_before(run):
    assert run(lambda args: args.name or "default", {"name": secret("n")}).outputs == {"value": "n"}
    assert run(lambda args: args.name or "default").outputs == {"value": "default"}
    assert run(lambda args: args.name not in (None, ""), {"name": secret("n")}).outputs == {"value": True}
    assert run(lambda args: f"{lift(args.name)} {bool(lift(args.public))}", GIVEN).outputs == {"value": "n False"}


class Image(Model, remote=to_camel):
    pull_policy: Input[str]


class Volume(Model, remote=to_camel):
    claim_name: Input[str]


class Values(Model, remote=to_camel):
    main_image: Input[Image]
    side_cars: list[Image | Volume] = []
    api_token: Secret[Input[str]] | None = None


def test_to_remote_spells_the_keys_inside_and_around_outputs(run):
    def body(args):
        image = Output.from_input(Image(pull_policy="Always"))
        return Values(main_image=image, side_cars=[Volume(claim_name=args.name)], api_token=args.name).to_remote()

    step = run(body, {"name": output("n")})
    assert step.outputs["value"] == {
        "mainImage": {"pullPolicy": "Always"},
        "sideCars": [{"claimName": "n"}],
        "apiToken": "n",
    }
    assert step.secrets == {"value.apiToken"}


AT_IMPORT = DiskArgs(name="a", label=Label(text="b"))
COPIES = {
    "made here": lambda args: DiskArgs(name="a", label=Label(text="b")).model_copy(update={"size": 2}),
    "deep": lambda args: DiskArgs(name="a", label={"text": "b"}).model_copy(update={"size": 2}, deep=True),
    "twice": lambda args: (
        DiskArgs(name="x").model_copy(update={"name": "a"}).model_copy(update={"label": AT_IMPORT.label})
    ),
    "made at import": lambda args: AT_IMPORT.model_copy(update={"size": 2}),
    "validated": lambda args: DiskArgs.model_validate({"name": "a", "label": {"text": "b"}}).model_copy(),
    "from JSON": lambda args: DiskArgs.model_validate_json('{"name": "a", "label": {"text": "b"}, "size": 2}'),
    "from strings": lambda args: DiskArgs.model_validate_strings({"name": "a", "label": {"text": "b"}, "size": "2"}),
    "an input": lambda args: args.disk.model_copy(update={"size": 2}),
    "with a lifted value": lambda args: AT_IMPORT.model_copy(update={"name": lift(args.name)}),
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_childs_validators_run_once_on_a_copy(run, copy):
    inputs = {"name": output("a"), "disk": {"name": "a", "label": {"text": "b"}}}
    disk = run(lambda args: Disk.new("disk", COPIES[copy](args)).id, inputs).child("disk")
    assert (disk.state.name, disk.state.label.text) == ("team-a", "team-b")


def test_a_model_inside_a_keyword_is_validated_once(run):
    step = run(lambda args: Disk.new("disk", label=Label(text="b").model_copy()).id)
    assert step.child("disk").state.label.text == "team-b"


@pytest.mark.parametrize(
    ("read", "is_secret"),
    [
        (lambda state: state.name, False),
        (lambda state: f"{state.name}-{state.size}".upper(), False),
        (lambda state: state.password, True),
        (lambda state: f"{state.name}:{state.password}", True),
        (lambda state: state.model_dump()["name"], True),
        (lambda state: (lambda: state.password)(), True),
        (lambda state: json.dumps(dict(state)), True),
    ],
)
def test_a_field_of_a_typed_child_has_its_own_secrecy(run, read, is_secret):
    step = run(lambda args: Disk.new("disk", DiskArgs(name="a", password="hush-hush")).outputs.apply(read))
    assert bool(step.secrets) == is_secret and "None" not in step.outputs["value"]


def test_a_field_of_a_typed_child_is_known_when_it_is(run):
    def body(args):
        state = Login.new("login", LoginArgs(size=3, password=lift(args.name))).outputs
        return {"applied": state.apply(lambda s: s.size), "attribute": state.size, "hidden": state.password}

    step = run(body, {"name": UNKNOWN}, preview=True)
    assert step.outputs["value"] == {"applied": 3, "attribute": 3, "hidden": UNKNOWN}


def leak(args):
    raise ValueError("cannot use " + "-".join(["hush", "hush"]))


@pytest.mark.parametrize(
    "options",
    [
        lambda: {"hooks": pulumi.ResourceHookBinding(before_create=[leak])},
        lambda: {"hooks": pulumi.ResourceHookBinding(after_create=[pulumi.ResourceHook("check", leak)])},
        lambda: {"transforms": [leak]},
    ],
)
def test_a_secret_in_the_exception_of_a_hook_or_transform_is_masked(run, options):
    def body(args):
        Disk.new("disk", password=args.name, opts=pulumi.ResourceOptions(**options()))

    with pytest.raises(OperationFailed, match=r"cannot use \[secret\]") as caught:
        run(body, {"name": secret("hush-hush")})
    assert "hush-hush" not in str(caught.value)


def test_a_secret_dict_is_masked_and_other_words_are_not(run):
    hidden = {"use": "sig", "user": "hush-hush", "retries": 0, "pin": 427}
    ordinary = "use version 1.0.0 in 10.0.0.0/16, because re-use gave a username 0 errors"

    def report(value):
        raise ValueError(f"{ordinary}\n{value}\n{json.dumps(value)}\npin {value['pin']}")

    with pytest.raises(OperationFailed) as caught:
        run(lambda args: args.anything.apply(report), {"anything": secret(hidden)})
    first, *others = str(caught.value).splitlines()[:4]
    assert first.endswith(ordinary)
    assert not set("".join(others).replace("[secret]", "").removesuffix("pin ")) - set("{}:,'\" ")
