"""Mistakes in definitions come as one error, each with its place and the way to mend it."""

import enum
import inspect
import socket
from collections.abc import Callable
from types import SimpleNamespace
from typing import Annotated, Any, TypedDict

import pydantic
import pytest
from pulumi import Output
from pydantic import Field, create_model
from typing_extensions import TypeAliasType

from purvey import (
    AutoName,
    Component,
    Computed,
    DefinitionError,
    DependsOn,
    Env,
    Input,
    Migration,
    Model,
    Parameterized,
    Provider,
    Replace,
    Resource,
    Secret,
    Stable,
    method,
)
from tests.sdk.types import zoo
from tests.sdk.types.helpers import field_plugin, provider_for


def problems(provider):
    with pytest.raises(DefinitionError) as caught:
        provider.schema()
    return caught.value.problems


def line_of(text):
    lines = inspect.getsourcelines(inspect.getmodule(line_of))[0]
    return next(number for number, line in enumerate(lines, 1) if line.strip().startswith(text))


def test_one_error_lists_every_problem_with_class_field_file_and_line():
    provider = Provider("t")

    @provider.config
    class Config(Model):
        region: Annotated[str, Env("REGION"), Replace()]
        peer: "Thing"

    class Args(Model):
        connection: socket.socket
        urn: str
        pod_cidr: str
        other: str = Field(alias="podCIDR")
        steady: Annotated[str, Stable()]

    class State(Model):
        address: Annotated[str, DependsOn("pod_cdir")]

    @provider.resource
    class Thing(Resource[Args, State]):
        def create(self, args): ...

        @method
        def ping(self, Count: int) -> None: ...

    found = problems(provider)
    expected = {
        "Config.region": ("region: Annotated", "never stored, so Replace could not see it"),
        "Config.peer": ("peer:", "config cannot refer to a resource"),
        "Args.connection": ("connection:", "socket is not a type that Pulumi can carry; use"),
        "Args.urn": ("urn: str", "reserves the name 'urn'"),
        "Args.other": ("other:", "and the name of pod_cidr become the same"),
        "Args.steady": ("steady:", "Stable() is for a custom resource's output, not a custom resource's input"),
        "State.address": ("address:", "did you mean 'pod_cidr'"),
        "Thing.ping.Count": ("def ping", "generated SDKs cannot call"),
    }
    assert len(found) == len(expected)
    for name, (source, message) in expected.items():
        [problem] = [problem for problem in found if problem.startswith(f"{name} ({__file__}:{line_of(source)}): ")]
        assert message in problem


class Mixed(enum.Enum):
    A = 1
    B = "b"


class Bare:
    name: str


class Endless(Model):
    next: "Endless"


Nested = TypeAliasType("Nested", "zoo.Circle | list[Nested]")


class Unfinished(Model):
    part: "Nowhere"  # noqa: F821


class Encoded(Model, val_json_bytes="base64"):
    data: bytes


class Unresolved(TypedDict):
    name: "Nowhere"  # noqa: F821


@pytest.mark.parametrize(
    ("annotation", "default", "message"),
    [
        (Callable[[], int], ..., "not a type that Pulumi can carry"),
        (dict[tuple[int, int], str], ..., "stores a dict's keys as unencrypted strings"),
        (set[zoo.Circle], ..., "make it frozen"),
        (Mixed, ..., "all strings or all numbers"),
        (pydantic.RootModel[int], ..., "RootModel"),
        (Bare, ..., "make it a Model"),
        (Endless, ..., "without end"),
        (Unresolved, ..., "cannot evaluate 'Nowhere'"),
        (zoo.Target, ..., "neither registered with this provider"),
        (Annotated[str, Replace], ..., "write Replace()"),
        (Replace, ..., "Replace is a marker, not a type; write it after the type"),
        (str, Replace(), "Replace is a marker, not a default; write it after the type"),
        (Annotated[str, DependsOn()], ..., "DependsOn() names no input"),
        (Annotated[str, Computed()], ..., "| None"),
        (Annotated[int, AutoName()], ..., "makes a str"),
        (Annotated[str, AutoName()], "x", "remove one"),
        (Annotated[str, AutoName(max_length=4)], ..., "random_length < max_length"),
        (list[Annotated[str, AutoName()]], ..., "applies to a whole field"),
        (Annotated[str, Env("A")], ..., "is for a config field"),
        (Annotated[str, Secret], ..., "write Secret[str]"),
        (dict[str], ..., "dict[str, int]"),
        (Nested, ..., "can hold only JSON values"),
        (Unfinished, ..., "Unfinished.part ("),
        (Encoded, ..., "use pydantic.Base64Bytes"),
        (str, Field(pattern="^(?!-)a"), "look-around"),
        (int, "3", "default does not fit"),
        (str, Field(alias="pulumi"), "reserves the name 'pulumi'"),
        (str, Field(alias="a b"), "no valid property name"),
    ],
)
def test_a_bad_field(annotation, default, message):
    with pytest.raises(DefinitionError) as caught:
        field_plugin(annotation, default)
    assert len(caught.value.problems) == 1 and message in caught.value.problems[0]


def test_a_marker_inherited_into_another_role_is_ignored():
    class Args(Model):
        name: Annotated[str, Replace()]

    class Found(Args): ...

    provider = Provider("t")

    @provider.function
    def find() -> Found: ...

    assert provider.schema()["functions"]["t:index:find"]["outputs"]["properties"] == {"name": {"type": "string"}}


