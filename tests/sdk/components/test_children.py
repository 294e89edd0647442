"""What needs no engine to show: each way to write a typed child, `to_input`, and when a component is done."""

import asyncio
import collections
import contextlib
import dataclasses
import datetime
import enum
import functools
import uuid
from ipaddress import IPv4Network
from typing import Literal, TypedDict

import pulumi
import pytest
from pulumi import Output
from pydantic import Field, ValidationError, model_validator

from purvey import Component, Model, Provider, Resource, Secret, lift, to_input
from purvey.testing import OperationFailed


class Circle(Model):
    kind: Literal["circle"] = "circle"


class Square(Model):
    kind: Literal["square"] = "square"


class NoteArgs(Model):
    text: str
    tags: list[str] = []
    frame: Circle | Square | None = None

    @model_validator(mode="after")
    def short(self):
        assert len(self.text) < 10, "too long"
        return self


class WiderArgs(NoteArgs):
    extra: int = 0


@dataclasses.dataclass
class NoteData:
    text: str


class NoteDict(TypedDict):
    text: str


class Note(Resource[NoteArgs]):
    def create(self, args):
        return "id", args


class Api:
    source = "opened"


@pytest.fixture
def up(purvey_harness):
    """Deploys a component whose `construct` is `body`."""

    def run(body, **options):
        class Outer(Component):
            api: Api

            def construct(self):
                return body(self)

        async def api() -> Api:
            return Api()

        provider = Provider("notes", version="1.0.0")
        provider.client(api)
        provider.resource(Note)
        provider.component(Outer)
        return purvey_harness(provider, **options).up(Outer)

    return run


@pytest.mark.parametrize("cls", [NoteArgs, WiderArgs, NoteData, NoteDict])
@pytest.mark.parametrize("text", [lambda: "hi", lambda: Output.from_input("hi"), lambda: asyncio.sleep(0, "hi")])
def test_any_kind_of_record_takes_a_lifted_value(up, cls, text):
    step = up(lambda self: Note.new("note", cls(text=lift(text()))))
    assert step.child("note").state == NoteArgs(text="hi")


def test_a_child_gets_a_model_as_it_is_when_it_is_declared(up):
    def body(self):
        tags = ["first"]
        args = NoteArgs(text="a", tags=tags, frame=Square())
        tags.append("too late")
        Note.new("before", args)
        args.text = "b"
        args.tags.append("second")
        Note.new("after", args)

    step = up(body)
    assert step.child("before").state == NoteArgs(text="a", tags=["first"], frame=Square())
    assert step.child("after").state == NoteArgs(text="b", tags=["first", "second"], frame=Square())


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda: Note.new("n", NoteArgs(text="a", tgas=[])), "no field 'tgas'; did you mean 'tags'"),
        (lambda: Note.new("n", NoteArgs(tags=[lift(Output.secret("a"))])), "text: is required"),
        (lambda: Note.new("n", NoteArgs(text=lift(Output.from_input("a" * 10)))), "too long"),
        (lambda: Note.new("n", NoteArgs(text=Output.from_input("a"))), "Input should be a valid string"),
        (lambda: Note.new("n", NoteArgs(text="a"), tags=[]), "as one NoteArgs or as keywords, not as both"),
        (lambda: Note.new(NoteArgs(text="a")), "takes the child's name first, as a str, but got NoteArgs"),
        (lambda: Note.new("n", text="a", opts={"protect": True}), r"got dict as opts; pass opts=pulumi\.Resource"),
    ],
    ids=["misspelt", "missing", "invalid once known", "not lifted", "both forms", "no name", "options as a dict"],
)
def test_a_mistake_in_a_typed_child_fails_when_it_runs_too(up, body, message):
    with pytest.raises(OperationFailed, match=message):
        up(lambda self: body())


def test_outside_a_component_a_model_validates_as_ever():
    assert NoteArgs(text=lift("a")).text == "a"
    with pytest.raises(ValidationError, match="too long"):
        NoteArgs(text="a" * 10)


def test_to_input_converts_at_any_depth():
    class Tier(enum.Enum):
        FREE = "free"

    @dataclasses.dataclass
    class Plan:
        first_day: datetime.date
        tiers: dict[str, tuple[Tier, ...]]
        ranges: set[IPv4Network]

    plan = Plan(datetime.date(2030, 1, 2), {"a": (Tier.FREE,)}, {IPv4Network(f"10.{n}.0.0/16") for n in (2, 1)})
    expected = {"first_day": "2030-01-02", "tiers": {"a": ["free"]}, "ranges": ["10.1.0.0/16", "10.2.0.0/16"]}
    assert to_input([plan]) == [expected]
    with pytest.raises(TypeError, match="to_input: a object cannot be written"):
        to_input(object())


