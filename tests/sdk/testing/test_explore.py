"""explore finds each planted bug, raises no false alarm, and leaves nothing behind."""

import datetime
import enum
import ipaddress
import pathlib
import subprocess
import sys
import textwrap
import uuid
from typing import Annotated, Any, Literal

import pytest
from hypothesis import strategies as st
from pydantic import Field, SecretStr, model_validator

from purvey import (
    Asset,
    AutoName,
    Compare,
    Computed,
    Enforced,
    Key,
    Model,
    Private,
    ProviderError,
    RecordOnly,
    Reference,
    Resource,
    Secret,
    Unreadable,
)
from purvey.testing import check_lifecycle, explore, secret
from tests.sdk.testing import cloud
from tests.sdk.testing.planted import BUGS, Api, CannotClear, Rule, Site, provider_of
from tests.sdk.testing.test_lifecycle import Store, store
from tests.support import tables
from tests.support.parameterized import describe, rows

pytestmark = pytest.mark.filterwarnings("error:explore")


def failure(resource, api=None, **options):
    with pytest.raises(AssertionError) as caught:
        explore(provider_of(resource), resource, clients={Api: api or Api()}, **options)
    return str(caught.value)


def paste(report, resource):
    """Runs the report's code, which must fail, and returns its steps."""
    names = {"check_lifecycle": check_lifecycle, "provider": provider_of(resource), "clients": {Api: Api()}}
    names[resource.__name__] = resource
    with pytest.raises(AssertionError):
        exec(textwrap.dedent(report.partition("To repeat it:")[2]), names)
    return names["steps"]


def seen(args, **options):
    """The inputs that reach the handlers of a correct resource."""
    found, objects = [], cloud.Cloud()

    class Thing(Store, Resource[args]):
        def update(self, id, args, state):
            found.append(args)
            return super().update(id, args, state)

    explore(cloud.provider_of(Thing), Thing, clients={cloud.Cloud: objects}, **{"examples": 10} | options)
    assert objects.objects == {}
    return found


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_found_shrunk_and_repeatable(bug):
    (resource, words), api = BUGS[bug], Api()
    report = failure(resource, api)
    steps = paste(report, resource)
    assert any(word in (report if word.strip("/ ") else steps[0]["name"]) for word in words), report
    assert len(steps) <= 2 and all(len(step) <= 2 for step in steps), report
    assert api.sites == {}


def test_the_resource_without_a_bug_passes():
    api = Api()
    assert explore(provider_of(Site), Site, clients={Api: api}, examples=15) == {}
    assert api.sites == {}


def test_what_read_finds_is_checked_when_nothing_else_is():
    class Forgets(Site):
        def create(self, wanted):
            return super().create(wanted.model_copy(update={"size": min(wanted.size, 2)}))

    report = failure(Forgets, skip=["preview", "import", "update"])
    assert "inputs: the resource is not what was asked for\n  size" in report
    assert paste(report, Forgets) == [{"name": "a", "size": 3}]


def test_a_bug_that_needs_an_import_first():
    class NeedsTheToken(Site):
        def update(self, id, wanted, state):
            if wanted.token and not state.token:
                raise ProviderError("no token")
            return super().update(id, wanted, state)

    report = failure(NeedsTheToken, values={"token": ["a-real-token"]})
    assert "\n        'import',\n" in report and "a-real-token" not in report


def test_it_stops_at_once_when_it_cannot_clean_up():
    class Stuck(CannotClear):
        def delete(self, id, state):
            if state.description:
                raise ProviderError("in use")
            super().delete(id, state)

    api = Api()
    report = failure(Stuck, api)
    assert "is left behind" in report and "explore stopped here" in report and len(api.sites) == 1


def test_it_stops_at_a_create_that_fails_without_an_id():
    class HalfMade(Site):
        def create(self, wanted):
            made = super().create(wanted)
            if wanted.public:
                raise ProviderError("cannot publish")
            return made

    api = Api()
    report = failure(HalfMade, api)
    assert "cannot publish" in report and "is left behind" in report and len(api.sites) == 1
    assert paste(report, HalfMade)[-1]["public"] is True


