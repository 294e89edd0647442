"""Requests that no current CLI sends. No test here makes a Handshake, so the provider does not know its own URN."""

import pulumi
import pytest
from pulumi import Output

from purvey import Component, Input, Model, Provider, Reference, Resource, method
from purvey._server.status import Rejection
from tests.sdk.components.old_monitor import OldMonitor, urn
from tests.support.plugin import UNKNOWN, Plugin, data, reference, secret

provider = Provider("old", version="1.2.3")


class NoteArgs(Model):
    text: str


@provider.resource
class Note(Resource[NoteArgs]):
    def create(self, args: NoteArgs) -> tuple[str, NoteArgs]:
        return "id", args

    @method
    def echo(self, text: str) -> str:
        return text


class PairArgs(Model):
    first: Input[str] = "one"
    others: list[Input[str]] = []
    label: str = "label"


@provider.component
class Pair(Component[PairArgs]):
    text: Output[str]

    def construct(self, args: PairArgs) -> None:
        self.text = Note.new("first", text=args.first).text
        Note.new("label", text=args.label.upper())
        for index, text in enumerate(args.others):
            Note.new(f"other{index}", text=text)

    @method
    def append(self, more: Input[str]) -> Output[str]:
        return Note.new("appended", text=Output.concat(self.text, more)).text

    @method
    def ask(self) -> None:
        pulumi.runtime.invoke("other:index:where", {})


class HolderArgs(Model):
    pair: Pair
    note: Reference[Note]


@provider.component
class Holder(Component[HolderArgs]):
    text: Output[str]
    pair: Output[Pair]
    note: Output[Note]

    def construct(self, args: HolderArgs) -> None:
        self.text = Output.concat(args.pair.text, " ", args.note.id)
        self.pair = args.pair
        self.note = Note.new("held", text="held")


@provider.component
class Nest(Component):
    def construct(self) -> None:
        Pair.new("inner", first=Note.new("source", text="a").text)


PAIR, A, B = urn("old:index:Pair", "it"), urn("old:index:Note", "a"), urn("old:index:Note", "b")


@pytest.fixture
def monitor():
    with OldMonitor("secrets") as started:
        yield started


def send(monitor, rpc, plugin=None, **fields):
    plugin = plugin or Plugin(provider, references=False)
    return plugin.call(rpc, project="test", stack="dev", monitorEndpoint=monitor.address, **fields)


def construct(monitor, kind="Pair", plugin=None, **fields):
    return send(monitor, "Construct", plugin, type=f"old:index:{kind}", name="it", **fields)


def test_input_dependencies_alone_reach_the_children(monitor):
    sources = {"first": {"urns": [A]}, "others": {"urns": [B]}, "label": {"urns": [A]}}
    inputs = {"first": "x", "others": ["y", "z"], "label": "plain"}
    response = construct(monitor, inputs=inputs, inputDependencies=sources)
    found = {name: list(request.dependencies) for name, request in monitor.registered.items()}
    assert found == {"it": [], "first": [A], "other0": [B], "other1": [B], "label": []}
    assert data(monitor.registered["label"].object) == {"text": "PLAIN"}
    assert list(response.stateDependencies["text"].urns) == [urn("old:index:Note", "first")]


def test_secrets_and_unknowns_need_no_output_values(monitor):
    response = construct(monitor, inputs={"first": secret("x"), "others": [UNKNOWN, "y"]}, dryRun=True)
    sent = [data(monitor.registered[name].object)["text"] for name in ("first", "other0", "other1")]
    assert sent == [secret("x"), UNKNOWN, "y"]
    assert data(response.state) == monitor.outputs[PAIR] == {"text": secret("x")}


def test_a_nested_component_is_sent_bare_values_and_their_dependencies(monitor):
    construct(monitor, "Nest")
    inner = monitor.registered["inner"]
    assert data(inner.object) == {"first": "a"}
    assert list(inner.propertyDependencies["first"].urns) == [urn("old:index:Note", "source")]


def test_new_finds_its_way_back_by_version_or_by_the_components_provider(monitor):
    construct(monitor)
    assert (monitor.registered["first"].provider, monitor.registered["first"].version) == ("", "1.2.3")
    explicit = urn("pulumi:providers:old", "explicit") + "::an-id"
    construct(monitor, providers={"old": explicit})
    assert monitor.registered["first"].provider == explicit