def test_to_input_keeps_a_declared_secret(up):
    class Login(Model):
        user: str
        password: Secret[str]

    step = up(lambda self: pulumi.CustomResource("db:index:User", "user", to_input(Login(user="u", password="p"))))
    assert step.child("user").secrets == {"password"}


def test_from_input_leaves_a_field_that_is_declared_as_an_output(up):
    @dataclasses.dataclass
    class Parts:
        kept: Output[str]
        awaited: pulumi.Input[str]

    def declare(parts):
        Note.new("note", text=parts.kept.apply(str.upper), tags=[parts.awaited.upper()])

    step = up(lambda self: Output.from_input(Parts(Output.concat("a"), Output.concat("b"))).apply(declare))
    assert step.child("note").state == NoteArgs(text="A", tags=["B"])


def test_a_component_waits_for_what_its_outputs_lead_to_and_cancels_its_own_tasks(up):
    tasks = []

    async def slowly(count):
        for _ in range(50):
            await asyncio.sleep(0)
        return Note.new(f"note{count}", text="a").id.apply(lambda _: slowly(count - 1)) if count else None

    def body(self):
        tasks.append(asyncio.create_task(asyncio.Event().wait()))
        Output.from_input(3).apply(slowly)

    step = up(body)
    assert [step.child(f"note{count}").state.text for count in (1, 2, 3)] == ["a"] * 3
    assert tasks[0].cancelled()


def test_an_output_that_recovers_fails_nothing(up):
    step = up(lambda self: Note.new("note", text=Output.concat("a").apply(int).recover(lambda error: "mended")))
    assert step.child("note").state.text == "mended"


def test_an_invoke_works_from_a_thread_of_the_authors(up):
    async def body(self):
        found = await asyncio.to_thread(lambda: pulumi.runtime.invoke("db:index:find", {}).value)
        Note.new("note", text=found["name"])

    assert up(body, stubs={"db:index:find": {"name": "found"}}).child("note").state.text == "found"


def test_a_fake_stands_in_for_an_async_client(up):
    def body(self):
        Note.new("note", text=self.api.source)

    fake = Api()
    fake.source = "fake"
    assert up(body).child("note").state.text == "opened"
    assert up(body, clients={Api: fake}).child("note").state.text == "fake"


class Suffixed(Model):
    size: int = 1
    suffix: str = Field(default_factory=lambda: uuid.uuid4().hex)


@dataclasses.dataclass
class SuffixedData:
    suffix: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)


def declaring(purvey_harness, make):
    provider = Provider("disks", version="1.0.0")

    @provider.resource
    class Disk(Resource[Suffixed]):
        def create(self, args):
            return "id", args

    @provider.component
    class Outer(Component):
        def construct(self):
            Disk.new("disk", make())

    return functools.partial(purvey_harness(provider).up, Outer)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Suffixed(size="2"),
        lambda: Suffixed().model_copy(update={"size": 2}),
        lambda: Suffixed.model_validate({"size": 2}),
    ],
)
def test_a_default_factory_runs_in_the_child_however_the_model_was_made(purvey_harness, make):
    deploy = declaring(purvey_harness, make)
    assert deploy().child("disk").state.size == 2 and deploy().child("disk").action == "same"


def test_a_dataclass_whose_default_changes_on_each_run_is_refused(purvey_harness):
    with pytest.raises(OperationFailed, match=r"SuffixedData\.suffix gets a new default each time"):
        declaring(purvey_harness, SuffixedData)()


def test_from_input_looks_inside_any_kind_of_mapping(up):
    def body(self):
        data = NoteData(collections.OrderedDict(key=Output.from_input("found")))
        Note.new("note", text=Output.from_input(data).apply(lambda found: found.text["key"]))

    assert up(body).child("note").state.text == "found"


def test_a_cancelled_output_fails_the_component_and_does_not_hang_it(up):
    async def body(self):
        slow = Output.from_input("a").apply(lambda text: asyncio.sleep(60, text))
        Note.new("note", text=slow)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(slow.future(), 0.05)

    with pytest.raises(OperationFailed, match="was cancelled"):
        up(body)
