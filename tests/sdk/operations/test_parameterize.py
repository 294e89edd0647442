"""Parameterize, the stored parameter, and mistakes in a `Parameterized` class."""

import base64
import dataclasses
import datetime
import enum
import json
import sys
from typing import Annotated, Any

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field, SecretStr

from purvey import (
    Asset,
    DefinitionError,
    Migration,
    Model,
    Parameterized,
    Private,
    Provider,
    ProviderError,
    Resource,
    Secret,
)
from purvey._server.status import Rejection
from tests.support.parameterized import provider_of, release
from tests.support.plugin import Plugin

FORMAT_1 = b'{"format":1,"version":1,"source":{"name":"shop","version":"1.0.0","tables":{"orders":["item"]}}}'
"""As the engine stored it. Every later release has to open it."""
MIB = 2**20


class Anything(Model):
    value: Any = None


def serving(source=Anything, load=lambda args: Anything(), build=None, migrations=(), **metadata):
    """A plugin that has not been configured, and a list of the sources that its `build` is given."""
    provider, built = Provider("base", version="0.3.0", **metadata), []

    @provider.parameterized(migrations=migrations)
    class Maker(Parameterized[source]):
        def load(self, args):
            return load(args)

        def build(self, source):
            built.append(source)
            return build(source) if build else Provider("made", version="2.0")

    return Plugin(provider, config=False), built


def add(plugin, *args):
    reply = plugin.call("Parameterize", args={"args": list(args or ["x"])})
    return json.loads(plugin.call("GetSchema", subpackageName=reply.name, subpackageVersion=reply.version).schema)


def launch(plugin, value, name="made", version="2.0.0"):
    return plugin.call(
        "Parameterize", value={"name": name, "version": version, "value": base64.b64encode(value).decode()}
    )


def stored(source, version=1, format=1):
    return json.dumps({"format": format, "version": version, "source": source}).encode()


def failure(action, *arguments):
    with pytest.raises(Rejection) as caught:
        action(*arguments)
    return caught.value.message


def test_the_schema_leads_back_to_the_plugin():
    plugin, _ = serving(load=lambda args: Anything(value=args), plugin_download_url="https://example.com/base")
    assert json.loads(plugin.call("GetSchema").schema)["name"] == "base"
    assert "no Parameterize call" in failure(lambda: plugin.call("GetSchema", subpackageName="made"))
    schema = add(plugin, "a", "é")
    assert (schema["name"], schema["version"]) == ("made", "2.0.0")
    assert schema["pluginDownloadURL"] == "https://example.com/base"
    assert schema["parameterization"]["baseProvider"] == {"name": "base", "version": "0.3.0"}
    assert base64.b64decode(schema["parameterization"]["parameter"]).decode() == (
        '{"format":1,"version":1,"source":{"value":["a","é"]}}'
    )
    assert plugin.call("GetPluginInfo").version == "0.3.0"


@pytest.mark.parametrize("number", [1, 2])
def test_format_1_opens(tmp_path, number):
    plugin = Plugin(provider_of(release(tmp_path, number)), config=False)
    launch(plugin, FORMAT_1, "shop", "1.0.0")
    schema = json.loads(plugin.call("GetSchema", subpackageName="shop").schema)
    assert set(schema["resources"]["shop:index:Orders"]["inputProperties"]) == {"key", "item"}
    assert base64.b64decode(schema["parameterization"]["parameter"]) == FORMAT_1


def test_a_stack_keeps_the_name_and_version_that_it_knows():
    def build(source):
        package = Provider("renamed", version="9.0.0")

        @package.resource
        class Thing(Resource[Anything]):
            def create(self, args):
                return "it", args

        return package

    plugin, _ = serving(build=build)
    reply = launch(plugin, stored({}), "former", "1.0.0")
    assert (reply.name, reply.version) == ("former", "1.0.0")
    plugin.call("Configure", args={})
    assert plugin.call("Create", urn="urn:pulumi:dev::test::former:index:Thing::it", properties={}).id == "it"


def test_a_stored_source_is_not_held_to_newer_rules():
    class Strict(Model):
        name: str = Field(min_length=5)
        added: int = 3

    plugin, built = serving(Strict)
    launch(plugin, stored({"name": "a", "dropped": True}))
    assert (built[0].name, built[0].added) == ("a", 3)


class Kind(enum.Enum):
    A = "a"


@dataclasses.dataclass
class Part:
    kind: Kind
    made_on: datetime.date
    tags: frozenset[str]


