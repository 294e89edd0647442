"""Talks to a provider the way the engine does, using Pulumi's own message classes rather than ours."""

import base64
import itertools
import logging

from google.protobuf import json_format, message_factory
from pulumi.runtime.proto import provider_pb2 as pb

from purvey._runtime.instance import Instance
from purvey._runtime.logs import forward_logging
from purvey._server.servicer import Servicer
from purvey._server.status import Rejection
from purvey_proto import provider_pb2 as ours

SIGNATURE = "4dabf18193072939515e22adb298388d"
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
HANDSHAKE = {"invoke_with_preview": True, "accepts_byte_string": True}


def secret(value):
    return {SIGNATURE: "1b47061264138c4ac30d75fd1eb44270", "value": value}


def byte_string(data):
    return {SIGNATURE: "803fd3297a5875dc03ca845dda5d2a98", "value": base64.b64encode(data).decode()}


def asset(**parts):
    return {SIGNATURE: "c44067f5952c0a294b673a41bacd8c17", **parts}


def archive(**parts):
    return {SIGNATURE: "0def7320c3a5731c473e5ecbe6d01bc7", **parts}


def reference(urn, **parts):
    return {SIGNATURE: "5cf8f73096256a8f31e491e813e4eb8e", "urn": urn, **parts}


def output(**parts):
    return {SIGNATURE: "d0e6a833031e9bbcd3f4e8bde6ca49a4", **parts}


def data(struct):
    return json_format.MessageToDict(struct)


def public(struct):
    """Without purvey's own marks."""
    return {
        key: value for key, value in (struct if isinstance(struct, dict) else data(struct)).items() if key[:2] != "__"
    }


class Log:
    address = None
    verbose = False

    def __init__(self):
        self.lines = []

    def log(self, level, message, urn, *, ephemeral=False):
        self.lines.append(("status" if ephemeral else logging.getLevelName(level), message))


class Plugin:
    """A provider in this process. Values go in and come out as the JSON of their Structs."""

    _seeds = itertools.count()

    def __init__(self, provider, resource=None, config=None, module="index"):
        forward_logging()
        self.log = Log()
        self.servicer = Servicer(Instance(provider._catalog(), self.log))
        self.token = f"{provider.name}:{module}:{resource}"
        self.urn = f"urn:pulumi:dev::test::{self.token}::it"
        self.provider_urn = f"urn:pulumi:dev::test::pulumi:providers:{provider.name}::default"
        self.call("Handshake", **HANDSHAKE)
        if config is not False:
            self.call("Configure", args=config or {})

    def call(self, method, **fields):
        theirs = pb.DESCRIPTOR.services_by_name["ResourceProvider"].methods_by_name[method]
        mine = ours.DESCRIPTOR.services_by_name["ResourceProvider"].methods_by_name[method]
        sent = json_format.ParseDict(fields, message_factory.GetMessageClass(theirs.input_type)())
        reply = self.servicer.handle(
            method, message_factory.GetMessageClass(mine.input_type).FromString(sent.SerializeToString())
        )
        parse = message_factory.GetMessageClass(theirs.output_type).FromString
        return (
            [parse(item.SerializeToString()) for item in reply]
            if method == "List"
            else parse(reply.SerializeToString())
        )

    def _check(self, news, olds, fields):
        seed = f"{next(self._seeds):044}"
        return self.call("Check", urn=self.urn, news=news, olds=olds or {}, randomSeed=seed, **fields)

    def check(self, news, olds=None, **fields):
        response = self._check(news, olds, fields)
        assert not response.failures, response.failures
        return data(response.inputs)

    def failures(self, news, olds=None, **fields):
        return [(failure.property, failure.reason) for failure in self._check(news, olds, fields).failures]

    def create(self, news, **fields):
        """The resource as a stack would hold it."""
        inputs = self.check(news)
        response = self.call("Create", urn=self.urn, properties=inputs, **fields)
        return {"id": response.id, "inputs": inputs, "outputs": data(response.properties)}

    def fail_create(self, news, **fields):
        """The resource that a failing create leaves in the stack, and the reason shown."""
        inputs = self.check(news)
        try:
            self.call("Create", urn=self.urn, properties=inputs, **fields)
        except Rejection as rejection:
            detail = rejection.detail
            assert detail is not None, f"nothing was recorded: {rejection.message}"
            return {"id": detail.id, "inputs": inputs, "outputs": data(detail.properties)}, detail.reasons[0]
        raise AssertionError("the create succeeded")

    def _change(self, method, stored, news, fields):
        news = self.check(news, stored["inputs"])
        olds = {"id": stored["id"], "olds": stored["outputs"], "oldInputs": stored["inputs"]}
        return news, self.call(method, urn=self.urn, news=news, **olds, **fields)

    def diff(self, stored, news, **fields):
        return self._change("Diff", stored, news, fields)[1]

    def changes(self, stored, news, **fields):
        """The detailed diff as kinds by path, or None if nothing is to happen."""
        response = self.diff(stored, news, **fields)
        kinds = {path: pb.PropertyDiff.Kind.Name(entry.kind) for path, entry in response.detailedDiff.items()}
        return kinds if response.changes == pb.DiffResponse.DIFF_SOME else None

    def update(self, stored, news, **fields):
        inputs, response = self._change("Update", stored, news, fields)
        return {"id": stored["id"], "inputs": inputs, "outputs": data(response.properties)}

    def read(self, **fields):
        response = self.call("Read", urn=self.urn, **fields)
        if not response.ListFields():
            return None
        return {"id": response.id, "inputs": data(response.inputs), "outputs": data(response.properties)}

    def refresh(self, stored):
        return self.read(id=stored["id"], properties=stored["outputs"], inputs=stored["inputs"])

    def import_(self, id):
        return self.read(id=id, properties={})

    def delete(self, stored, **fields):
        self.servicer.instance.begin_run()  # The run that made or kept the resource would not delete it.
        self.call(
            "Delete", urn=self.urn, id=stored["id"], properties=stored["outputs"], oldInputs=stored["inputs"], **fields
        )

    def invoke(self, name, **arguments):
        response = self.call("Invoke", tok=f"{self.token.rpartition(':')[0]}:{name}", args=arguments)
        return [(f.property, f.reason) for f in response.failures] or data(getattr(response, "return"))