def test_an_interrupt_cleans_up():
    api = Api()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):

        def interrupt(*_):
            assert api.sites
            raise KeyboardInterrupt

        patch.setattr("purvey.testing._lifecycle.Life._import", interrupt)
        explore(provider_of(Site), Site, clients={Api: api})
    assert api.sites == {}


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Cat(Model):
    kind: Literal["cat"]
    friends: list["Cat"] = []


class Dog(Model):
    kind: Literal["dog"]


class Zoo(Model):
    slug: Annotated[str, Field(pattern=r"^x-[0-9]{3}$")]
    short: Annotated[str, Field(min_length=3, max_length=5)] | None = None
    step: Annotated[int, Field(gt=1000, multiple_of=64)]
    ratio: Annotated[float, Field(gt=0, lt=1)]
    when: datetime.datetime
    day: datetime.date
    uid: uuid.UUID
    address: ipaddress.IPv4Address
    colours: Annotated[set[Colour], Field(min_length=1)]
    pair: tuple[int, str]
    counts: dict[int, bool]
    pet: Cat | Dog
    extra: Any
    key: SecretStr
    body: Asset


def test_every_kind_of_type_gets_valid_values_that_vary():
    found = seen(Zoo, examples=12)
    assert [name for name in Zoo.model_fields if all(getattr(z, name) == getattr(found[0], name) for z in found)] == []


def report_on(args, values):
    """The report on a resource whose create always fails, and the names that its code may use."""

    class Thing(Store, Resource[args]):
        def create(self, args):
            raise ProviderError("refused")

    provider, clients = cloud.provider_of(Thing), {cloud.Cloud: cloud.Cloud()}
    with pytest.raises(AssertionError) as caught:
        explore(provider, Thing, clients=clients, values=values, examples=1)
    names = {"provider": provider, "Thing": Thing, "clients": clients, "secret": secret}
    names |= {"Asset": Asset, "Reference": Reference}
    return str(caught.value), names


def test_the_code_runs_whatever_classes_the_values_had():
    class Pen(Model):
        ink_colour: Colour

    class Args(Zoo):
        file: pathlib.Path
        pen: Pen
        other: Reference

    values = {"colours": [{Colour.RED}], "day": [datetime.date(2030, 1, 2)], "file": [pathlib.Path("a")]}
    values |= {"pen": [Pen(ink_colour=Colour.BLUE)], "other": [Reference("urn:pulumi:dev::test::a:b:C::d", "e")]}
    report, names = report_on(Args, values)
    with pytest.raises(AssertionError, match="failed: refused"):
        exec(textwrap.dedent(report.partition("To repeat it:")[2]), names | {"check_lifecycle": check_lifecycle})
    assert "'pen': {'ink_colour': 'blue'}" in report


def test_no_part_of_a_given_secret_shows_in_the_code():
    class Args(Model):
        pin: Secret[int]
        logins: Secret[dict[str, str]]

    report, _ = report_on(Args, {"pin": [48151623], "logins": [{"hidden-user": "hidden-word"}]})
    assert "48151623" not in report and "hidden" not in report and report.count("secret('[secret]')") == 2


def test_a_short_secret_is_not_mistaken_for_an_id():
    class Args(Model):
        size: int
        pin: Annotated[Secret[str], Field(max_length=4)]

    assert {args.pin for args in seen(Args, skip=["secrets"])} <= {"firs", "seco", "Thir", "four", "F1ft"}


