"""Defines the Server resource. A server takes a while to start and to stop, so the handlers wait for it."""

import re
import string
from collections.abc import AsyncIterator
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import Field

from purvey import (
    AutoName,
    Diff,
    Enforced,
    Migration,
    Model,
    NotFound,
    ProviderError,
    Replace,
    Resource,
    Router,
    Stable,
)

from .api import Api, Config, NoAnswer

router = Router()

_TIMEOUT = 600
"""The seconds to wait for a server, unless the resource has a custom timeout."""
_BY_NAME = "name:"
"""The prefix of a temporary ID. `name:web` stands for the server called `web` while its real ID is not known."""


class ServerArgs(Model):
    name: Annotated[str, AutoName(max_length=24, charset=string.ascii_lowercase + string.digits + "-"), Replace()]
    """A name that no other server has. By default it is the resource's, with a random suffix."""
    image: Annotated[str, Replace()]
    """The disk image to start from. If you chose the name, a change deletes the server before it makes the new one."""
    memory_mb: Annotated[int, Field(ge=256), Enforced()] = 1024
    """Its memory in megabytes. A change restarts it."""


class ServerState(ServerArgs):
    id: str
    address: Annotated[str, Stable()]
    """Its host name."""
    status: str
    """`starting`, `running`, `failed` or `stopping`."""


def _to_megabytes(stored: dict[str, Any]) -> None:
    """Migrates from state version 1, the version that every resource starts at, which stored `memoryGb`."""
    stored["memoryMb"] = stored.pop("memoryGb") * 1024


@router.resource(id="{id}", migrations=[Migration(to=2, state=_to_megabytes, inputs=_to_megabytes)])
class Server(Resource[ServerArgs, ServerState]):
    """A virtual machine."""

    api: Api
    config: Config

    async def create(self, args: ServerArgs) -> ServerState:
        # If the answer to the POST is lost, only the name can find the new server. So first make sure that no other
        # server has that name.
        if await self._named(args.name):
            raise ProviderError(f"there is already a server called {args.name}; import it, or choose another name")
        try:
            id = (await self.api.request("POST", "/servers", json=args.to_remote()))["id"]
        except NoAnswer as problem:
            # The server may exist. Record it under a temporary ID, so that it cannot become an orphan.
            self.context.checkpoint(_BY_NAME + args.name)
            if not (id := await self._named(args.name)):
                raise ProviderError(f"{problem}; run `pulumi refresh` to learn whether the server was made") from None
        # The server exists and costs money from here on. If the wait fails, the checkpoint keeps the server in the
        # stack, and the next `pulumi up` calls `update` to finish the job.
        self.context.checkpoint(id)
        return await self._running(id)

    async def read(self, id: str, state: ServerState | None) -> ServerState:
        return await self._send("GET", id)

    def diff(self, id: str, args: ServerArgs | None, state: ServerState, diff: Diff) -> Diff:
        # An automatic name gets a new random suffix in a replacement, so both servers can exist at once. A name that
        # the user chose stays the same, so the old server has to be deleted first.
        if args and args.name == state.name and not re.search(r"-[0-9a-f]{7}$", args.name):
            diff.delete_before_replace = True
        return diff

    async def update(self, id: str, args: ServerArgs, state: ServerState) -> ServerState:
        server = await self._send("GET", id)
        # A server that an interrupted run left starting needs no PATCH, only the wait below.
        if server.memory_mb != args.memory_mb or server.status == "failed":
            self.context.checkpoint(await self._send("PATCH", server.id, self.context.patch()))
        return await self._running(server.id)

    async def delete(self, id: str, state: ServerState) -> None:
        async def stopping() -> None:
            """Returns None while the server exists. Then it raises NotFound, which completes the delete."""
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
        # `quote` does not escape dots, and the ID `..` would otherwise address the parent path.
        return "/servers/" + quote(id, safe="").replace(".", "%2E")