def test_two_classes_of_one_name_need_tokens_of_their_own():
    circle = pydantic.create_model("Circle", __base__=Model, size=(int, ...))
    provider, _ = provider_for(pydantic.create_model("Args", __base__=Model, a=(zoo.Circle, ...), b=(circle, ...)))
    [problem] = problems(provider)
    assert "t:index:Circle is taken" in problem and "@provider.type(name=" in problem
    provider.type(module="other")(circle)
    assert sorted(provider.schema()["types"]) == ["t:index:Circle", "t:other:Circle"]


def test_bad_classes_and_signatures():
    provider = Provider("t")

    class Api: ...

    @provider.client
    async def connect() -> Api: ...

    @provider.client
    def again() -> Api: ...

    @provider.resource
    class Untyped(Resource): ...

    @provider.resource(migrations=[Migration(to, state=dict, inputs=dict) for to in (2, 4)])
    class Odd(Resource[zoo.Circle]):
        def delete(self, id): ...

        def read(self, id, state, extra): ...

    class Args(Model):
        password: Secret[str]

    @provider.component
    class Box(Component[Args]):
        context: Output[str]
        wrong: Input[str]
        size: Output[int]

        @method(name="size")
        def get_size(self) -> Output[int]: ...

        @method(plain=True)
        def secrets(self) -> Args: ...

    @provider.function(name="box")
    def loose(first, *rest: Any): ...

    @provider.function(module="index/deep")
    def eventual() -> Output[str]: ...

    @provider.function(module="odd")
    def inside() -> None: ...

    text = "\n".join(problems(provider))
    for expected in [
        "only a component's method can return an Output",
        "no module can lie below `index`",
        "a module has the same name",
        "tell the two apart with typing.NewType",
        "Resource[Args, State]",
        "no `create` handler",
        "must be a method that takes (self, id, state)",
        "nothing supplies this parameter, which comes after the expected (self, id, state)",
        "number them 2, 3 and so on",
        "Secret[Input[...]]",
        "plain=True is for a component's method that returns a model with no Input",
        "call it `context_`",
        "not as Input[...]",
        "no `construct` method",
        "cannot call a method named 'size'",
        "its token t:index:box is taken",
        "it has no annotation",
        "cannot be passed by name",
        "its result has no annotation",
    ]:
        assert expected in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"name": "9lives"}, "cannot name a package"), ({"name": "t", "version": "one"}, "neither semver nor PEP 440")],
)
def test_a_bad_package(arguments, message):
    with pytest.raises(DefinitionError, match=message):
        Provider(**arguments)


def test_a_migration_to_version_1_would_never_run():
    [problem] = problems(provider_for(zoo.Circle, migrations=[Migration(1, state=dict, inputs=dict)])[0])
    assert "a resource starts at 1" in problem


@pytest.mark.parametrize("migrations", [Migration(2, state=dict, inputs=dict), [dict]])
def test_migrations_must_be_a_list_of_migrations(migrations):
    [problem] = problems(provider_for(zoo.Circle, migrations=migrations)[0])
    assert "migrations= takes a list of Migration objects" in problem


def test_an_object_that_only_looks_like_a_migration_still_loads():
    provider = provider_for(zoo.Circle, migrations=[SimpleNamespace(to=2, state=dict, inputs=dict)])[0]
    assert provider.schema() == provider_for(zoo.Circle, migrations=[Migration(2, state=dict, inputs=dict)])[0].schema()


def test_a_marker_takes_no_square_brackets():
    with pytest.raises(TypeError, match=r"as in Annotated\[T, Replace\(\.\.\.\)\]"):
        Replace[str]


def test_a_call_of_secret_in_a_postponed_annotation():
    provider = Provider("t")

    @provider.function
    def ping(token: "Annotated[str, Secret()]") -> None: ...

    [problem] = problems(provider)
    assert problem.startswith("ping.token (") and "write Secret[str]" in problem


def test_a_method_takes_its_name_by_keyword():
    with pytest.raises(TypeError, match=r"write @method\(name='ping'\)"):
        method("ping")


def test_a_parameter_of_an_unknown_class_may_be_a_client_without_its_decorator():
    provider = Provider("t")

    @provider.function
    def ping(api: socket.socket) -> None: ...

    [problem] = problems(provider)
    assert problem.endswith("register its function with @provider.client")


def test_a_missing_load_or_build_is_reported_at_the_authors_class():
    provider = Provider("t")

    @provider.parameterized
    class Maker(Parameterized[zoo.Circle]): ...

    place = f"{__file__}:{line_of('class Maker')}"
    assert problems(provider) == (
        f"Maker.load ({place}): it needs a method load(self, args)",
        f"Maker.build ({place}): it needs a method build(self, source)",
    )


def test_the_docstring_of_model_stays_out_of_the_schema():
    provider, _ = provider_for(pydantic.create_model("Args", __base__=Model, empty=(Model, ...)))
    assert "description" not in provider.schema()["types"]["t:index:Model"]


def test_a_chain_of_classes_that_is_too_deep_for_pydantic_is_refused():
    cls = create_model("Link0", __base__=Model)
    for number in range(1, 402):
        cls = create_model(f"Link{number}", __base__=Model, inner=(list[cls], []))
    provider = Provider("t", version="1.0.0")

    @provider.resource
    class Top(Resource[cls]):
        def create(self, args): ...

    with pytest.raises(DefinitionError, match=r"Link401.*a chain of more than 400 classes"):
        provider.schema()
