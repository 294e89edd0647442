"""A provider with one of everything, which keeps nothing between calls."""

import asyncio
import atexit
import logging
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NewType

from pulumi import Output

from purvey import Component, Input, Model, Provider, Resource, Secret, method

provider = Provider("steady", version="1.0.0")

Session = NewType("Session", str)


@provider.config
class Config(Model):
    token: Secret[str] | None = None


@provider.client
def connect(config: Config) -> Iterator[Session]:
    yield Session("session")


class Node(Model):
    leaf: Secret[str] | None = None
    size: int = 1
    next: "Node | None" = None
    either: "Node | int | None" = None
    hidden: "Secret[Node] | None" = None
    many: "list[Node] | None" = None


class ThingArgs(Model):
    text: str = ""
    password: Secret[str] | None = None
    data: Any = None
    hidden: Secret[Any] = None
    tree: Node | None = None


@dataclass(frozen=True)
class Frozen(Exception):
    reason: str


@provider.resource
class Thing(Resource[ThingArgs]):
    session: Session

    def create(self, args):
        if args.text == "fail":
            self.context.checkpoint("half", args)
            raise RuntimeError(f"refused {args.password}, or backwards {str(args.password)[::-1]}")
        if args.text == "frozen":
            raise Frozen("out of quota")
        if args.text == "log":
            logging.info("creating with %s", args.password)
        return args.password or "thing", args

    async def read(self, id, state):
        return await asyncio.to_thread(lambda: state)

    async def update(self, id, args, state):
        return args

    def delete(self, id, state):
        pass

    def list_ids(self):
        return ["thing"]


class GroupArgs(Model):
    text: Input[str]


@provider.component
class Group(Component[GroupArgs]):
    text: Output[str]

    def construct(self, args):
        things = [Thing.new(f"{self.context.name}-{index}", text=args.text) for index in range(2)]
        self.text = things[0].text

    @method
    def shout(self) -> Output[str]:
        return self.text.apply(str.upper)


@provider.function
def length(text: str) -> int:
    return len(text)


@provider.function
def echo(data: Any) -> ThingArgs:
    return ThingArgs(data=data)


if __name__ == "__main__":
    if os.environ.get("FAREWELL"):
        atexit.register(print, os.environ["FAREWELL"], file=sys.stderr)
    provider.main()
