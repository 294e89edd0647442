"""Measures a plugin process by calling it as the engine would. Every reply is checked outside the timed part."""

import json
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import grpc
from google.protobuf import json_format
from pulumi.runtime.proto import provider_pb2 as pb

from benchmarks.usage import cpu_seconds, peak_megabytes

_OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
_HANDSHAKE = pb.ProviderHandshakeRequest(invoke_with_preview=True, accepts_byte_string=True).SerializeToString()
_CONFIGURE = pb.ConfigureRequest(acceptSecrets=True, acceptResources=True).SerializeToString()


def bucket():
    tags = {"team": "storage", "stage": "dev"}
    return "Bucket", {"name": "logs", "region": "north", "size": 10, "tags": tags}, {"size": 0}


def firewall(count):
    """The type, valid inputs, and a change that makes them invalid. Each rule leaves one default to fill in."""
    rules = [
        {
            "name": f"rule-{n}",
            "action": "allow" if n % 2 else "deny",
            "ports": {"first": n + 1, "last": n + 9},
            "sources": [f"10.{n // 256}.{n % 256}.0/24", "fd00::/64"],
        }
        for n in range(count)
    ]
    broken = rules[-1] | {"ports": {"first": 0, "last": 1}}
    return "Firewall", {"name": "edge", "rules": rules}, {"rules": [*rules[:-1], broken]}


@contextmanager
def _launched(command, env):
    """Starts a plugin, and yields its process ID, a function that looks up an RPC by name, and the start time.

    Each RPC takes bytes and returns bytes.
    """
    engine = grpc.server(ThreadPoolExecutor(1))  # An engine with no services, since neither plugin logs to it.
    address = f"127.0.0.1:{engine.add_insecure_port('127.0.0.1:0')}"
    engine.start()
    started = time.perf_counter()
    with subprocess.Popen([*command, address], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            with grpc.insecure_channel(f"127.0.0.1:{int(process.stdout.readline())}", _OPTIONS) as channel:
                yield process.pid, lambda name: channel.unary_unary(f"/pulumirpc.ResourceProvider/{name}"), started
        finally:
            process.kill()
            engine.stop(0)


def _configure(rpc):
    with suppress(grpc.RpcError):  # Pulumi's Python server has no Handshake.
        rpc("Handshake")(_HANDSHAKE)
    rpc("Configure")(_CONFIGURE)


def launch(command, env, resources, then_check=None):
    """Measures from starting the process to receiving its schema, which must list `resources` resources.

    With `then_check`, a second time includes Configure and that Check. It shows any work that the plugin put off until
    after the schema.
    """
    request = then_check and _check_request(*then_check[:2])
    with _launched(command, env) as (pid, rpc, started):
        reply = rpc("GetSchema")(b"")
        used = {"time": time.perf_counter() - started, "memory": peak_megabytes(pid)}
        if request:
            _configure(rpc)
            checked = rpc("Check")(request)
            used["time with a first Check"] = time.perf_counter() - started
            assert pb.CheckResponse.FromString(checked).inputs
    assert len(json.loads(pb.GetSchemaResponse.FromString(reply).schema)["resources"]) == resources
    return used


def first_check(command, env, module, name, inputs):
    """Measures from starting the process to the answer to a Check. As in a deployment, GetSchema is not called."""
    request = _check_request(name, inputs, module)
    with _launched(command, env) as (pid, rpc, started):
        _configure(rpc)
        reply = rpc("Check")(request)
        used = {"time": time.perf_counter() - started, "CPU": cpu_seconds(pid), "memory": peak_megabytes(pid)}
    checked = pb.CheckResponse.FromString(reply)
    assert not checked.failures and _holds(json_format.MessageToDict(checked.inputs), inputs)
    return used


def check(command, env, case, *, calls, in_flight, validates):
    """The mean cost of a Check, over `calls` calls that follow one warm-up call."""
    name, inputs, mistake = case
    with _launched(command, env) as (pid, rpc, _):
        _configure(rpc)
        send, request = rpc("Check"), _check_request(name, inputs)
        send(request)
        cpu, started = cpu_seconds(pid), time.perf_counter()
        replies = _flood(send, request, calls, in_flight)
        elapsed, cpu = time.perf_counter() - started, cpu_seconds(pid) - cpu
        used = {"time": elapsed / calls, "CPU": cpu / calls, "memory": peak_megabytes(pid)}
        refused = pb.CheckResponse.FromString(send(_check_request(name, inputs | mistake))).failures
    assert bool(refused) == validates
    for reply in map(pb.CheckResponse.FromString, set(replies)):
        assert not reply.failures and _holds(json_format.MessageToDict(reply.inputs), inputs)
    return used


def _check_request(name, inputs, module="index"):
    request = pb.CheckRequest(urn=f"urn:pulumi:dev::test::bench:{module}:{name}::it", randomSeed=bytes(32))
    request.news.update(inputs)
    return request.SerializeToString()


def _flood(send, request, calls, in_flight):
    free, sent = threading.Semaphore(in_flight), []
    for _ in range(calls):
        free.acquire()
        sent.append(send.future(request))
        sent[-1].add_done_callback(lambda _: free.release())
    return [future.result() for future in sent]


def _holds(reply, given):
    """Whether `reply` holds everything in `given`. It may have more keys, for defaults."""
    if isinstance(given, dict):
        return all(_holds(reply[key], item) for key, item in given.items())
    if isinstance(given, list):
        return len(reply) == len(given) and all(map(_holds, reply, given))
    return reply == given