def test_resources_travel_as_urns_and_ids(monitor):
    monitor.outputs[urn("old:index:Pair", "given")] = {"text": "recorded"}
    response = construct(monitor, "Holder", inputs={"pair": urn("old:index:Pair", "given"), "note": "id-a"})
    assert data(response.state) == {"text": "recorded id-a", "pair": urn("old:index:Pair", "given"), "note": "id-held"}


def test_aliases_are_sent_as_urns_with_those_of_the_children(monitor):
    construct(monitor, aliases=[{"urn": urn("old:index:Pair", "former")}, {"spec": {"name": "older"}}])
    assert set(monitor.registered["it"].aliasURNs) == {urn("old:index:Pair", "former"), urn("old:index:Pair", "older")}
    assert urn("old:index:Pair$old:index:Note", "first") in monitor.registered["first"].aliasURNs


@pytest.mark.parametrize("flag", [None, False, True])
def test_flags_that_the_stack_does_not_record_are_passed_on_as_given(monitor, flag):
    construct(monitor, protect=flag, retainOnDelete=flag, deleteBeforeReplace=flag)
    sent = monitor.registered["it"]
    assert [getattr(sent, key) if sent.HasField(key) else None for key in ("protect", "retainOnDelete")] == [flag] * 2
    assert (sent.deleteBeforeReplace if sent.deleteBeforeReplaceDefined else None) is flag


@pytest.mark.parametrize("receiver", [PAIR, reference(PAIR)])
def test_a_call_takes_self_as_a_urn_and_its_dependencies_as_a_list(monitor, receiver):
    monitor.outputs[PAIR] = {"text": secret("x")}
    arguments = {"args": {"__self__": receiver, "more": "y"}, "argDependencies": {"more": {"urns": [A]}}}
    response = send(monitor, "Call", tok="old:index:Pair/append", **arguments)
    assert data(getattr(response, "return")) == {"result": secret("xy")}
    appended = monitor.registered["appended"]
    assert (appended.parent, set(appended.dependencies)) == (PAIR, {A, PAIR})


def test_an_invoke_whose_provider_nobody_can_tell_is_refused(monitor):
    plugin, explicit = Plugin(provider), urn("pulumi:providers:other", "east") + "::an-id"
    construct(monitor, plugin=plugin, providers={"other": explicit})
    send(monitor, "Call", plugin, tok="old:index:Pair/ask", args={"__self__": PAIR})
    with pytest.raises(Rejection, match="cannot tell which provider should invoke other:index:where"):
        send(monitor, "Call", tok="old:index:Pair/ask", args={"__self__": PAIR})
    assert [request.provider for request in monitor.invokes] == [explicit]


@pytest.mark.parametrize("token", ["old:index:Pair/ask", "old:index:Note/echo"])
@pytest.mark.parametrize("arguments", [{}, {"__self__": "an-id"}, {"__self__": 3}])
def test_a_call_needs_a_self(monitor, token, arguments):
    with pytest.raises(Rejection, match=f"the call of {token} has no __self__ that refers to a resource"):
        send(monitor, "Call", tok=token, args=arguments)


def test_a_call_on_another_kind_of_resource_is_refused(monitor):
    monitor.outputs[A] = {"text": "a"}
    with pytest.raises(Rejection, match="old:index:Pair/append cannot be called on a old:index:Note"):
        send(monitor, "Call", tok="old:index:Pair/append", args={"__self__": A, "more": "y"})
    assert monitor.registered == {}


def test_unknown_tokens_and_a_missing_monitor_are_named(monitor):
    with pytest.raises(Rejection, match=r"has no component 'old:index:Pare'.*old:index:Pair"):
        construct(monitor, "Pare")
    with pytest.raises(Rejection, match=r"has no method 'old:index:Pair/apend'"):
        send(monitor, "Call", tok="old:index:Pair/apend")
    with pytest.raises(Rejection, match="names no resource monitor"):
        Plugin(provider).call("Construct", type="old:index:Pair", name="it")
