"""Config, clients and functions."""

import asyncio
import enum
import json
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Annotated, NewType

import pulumi
import pytest
from pydantic import AfterValidator

from purvey import Context, Env, InputError, Model, Provider, Replace, Resource, Secret
from purvey._server.status import Rejection
from tests.support.plugin import UNKNOWN, Plugin, data, secret


class Mode(enum.Enum):
    FAST = "fast"


class Proxy(Model):
    host_name: str
    port: int
    password: Secret[str] | None = None


def no_spaces(value):
    if " " in value:
        raise ValueError(f"{value} has a space")
    return value


class Config(Model):
    region: Annotated[str, Replace(), AfterValidator(no_spaces)]
    """Where things go."""
    token: Annotated[Secret[str], Env("T_TOKEN", "T_OTHER")]
    retries: Annotated[int, Env("T_RETRIES")] = 3
    verify: bool = True
    ratio: float = 0.5
    mode: Mode | None = None
    proxy: Proxy | None = None
    limit: int | str = 0


provider = Provider("t", version="1.0.0")
provider.config(Config)
seen = []


@provider.function
def look(config: Config) -> None:
    seen.append(config)


def configured(**values):
    Plugin(provider, config={"region": "r", "token": "t", **values}).invoke("look")
    return seen[-1]


@pytest.mark.parametrize(
    "values",
    [
        {
            "retries": "5",
            "verify": "false",
            "ratio": "2",
            "mode": "fast",
            "proxy": '{"hostName": 7, "port": "80"}',
            "limit": "4",
        },
        {
            "retries": 5,
            "verify": False,
            "ratio": 2,
            "mode": '"fast"',
            "proxy": {"hostName": "7", "port": 80},
            "limit": 4,
        },
        {"retries": secret("5"), "verify": "False", "ratio": "2.0", "mode": "fast", "limit": 4}
        | {"proxy": json.dumps({"hostName": secret("7"), "port": 80}), "version": "1.0.0", "removed": "x"},
    ],
)
def test_values_decode_by_declared_type_with_no_check_before(values):
    proxy = Proxy(host_name="7", port=80)
    assert configured(**values) == Config(
        region="r", token="t", retries=5, verify=False, ratio=2, mode=Mode.FAST, proxy=proxy, limit=4
    )


def test_a_string_stays_as_it_is_though_it_looks_like_json():
    assert configured(region='{"a":1}', limit="none").region == '{"a":1}' and seen[-1].limit == "none"


def check(news, project="test"):
    plugin = Plugin(provider, config=False)
    response = plugin.call("CheckConfig", urn=plugin.provider_urn.replace("::test::", f"::{project}::"), news=news)
    return [(failure.property, failure.reason) for failure in response.failures] or data(response.inputs)


def test_check_stores_what_it_was_given_with_secrets_marked_and_nothing_from_the_environment(monkeypatch):
    monkeypatch.setenv("T_RETRIES", "9")
    proxy = '{"hostName": "h", "port": 1, "password": "p"}'
    news = {"region": UNKNOWN, "version": "1.0.0", "__internal": {}, "verify": "true"}
    assert check(news | {"token": "t", "proxy": proxy}) == news | {"token": secret("t"), "proxy": secret(proxy)}
    assert check({}) == {}


def test_check_reports_mistakes_without_their_values():
    assert check({"region": "my region", "retries": "many", "tokn": "hunter2"}) == [
        ("region", "[secret] has a space"),
        ("retries", "expected an integer, got a string"),
        ("", "tokn: unknown config key; did you mean 'token'?"),
    ]
    assert check({"own": "setting"}, project="t") == {"own": "setting"}


def test_missing_keys_are_named_for_pulumis_hint():
    with pytest.raises(Rejection) as caught:
        Plugin(provider)
    keys = {key.name: key.description for key in caught.value.detail.missingKeys}
    assert keys["t:region"] == "Where things go." and "T_TOKEN" in keys["t:token"] and "--secret" in keys["t:token"]


def test_the_first_variable_that_is_set_fills_an_omitted_value(monkeypatch):
    for name, value in {"T_TOKEN": "", "T_OTHER": "from-env", "T_RETRIES": "7"}.items():
        monkeypatch.setenv(name, value)
    assert (configured(token=None).token, seen[-1].retries, configured(retries="1").retries) == ("from-env", 7, 1)
    monkeypatch.setenv("T_RETRIES", "many")
    with pytest.raises(Rejection, match=r"retries: expected an integer.*environment variable T_RETRIES"):
        configured()


