"""A correct resource over a fake API, and variants of it with one bug each."""

import copy
from typing import Annotated, Literal
from urllib.parse import quote, unquote

from pydantic import Field

from purvey import Compare, Key, Model, NotFound, Provider, Replace, Resource, Secret, Unreadable


class Api:
    """Sorts the rules, lowers the email, and fixes the region at creation."""

    def __init__(self):
        self.sites = {}

    def post(self, body):
        assert body["name"] not in self.sites, "the name is taken"
        self.sites[body["name"]] = {"region": body["region"]}
        return self.patch(quote(body["name"], safe=""), body)

    def get(self, segment):
        if "/" in segment or " " in segment or unquote(segment) not in self.sites:
            raise NotFound(f"no site at /sites/{segment}")
        return copy.deepcopy(self.sites[unquote(segment)])

    def patch(self, segment, body):
        site = self.get(segment) | {key: value for key, value in body.items() if key not in ("region", "token")}
        site["rules"] = sorted(site.get("rules", []), key=lambda rule: rule["name"])
        site["email"] = site.get("email") and site["email"].lower()
        self.sites[unquote(segment)] = site
        return self.get(segment)

    def delete(self, segment):
        self.get(segment)
        del self.sites[unquote(segment)]


class Rule(Model):
    name: str
    port: Annotated[int, Field(ge=1, le=65535)] = 80


class SiteArgs(Model):
    name: Annotated[str, Replace()]
    region: Annotated[Literal["north", "south"], Replace()] = "north"
    description: str | None = None
    size: Annotated[int, Field(ge=1, le=8)] = 1
    public: bool = False
    email: Annotated[str | None, Compare(lambda email: email and email.lower())] = None
    labels: dict[str, str] = {}
    rules: Annotated[list[Rule], Key("name")] = []
    token: Annotated[Secret[str] | None, Unreadable()] = None


def site(args=SiteArgs):
    class Site(Resource[args]):
        api: Api

        def segment(self, id):
            return quote(id, safe="")

        def create(self, wanted):
            return wanted.name, args(**self.api.post(wanted.model_dump()), token=wanted.token)

        def read(self, id, state):
            return args(**self.api.get(self.segment(id)))

        def update(self, id, wanted, state):
            return args(**self.api.patch(self.segment(id), self.body(wanted)), token=wanted.token)

        def body(self, wanted):
            return wanted.model_dump()

        def delete(self, id, state):
            self.api.delete(quote(id, safe=""))

    return Site


Site = site()


class CannotClear(Site):
    def body(self, wanted):
        return wanted.model_dump(exclude_none=True)


class DropsAField(Site):
    def body(self, wanted):
        return wanted.model_dump(exclude={"public"})


class SkipsEmptyMaps(Site):
    def body(self, wanted):
        return {key: value for key, value in wanted.model_dump().items() if value != {}}


class LosesAField(Site):
    def read(self, id, state):
        return super().read(id, state).model_copy(update={"labels": {}})


class SlashInId(Site):
    def segment(self, id):
        return quote(id)


class SpaceInId(Site):
    def segment(self, id):
        return quote(id, safe=" ")


class FailsTheSecondDelete(Site):
    def delete(self, id, state):
        del self.api.sites[id]


class MovableArgs(SiteArgs):
    region: Literal["north", "south"] = "north"


class ExactArgs(SiteArgs):
    email: str | None = None


class OrderedArgs(SiteArgs):
    rules: list[Rule] = []


BUGS = {
    "an update cannot clear a field": (CannotClear, ("description", "email")),
    "an update drops a field": (DropsAField, ("public",)),
    "an update cannot empty a map": (SkipsEmptyMaps, ("labels",)),
    "a missing Replace": (site(MovableArgs), ("region",)),
    "a read loses a field": (LosesAField, ("labels",)),
    "a missing Compare": (site(ExactArgs), ("email",)),
    "an ID breaks on a slash": (SlashInId, ("/",)),
    "an ID breaks on a space": (SpaceInId, (" ",)),
    "a list comes back sorted": (site(OrderedArgs), ("rules",)),
    "the second delete fails": (FailsTheSecondDelete, ("second-delete",)),
}
"""Each resource, with words of which its report has one."""


def provider_of(resource):
    provider = Provider("sites", version="1.0.0")

    @provider.client
    def connect() -> Api:
        return Api()

    provider.resource(delete_before_replace=True)(resource)
    return provider
