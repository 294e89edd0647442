"""A resource monitor on loopback, which keeps the requests that it gets."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import provider_pb2, resource_pb2, resource_pb2_grpc

from tests.support.plugin import data


def urn(type, name):
    return f"urn:pulumi:dev::test::{type}::{name}"


class Monitor(resource_pb2_grpc.ResourceMonitorServicer):
    """Like the oldest CLI that purvey serves, it has no GetDeploymentInfo. A resource's outputs are its inputs."""

    def __init__(self):
        self.registered = {}
        """The requests, by resource name."""
        self.outputs = {}
        self.invokes = []
        self._server = grpc.server(ThreadPoolExecutor(4))
        resource_pb2_grpc.add_ResourceMonitorServicer_to_server(self, self._server)
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(0).wait()

    def GetDeploymentInfo(self, request, context):
        context.abort(grpc.StatusCode.UNIMPLEMENTED, "unknown method")

    def SupportsFeature(self, request, context):
        return resource_pb2.SupportsFeatureResponse(hasSupport=True)

    def RegisterResource(self, request, context):
        self.registered[request.name] = request
        id = f"id-{request.name}" if request.custom else ""
        return resource_pb2.RegisterResourceResponse(urn=urn(request.type, request.name), id=id, object=request.object)

    def RegisterResourceOutputs(self, request, context):
        self.outputs[request.urn] = data(request.outputs)
        return Empty()

    def Invoke(self, request, context):
        response = provider_pb2.InvokeResponse()
        if request.tok == "pulumi:pulumi:getResource":
            getattr(response, "return").update({"state": self.outputs[request.args["urn"]]})
        else:
            self.invokes.append(request)
        return response
