"""Servers, which take a while to start and to stop."""

import string
from collections.abc import AsyncIterator
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import Field

from purvey import AutoName, Enforced, Migration, Model, NotFound, ProviderError, Replace, Resource, Router, Stable

from .api import Api, Config, NoAnswer

router = Router()

_TIMEOUT = 600
"""The seconds to wait for a server, unless the resource has a custom timeout."""
_BY_NAME = "name:"
"""`name:web` stands for the ID of the server called `web`, until the API has told us the real one."""


class ServerArgs(Model):
    name: Annotated[str, AutoName(max_length=24, charset=string.ascii_lowercase + string.digits + "-"), Replace()]
    """A name that no other server has. By default it is the resource's, with a random suffix."""
    image: Annotated[str, Replace()]
    """The disk image to start from."""
    memory_mb: Annotated[int, Field(ge=256), Enforced()] = 1024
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


@router.resource(id="{id}", migrations=[Migration(to=2, state=_to_megabytes, inputs=_to_megabytes)])
class Server(Resource[ServerArgs, ServerState]):
    """A virtual machine."""

    api: Api
    config: Config

    async def create(self, args: ServerArgs) -> ServerState:
        # The name is all that finds the server if the answer is lost, so it must not find somebody else's.
        if await self._named(args.name):
            raise ProviderError(f"there is already a server called {args.name}; import it, or choose another name")
        try:
            id = (await self.api.request("POST", "/servers", json=args.to_remote()))["id"]
        except NoAnswer as problem:
            self.context.checkpoint(_BY_NAME + args.name)
            if not (id := await self._named(args.name)):
                raise ProviderError(f"{problem}; run `pulumi refresh` to learn whether the server was made") from None
        # It exists and costs money from here on. Whatever fails next, the stack records it and `update` goes on.
        self.context.checkpoint(id)
        return await self._running(id)

    async def read(self, id: str, state: ServerState | None) -> ServerState:
        return await self._send("GET", id)

    async def update(self, id: str, args: ServerArgs, state: ServerState) -> ServerState:
        server = await self._send("GET", id)
        # One that an interrupted run left starting needs only the wait.
        if server.memory_mb != args.memory_mb or server.status == "failed":
            self.context.checkpoint(await self._send("PATCH", server.id, self.context.patch()))
        return await self._running(server.id)

    async def delete(self, id: str, state: ServerState) -> None:
        async def stopping() -> None:
            """Ends the wait by raising NotFound, which tells purvey that the delete is done."""
            await self.api.request("GET", path)

        await self.api.request("DELETE", path := await self._path(id))
        await self.context.poll_async(stopping, interval=self.config.poll_interval, timeout=_TIMEOUT)

    async def list_ids(self, image: str | None = None) -> AsyncIterator[tuple[str, str]]:
        """Lists the servers, oldest first.

        Args:
            image: Only those started from this image.
        """
        async for server in self.api.items("/servers", {"image": image} if image else {}):
            yield server["id"], server["name"]

    async def _running(self, id: str) -> ServerState:
        async def ready() -> ServerState | None:
            server = await self._send("GET", id)
            if server.status == "failed":
                raise ProviderError(f"the server {server.name} failed to start; the next `pulumi up` restarts it")
            self.context.status(server.status)
            return server if server.status == "running" else None

        return await self.context.poll_async(ready, interval=self.config.poll_interval, timeout=_TIMEOUT)

    async def _send(self, method: str, id: str, body: object = None) -> ServerState:
        return ServerState.from_remote(await self.api.request(method, await self._path(id), json=body))

    async def _named(self, name: str) -> str:
        """The ID of the server with this name, or "" if there is none."""
        return await anext((s["id"] async for s in self.api.items("/servers", {"name": name}) if s["name"] == name), "")

    async def _path(self, id: str) -> str:
        if id.startswith(_BY_NAME) and not (id := await self._named(name := id.removeprefix(_BY_NAME))):
            raise NotFound(f"there is no server called {name}")
        # `quote` leaves dots, and the ID `..` would name the path above.
        return "/servers/" + quote(id, safe="").replace(".", "%2E")
