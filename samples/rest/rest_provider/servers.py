"""Servers, which take a while to start and to stop."""

import string
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import Field

from purvey import AutoName, Migration, Model, ProviderError, Replace, Resource, Router, Stable

from .api import Api, Config, NotFound

router = Router()

_TIMEOUT = 600
"""The seconds to wait for a server, unless the resource has a custom timeout."""


class ServerArgs(Model):
    name: Annotated[str, AutoName(max_length=24, charset=string.ascii_lowercase + string.digits + "-"), Replace()]
    """A name that no other server has. By default it is the resource's, with a random suffix."""
    image: Annotated[str, Replace()]
    """The disk image to start from."""
    memory_mb: Annotated[int, Field(ge=256)] = 1024
    """Its memory in megabytes. A change restarts it."""


class ServerState(ServerArgs):
    id: str
    address: Annotated[str, Stable()]
    """Its host name."""
    status: str
    """`starting`, `running`, `failed` or `stopping`."""


def _to_megabytes(stored: dict[str, Any]) -> None:
    """State version 1, which every resource starts at, had `memoryGb`."""
    stored["memoryMb"] = stored.pop("memoryGb") * 1024


@router.resource(migrations=[Migration(to=2, state=_to_megabytes, inputs=_to_megabytes)])
class Server(Resource[ServerArgs, ServerState]):
    """A virtual machine."""

    api: Api
    config: Config

    async def create(self, args: ServerArgs) -> tuple[str, ServerState]:
        id = (await self.api.request("POST", "/servers", json=args.model_dump()))["id"]
        # It exists and costs money from here on. Whatever fails next, the stack records it and `update` goes on.
        self.context.checkpoint(id)
        return id, await self._running(id)

    async def read(self, id: str, state: ServerState | None) -> ServerState | None:
        try:
            return await self._get(id)
        except NotFound:
            return None

    async def update(self, id: str, args: ServerArgs, state: ServerState) -> ServerState:
        server = await self._get(id)
        # One that an interrupted run left starting needs only the wait.
        if server.memory_mb != args.memory_mb or server.status == "failed":
            reply = await self.api.request("PATCH", _path(id), json={"memory_mb": args.memory_mb})
            self.context.checkpoint(id, ServerState.model_validate(reply))
        return await self._running(id)

    async def delete(self, id: str, state: ServerState) -> None:
        async def gone() -> bool:
            return await self.read(id, state) is None

        with suppress(NotFound):
            await self.api.request("DELETE", _path(id))
        await self.context.poll_async(gone, interval=self.config.poll_interval, timeout=_TIMEOUT)

    async def list_ids(self, image: str | None = None) -> AsyncIterator[str]:
        """Lists the servers, oldest first.

        Args:
            image: Only those started from this image.
        """
        async for server in self.api.items("/servers", {"image": image} if image else {}):
            yield server["id"]

    async def _get(self, id: str) -> ServerState:
        return ServerState.model_validate(await self.api.request("GET", _path(id)))

    async def _running(self, id: str) -> ServerState:
        async def ready() -> ServerState | None:
            server = await self._get(id)
            if server.status == "failed":
                raise ProviderError(f"the server {server.name} failed to start; the next `pulumi up` restarts it")
            self.context.status(server.status)
            return server if server.status == "running" else None

        return await self.context.poll_async(ready, interval=self.config.poll_interval, timeout=_TIMEOUT)


def _path(id: str) -> str:
    # `quote` leaves dots, and the ID `..` would name the path above.
    return "/servers/" + quote(id, safe="").replace(".", "%2E")