def test_the_real_api_markers_raise_no_false_alarm():
    class Args(Model):
        org: str
        name: Annotated[str, AutoName()]
        rules: Annotated[list[Rule], Key("name")] = []
        size: Annotated[int, Enforced()] = 1
        tier: Annotated[str | None, Computed()] = None
        zone: Annotated[str, Compare(str.lower)] = "North"
        force: Annotated[bool, RecordOnly()] = False
        password: Annotated[Secret[str] | None, Unreadable()] = None

    class State(Args):
        etag: Annotated[int, Private()]

    class Wall(Resource[Args, State]):
        cloud: cloud.Cloud

        def write(self, args, old):
            own = {"tier": args.tier if args.tier is not None else old.get("tier", "basic"), "zone": args.zone.lower()}
            own |= {"rules": sorted(args.rules, key=lambda rule: rule.name), "etag": old.get("etag", 0) + 1}
            stored = self.cloud.objects[args.org, args.name] = args.model_dump(exclude={"force", "password"}) | own
            return State(**stored, password=args.password)

        def create(self, args):
            return self.write(args, {})

        def read(self, id, state):
            stored = self.cloud.objects.get(tuple(self.context.id_parts.values()))
            return stored and State(**stored)

        def update(self, id, args, state):
            assert state.etag == self.cloud.objects[args.org, args.name]["etag"]
            return self.write(args, dict(state))

        def delete(self, id, state):
            self.cloud.objects.pop((state.org, state.name), None)

    objects = cloud.Cloud()
    provider = cloud.provider_of(Wall, id="{org}/{name}")
    assert explore(provider, Wall, clients={cloud.Cloud: objects}, examples=25) == {}
    assert objects.objects == {}


class Window(Model):
    low: int = 0
    high: int = 5
    rules: list[Rule] = []

    @model_validator(mode="after")
    def ordered(self):
        assert self.low <= self.high, "low is above high"
        return self


def test_values_narrow_fields_and_the_seed_fixes_the_rest():
    values = {"low": [3, 4], "high": st.integers(4, 9), "rules.port": [22]}
    found = seen(Window, values=values)
    assert {window.low for window in found} == {3, 4} and {window.high for window in found} <= {*range(4, 10)}
    assert {rule.port for window in found for rule in window.rules} == {22}
    assert seen(Window, examples=4, skip=["update"]) == seen(Window, examples=4, skip=["update"])
    assert seen(Window, examples=4, skip=["update"]) != seen(Window, examples=4, seed=1, skip=["update"])


class Linked(Model):
    size: int
    other: Reference


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        (Window, {"values": {"lwo": [1]}}, "values names 'lwo', which is not an input; did you mean 'low'"),
        (Window, {"values": {"low": 1}}, r"values\['low'\] must be a list"),
        (Window, {"values": {"low": [1, "x"]}}, r"values\['low'\]\[1\] is not a valid input"),
        (Window, {"values": {"low": [9], "high": [1]}}, "refused all the inputs.*low is above high"),
        (Window, {"examples": 0}, "at least 1"),
        (Window, {"skip": ["nope"]}, "there is no check 'nope'"),
        (Linked, {}, "cannot make up a value for other"),
    ],
)
def test_a_mistake_in_the_call_is_named(args, options, message):
    with pytest.raises(ValueError, match=message):
        seen(args, **{"examples": 2} | options)


def test_an_optional_input_that_it_cannot_make_up_is_reported():
    class Args(Model):
        size: int
        other: Reference | None = None

    thing = store(Args)
    with pytest.warns(UserWarning, match=r"values\['other'\]: explore cannot make up this input"):
        explore(cloud.provider_of(thing), thing, clients={cloud.Cloud: cloud.Cloud()}, examples=3)


def test_hypothesis_and_the_watcher_load_only_on_use():
    code = "import sys, purvey._cli.dev; from purvey.testing import *"
    code += "; print({'hypothesis', 'watchfiles'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_parameterized_package(tmp_path):
    options = {"parameters": [describe(tmp_path, "shop", orders=["item"])], "config": {"folder": str(tmp_path)}}
    assert explore(tables.provider, "shop:index:Orders", values={"key": ["a", "b"]}, examples=4, **options) == {}
    assert rows(tmp_path) == []
