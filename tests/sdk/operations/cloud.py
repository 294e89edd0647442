"""A provider for a pretend cloud, which is a folder with one JSON file for each object.

A test makes an operation misbehave by writing a word into `<name>.fault` there. With CLOUD_RELEASE=2 it is the next
release, which has renamed one input and added another.
"""

import asyncio
import json
import logging
import os
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from purvey import (
    Asset,
    AutoName,
    Compare,
    Computed,
    DependsOn,
    Env,
    Migration,
    Model,
    Provider,
    ProviderError,
    Replace,
    Resource,
    Secret,
    Stable,
    Unreadable,
)

NEXT = os.environ.get("CLOUD_RELEASE") == "2"
provider = Provider("cloud", version="2.0.0" if NEXT else "1.0.0")


@provider.config
class Config(Model):
    folder: Annotated[Path, Env("CLOUD_FOLDER")]
    """Where the cloud is."""
    token: Annotated[Secret[str] | None, Env("CLOUD_TOKEN")] = None
    region: Annotated[str, Replace()] = "north"
    retries: list[int] = []


class Cloud:
    def __init__(self, config):
        self.folder, self.token = config.folder, config.token

    def note(self, text):
        with open(self.folder / "calls.log", "a") as log:
            log.write(f"{text}\n")

    def fault(self, name):
        file = self.folder / f"{name}.fault"
        return file.read_text() if file.exists() else None

    def get(self, id):
        file = self.folder / f"{id}.json"
        return json.loads(file.read_text()) if file.exists() else None

    def put(self, id, **fields):
        (self.folder / f"{id}.json").write_text(json.dumps((self.get(id) or {}) | fields))

    def remove(self, id):
        (self.folder / f"{id}.json").unlink(missing_ok=True)


@provider.client
def connect(config: Config) -> Iterator[Cloud]:
    cloud = Cloud(config)
    yield cloud
    (config.folder / "closed").touch()


def strong(password):
    if password.startswith("weak"):
        raise ValueError(f"{password} is too weak")
    return password


class Rule(Model):
    port: Annotated[int, Field(gt=0)]
    key: Secret[str] | None = None


class ServerArgs(Model):
    name: Annotated[str, AutoName(max_length=20), Replace()]
    size: int = 1
    tags: dict[str, str] = {}
    rules: list[Rule] = []
    ports: set[int] = set()
    note: str | None = None
    host: Annotated[str, Compare(str.lower)] = "host"
    zone: Annotated[str | None, Computed(), Replace()] = None
    nonce: Annotated[str, Replace()] = Field(default_factory=lambda: uuid.uuid4().hex)
    password: Annotated[Annotated[Secret[str], AfterValidator(strong)] | None, Unreadable()] = None
    seed: Annotated[str | None, Unreadable(), Replace()] = None
    script: Annotated[Asset | None, Unreadable()] = None


class ServerState(ServerArgs):
    arn: Annotated[str, Stable()]
    url: Annotated[str, DependsOn("host")]
    etag: str
    dsn: Annotated[str | None, Unreadable()] = None
    private_key: Annotated[Secret[str] | None, Unreadable()] = None


