"""The provider that an author would write for a fake server with given habits: settings only, and no handler."""

import os
from typing import Annotated

import httpx

from purvey import Computed, Key, Model, Provider, Remote, Replace, Secret, Stable, Unreadable
from purvey.rest import RestResource

Hidden = Annotated[Secret[str] | None, Unreadable()]
PAGING = {"cursor": "offset={next}", "page": "page={page}", "offset": "offset={count}"}


class Net(Model):
    cidr: str
    address: Annotated[str | None, Computed()] = None


class User(Model):
    login: str
    admin: bool = False
    password: Hidden = None
    quota: Annotated[int | None, Computed()] = None


class Credentials(Model):
    kind: str
    secret: Hidden = None


class ThingArgs(Model):
    name: str
    title: str = ""
    zone: Annotated[str, Replace()] = "north"
    size: int = 1
    enabled: bool = True
    note: str | None = None
    tags: list[str] = []
    tier: Annotated[str | None, Computed()] = None
    net: Net = Net(cidr="10.0.0.0/8")
    users: Annotated[list[User], Key("login")] = []
    password: Hidden = None


class ThingState(ThingArgs):
    number: Annotated[int, Remote("id"), Stable()]
    token: Hidden = None
    credentials: Credentials


def settings_for(habits):
    path = "/things/{name}" if habits.named else "/things/{number}"
    settings = {
        "create_route": "POST /things",
        "read_route": f"GET {path}" if habits.read == "item" else None,
        "update_route": f"{'PUT' if habits.update == 'put' else 'PATCH'} {path}",
        "delete_route": f"DELETE {path}",
        "collection_route": "GET /things",
        "paging": PAGING.get(habits.read),
        "poll_interval": 0,
        "poll_timeout": 60,
    }
    for applies, more in (
        (habits.named and habits.update in ("put", "resetting patch"), {"update_fields": list(ThingArgs.model_fields)}),
        (habits.key == "renamable name", {"renames": {"name": "name"}}),
        (habits.update == "merge", {"update_sends": "patch"}),
        (habits.nulls and habits.read != "item", {"absent_if_empty": True}),
        (habits.envelope, {"envelope": "data"}),
        (habits.slow == "status", {"ready_when": {"status": ["ready"]}, "failed_when": {"status": ["failed"]}}),
        (habits.slow == "job", {"job_route": "GET /jobs/{job.id}", "job_result": "made"}),
        (habits.absence == "403", {"absent_statuses": [403]}),
        (habits.absence == "null", {"absent_if_empty": True}),
        (habits.absence == "flag", {"absent_when": {"deleted": [True]}}),
    ):
        settings |= more if applies else {}
    return settings


class Things(RestResource[ThingArgs, ThingState]):
    pass


def provider_with(settings):
    """A provider and its one resource."""
    provider = Provider("fake", version="0.1.0")

    @provider.client
    def connect() -> httpx.Client:
        return httpx.Client(base_url=os.environ["FAKE_URL"], timeout=60)

    return provider, provider.resource(type("Thing", (Things,), settings))
