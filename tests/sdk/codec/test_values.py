"""What is accepted and refused, and how it arrives."""

import copy
import json
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any, Generic, Literal, NewType, Self, TypedDict, TypeVar
from uuid import UUID

import pulumi
import pydantic
import pytest
from pydantic import AfterValidator, BeforeValidator, Field
from typing_extensions import TypeAliasType

from purvey import Asset, Input, Model, Provider, Resource, Secret
from purvey._codec.load import load
from purvey._server.status import Rejection
from purvey.testing import UNKNOWN
from tests.sdk.types import zoo, zoo_bases
from tests.sdk.types.helpers import field_plugin, provider_for, without_nulls
from tests.support.plugin import Plugin, archive, asset, public, reference, secret


@pytest.mark.parametrize(
    ("annotation", "value", "path", "reason"),
    [
        (int, 1.5, "value", "fraction"),
        (int, 2**53, "value", "2^53"),
        (int, "3", "value", "expected an integer, got a string"),
        (int, True, "value", "expected an integer, got a boolean"),
        (str, 3, "value", "expected a string, got a number"),
        (bool, "true", "value", "expected a boolean"),
        (float, "1.5", "value", "expected a number"),
        (date, 20200102, "value", "expected a string"),
        (datetime, "3", "value", "ISO 8601"),
        (date, "soon", "value", "valid date"),
        (list[int], [1, None], "value[1]", "got null"),
        (tuple[int, int], [1], "value", "a list of 2 elements"),
        (dict[int, str], {"x": "y"}, "value.x", "keys that are integers"),
        (dict[str, Annotated[int, Field(gt=0)]], {"a.b": 0}, 'value["a.b"]', "greater than 0"),
        (zoo.Color, "green", "value", "one of 'dark-red', 'blue'"),
        (Literal[1, 2], True, "value", "one of 1, 2"),
        (int | list[int], "x", "value", "expected an integer or a list, got a string"),
        (zoo.Cat | zoo.Dog, {"kind": "fish"}, "value.kind", "one of 'cat', 'dog'"),
        (zoo.Cat | zoo.Dog, {"kind": "cat", "lifeCount": "9"}, "value.lifeCount", "expected an integer"),
        (Annotated[pulumi.Input[int], Field(gt=0)], 0, "value", "greater than 0"),
        (zoo.Entry, {"price": "x", "mustHave": 1}, "value.price", "valid decimal"),
        (Asset, archive(path="x"), "value", "expected an asset, got an archive"),
    ],
)
def test_a_wrong_value_is_refused_with_its_path(annotation, value, path, reason):
    [(found_path, found_reason)] = field_plugin(annotation).failures({"value": value})
    assert found_path == path and reason in found_reason


@pytest.mark.parametrize(
    ("annotation", "value", "arrives"),
    [
        (int, 3.0, 3),
        (float, 3, 3.0),
        (float | int, 3, 3),
        (zoo.Circle | dict[str, Any], {"radius": 3, "z": 1}, {"radius": 3, "z": 1}),
        (list[int] | list[Decimal], ["3"], [Decimal(3)]),
        (datetime | date, "2020-01-01", date(2020, 1, 1)),
        (date | datetime, "2020-01-01T00:00:00", datetime(2020, 1, 1)),
        (datetime | str, "12345", "12345"),
        (Any, {"a_b": 3.0}, {"a_b": 3}),
        (list[int | None], [1, None], [1, None]),
        (set[int], [2, 1, 2], {1, 2}),
        (Annotated[str, AfterValidator(str.upper)], "a", "A"),
        (Annotated[timedelta, BeforeValidator(lambda text: int(text[:-1]) * 60)], "5m", timedelta(minutes=5)),
        (Annotated[int, Field(gt=5)] | Literal[-1], -1, -1),
        (pydantic.ByteSize, 1024, pydantic.ByteSize(1024)),
        (pydantic.SecretStr, "s", pydantic.SecretStr("s")),
        (pydantic.Secret[date], "2020-01-02", pydantic.Secret[date](date(2020, 1, 2))),
        (Secret[list[UUID]], [str(UUID(int=1))], [UUID(int=1)]),
    ],
)
def test_a_value_arrives_as_its_type(annotation, value, arrives):
    plugin = field_plugin(annotation)
    plugin.create({"value": value})
    assert plugin.seen[0].value == arrives and isinstance(plugin.seen[0].value, type(arrives))


