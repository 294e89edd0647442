"""A provider for the API in `server.py`, on every tool that purvey has for such APIs."""

import logging
from typing import Annotated
from urllib.parse import quote

import httpx
from pydantic.alias_generators import to_camel

from purvey import (
    Enforced,
    Env,
    Key,
    Model,
    NotFound,
    Private,
    Provider,
    RecordOnly,
    Remote,
    Replace,
    Resource,
    RetryLater,
    Secret,
    current_context,
)

provider = Provider("walls", version="0.1.0")


@provider.config
class Config(Model):
    url: Annotated[str, Env("WALLS_URL")]


class Api:
    def __init__(self, url):
        self._url = url

    def send(self, method, *path, json=None, **headers):
        url = "/".join([self._url, *(quote(part, safe="") for part in path)])
        response = httpx.request(method, url, json=json, headers=headers, trust_env=False, verify=False)
        if response.status_code == 404:
            raise NotFound(f"{current_context().name} is not there")
        if response.status_code == 429:
            raise RetryLater("throttled", after=0.05)
        return response.raise_for_status().json()


@provider.client
def connect(config: Config) -> Api:
    return Api(config.url)


class Rule(Model, remote=to_camel):
    name: str
    from_port: int
    token: Secret[str] | None = None


class WallArgs(Model):
    org: str
    name: str
    rules: Annotated[list[Rule], Key("name")] = []
    size: Annotated[int, Enforced()] = 1
    owner: Annotated[str | None, Remote("ownedBy.login")] = None
    tags: dict[str, str] = {}
    colour: str = "grey"
    zone: Annotated[str, Replace()] = "north"
    keep_logs: Annotated[bool, RecordOnly()] = False


class WallState(WallArgs):
    etag: Annotated[str, Private()]


@provider.resource(id="{org}/{name}", lock="{org}")
class Wall(Resource[WallArgs, WallState]):
    api: Api

    def create(self, args):
        self.context.checkpoint(WallState.from_remote(self.api.send("POST", args.org, json=args.to_remote())))
        return self.read("", None)

    def read(self, id, state):
        return WallState.from_remote(self.api.send("GET", *self.context.id_parts.values()))

    def update(self, id, args, state):
        logging.info("changing %s", sorted(self.context.changes))
        reply = self.api.send("PATCH", args.org, args.name, json=self.context.patch(), **{"If-Match": state.etag})
        return WallState.from_remote(reply)

    def delete(self, id, state):
        logging.info("keeping logs: %s", state.keep_logs)
        self.api.send("DELETE", state.org, state.name)

    def list_ids(self, org: str):
        return [({"org": org, "name": wall["name"]}, wall["name"].title()) for wall in self.api.send("GET", org)]


@provider.resource
class WatchedWall(Wall):
    id = "{org}/{name}"
    refresh_before_update = True


if __name__ == "__main__":
    provider.main()