@provider.resource
class Server(Resource[ServerArgs, ServerState]):
    cloud: Cloud

    def write(self, id, args):
        fields = args.model_dump(mode="json", exclude={"password", "seed", "script"})
        zone = args.zone or (self.cloud.get(id) or {}).get("zone") or "a"
        self.cloud.put(id, **fields | {"host": args.host.lower(), "zone": zone, "etag": uuid.uuid4().hex})
        dsn = args.password and f"db://admin:{args.password}@{args.host}"
        return self.read(id, None).model_copy(
            update={**{key: getattr(args, key) for key in ("password", "seed", "script")}, "dsn": dsn}
        )

    def create(self, args):
        id, fault = args.name, self.cloud.fault(self.context.name)
        self.cloud.note(f"create {self.context.name} with {self.cloud.token}")
        logging.info("creating %r with %s", args, self.cloud.token)
        if fault == "refuse":
            raise ProviderError("the quota is used up")
        state = self.write(id, args).model_copy(update={"private_key": f"generated-key-of-{self.context.name}"})
        if fault == "invalid":
            return id, state.model_copy(update={"size": "big"})
        self.context.checkpoint(
            id,
            state.model_copy(update={"note": "x" * 20_000_000, "etag": "e" * 3_900_000}) if fault == "huge" else state,
        )
        if fault == "hang":
            self.context.status("booting")
            self.cloud.note(f"waiting {self.context.name}")
            self.context.poll(lambda: None, interval=600)
        if fault == "exit":
            sys.exit(1)
        if fault:
            raise RuntimeError(f"the boot failed: {state.model_dump(exclude={'note'})}")
        return id, state

    def read(self, id, state):
        found = self.cloud.get(id)
        self.cloud.note(f"read {id} {dict(self.context.lookup)}")
        return found and ServerState(**found, arn=f"arn:{id}", url=f"https://{found['host']}")

    def update(self, id, args, state):
        self.cloud.note(f"{'resume' if self.context.resuming else 'update'} {self.context.name}")
        if self.cloud.fault(self.context.name):
            self.context.checkpoint(id, self.write(id, args))
            raise RuntimeError(f"the update failed: {args.password} {state.password} {args.note}")
        return self.write(id, args).model_copy(update={"private_key": state.private_key})

    def delete(self, id, state):
        if self.cloud.fault(self.context.name) == "stuck":
            raise RuntimeError(f"cannot delete {state.model_dump()}")
        self.cloud.remove(id)

    def list_ids(self):
        return sorted(file.stem for file in self.cloud.folder.glob("*.json"))


class LinkArgs(Model):
    target: str


@provider.resource
class Link(Resource[LinkArgs]):
    """It has neither `read` nor `update`, and its handlers are async."""

    cloud: Cloud

    async def create(self, args):
        id = f"link-{self.context.name}"
        self.cloud.put(id, target=args.target)
        self.context.checkpoint(id)
        if self.cloud.fault(self.context.name):
            await asyncio.sleep(600)
        return id, args

    async def delete(self, id, state):
        self.cloud.note(f"delete {id} {state}")
        self.cloud.remove(id)


def in_megabytes(values):
    values["sizeMb"] = values.pop("sizeGb") * 1024
    values["passphrase"] = values.pop("key")


if NEXT:

    class DiskArgs(Model):
        size_mb: int
        passphrase: str
        kind: Annotated[str, Replace()] = "ssd"

else:

    class DiskArgs(Model):
        size_gb: int
        key: str


@provider.resource(migrations=[Migration(2, state=in_megabytes, inputs=in_megabytes)] if NEXT else [])
class Disk(Resource[DiskArgs]):
    def create(self, args):
        return "disk", args


class TopicArgs(Model):
    name: str
    partitions: int = 1


class TopicState(TopicArgs):
    url: str


def per_thousand(values):
    values["partitions"] *= 1000


@provider.resource(
    delete_before_replace=True, migrations=[Migration(2, state=per_thousand, inputs=per_thousand)] if NEXT else []
)
class Topic(Resource[TopicArgs, TopicState]):
    """It has all the optional handlers."""

    def check(self, args):
        return args.model_copy(update={"name": args.name.lower()})

    def diff(self, id, args, state, diff):
        if args and args.partitions < state.partitions:
            diff.replaces.add("partitions")
        return diff

    def preview(self, args, outputs):
        return outputs | {"url": f"topic://{args.name}"}

    def create(self, args):
        return "topic", TopicState(**dict(args), url=f"topic://{args.name}")

    def update(self, id, args, state):
        return self.create(args)[1]


class Credentials(Model):
    user: str
    session: Secret[str]
    header: str


@provider.function
def log_in(config: Config, user: str = "admin") -> Credentials:
    return Credentials(user=user, session=f"session-of-{user}", header=f"Bearer {config.token}")


@provider.function
def patience(config: Config) -> int:
    return sum(config.retries)


if __name__ == "__main__":
    provider.main()
