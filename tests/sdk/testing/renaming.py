"""Two releases of a provider. The second renames a field in every place where `Renamed` works."""

import sys
from typing import Annotated

from pulumi import Output, ResourceOptions

from purvey import AutoName, Component, Input, Model, Private, Provider, Renamed, Replace, Resource, Secret, method


def first():
    provider = Provider("acme", version="1.0.0")

    @provider.config
    class Config(Model):
        area: Annotated[str, Replace()] = "north"

    class Rule(Model):
        port_number: int

    class BucketArgs(Model):
        label: Annotated[str, AutoName(), Replace()]
        team: Annotated[str, Replace()]
        gigs: int = 1
        pass_word: Secret[str] | None = None
        rules: list[Rule] = []
        note: str = ""

    class BucketState(BucketArgs):
        link: str
        tag: Annotated[str, Private()]

    @provider.resource
    class Bucket(Resource[BucketArgs, BucketState]):
        def create(self, args):
            return args.label, BucketState(**dict(args), link=f"at/{args.team}", tag="t1")

        def update(self, id, args, state):
            return state.model_copy(update=dict(args))

    class StoreArgs(Model):
        team: Input[str]

    @provider.component
    class Store(Component[StoreArgs]):
        link: Output[str]

        def construct(self, args):
            self.link = Bucket.new(f"{self.context.name}-files", team=args.team).link

        @method
        def greet(self, who: Input[str]) -> Output[str]:
            return Output.concat("hello ", who)

    class Found(Model):
        link: str

    @provider.function
    def find(team: str, config: Config) -> Found:
        return Found(link=f"{config.area}/{team}")

    return provider


def second(calls):
    provider = Provider("acme", version="1.1.0")

    @provider.config
    class Config(Model):
        region: Annotated[str, Replace(), Renamed("area")] = "north"

    class Rule(Model):
        port: Annotated[int, Renamed("port_number")]

    class BucketArgs(Model):
        name: Annotated[str, AutoName(), Replace(), Renamed("label")]
        owner: Annotated[str, Replace(), Renamed("team")]
        size: Annotated[int, Renamed("gigs")] = 1
        password: Annotated[Secret[str] | None, Renamed("pass_word")] = None
        rules: list[Rule] = []
        note: str = ""

    class BucketState(BucketArgs):
        owner: str  # It follows the marker on the input.
        url: Annotated[str, Renamed("link")]
        etag: Annotated[str, Private(), Renamed("tag")]

    @provider.resource
    class Bucket(Resource[BucketArgs, BucketState]):
        def create(self, args):
            calls.append("create")
            return args.name, BucketState(**dict(args), url=f"at/{args.owner}", etag="t1")

        def update(self, id, args, state):
            changed = [name for name in BucketArgs.model_fields if self.context.changed(name)]
            calls.append(f"update {state.etag} {changed} size={args.size}")
            return state.model_copy(update=dict(args))

    class StoreArgs(Model):
        owner: Annotated[Input[str], Renamed("team")]

    @provider.component
    class Store(Component[StoreArgs]):
        url: Annotated[Output[str], Renamed("link")]

        def construct(self, args):
            opts = ResourceOptions(additional_secret_outputs=["url"] if args.owner == "spies" else None)
            self.url = Bucket.new(f"{self.context.name}-files", owner=args.owner, opts=opts).url

        @method
        def greet(self, person: Annotated[Input[str], Renamed("who")]) -> Output[str]:
            return Output.concat("hello ", person)

    class Found(Model):
        url: Annotated[str, Renamed("link")]

    @provider.function
    def find(owner: Annotated[str, Renamed("team")], config: Config) -> Found:
        return Found(url=f"{config.region}/{owner}")

    return provider


if __name__ == "__main__":
    (first() if sys.argv[0].endswith("first.py") else second([])).main()
