"""A provider over a cloud in memory, whose resources are correct. The tests break them one way at a time."""

import itertools
import logging
from typing import Annotated

from pydantic import field_validator

from purvey import (
    AutoName,
    Compare,
    Computed,
    DependsOn,
    Model,
    Provider,
    Replace,
    Resource,
    Secret,
    Stable,
    Unreadable,
)


class Cloud:
    def __init__(self):
        self.objects = {}
        self.numbers = itertools.count(1)


class DatabaseArgs(Model):
    name: Annotated[str, AutoName(), Replace()]
    zone: Annotated[str, Replace(), Compare(str.lower)] = "North"
    size: int = 1
    tier: Annotated[str | None, Computed()] = None
    tags: dict[str, str] = {}
    admin_password: Annotated[Secret[str] | None, Unreadable()] = None

    @field_validator("tags")
    @classmethod
    def tidy(cls, tags):
        return {key: value.strip() for key, value in tags.items()}


class DatabaseState(DatabaseArgs):
    host: Annotated[str, Stable()]
    price: Annotated[int, DependsOn("size")]
    revision: int
    note: str | None = None


class Database(Resource[DatabaseArgs, DatabaseState]):
    cloud: Cloud

    def _write(self, id, args, **own):
        chosen = {"zone": args.zone.lower(), "tier": args.tier or "basic", "price": args.size * 10}
        self.cloud.objects[id] = args.model_dump(exclude={"admin_password"}) | chosen | own
        return DatabaseState(**self.cloud.objects[id], admin_password=args.admin_password)

    def create(self, args):
        id = f"db-{next(self.cloud.numbers)}"
        logging.info("creating with the password %s", args.admin_password)
        return id, self._write(id, args, host=f"{id}.cloud.test", revision=1)

    def read(self, id, state):
        return DatabaseState(**self.cloud.objects[id]) if id in self.cloud.objects else None

    def update(self, id, args, state):
        return self._write(id, args, host=state.host, revision=state.revision + 1)

    def delete(self, id, state):
        self.cloud.objects.pop(id, None)


def provider_of(*resources, **options):
    provider = Provider("cloud", version="1.0.0")

    @provider.client
    def connect() -> Cloud:
        raise AssertionError("the fake should have been used")

    for resource in resources:
        provider.resource(**options)(resource)
    return provider
