"""Construct and Call requests that the programs in the other tests do not cause."""

import pulumi
import pytest
from pulumi import Output

from purvey import Component, Input, Model, Provider, Resource, method
from purvey._server.status import Rejection
from tests.sdk.components.monitor import Monitor, urn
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


PAIR, A, B = urn("old:index:Pair", "it"), urn("old:index:Note", "a"), urn("old:index:Note", "b")


@pytest.fixture
def monitor():
    with Monitor() as started:
        yield started


def send(monitor, rpc, plugin=None, **fields):
    plugin = plugin or Plugin(provider)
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


def test_new_finds_its_way_back_by_version_or_by_the_components_provider(monitor):
    construct(monitor)
    assert (monitor.registered["first"].provider, monitor.registered["first"].version) == ("", "1.2.3")
    explicit = urn("pulumi:providers:old", "explicit") + "::an-id"
    construct(monitor, providers={"old": explicit})
    assert monitor.registered["first"].provider == explicit


@pytest.mark.parametrize("flag", [None, False, True])
def test_flags_that_the_stack_does_not_record_are_passed_on_as_given(monitor, flag):
    construct(monitor, protect=flag, retainOnDelete=flag, deleteBeforeReplace=flag)
    sent = monitor.registered["it"]
    assert [getattr(sent, key) if sent.HasField(key) else None for key in ("protect", "retainOnDelete")] == [flag] * 2
    assert (sent.deleteBeforeReplace if sent.deleteBeforeReplaceDefined else None) is flag


def test_a_call_takes_its_dependencies_as_a_list(monitor):
    monitor.outputs[PAIR] = {"text": secret("x")}
    arguments = {"args": {"__self__": reference(PAIR), "more": "y"}, "argDependencies": {"more": {"urns": [A]}}}
    response = send(monitor, "Call", tok="old:index:Pair/append", **arguments)
    assert data(getattr(response, "return")) == {"result": secret("xy")}
    appended = monitor.registered["appended"]
    assert (appended.parent, set(appended.dependencies)) == (PAIR, {A, PAIR})


def test_an_invoke_whose_provider_nobody_can_tell_is_refused(monitor):
    plugin, explicit = Plugin(provider), urn("pulumi:providers:other", "east") + "::an-id"
    construct(monitor, plugin=plugin, providers={"other": explicit})
    send(monitor, "Call", plugin, tok="old:index:Pair/ask", args={"__self__": reference(PAIR)})
    with pytest.raises(Rejection, match="cannot tell which provider should invoke other:index:where"):
        send(monitor, "Call", tok="old:index:Pair/ask", args={"__self__": reference(PAIR)})
    assert [request.provider for request in monitor.invokes] == [explicit]


@pytest.mark.parametrize("token", ["old:index:Pair/ask", "old:index:Note/echo"])
@pytest.mark.parametrize("arguments", [{}, {"__self__": "an-id"}, {"__self__": 3}])
def test_a_call_needs_a_self(monitor, token, arguments):
    with pytest.raises(Rejection, match=f"the call of {token} has no __self__ that refers to a resource"):
        send(monitor, "Call", tok=token, args=arguments)


def test_a_call_on_another_kind_of_resource_is_refused(monitor):
    monitor.outputs[A] = {"text": "a"}
    with pytest.raises(Rejection, match="old:index:Pair/append cannot be called on a old:index:Note"):
        send(monitor, "Call", tok="old:index:Pair/append", args={"__self__": reference(A), "more": "y"})
    assert monitor.registered == {}


def test_unknown_tokens_and_a_missing_monitor_are_named(monitor):
    with pytest.raises(Rejection, match=r"has no component 'old:index:Pare'.*old:index:Pair"):
        construct(monitor, "Pare")
    with pytest.raises(Rejection, match=r"has no method 'old:index:Pair/apend'"):
        send(monitor, "Call", tok="old:index:Pair/apend")
    with pytest.raises(Rejection, match="names no resource monitor"):
        Plugin(provider).call("Construct", type="old:index:Pair", name="it")
