"""Components that share a key, an explicit provider and an invoke through `functools.cache`, with no lock."""

import functools
import os
import threading
from typing import TypedDict

import pulumi
import pulumi_other as other

from purvey import Component, Model, Provider, Resource

provider = Provider("sharers", version="0.1.0")
party = threading.Barrier(int(os.environ.get("PARTY", 1)))


class KeyArgs(Model):
    label: str


@provider.resource
class Key(Resource[KeyArgs]):
    def create(self, args):
        return "key-1", args


@functools.cache
def key():
    party.wait(60)  # Every component is inside this function at once.
    return Key.new("key", label="for all")


@functools.cache
def east():
    return other.Provider("east", region="east")


def declare(name, parent=None):
    value = pulumi.Output.concat(key().id, " ", key().label)
    return other.Thing(f"{name}-thing", value=value, opts=pulumi.ResourceOptions(provider=east(), parent=parent)).value


@provider.component
class Store(Component):
    value: pulumi.Output[str]

    def construct(self, args):
        self.value = declare(self.context.name)


@provider.component
class Queue(Store):
    pass


class ClassicArgs(TypedDict):
    pass


@provider.component
class Classic(pulumi.ComponentResource):
    value: pulumi.Output[str]

    def __init__(self, name: str, args: ClassicArgs, opts=None):
        super().__init__("sharers:index:Classic", name, {}, opts)
        self.value = declare(name, self)


if __name__ == "__main__":
    provider.main()
