"""Defines the provider's config, its client, and the Server resource."""

import re
import string
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

import httpx
from pydantic import Field

from purvey import AutoName, Diff, Enforced, Env, Migration, Model, Replace, Router, Secret, Stable
from purvey.rest import RestResource

router = Router()


@router.config
class Config(Model):
    url: Annotated[str, Env("REST_URL"), Field(pattern=r"^https?://")]
    """The API's address."""
    token: Annotated[Secret[str], Env("REST_TOKEN"), Field(pattern=r"^[!-~]+$")]
    """The bearer token to send, in ASCII and with no white space."""
    retries: Annotated[int, Field(ge=0)] = 5
    """How often to try again while the API is out of reach."""
    poll_interval: Annotated[float, Field(gt=0)] = 2
    """The most seconds between two looks at a server that is starting or stopping."""


@router.client
def connect(config: Config) -> httpx.Client:
    headers, transport = {"Authorization": f"Bearer {config.token}"}, httpx.HTTPTransport(retries=config.retries)
    return httpx.Client(base_url=config.url, headers=headers, transport=transport, timeout=30)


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


@router.resource(migrations=[Migration(to=2, state=_to_megabytes, inputs=_to_megabytes)])
class Server(RestResource[ServerArgs, ServerState]):
    """A virtual machine."""

    create_route = "POST /servers"
    read_route = "GET /servers/{id}"
    update_route = "PATCH /servers/{id}"
    delete_route = "DELETE /servers/{id}"
    update_fields = ("memory_mb",)
    ready_when = {"status": ["running"]}
    failed_when = {"status": ["failed"]}
    idempotency_key = "Idempotency-Key"

    config: Config
    poll_interval: ClassVar[Any] = property(lambda self: self.config.poll_interval)

    def diff(self, id: str, args: ServerArgs | None, state: ServerState, diff: Diff) -> Diff:
        # An automatic name gets a new random suffix in a replacement, so both servers can exist at once. A name that
        # the user chose stays the same, so the old server has to be deleted first.
        if args and args.name == state.name and not re.search(r"-[0-9a-f]{7}$", args.name):
            diff.delete_before_replace = True
        return diff

    def list_ids(self, image: str | None = None) -> Iterator[tuple[str, str]]:
        """Lists the servers, oldest first.

        Args:
            image: Only those started from this image.
        """
        for server in self.pages("GET /servers", query={"image": image}, paging="cursor={next}"):
            yield server["id"], server["name"]
