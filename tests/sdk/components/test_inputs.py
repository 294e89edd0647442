"""Awkward inputs: no secret may come out bare, whatever validation does to the value around it."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import pytest
from pulumi import Output
from pydantic import AfterValidator, Field, model_validator

from purvey import Component, Input, Model, Provider
from purvey._server.status import Rejection
from tests.sdk.components.monitor import Monitor, urn
from tests.support.plugin import UNKNOWN, Plugin, data, output, secret
from tests.support.sdks import MARKS_UNKNOWN_SECRETS

provider = Provider("odd", version="1.0.0")


class Login(Model):
    user: Input[str]
    password: Input[str]
    url: Input[str] = ""

    @model_validator(mode="after")
    def fill_url(self):
        self.url = self.url or f"{self.user}:{self.password}"
        return self


class PlainLogin(Login):
    url: str = ""


@dataclass(frozen=True)
class Point:
    x: int
    tag: Input[str]


class EchoArgs(Model):
    ordered: Annotated[list[Input[str]], AfterValidator(sorted)] | None = None
    unique: set[Input[str]] | None = None
    by_key: dict[str, Input[int]] | None = None
    point: Input[Point] | None = None
    login: Login | None = None
    plain_login: PlainLogin | None = None
    short: Annotated[Input[str], Field(max_length=3)] | None = None
    anything: Input[Any] = None
    names: list[str] | None = None


@provider.component
class Echo(Component[EchoArgs]):
    same: Output[EchoArgs]

    def construct(self, args: EchoArgs) -> None:
        self.same = args


@pytest.fixture(scope="module")
def monitor():
    with Monitor() as started:
        yield started


@pytest.fixture
def echo(monitor):
    def send(**inputs):
        fields = {"project": "test", "stack": "dev", "monitorEndpoint": monitor.address, "dryRun": True}
        response = Plugin(provider).call("Construct", type="odd:index:Echo", name="it", inputs=inputs, **fields)
        return data(response.state)["same"], list(response.stateDependencies["same"].urns)

    return send


HIDDEN, SOURCE = output(value="a-secret", secret=True), urn("odd:index:Source", "source")


@pytest.mark.parametrize(
    ("key", "given", "expected"),
    [
        ("ordered", [HIDDEN, "b"], [secret("a-secret"), "b"]),
        ("ordered", ["b", HIDDEN], [secret("a-secret"), secret("b")]),
        ("unique", ["b", HIDDEN], [secret("a-secret"), secret("b")]),
        ("byKey", {"a_b": secret(1), "c": 2, "d": output()}, {"a_b": secret(1), "c": 2, "d": UNKNOWN}),
        ("point", {"x": 1, "tag": HIDDEN}, {"x": 1, "tag": secret("a-secret")}),
        ("point", {"x": secret(1), "tag": "t"}, secret({"x": 1, "tag": "t"})),
        ("point", {"x": UNKNOWN, "tag": "t"}, UNKNOWN),
        ("short", UNKNOWN, UNKNOWN),
        ("anything", {"a": [HIDDEN, 1]}, secret({"a": ["a-secret", 1]})),
        ("anything", {"a": UNKNOWN, "b": HIDDEN}, secret(UNKNOWN) if MARKS_UNKNOWN_SECRETS else UNKNOWN),
        ("names", output(value=["a"], dependencies=[SOURCE]), ["a"]),
    ],
)
def test_marks_survive(echo, key, given, expected):
    found = echo(**{key: given})[0][key]
    assert (sorted(found, key=str) if key == "unique" else found) == expected


def test_a_secret_that_a_validator_copies_is_secret_there_too(echo):
    same, sources = echo(login={"user": output(value="me", dependencies=[SOURCE]), "password": HIDDEN})
    assert same["login"] == {"user": "me", "password": secret("a-secret"), "url": secret("me:a-secret")}
    assert sources == [SOURCE]
    assert echo(login={"user": "me", "password": HIDDEN, "url": "given"})[0]["login"]["url"] == "given"


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"plainLogin": {"user": "me", "password": HIDDEN}}, "plainLogin.url.*plain, so it cannot take a secret"),
        ({"short": HIDDEN}, "short: .* at most 3"),
        ({"names": ["a", HIDDEN]}, r"names\[1\]: this input is plain"),
        ({"ordered": output()}, "ordered: this input is plain"),
    ],
)
def test_refusals_name_the_place_and_not_the_secret(echo, inputs, message):
    with pytest.raises(Rejection) as caught:
        echo(**inputs)
    details = [f"{found.property_path}: {found.reason}" for found in getattr(caught.value.detail, "errors", ())]
    text = " ".join([caught.value.message, *details])
    assert re.search(message, text)
    assert "a-secret" not in text
