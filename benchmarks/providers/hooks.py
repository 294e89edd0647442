"""A provider for an API whose objects can only be found in a list."""

import os

import httpx

from purvey import Model, Provider
from purvey.rest import RestResource

provider = Provider("hooks", version="0.1.0")


@provider.client
def connect() -> httpx.Client:
    return httpx.Client(base_url=os.environ["HOOKS_URL"], timeout=60)


class HookArgs(Model):
    name: str


@provider.resource
class Hook(RestResource[HookArgs]):
    create_route = "POST /hooks"
    collection_route = "GET /hooks"
    delete_route = "DELETE /hooks/{name}"
    paging = "cursor={next}"


if __name__ == "__main__":
    provider.main()
