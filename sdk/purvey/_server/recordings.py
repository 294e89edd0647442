"""Records replies at build time, so that a built plugin can give them before it has loaded the provider."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from purvey._definitions.model import Package


def record(package: Package, schema: str) -> dict[str, bytes]:
    """Each reply as it goes over the wire, by the name of its call. The build writes them to files of those names."""
    from google.protobuf.empty_pb2 import Empty

    from purvey._runtime.instance import Instance
    from purvey._server.engine import EngineLog
    from purvey._server.servicer import Servicer
    from purvey_proto import provider_pb2 as pb

    servicer = Servicer(Instance(package, EngineLog(None)))
    replies = {
        "Handshake": servicer.handle("Handshake", pb.ProviderHandshakeRequest()),
        "GetPluginInfo": servicer.handle("GetPluginInfo", Empty()),
        "GetSchema": pb.GetSchemaResponse(schema=schema),
        "Cancel": Empty(),
    }
    return {method: reply.SerializeToString(deterministic=True) for method, reply in replies.items()}


class Recordings:
    def __init__(self, folder: Path | None = None) -> None:
        self._files = {file.name: file for file in folder.iterdir()} if folder and folder.exists() else {}

    def reply(self, method: str, data: bytes, *, loaded: bool) -> bytes | None:
        """The recorded reply to a call, or None if the provider itself has to answer."""
        # After Parameterize the plugin serves another package, so only the recorded Cancel is still right.
        if method == "Parameterize":
            self._files = {name: file for name, file in self._files.items() if name == "Cancel"}
        file = self._files.get(method)
        # A GetSchema with any field set asks for another format or a sub-package, so the recording does not apply. An
        # empty GetSchema gets the recording even after loading, because deriving the schema imports every router.
        if file is None or (bool(data) if method == "GetSchema" else loaded):
            return None
        return file.read_bytes()
