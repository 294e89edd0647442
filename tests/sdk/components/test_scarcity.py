"""Pending children hold no thread, and running out of threads or descriptors is an error."""

import asyncio
from pathlib import Path

import grpc
import pytest
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import resource_pb2, resource_pb2_grpc

from tests.sdk.server.launched import launched

PROVIDERS = Path(__file__).with_name("providers")


@pytest.fixture
def deploy(stack):
    def up(kind, count, *, fails=False, **limits):
        for name in ("scarce", "other"):
            stack.install(name, PROVIDERS / f"{name}.py")
        stack.env |= {"PULUMI_SKIP_CHECKPOINTS": "true", **limits}
        stack.yaml({"top": {"type": f"scarce:{kind}", "properties": {"count": count}}})
        return stack.up(fails=fails)

    return up


@pytest.mark.engine
def test_more_children_than_threads_deploy(deploy):
    assert len(deploy("Wide", 150, THREADS="20").changes) == 151


@pytest.mark.engine
def test_a_low_default_limit_on_descriptors_is_raised(deploy):
    assert len(deploy("Deep", 40, DESCRIPTORS="64 512").changes) == 40


@pytest.mark.engine
def test_running_out_of_descriptors_is_an_error(deploy):
    assert "raise the limit on open files" in deploy("Deep", 40, DESCRIPTORS="64 64", fails=True).text


@pytest.mark.engine
def test_running_out_of_threads_is_an_error(deploy):
    assert "the provider cannot start another thread" in deploy("Deep", 40, THREADS="20", fails=True).text


class Withholding(resource_pb2_grpc.ResourceMonitorServicer):
    """Answers no child until `count` of them are pending."""

    def __init__(self, count):
        self.missing, self.complete, self.outputs = count, asyncio.Event(), []

    async def GetDeploymentInfo(self, request, context):
        return resource_pb2.DeploymentInfo(supportedFeatures=[resource_pb2.RESOURCE_MONITOR_FEATURE_SECRETS])

    async def RegisterResource(self, request, context):
        if request.custom:
            self.missing -= 1
            if not self.missing:
                self.complete.set()
            await self.complete.wait()
        return resource_pb2.RegisterResourceResponse(urn=f"urn:pulumi:dev::test::{request.type}::{request.name}")

    async def RegisterResourceOutputs(self, request, context):
        self.outputs.append((request.urn, self.missing))
        return Empty()


def test_five_thousand_children_are_pending_at_once_on_a_few_threads():
    async def construct(plugin):
        queue = [(f"grpc.server.max_pending_requests{limit}", 10_000) for limit in ("", "_hard_limit")]
        monitor, server = Withholding(5000), grpc.aio.server(options=queue)
        resource_pb2_grpc.add_ResourceMonitorServicer_to_server(monitor, server)
        place = {"monitorEndpoint": f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}", "stack": "dev"}
        await server.start()
        try:
            fields = {"type": "scarce:index:Wide", "name": "top", "inputs": {"count": 5000}, "project": "test"}
            reply = await asyncio.to_thread(plugin.call, "Construct", **fields, **place)
        finally:
            await server.stop(0)
        assert monitor.outputs == [(reply.urn, 0)]

    with launched(PROVIDERS / "scarce.py", THREADS="12") as plugin:
        plugin.configure()
        asyncio.run(construct(plugin))
