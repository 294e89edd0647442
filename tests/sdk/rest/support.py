"""A harness for one resource, and an API with a singleton and with memberships."""

import json

import httpx

from purvey import Model, Provider
from purvey.rest import RestResource
from purvey.testing import Harness


def client(answer):
    return httpx.Client(base_url="http://api.test/v1", transport=httpx.MockTransport(answer))


def harness_for(cls, answer, **settings):
    provider = Provider("fake", version="1.0.0")

    @provider.client
    def connect() -> httpx.Client:
        return client(answer)

    resource = provider.resource(type("Thing", (cls,), {"poll_interval": 0, **settings}))
    return Harness(provider), resource


class Teams:
    def __init__(self):
        self.settings, self.members = {"theme": "light", "language": "fr"}, {"ops": []}

    def __call__(self, request):
        match request.method, request.url.path.split("/")[2:]:
            case method, ["settings"]:
                self.settings = json.loads(request.content) if method == "PUT" else self.settings
                return httpx.Response(200, json=self.settings)
            case _, _ if request.content:
                return httpx.Response(400, json={"message": "this route takes no body"})
            case "GET", ["teams", team, "members"] if team in self.members:
                return httpx.Response(200, json={"members": self.members[team]})
            case "PUT", ["teams", team, "members", user]:
                self.members[team].append(user)
                return httpx.Response(204)
            case method, ["teams", team, "members", user] if user in self.members.get(team, ()):
                if method == "DELETE":
                    self.members[team].remove(user)
                return httpx.Response(204)
        return httpx.Response(404)


class SettingsArgs(Model):
    theme: str


class MemberArgs(Model):
    team: str
    user: str


class Settings(RestResource[SettingsArgs]):
    singleton = True
    read_route = "GET /settings"
    update_route = "PUT /settings"
    reset_to = {"theme": "light"}


class Member(RestResource[MemberArgs]):
    create_route = "PUT /teams/{team}/members/{user}"
    read_route = "GET /teams/{team}/members/{user}"
    delete_route = "DELETE /teams/{team}/members/{user}"
    collection_route = "GET /teams/{team}/members"


def add_teams(provider):
    provider.resource(Settings)
    provider.resource(Member)
