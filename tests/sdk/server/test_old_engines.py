"""Custom resources and functions under engines that send no Handshake, and lack references or secrets."""

from typing import Annotated, Any

import pytest

from purvey import Model, Provider, Reference, Replace, Resource, Secret
from tests.support.plugin import Plugin, data, public, reference, secret

provider = Provider("old", version="1.0.0")


class PeerArgs(Model):
    pass


@provider.resource
class Peer(Resource[PeerArgs]):
    def create(self, args):
        return "peer", args


class Args(Model):
    peer: Reference[Peer]
    password: Secret[str]
    size: int = 1


@provider.resource
class Thing(Resource[Args]):
    def create(self, args):
        self.context.checkpoint("thing", args)
        if args.size < 0:
            raise RuntimeError(f"{args.password} is refused")
        return f"thing-of-{args.peer.id}", args

    def read(self, id, state):
        return state

    def update(self, id, args, state):
        return args


class LooseArgs(Model):
    anything: Annotated[Any, Replace()] = None
    or_text: Annotated[Reference[Peer] | str | None, Replace()] = None
    or_number: Annotated[Reference[Peer] | int | None, Replace()] = None


@provider.resource
class Loose(Resource[LooseArgs]):
    def create(self, args):
        return "loose", args


@provider.resource
class Forgetful(Resource[LooseArgs, PeerArgs]):
    def create(self, args):
        return "forgetful", PeerArgs()


@provider.function
def describe(peer: Reference[Peer]) -> Args:
    return Args(peer=peer, password="made-here")


def engine(resource="Thing", **abilities):
    plugin = Plugin(provider, resource, config=False)
    plugin.call("CheckConfig", urn=plugin.provider_urn, news={})
    plugin.call("Configure", args={}, **abilities)
    return plugin


@pytest.mark.parametrize("secrets", [True, False])
def test_an_engine_gets_only_the_forms_that_it_knows(secrets):
    plugin, mark = engine(acceptSecrets=secrets), secret if secrets else str
    news = {"peer": "its-id", "password": "hunter22"}
    expected = {"peer": "its-id", "password": mark("hunter22"), "size": 1}

    stored = plugin.create(news)
    assert stored["id"] == "thing-of-its-id"
    assert public(stored["inputs"]) == public(stored["outputs"]) == expected
    assert plugin.refresh(stored) == stored
    assert plugin.changes(stored, news) is None
    assert plugin.changes(stored, news | {"peer": "other"}) == {"peer": "UPDATE"}
    assert public(plugin.update(stored, news | {"size": 2})["outputs"]) == expected | {"size": 2}
    assert plugin.invoke("describe", peer="its-id") == expected | {"password": mark("made-here")}

    half, reason = plugin.fail_create(news | {"size": -1})
    assert public(half["outputs"]) == expected | {"size": -1}
    assert "[secret] is refused" in reason
    assert sum("does not support secrets" in line for _, line in plugin.log.lines) == (not secrets)


def test_without_recorded_inputs_the_state_stands_for_them():
    plugin = engine(acceptSecrets=True)
    stored = plugin.create({"peer": "its-id", "password": "hunter22"})
    olds = {"urn": plugin.urn, "id": stored["id"], "olds": stored["outputs"]}
    assert not plugin.call("Diff", **olds, news=stored["inputs"]).diffs
    news = stored["inputs"] | {"size": 2}
    assert plugin.call("Diff", **olds, news=news).diffs == ["size"]
    assert data(plugin.call("Update", **olds, news=news).properties)["size"] == 2
    assert public(plugin.read(id=stored["id"], properties=stored["outputs"])["outputs"]) == public(stored["outputs"])
    plugin.call("Delete", urn=plugin.urn, id=stored["id"], properties=stored["outputs"])


def test_an_engine_with_references_needs_no_handshake_to_keep_them():
    plugin = engine(acceptSecrets=True, acceptResources=True)
    peer = reference("urn:pulumi:dev::test::old:index:Peer::peer", id="its-id")
    assert plugin.create({"peer": peer, "password": "hunter22"})["outputs"]["peer"] == peer


def test_an_upgrade_of_the_engine_changes_nothing():
    stored = engine().create({"peer": "its-id", "password": "hunter22"})
    peer = reference("urn:pulumi:dev::test::old:index:Peer::peer", id="its-id")
    modern = engine(acceptSecrets=True, acceptResources=True)
    assert modern.changes(stored, {"peer": peer, "password": "hunter22"}) is None


@pytest.mark.parametrize("field", ["anything", "orText", "orNumber"])
def test_nor_where_the_type_allows_more_than_a_reference(field):
    stored = engine("Loose").create({field: "its-id"})
    assert stored["outputs"][field] == "its-id"
    modern, urn = engine("Loose", acceptSecrets=True, acceptResources=True), "urn:pulumi:dev::test::old:index:Peer::a"
    assert modern.changes(stored, {field: reference(urn, id="its-id")}) is None
    assert modern.changes(stored, {field: reference(urn, id="other")}) == {field: "UPDATE_REPLACE"}


def test_a_change_that_cannot_be_seen_without_recorded_inputs_is_warned_of():
    plugin = engine("Forgetful", acceptSecrets=True)
    stored = plugin.create({"orText": "a"})
    assert plugin.changes(stored, {"orText": "b"}) == {"orText": "UPDATE_REPLACE"} and not plugin.log.lines
    assert not plugin.call(
        "Diff", urn=plugin.urn, id=stored["id"], olds=stored["outputs"], news={"orText": "b"}
    ).replaces
    ((level, line),) = plugin.log.lines
    assert level == "WARNING" and "the state lacks orText, so a change there is not applied" in line
