"""Components as they are written for Pulumi's own host. `CLASSIC_HOST` chooses who serves them."""

import os
from enum import Enum
from typing import NotRequired, TypedDict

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


class Counter(pulumi.ComponentResource):
    def __init__(self, name: str, args: CounterArgs, opts: pulumi.ResourceOptions | None = None):
        super().__init__("classic:index:Counter", name, None, opts)
        other.Thing(f"{name}-text", value=str(args["count"]), opts=pulumi.ResourceOptions(parent=self))


if os.environ["CLASSIC_HOST"] == "pulumi":
    from pulumi.provider.experimental import component_provider_host

    component_provider_host([App, Counter], name="classic", version="0.1.0")
else:
    from purvey import Provider

    provider = Provider("classic", version="0.1.0")
    provider.component(App)
    provider.component(Counter)
    provider.main()
