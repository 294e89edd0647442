"""Components as they are written for Pulumi's own host. `CLASSIC_HOST` chooses who serves them."""

import dataclasses
import json
import os
from enum import Enum
from typing import Any, NotRequired, TypedDict

import pulumi
import pulumi_other as other


class Tier(Enum):
    FREE = "free"
    PAID = "paid"


class Route(TypedDict):
    url_path: pulumi.Input[str]
    note: NotRequired[pulumi.Input[str]]


class AppArgs(TypedDict):
    display_name: pulumi.Input[str]
    replicas: int
    tier: Tier
    routes: list[Route]
    labels: pulumi.Input[dict[str, pulumi.Input[str]]] | None
    password: pulumi.Input[str] | None
    anchor: other.Thing | None


class Address(TypedDict):
    host_name: pulumi.Input[str]


class App(pulumi.ComponentResource):
    first_region: pulumi.Output[str]
    address: Address
    unset: pulumi.Output[str] | None

    def __init__(self, name: str, args: AppArgs, opts: pulumi.ResourceOptions | None = None):
        super().__init__("classic:index:App", name, {"displayName": args["display_name"]}, opts)
        inside = pulumi.ResourceOptions(parent=self)
        things = [
            other.Thing(f"{name}-{index}", value=args["display_name"], opts=inside)
            for index in range(int(args["replicas"]))
        ]
        for index, route in enumerate(args["routes"]):
            other.Thing(f"{name}-route{index}", value=pulumi.Output.json_dumps(route, sort_keys=True), opts=inside)
        settings = [sorted(args), args["tier"].value, args.get("labels"), args.get("password", "none")]
        other.Thing(f"{name}-settings", value=pulumi.Output.json_dumps(settings, sort_keys=True), opts=inside)
        if "anchor" in args:
            other.Thing(f"{name}-anchored", value=args["anchor"].value, opts=inside)
        other.Thing(f"{name}-parentless", value=other.where().region)
        self.first_region = things[0].region
        self.address = {"host_name": things[0].id}
        self.register_outputs({"first_region": self.first_region})


class CounterArgs(TypedDict):
    count: int
    extra: dict[str, Any]


class Counter(pulumi.ComponentResource):
    def __init__(self, name: str, args: CounterArgs, opts: pulumi.ResourceOptions | None = None):
        super().__init__("classic:index:Counter", name, None, opts)
        inside, cured = pulumi.ResourceOptions(parent=self), json.loads(json.dumps(args["extra"]), parse_int=float)
        other.Thing(f"{name}-text", value=f"{args['count']} {json.dumps(args['extra'])}", opts=inside)
        other.Thing(f"{name}-cured", value=f"{float(args['count'])} {json.dumps(cured)}", opts=inside)


@dataclasses.dataclass
class LabelArgs:
    text: str


class Label(pulumi.ComponentResource):
    def __init__(self, name: str, args: LabelArgs, opts: pulumi.ResourceOptions | None = None):
        super().__init__("classic:index:Label", name, None, opts)
        other.Thing(f"{name}-class", value=type(args).__name__, opts=pulumi.ResourceOptions(parent=self))


class SiteArgs(TypedDict):
    title: pulumi.Input[str]


class Site(pulumi.ComponentResource):
    """It registers under a token of its own, and its invoke and one of its children name no parent."""

    def __init__(self, name: str, args: SiteArgs, opts: pulumi.ResourceOptions | None = None):
        super().__init__("classic:web:Site", name, None, opts)
        other.Thing("page", value=args["title"], opts=pulumi.ResourceOptions(parent=self))
        other.Thing("place", value=other.where().region, opts=pulumi.ResourceOptions(parent=self))
        other.Thing("stray", value="stray")


def rewrite(provider, cured):
    """Site as a Component, with or without the cures that the manual gives."""
    from purvey import Component

    @provider.component(name="Site", aliases=["classic:web:Site"] if cured else [])
    class Rewritten(Component[SiteArgs]):
        def construct(self, args: SiteArgs) -> None:
            usual = other.Provider("usual") if cured else None
            aliases = [pulumi.Alias(parent=pulumi.ROOT_STACK_RESOURCE)] if cured else []
            other.Thing("page", value=args["title"])
            other.Thing("place", value=other.where(opts=pulumi.InvokeOptions(provider=usual)).region)
            other.Thing("stray", value="stray", opts=pulumi.ResourceOptions(aliases=aliases, provider=usual))


if os.environ["CLASSIC_HOST"] == "pulumi":
    from pulumi.provider.experimental import component_provider_host

    component_provider_host([App, Counter, Label, Site], name="classic", version="0.1.0")
else:
    from purvey import Provider

    provider = Provider("classic", version="0.1.0")
    provider.component(App)
    provider.component(Counter)
    provider.component(Label)
    if os.environ["CLASSIC_HOST"] == "purvey":
        provider.component(Site)
    else:
        rewrite(provider, cured=os.environ["CLASSIC_HOST"] == "cured")
    provider.main()