def test_pydantic_secrets_go_back_as_secrets_not_as_asterisks():
    stored = field_plugin(pydantic.SecretStr).create({"value": "hunter2"})
    assert public(stored["outputs"]) == public(stored["inputs"]) == {"value": secret("hunter2")}


def test_pulumis_own_asset_classes_work_too():
    plugin = field_plugin(pulumi.Asset)
    stored = plugin.create({"value": asset(text="hi", hash="h")})
    assert isinstance(plugin.seen[0].value, pulumi.StringAsset) and stored["outputs"]["value"]["text"] == "hi"


def test_a_reference_to_another_type_of_resource_is_refused():
    plugin = Plugin(zoo.provider, "Echo")
    wrong = reference("urn:pulumi:dev::test::zoo:index:Echo::x", id="x")
    assert ("target", "expected a zoo:index:Target resource, got a zoo:index:Echo") in plugin.failures(
        {"target": wrong}
    )


@pytest.mark.parametrize(
    ("annotation", "value", "reason"),
    [
        (int, 2**53, "2^53"),
        (Any, {"a": [2**60]}, "2^53"),
        (int, "3", "expected an integer"),
        (str, "\ud800", "surrogate"),
        (Any, object(), "cannot be written as JSON"),
        (zoo.Dog, {"kind": "dog", "goodboy": True}, "did you mean 'good_boy'"),
    ],
)
def test_a_result_that_cannot_travel_is_an_error_that_names_it(annotation, value, reason):
    provider = Provider("t")

    @provider.function
    def give() -> TypedDict("Result", {"value": annotation}):
        return {"value": value}

    with pytest.raises(Rejection, match="invalid result: value") as caught:
        Plugin(provider).invoke("give")
    assert reason in caught.value.message


def test_the_zoo_arrives_whole_from_config_text():
    assert Plugin(zoo.provider, config={"zoo": json.dumps(zoo.WIRE)}).invoke("echoAll", zoo=zoo.WIRE) == {
        "boxedItem": zoo.WIRE
    }


def test_classes_inside_a_function_may_quote_their_neighbours():
    provider = Provider("t")

    @dataclass
    class Inner:
        size: int

    @dataclass
    class Args:
        inner: "Inner"
        others: "list[Args] | None" = None

    @provider.resource
    class Thing(Resource[Args]):
        def create(self, args):
            assert args == Args(Inner(1), [Args(Inner(2))])
            return "id", args

    assert Plugin(provider, "Thing").create({"inner": {"size": 1}, "others": [{"inner": {"size": 2}}]})["id"] == "id"


def test_a_computed_field_is_an_output_and_no_input():
    class Args(Model):
        side: int

        @pydantic.computed_field
        @property
        def area(self) -> int:
            return self.side**2

    provider, _ = provider_for(Args)
    written = provider.schema()["resources"]["t:index:Thing"]
    assert list(written["inputProperties"]) == ["side"] and written["required"] == ["side", "area"]
    assert Plugin(provider, "Thing").create({"side": 3})["outputs"]["area"] == 9


@pytest.mark.parametrize("spelling", [Input, pulumi.Input])
def test_a_model_takes_an_output_where_it_says_input_and_still_checks_the_rest(spelling):
    class Page(Model):
        title: Annotated[spelling[str], Field(min_length=2)]
        sizes: list[Annotated[spelling[int], Field(gt=0)]] = []

    output = object.__new__(pulumi.Output)
    assert Page(title=output, sizes=[output, 1]).sizes[0] is output
    with pytest.raises(pydantic.ValidationError, match="2 validation errors"):
        Page(title="x", sizes=[0])


