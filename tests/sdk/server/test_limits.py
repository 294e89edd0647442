"""Whatever Check lets in has to get through the rest of a resource's life, or the resource would be stranded."""

import functools

import pytest

from purvey._errors import BadRequest
from purvey._runtime.instance import Instance
from purvey._server.servicer import Servicer
from purvey._server.status import Rejection
from purvey._values import wire
from purvey._values.model import UNKNOWN, OutputValue, SecretValue
from purvey._values.walk import equal
from purvey_proto import provider_pb2 as pb
from tests.sdk.server.launched import THING
from tests.sdk.server.steady import provider
from tests.support.plugin import Log

DEEPEST_STATE = 98


def nest(core, wrap, times):
    return functools.reduce(lambda value, _: wrap(value), range(times), core)


SHAPES = {
    "objects": lambda leaf, depth: {"data": nest(leaf, lambda inner: {"a": inner}, depth)},
    "lists": lambda leaf, depth: {"data": nest(leaf, lambda inner: [inner], depth)},
    "a declared secret": lambda leaf, depth: {"hidden": nest(leaf, lambda inner: {"a": inner}, depth)},
    "secrets": lambda leaf, depth: {"data": nest(leaf, lambda inner: SecretValue({"a": inner}), depth)},
    "models": lambda leaf, depth: {"tree": nest({"leaf": leaf}, lambda inner: {"next": inner}, depth - 1)},
    "secret models": lambda leaf, depth: {"tree": nest({"leaf": leaf}, lambda inner: {"hidden": inner}, depth - 1)},
    "unions": lambda leaf, depth: {"tree": nest({"leaf": leaf}, lambda inner: {"either": inner}, depth - 1)},
}


@pytest.fixture
def call():
    servicer = Servicer(Instance(provider._package(), Log()))
    servicer.handle("Configure", pb.ConfigureRequest())

    def send(method, **fields):
        if method == "Delete":
            servicer.instance.begin_run()  # The run that made the resource would not delete it.
        request = getattr(pb, f"{method}Request")(urn=THING)
        for name, value in fields.items():
            if isinstance(value, dict):
                wire.encode(value, getattr(request, name))
            else:
                setattr(request, name, value)
        response = servicer.handle(method, request)
        assert not getattr(response, "failures", None)
        return response

    return send


def live(call, inputs, news):
    outputs = wire.decode(call("Create", properties=inputs).properties)
    olds = {"id": "a", "olds": outputs, "old_inputs": inputs}
    assert call("Diff", **olds, news=inputs).changes == pb.DiffResponse.DIFF_NONE
    assert call("Diff", **olds, news=news).changes == pb.DiffResponse.DIFF_SOME
    for preview in (True, False):
        assert not equal(wire.decode(call("Update", **olds, news=news, preview=preview).properties), outputs)
    assert equal(wire.decode(call("Read", id="a", properties=outputs, inputs=inputs).properties), outputs)
    call("Delete", id="a", properties=outputs, old_inputs=inputs)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_inputs_at_the_limit_live_a_whole_life_and_one_level_more_is_refused_by_check(call, shape):
    def checked(leaf, depth=wire.MAX_INPUT_DEPTH):
        return wire.decode(call("Check", news=shape(leaf, depth)).inputs)

    call("Create", properties=checked(UNKNOWN), preview=True)
    live(call, checked("first"), checked("second"))
    with pytest.raises(Rejection, match="nested more than 64 levels"):
        checked("first", wire.MAX_INPUT_DEPTH + 1)


@pytest.mark.parametrize("name", ["objects", "secrets", "secret models"])
def test_the_deepest_state_that_a_handler_may_return_can_be_read_back(call, name):
    live(call, SHAPES[name]("first", DEEPEST_STATE), SHAPES[name]("second", DEEPEST_STATE))
    with pytest.raises(Rejection, match="nested more than 98 levels"):
        call("Create", properties=SHAPES[name]("first", DEEPEST_STATE + 1))


@pytest.mark.parametrize("wrap", [SecretValue, OutputValue])
def test_marks_alone_cannot_nest_without_end(wrap):
    request = pb.CheckRequest()
    wire.encode({"data": nest(1, wrap, wire.MAX_DEPTH + 1)}, request.news)
    with pytest.raises(BadRequest, match="data: the value is nested"):
        wire.decode(request.news)
