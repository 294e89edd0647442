"""The component of components_purvey.py, served by Pulumi's own `component_provider_host`."""

from typing import TypedDict

import pulumi
from children_sdk import Child
from pulumi.provider.experimental import component_provider_host


class GroupArgs(TypedDict):
    label: pulumi.Input[str]
    children: int
    seconds: pulumi.Input[float]


class Group(pulumi.ComponentResource):
    addresses: pulumi.Output[list[str]]

    def __init__(self, name: str, args: GroupArgs, opts: pulumi.ResourceOptions | None = None):
        super().__init__("bench:index:Group", name, {}, opts)
        inside = pulumi.ResourceOptions(parent=self)
        names = [f"{name}-{index}" for index in range(int(args["children"]))]
        children = [Child(name, label=args["label"], seconds=args["seconds"], opts=inside) for name in names]
        self.addresses = pulumi.Output.all(*(child.address for child in children))
        self.register_outputs({"addresses": self.addresses})


if __name__ == "__main__":
    component_provider_host([Group], name="bench", version="0.1.0")
