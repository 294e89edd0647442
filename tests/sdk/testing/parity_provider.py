"""A provider that keeps its objects in a folder, and notes each handler call there, to compare two drivers by."""

import json
import logging
from pathlib import Path
from typing import Annotated

from pulumi import Output, ResourceHook, ResourceHookBinding, ResourceOptions, ResourceTransformResult

from purvey import (
    Component,
    DependsOn,
    Input,
    Model,
    Provider,
    ProviderError,
    Replace,
    Resource,
    Secret,
    Stable,
    method,
)

provider = Provider("parity", version="0.1.0")


@provider.config
class Config(Model):
    folder: str


class ItemArgs(Model):
    key: Annotated[str, Replace()]
    text: str = ""
    tags: dict[str, str] = {}
    pin: Secret[str] | None = None


class ItemState(ItemArgs):
    home: Annotated[str, Stable()]
    length: Annotated[int, DependsOn("text")]
    writes: int


class Stored:
    config: Config

    def file(self, call, id):
        folder = Path(self.config.folder)
        with open(folder / f"{self.context.name}.calls", "a") as calls:
            print(call, id, file=calls)
        return folder / f"{id}.json"

    def write(self, call, args, writes):
        state = ItemState(**dict(args), home=f"/{args.key}", length=len(args.text), writes=writes)
        self.file(call, args.key).write_text(state.model_dump_json())
        return state

    def create(self, args):
        logging.warning("making %s with %s", args.key, args.pin)
        state = self.write("create", args, 1)
        if args.text == "stall":
            self.context.checkpoint(args.key, state)
            raise ProviderError("stalled")
        return args.key, state

    def read(self, id, state):
        file = self.file("read", id)
        return ItemState(**json.loads(file.read_text())) if file.exists() else None

    def delete(self, id, state):
        self.file("delete", id).unlink()


@provider.resource
class Fixed(Stored, Resource[ItemArgs, ItemState]):
    pass


@provider.resource
class Item(Stored, Resource[ItemArgs, ItemState]):
    def update(self, id, args, state):
        return self.write("update", args, state.writes + 1)


class GroupArgs(Model):
    text: Input[str]
    extra: bool = False


class Added(Model):
    home: Input[str]


@provider.component
class Group(Component[GroupArgs]):
    home: Output[str]
    length: Output[int]

    def construct(self, args):
        head = Item.new("head", key="head", text=args.text)
        ignoring = ResourceOptions(ignore_changes=["text", "tags.*"])
        Item.new("deaf", key="deaf", text=args.text, tags={"a": args.text}, opts=ignoring)
        touchy = ResourceOptions(replace_on_changes=["text"], delete_before_replace=True)
        Item.new("touchy", key="touchy", text=args.text, opts=touchy)
        if args.extra:
            Item.new("tail", key="tail", text=head.home, opts=ResourceOptions(additional_secret_outputs=["home"]))
        self.home, self.length = head.home, head.length

    @method
    def add(self, key: str) -> Added:
        return Added(home=Item.new(key, key=key, text=self.home).home)


MOMENTS = [(when, what) for when in ("before", "after") for what in ("create", "update", "delete")]


class GuardedArgs(Model):
    key: str
    text: str
    extra: bool
    vault: str = "vault"


@provider.component
class Guarded(Component[GuardedArgs]):
    """Its children have hooks, a transform and protection."""

    config: Config

    def construct(self, args):
        name, folder = self.context.name, Path(self.config.folder)

        def noting(moment):
            def note(call):
                sides = call.old_inputs, call.new_inputs, call.old_outputs, call.new_outputs
                with open(folder / f"{call.name}.calls", "a") as calls:
                    print(moment, call.id, [side and side["text"] for side in sides], file=calls)

            return [ResourceHook(f"{name}-{moment}", note)]

        def stamp(child):
            options = ResourceOptions.merge(child.opts, ResourceOptions(protect=True))
            return ResourceTransformResult({**child.props, "tags": {"by": child.name}}, options)

        hooks = ResourceHookBinding(**{f"{when}_{what}": noting(f"{when}_{what}") for when, what in MOMENTS})
        options = ResourceOptions(hooks=hooks)
        head = Item.new(f"{name}-head", key=f"{name}-{args.key}", text=args.text, opts=options)
        Item.new(f"{name}-vault", key=f"{name}-{args.vault}", text=head.text, opts=ResourceOptions(transforms=[stamp]))
        Item.new(f"{name}-tail", key=f"{name}-tail", text=str(args.extra), opts=options)


if __name__ == "__main__":
    provider.main()
