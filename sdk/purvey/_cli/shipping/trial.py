"""Records the replies that a built plugin gives while it loads, and checks the schema that it then serves."""

import json
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.empty_pb2 import Empty

from purvey._cli.errors import Refused
from purvey._definitions.catalog import Catalog
from purvey._runtime.instance import Instance
from purvey._server.engine import EngineLog
from purvey._server.servicer import Servicer
from purvey._values.model import MAX_MESSAGE_BYTES, NO_PROXY
from purvey_proto import provider_pb2 as pb
from purvey_schema.findings import pointer

_SECONDS = 120


def record(package: Catalog, schema: str) -> dict[str, bytes]:
    """Each reply as it goes over the wire, by the name of its call. The build writes them to files of those names."""
    servicer = Servicer(Instance(package, EngineLog(None)))
    replies = {
        "Handshake": servicer.handle("Handshake", pb.ProviderHandshakeRequest()),
        "GetPluginInfo": servicer.handle("GetPluginInfo", Empty()),
        "GetSchema": pb.GetSchemaResponse(schema=schema),
        "Cancel": Empty(),
    }
    return {method: reply.SerializeToString(deterministic=True) for method, reply in replies.items()}


def check(executable: Path, expected: dict[str, Any]) -> None:
    """Raises `Refused` unless the plugin starts and serves the expected schema."""
    if place := first_difference(expected, _served(executable)):
        raise Refused(
            f"the built plugin's schema differs from the provider's at {pointer(place)}; "
            "if a definition depends on a file that the plugin lacks, add the file with --include, "
            "or list its package under dependencies in pyproject.toml"
        )


def first_difference(ours: Any, theirs: Any) -> tuple[str, ...] | None:
    if isinstance(ours, list) and isinstance(theirs, list):
        ours, theirs = ({str(at): item for at, item in enumerate(items)} for items in (ours, theirs))
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return None if ours == theirs else ()
    # `language` repeats facts about the definitions, and the definition itself is the clearer place to name.
    for key in sorted(ours.keys() | theirs.keys(), key=lambda key: (key == "language", key)):
        if (below := first_difference(ours.get(key), theirs.get(key))) is not None:
            return (key, *below)
    return None


def _served(executable: Path) -> Any:
    """The schema that the plugin serves. The plugin runs in an empty folder, so it cannot use the project's files."""
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile("w+", errors="replace") as errors:
        plugin = subprocess.Popen(
            [executable], cwd=empty, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
        )
        assert plugin.stdout is not None
        watchdog = threading.Timer(_SECONDS, plugin.kill)
        watchdog.start()
        try:
            port = plugin.stdout.readline().strip()
            if port.isdigit():
                return json.loads(_ask_for_schema(int(port), _SECONDS))
        except ConnectionError as error:
            raise Refused(f"the built plugin serves no schema: {error}") from None
        finally:
            watchdog.cancel()
            plugin.kill()
            plugin.communicate()
        errors.seek(0)
        said = errors.read().splitlines()
        hint = (
            "If a data file is missing, build its path from __file__, not from the working folder. "
            "If a module is missing, list its package under dependencies in pyproject.toml."
        )
        raise Refused("\n".join(["the built plugin does not start:", *said[-8:], hint]))


def _ask_for_schema(port: int, timeout: float) -> str:
    """The schema of the plugin that listens on `port`. Raises ConnectionError if it gives none."""
    with grpc.insecure_channel(
        f"127.0.0.1:{port}", [NO_PROXY, ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES)]
    ) as channel:
        send: Any = channel.unary_unary("/pulumirpc.ResourceProvider/GetSchema")
        try:
            return pb.GetSchemaResponse.FromString(send(b"", timeout=timeout)).schema
        except grpc.RpcError as error:
            raise ConnectionError(error.details()) from None
