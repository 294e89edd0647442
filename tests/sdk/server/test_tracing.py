"""Spans, as the real CLI collects them."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from tests.sdk.server.launched import STEADY, THING, launched

PASSWORD = "correct-horse-battery"


def spans_in(file):
    found = {}
    for line in file.read_text().splitlines():
        for batch in json.loads(line)["resourceSpans"]:
            service = attributes(batch["resource"])["service.name"]
            for span in (span for scope in batch["scopeSpans"] for span in scope["spans"]):
                found[span["spanId"]] = {**span, "service": service, "attributes": attributes(span)}
    return found


def attributes(owner):
    return {entry["key"]: entry["value"].get("stringValue") for entry in owner.get("attributes", ())}


@pytest.mark.engine
def test_calls_and_handlers_are_spans_under_the_engines_and_hold_no_secret(stack, tmp_path):
    stack.install("steady", STEADY)
    stack.configure("steady:token", PASSWORD, "--secret")
    password = {"fn::secret": PASSWORD}
    stack.yaml(
        {
            "group": {"type": "steady:Group", "properties": {"text": "a"}},
            "good": {"type": "steady:Thing", "properties": {"password": password}},
            "bad": {"type": "steady:Thing", "properties": {"text": "fail", "password": password}},
        },
        variables={"size": {"fn::invoke": {"function": "steady:length", "arguments": {"text": "a"}}}},
    )
    file = tmp_path / "trace.json"
    stack.up("--continue-on-error", "--otel-traces", f"file://{file}", fails=True)

    spans = spans_in(file)
    ours = [span for span in spans.values() if span["service"] == "pulumi-resource-steady"]
    calls = [span for span in ours if "rpc.method" in span["attributes"]]
    methods = {span["attributes"]["rpc.method"] for span in calls}
    assert methods >= {"Handshake", "GetSchema", "Configure", "Check", "Create", "Construct", "Invoke", "Cancel"}
    (trace,) = {span["traceId"] for span in spans.values() if span["name"] == "pulumi"}
    assert {span["name"] for span in ours if span["traceId"] != trace} == set()
    assert {spans[span["parentSpanId"]]["service"] for span in calls} == {"pulumi-cli"}

    handlers = {(span["name"], spans[span["parentSpanId"]]["name"].split("/")[1]) for span in ours if span not in calls}
    assert handlers == {
        ("connect", "Create"),
        ("Thing.create", "Create"),
        ("Group.construct", "Construct"),
        ("length", "Invoke"),
    }
    failed = {span["name"]: span["attributes"] for span in ours if span["status"]}
    assert failed.pop("Thing.create") == {"error.type": "RuntimeError"}
    (call,) = failed.values()
    assert call["error.type"] == "UNKNOWN" and call["pulumi.urn"].endswith("Thing::bad")
    # The password is also an ID, and the exception quotes it in a form that masking cannot know.
    assert PASSWORD not in json.dumps(ours) and PASSWORD[::-1] not in json.dumps(ours)


def test_without_an_endpoint_opentelemetry_is_not_even_imported(tmp_path):
    cloud = Path(__file__).parents[1] / "operations/cloud.py"
    with open(tmp_path / "imports", "w") as log, launched(cloud, stderr=log, PYTHONPROFILEIMPORTTIME="1") as plugin:
        plugin.configure(folder=str(tmp_path))
        urn = "urn:pulumi:dev::test::cloud:index:Link::it"
        assert plugin.call("Create", urn=urn, properties={"target": "a"}).id == "link-it"
        plugin.call("Cancel")
    imports = (tmp_path / "imports").read_text()
    assert "purvey._runtime.tracing" in imports and "opentelemetry" not in imports


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.names, self.asked, self.answers = [], 0, threading.Event()
        self.answers.set()

    def Export(self, request, context):
        self.asked += 1
        self.answers.wait()
        scopes = [scope for batch in request.resource_spans for scope in batch.scope_spans]
        self.names += [span.name.rpartition("/")[2] for scope in scopes for span in scope.spans]
        return trace_service_pb2.ExportTraceServiceResponse()


@pytest.fixture
def collector():
    collector, server = Collector(), grpc.server(ThreadPoolExecutor(32))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, server)
    collector.env = {"PULUMI_OTEL_EXPORTER_OTLP_ENDPOINT": f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"}
    server.start()
    yield collector
    collector.answers.set()
    server.stop(0)


@pytest.mark.parametrize("variables", [{}, {"OTEL_EXPORTER_OTLP_COMPRESSION": "none"}])
def test_every_span_is_sent_by_the_time_that_cancel_returns(collector, variables):
    """That is when the engine kills a source plugin."""
    with launched(**collector.env, **variables) as plugin:
        plugin.configure()
        plugin.call("Update", urn=THING, id="a", news={"text": "b"})
        plugin.call("List", token="steady:index:Thing")
        plugin.call("Cancel")
        names = " ".join(collector.names)
    assert names == "Handshake Configure connect Thing.update Update Thing.list_ids List Cancel"


def test_or_by_the_time_that_a_signal_has_ended_the_process(collector):
    with launched(**collector.env) as plugin:
        plugin.configure()
        plugin.process.terminate()
        assert plugin.process.wait(30) == 0
    assert collector.names == ["Handshake", "Configure"]


def test_a_collector_that_is_not_there_fails_no_call_and_logs_no_error(tmp_path):
    with launched(PULUMI_OTEL_EXPORTER_OTLP_ENDPOINT=f"unix://{tmp_path}/nobody") as plugin:
        plugin.configure()
        plugin.call("Cancel")
        assert plugin.call("Create", urn=THING, properties={}).id == "thing"
        assert plugin.logged == []


def test_one_that_never_answers_holds_up_neither_cancel_nor_exit_handlers(collector, tmp_path):
    collector.answers.clear()
    variables = {"OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "1", "FAREWELL": "the exit handler ran", **collector.env}
    with open(tmp_path / "log", "w") as log, launched(stderr=log, **variables) as plugin:
        for _ in range(20):
            plugin.call("GetPluginInfo")
        plugin.call("Cancel")
        assert 0 < collector.asked < 20
        plugin.process.terminate()
        assert plugin.process.wait(30) == 0
    assert "the exit handler ran" in (tmp_path / "log").read_text()


def test_settings_that_opentelemetry_refuses_turn_tracing_off(collector, tmp_path):
    variables = {"OTEL_BSP_MAX_QUEUE_SIZE": "-1", **collector.env}
    with open(tmp_path / "log", "w") as log, launched(stderr=log, **variables) as plugin:
        assert plugin.call("GetPluginInfo").version == "1.0.0"
    assert "the steady provider is not traced: max_queue_size" in (tmp_path / "log").read_text()


@pytest.mark.parametrize("traced", [False, True])
def test_a_frozen_exception_is_reported_as_itself(collector, traced):
    with launched(**collector.env if traced else {}) as plugin, pytest.raises(grpc.RpcError) as caught:
        plugin.configure()
        plugin.call("Create", urn=THING, properties={"text": "frozen"})
    assert "Frozen: out of quota" in caught.value.details() and "FrozenInstanceError" not in caught.value.details()
