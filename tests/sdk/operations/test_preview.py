"""A preview knows what it safely can, and `up` never contradicts it."""

import uuid
from datetime import datetime
from typing import Annotated

from hypothesis import given
from hypothesis import strategies as st
from pydantic import AfterValidator, Field

from purvey import Asset, AutoName, Compare, Computed, DependsOn, Model, Stable
from tests.sdk.operations.helpers import serve
from tests.support.plugin import UNKNOWN, asset, public


class Disk(Model):
    size: int
    kind: Annotated[str | None, Computed()] = None


class Args(Model):
    name: Annotated[str, AutoName()]
    token: str = Field(default_factory=lambda: uuid.uuid4().hex)
    host: Annotated[str, Compare(str.lower)] = "Host"
    lowered: Annotated[str, AfterValidator(str.lower)] = "low"
    zone: Annotated[str | None, Computed()] = None
    tags: dict[str, str] = {}
    ports: set[int] = set()
    expires: datetime | None = None
    disk: Disk | None = None
    script: Asset | None = None
    owner: str = "me"


class State(Args):
    owner: str
    arn: Annotated[str, Stable()]
    url: Annotated[str, DependsOn("host")]
    etag: str


def apply(args, state=None):
    chosen = {"zone": args.zone or (state and state.zone) or "chosen", "owner": args.owner.upper()}
    if args.disk:
        chosen["disk"] = Disk(
            size=args.disk.size, kind=args.disk.kind or (state and state.disk and state.disk.kind) or "ssd"
        )
    derived = {
        "arn": state.arn if state else uuid.uuid4().hex,
        "url": f"//{args.host.lower()}",
        "etag": uuid.uuid4().hex,
    }
    return State(**vars(args) | chosen | derived)


PLUGIN = serve(
    Args, State, create=lambda self, args: ("id", apply(args)), update=lambda self, id, args, state: apply(args, state)
)


def known(outputs):
    return {key: value for key, value in public(outputs).items() if value != UNKNOWN}


def test_a_create_knows_only_what_the_user_set_and_the_state_inherits():
    news = {
        "lowered": "UP",
        "tags": {"a": UNKNOWN},
        "ports": [2, 1],
        "expires": "2020-01-01T00:00:00+00:00",
        "disk": {"size": 1},
    }
    planned = PLUGIN.create(news, preview=True)
    assert planned["id"] == ""
    assert known(planned["outputs"]) == {
        "tags": {"a": UNKNOWN},
        "ports": [1, 2],
        "expires": "2020-01-01T00:00:00Z",
        "disk": {"size": 1, "kind": UNKNOWN},
    }
    assert (
        known(PLUGIN.create({"name": "n", "token": "t"}, preview=True)["outputs"]).items()
        >= {"name": "n", "token": "t"}.items()
    )


def test_editing_a_tag_leaves_only_the_plain_outputs_unknown():
    stored = PLUGIN.create({"disk": {"size": 1}})
    planned = PLUGIN.update(stored, {"disk": {"size": 1}, "tags": {"a": "b"}}, preview=True)
    assert public(planned["outputs"]) == public(stored["outputs"]) | {"tags": {"a": "b"}, "etag": UNKNOWN}


def test_a_change_makes_what_derives_from_it_unknown():
    stored = PLUGIN.create({"disk": {"size": 1}})
    planned = PLUGIN.update(stored, {"disk": {"size": 2}, "host": "new", "owner": "you"}, preview=True)["outputs"]
    assert {key for key, value in planned.items() if value == UNKNOWN} == {"host", "url", "owner", "etag"}
    assert planned["disk"] == {"size": 2, "kind": "ssd"}


def test_an_unchanged_asset_keeps_its_content_though_the_stack_sends_only_its_hash():
    script = asset(text="echo", hash="h")
    stored = PLUGIN.create({"script": script})
    stored["outputs"]["script"] = stored["inputs"]["script"] = asset(hash="h")
    assert PLUGIN.update(stored, {"script": script, "owner": "you"}, preview=True)["outputs"]["script"] == script


def test_no_handler_runs_but_the_preview_handler_which_adjusts_the_result():
    def preview(self, args, outputs):
        assert self.context.preview and outputs.pop("tags") == {}
        return outputs | {"url": f"//{args.host}"}

    plugin = serve(Args, State, create=lambda self, args: 1 / 0, preview=preview)
    assert known(plugin.create({}, preview=True)["outputs"]) == {"lowered": "low", "ports": [], "url": "//Host"}
    assert "url" not in known(plugin.create({"zone": UNKNOWN}, preview=True)["outputs"])


INPUTS = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(["name", "token", "host", "lowered", "zone", "owner"], st.sampled_from("aAb")),
        "tags": st.dictionaries(st.sampled_from("ab"), st.sampled_from("xy")),
        "ports": st.lists(st.integers(1, 3), max_size=3),
        "expires": st.sampled_from(["2020-01-01T00:00:00Z", "2020-01-01T01:00:00+01:00", "2021-01-01T00:00:00+00:00"]),
        "disk": st.fixed_dictionaries({"size": st.integers(1, 2)}, optional={"kind": st.sampled_from(["ssd", "hdd"])}),
    },
)


def keeps_promise(planned, actual):
    if isinstance(planned, dict):
        return planned.keys() == actual.keys() and all(keeps_promise(planned[key], actual[key]) for key in planned)
    return planned in (UNKNOWN, actual)


@given(st.lists(INPUTS, min_size=2, max_size=3))
def test_up_never_contradicts_the_preview(steps):
    stored = PLUGIN.create(steps[0])
    assert keeps_promise(PLUGIN.create(steps[0], preview=True)["outputs"], stored["outputs"])
    for news in steps[1:]:
        if PLUGIN.changes(stored, news) is None:
            stored["inputs"] = PLUGIN.check(news, stored["inputs"])
            continue
        planned = PLUGIN.update(stored, news, preview=True)
        stored = PLUGIN.update(stored, news)
        assert keeps_promise(planned["outputs"], stored["outputs"])


def test_a_map_that_the_server_adds_to_and_a_change_that_diff_waived_are_not_promised_wrongly():
    class Args(Model):
        tags: dict[str, str]
        body: str

    def diff(self, id, args, state, diff):
        diff.changes.discard("body")

    plugin = serve(
        Args, create=lambda self, args: ("id", Args(tags=args.tags | {"by": "server"}, body=args.body)), diff=diff
    )
    stored = plugin.create({"tags": {"a": "1"}, "body": "old"})
    planned = plugin.update(stored, {"tags": {"a": "2"}, "body": "new"}, preview=True)
    assert public(planned["outputs"]) == {"tags": UNKNOWN, "body": "new"}
