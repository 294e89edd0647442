"""Stands in for a generated SDK of the `children` plugin."""

import pulumi


class Child(pulumi.CustomResource):
    address: pulumi.Output[str]

    def __init__(self, name, *, label, seconds, opts=None):
        opts = pulumi.ResourceOptions.merge(pulumi.ResourceOptions(version="0.1.0"), opts)
        super().__init__("children:index:Child", name, {"label": label, "seconds": seconds, "address": None}, opts)