def test_a_models_repr_and_errors_hide_secrets():
    class Login(Model):
        user: str
        password: Secret[str] | None
        keys: list[Secret[str]] = []

    assert repr(Login(user="u", password="hunter2", keys=["k"])) == "Login(user='u', password=[secret], keys=[secret])"
    with pytest.raises(pydantic.ValidationError) as caught:
        Login(password="hunter2")
    assert "hunter2" not in str(caught.value)


def test_a_models_repr_hides_a_secret_behind_a_new_type_or_a_generic_alias():
    class Login(Model):
        password: NewType("Password", Secret[str])
        keys: TypeAliasType("Hidden", list[Secret[T]], type_params=(T,))[str]

    assert repr(Login(password="hunter2", keys=["k"])) == "Login(password=[secret], keys=[secret])"


@pytest.mark.parametrize("base", [Model, pydantic.BaseModel])
def test_a_validator_inside_a_union_takes_effect_once(base):
    class Prefixed(base):
        name: str

        @pydantic.model_validator(mode="after")
        def prefix(self):
            self.name = f"p-{self.name}"
            return self

    class Args(base):
        one: Prefixed | int
        many: list[Prefixed] | int

    provider, seen = provider_for(Args)
    Plugin(provider, "Thing").create({"one": {"name": "x"}, "many": [{"name": "y"}]})
    assert (seen[0].one.name, seen[0].many[0].name) == ("p-x", "p-y")


def test_stored_state_keeps_fields_apart_when_one_alias_is_anothers_name():
    class Args(Model):
        id_: str = Field(alias="key")
        key: str = Field(alias="secretKey")

    resource = provider_for(Args)[0]._package().resource("t:index:Thing")
    assert vars(load(resource.outputs, {"key": "K", "secretKey": "S"})) == {"id_": "K", "key": "S"}


T = TypeVar("T")


class Tree(Model, Generic[T]):
    label: pulumi.Input[str]
    item: T
    below: "list[Tree[T]]" = []


class Chain(Model):
    next: Self | None = None


class Cell(TypedDict, Generic[T]):
    item: T


class IntCell(Cell[int]): ...


@dataclass
class Sized:
    size: int = Field(gt=0)
    _cache: str = "private"


class Rule(Model):
    wrong: int


class Ruled(zoo_bases.Forward): ...


@pytest.mark.parametrize(
    ("annotation", "good", "bad"),
    [
        (
            Tree[int],
            {"label": "a", "item": 1, "below": [{"label": "b", "item": 2, "below": []}]},
            {"label": 1, "item": 1},
        ),
        (Chain, {"next": {"next": {}}}, {"next": 1}),
        (IntCell, {"item": 1}, {"item": "a"}),
        (Sized, {"size": 1}, {"size": 0}),
        (Ruled, {"rule": {"port": 1}}, {"rule": {"wrong": 1}}),
    ],
)
def test_generic_recursive_and_inherited_classes(annotation, good, bad):
    plugin = field_plugin(annotation)
    assert without_nulls(plugin.create({"value": good})["outputs"]["value"]) == good
    assert plugin.failures({"value": bad})


def test_a_generic_base_resource_may_leave_out_its_state():
    provider = Provider("t")

    class Base(Resource[T]):
        def create(self, args):
            return "id", args

    @provider.resource
    class Thing(Base[zoo.Circle]): ...

    assert Plugin(provider, "Thing").create({"radius": 1})["outputs"]["radius"] == 1


@pytest.mark.parametrize("annotation", [str, int])
def test_an_unknown_never_passes_for_a_value(annotation):
    assert copy.deepcopy(UNKNOWN) is UNKNOWN
    with pytest.raises(pydantic.ValidationError):
        pydantic.create_model("Args", __base__=Model, value=(annotation, ...))(value=UNKNOWN)