@pytest.mark.parametrize(
    ("news", "diffs", "replaces"),
    [
        ({}, [], []),
        ({"token": "rotated", "version": "2.0.0"}, ["token", "version"], []),
        ({"region": "s"}, ["region"], ["region"]),
    ],
)
def test_any_change_is_reported_and_only_replace_replaces(news, diffs, replaces):
    plugin, olds = Plugin(provider, config=False), {"region": "r", "token": "t", "version": "1.0.0"}
    response = plugin.call("DiffConfig", urn=plugin.provider_urn, olds=olds, oldInputs=olds, news=olds | news)
    assert (list(response.diffs), list(response.replaces), response.changes) == (diffs, replaces, 2 if diffs else 1)


def test_a_required_field_that_an_earlier_release_lacked_replaces_nothing():
    plugin = Plugin(provider, config=False)
    response = plugin.call("DiffConfig", urn=plugin.provider_urn, olds={}, oldInputs={}, news={"region": "r"})
    assert (list(response.diffs), list(response.replaces)) == (["region"], [])


def test_clients_of_every_kind_are_made_once_at_first_use_and_closed_in_reverse():
    events, provider = [], Provider("t")
    First, Second, Fifth = NewType("First", list), NewType("Second", list), NewType("Fifth", list)

    class Third:
        def close(self):
            events.append("close 3")

    class Fourth:
        async def aclose(self):
            events.append("close 4")

    @provider.client
    def first() -> Iterator[First]:
        events.append("open 1")
        yield [1]
        events.append("close 1")

    @provider.client
    async def second(one: First) -> AsyncIterator[Second]:
        async with asyncio.TaskGroup():
            yield [*one, asyncio.get_running_loop()]
        events.append("close 2")

    @provider.client
    def third(two: Second) -> Third:
        return Third()

    @provider.client
    async def fourth(three: Third) -> Fourth:
        return Fourth()

    @provider.client
    @contextmanager
    def fifth(four: Fourth) -> Iterator[Fifth]:
        yield [5]
        events.append("close 5")

    @provider.resource
    class Thing(Resource[Proxy]):
        two: Second

        async def create(self, args, five: Fifth):
            assert (self.two, five) == ([1, asyncio.get_running_loop()], [5])
            return "id", args

    plugin, news = Plugin(provider, "Thing"), {"hostName": "h", "port": 1}
    plugin.create(news, preview=True)
    assert events == [] and "two" not in json.dumps(provider.schema())
    with ThreadPoolExecutor(8) as pool:
        assert [stored["id"] for stored in pool.map(plugin.create, [news] * 8)] == ["id"] * 8
    plugin.call("Cancel")
    assert events == ["open 1", "close 5", "close 4", "close 3", "close 2", "close 1"]


def test_functions_take_defaults_and_return_objects_scalars_or_nothing():
    provider = Provider("t")

    @provider.function
    async def get_proxy(context: Context, host_name: str, port: int = 80) -> Proxy:
        if port == 0:
            raise InputError("host_name", "is down")
        return Proxy(host_name=host_name, port=port + context.preview, password="p")

    @provider.function
    def double(numbers: list[int]) -> list[int]:
        return [number * 2 for number in numbers]

    @provider.function
    def maybe() -> int | None: ...

    @provider.function
    def nothing() -> None: ...

    @provider.function
    def declare() -> None:
        pulumi.CustomResource("a:index:B", "c")

    plugin = Plugin(provider)
    assert plugin.invoke("getProxy", hostName="h") == {"hostName": "h", "port": 80, "password": secret("p")}
    assert plugin.invoke("getProxy", hostName="h", port=0) == [("hostName", "is down")]
    assert plugin.invoke("getProxy", port="1") == [
        ("hostName", "missing required property"),
        ("port", "expected an integer, got a string"),
    ]
    assert list(plugin.invoke("double", numbers=[1]).values()) == [[2]]
    assert list(plugin.invoke("double", numbers=[secret(1)]).values()) == [secret([2])]
    assert (plugin.invoke("maybe"), plugin.invoke("nothing")) == ({"result": None}, {})
    with pytest.raises(Rejection, match="make it a @method"):
        plugin.invoke("declare")
    with pytest.raises(Rejection, match="did you mean 't:index:getProxy'"):
        plugin.invoke("get_proxy")
