"""An output that a failed child has left without a value changes no resource that takes it."""

import pytest

pytestmark = pytest.mark.engine

LIBRARY = """
from typing import Annotated
from pulumi import Output
from purvey import Component, Input, Model, Provider, ProviderError, Replace, Resource

provider = Provider("lib", version="0.1.0")

class DiskArgs(Model):
    zone: Annotated[str, Replace()] = "default"

@provider.resource
class Disk(Resource[DiskArgs]):
    def create(self, args):
        if args.zone == "full":
            raise ProviderError("the zone is full")
        return f"{self.context.name}-{args.zone}", args

class GroupArgs(Model):
    zone: Input[str]

@provider.component
class Group(Component[GroupArgs]):
    zone: Output[str]

    def construct(self, args):
        self.zone = Disk.new("first", zone=args.zone).zone

provider.main()
"""


def test_a_yaml_resource_is_not_replaced_because_a_components_child_has_failed(stack):
    def program(zone):
        group = {"type": "lib:Group", "properties": {"zone": zone}}
        stack.yaml({"group": group, "second": {"type": "lib:Disk", "properties": {"zone": "${group.zone}"}}})

    (stack.folder / "lib.py").write_text(LIBRARY)
    stack.install("lib", stack.folder / "lib.py")
    program("east")
    stack.up("--target", "**Group::group")  # The child is left out, and that is no failure.
    stack.up()
    program("full")
    text = stack.up("--continue-on-error", fails=True).text
    assert stack.stored()["second"]["id"] == "second-east"
    assert "the zone is full" in text and "has no value, because 'first'" in text
