"""A small and a large custom resource, both with constraints that Check enforces."""

from typing import Annotated, Literal

from pydantic import Field

from purvey import Model, Provider, Replace, Resource

provider = Provider("bench", version="0.1.0")

Port = Annotated[int, Field(ge=1, le=65535)]


class BucketArgs(Model):
    name: Annotated[str, Field(pattern=r"^[a-z0-9-]+$"), Replace()]
    """Unique in the region."""
    region: Literal["north", "south"]
    size: Annotated[int, Field(gt=0)]
    """In gigabytes."""
    versioned: bool = False
    tags: dict[str, str] = {}


class BucketState(BucketArgs):
    url: str


@provider.resource
class Bucket(Resource[BucketArgs, BucketState]):
    """Holds objects."""

    def create(self, args: BucketArgs) -> tuple[str, BucketState]:
        return args.name, BucketState(**dict(args), url=f"bucket://{args.name}")


class Ports(Model):
    first: Port
    last: Port


class Rule(Model):
    name: Annotated[str, Field(max_length=64)]
    action: Literal["allow", "deny"]
    ports: Ports
    sources: list[str]
    logged: bool = False


class FirewallArgs(Model):
    name: str
    rules: list[Rule]
    """The first that matches decides."""


@provider.resource
class Firewall(Resource[FirewallArgs]):
    """Filters traffic."""

    def create(self, args: FirewallArgs) -> tuple[str, FirewallArgs]:
        return args.name, args


if __name__ == "__main__":
    provider.main()