class Rich(Model):
    parts: dict[str, Part]
    extra: Any
    note: Annotated[str, Private()]
    size: int | None = 5


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53) + 1, 2**53 - 1) | st.floats(-1e9, 1e9) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(
    st.builds(
        Rich, parts=st.dictionaries(st.text(), st.builds(Part), max_size=3), extra=JSON, note=st.text(), size=st.none()
    )
)
def test_build_gets_the_same_source_at_every_launch(source):
    plugin, built = serving(Rich, lambda args: source)
    launch(plugin, base64.b64decode(add(plugin)["parameterization"]["parameter"]))
    assert built == [source, source]
    assert list(built[1].parts) == list(source.parts)


def test_load_and_build_may_be_async():
    async def load(args):
        return Anything(value=args[0])

    async def build(source):
        return Provider(source.value)

    assert add(serving(load=load, build=build)[0], "late")["name"] == "late"


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"", "damaged"),
        (b"\xff", "damaged"),
        (b"[" * 100_000, "damaged"),
        (stored([]), "damaged"),
        (stored({}, version="1"), "damaged"),
        (stored({}, version=0), "damaged"),
        (stored({}, format=2), "a newer purvey"),
        (stored({}, version=4), "stored with version 4, and this plugin has migrations only up to version 3"),
        (stored({}, version=1), "package's source was stored with state version 1, and this provider has no migration"),
        (b" " * (8 * MIB + 1), "over the limit of 8 MiB"),
    ],
    ids=range(10),
)
def test_a_value_that_cannot_be_read(value, reason):
    plugin, built = serving(migrations=[Migration(3, state=dict, inputs=dict)])
    assert reason in failure(launch, plugin, value)
    assert built == []


def raising(error):
    def load(args):
        raise error

    return load


@pytest.mark.parametrize(
    ("load", "reason"),
    [
        (raising(ProviderError("give a name\nand tables")), "give a name and tables"),
        (lambda args: args[1], f"Maker.load failed with IndexError at {__file__}:"),
        (lambda args: Rich(), "Maker.load failed with ValidationError"),
        (lambda args: sys.exit("usage: NAME"), "usage: NAME"),
        (lambda args: None, "Maker.load returned no valid Anything"),
        (lambda args: Anything(value=[SecretStr("hunter2")]), "it holds a secret, and would be stored unencrypted"),
        (lambda args: Anything(value=object()), "Maker.load returned no valid Anything: value: "),
        (lambda args: Anything(value="\ud800"), "Maker.load returned no valid Anything: value: "),
        (lambda args: Anything(value="é" * 5 * MIB), "over the limit of 8 MiB"),
        (lambda args: Anything(value=[[0] * 10_000] * 100_000), "over the limit of 8 MiB"),
    ],
)
def test_an_error_in_load_is_one_line(load, reason):
    [line] = failure(add, serving(load=load)[0]).splitlines()
    assert reason in line
    assert "hunter2" not in line


def test_mistakes_in_build_show_when_the_package_is_added():
    def build(source):
        package = Provider("made")

        @package.resource
        class Thing(Resource[Anything]):
            pass

        return package

    plugin, _ = serving(build=build)
    assert "it has no `create` handler" in failure(lambda: plugin.call("Parameterize", args={"args": ["x"]}))
    assert launch(plugin, stored({})).name == "made"
    assert "must return a purvey.Provider, not str" in failure(add, serving(build=str)[0])


def test_an_extension_is_refused():
    plugin, built = serving()
    plugin.call("Configure", args={})
    assert failure(launch, plugin, stored({})) == "base serves no extensions; add it without --extension"
    assert built == []


def test_an_ordinary_provider_takes_no_parameters():
    assert "plain takes no parameters" in failure(add, Plugin(Provider("plain"), config=False))


def test_definition_errors():
    class Login(Model):
        password: SecretStr

    class Source(Model):
        tokens: list[Secret[str]]
        login: Login | None
        file: Asset

    provider = Provider("base")

    @provider.parameterized
    class Maker(Parameterized[Source]):
        def load(self):
            pass

    @provider.parameterized
    class Another(Parameterized[Anything]):
        pass

    with pytest.raises(DefinitionError) as caught:
        provider.schema()
    found = {problem.partition(" ")[0]: problem.partition("): ")[2] for problem in caught.value.problems}
    assert set(found) == {"Source.tokens", "Login.password", "Source.file", "Maker.load", "Maker.build", "Another"}
    assert "stored unencrypted" in found["Source.tokens"]
    assert "stored unencrypted" in found["Login.password"]
    assert "already has a parameterized class, Maker" in found["Another"]


@pytest.mark.parametrize("bases", [(), (Parameterized,)])
def test_the_class_has_to_name_its_source(bases):
    provider = Provider("base")
    provider.parameterized(type("Maker", bases, {}))
    with pytest.raises(DefinitionError, match=r"subclass of purvey.Parameterized\[Source\]"):
        provider.schema()
