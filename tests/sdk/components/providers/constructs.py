"""Components that show what `construct` is given, and what it can declare."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

import pulumi
import pulumi_other as other
from notes import Config, Margin, Note
from pulumi import Output
from pydantic import Field

from purvey import Component, Input, Model, Router, Secret

router = Router()


class Rule(Model):
    port: Annotated[int, Field(gt=0)]
    host_name: Input[str]


class ProbeArgs(Model):
    size: Annotated[int, Field(lt=10)] = 3
    title: Input[str] | None = None
    items: list[Input[str]] = []
    rule: Rule | None = None
    whole: Input[list[str]] | None = None
    password: Secret[Input[str]] | None = None


async def described(value):
    if not isinstance(value, Output):
        return value
    sources = [(await found.urn.future()).split("::")[-1] for found in await value.resources()]
    return {"known": await value.is_known(), "secret": await value.is_secret(), "from": sorted(sources)}


@router.component
class Probe(Component[ProbeArgs]):
    """Reports which of its inputs are Outputs, and makes a child of each item."""

    seen: Output[dict[str, Any]]
    title: Output[str] | None
    hidden: Secret[Output[str]]

    async def construct(self, args: ProbeArgs) -> None:
        self.seen = {
            "size": args.size,
            "title": await described(args.title),
            "items": [await described(item) for item in args.items],
            "rule": args.rule and [type(args.rule).__name__, args.rule.port, await described(args.rule.host_name)],
            "whole": await described(args.whole),
            "password": await described(args.password),
        }
        for index, item in enumerate([*args.items, *filter(None, [args.password])]):
            Note.new(f"{self.context.name}-{index}", text=item)
        if args.title:
            self.title = Note.new(f"{self.context.name}-title", text=args.title).text
        self.hidden = "declared-secret-output"


class TextArgs(Model):
    text: Input[str] = "some text"


@router.component
class Leaf(Component[TextArgs]):
    zone: Output[str]
    note: Output[Note]

    def construct(self, args: TextArgs) -> None:
        self.note = Note.new(f"{self.context.name}-note", text=args.text)
        self.zone = self.note.zone


@router.component
class Tree(Component[TextArgs]):
    """One of every kind of child."""

    places: Output[dict[str, str]]
    width: Output[int]

    def construct(self, args: TextArgs) -> None:
        name = self.context.name
        note = Note.new(f"{name}-note", text=args.text, name="named", page_margin={"left_width": 2})
        bare = Note.new(f"{name}-bare", text="bare", page_margin=Margin(left_width=4))
        Note.new(f"{name}-copy", text="copy", name=bare.name)
        leaf = Leaf.new(f"{name}-leaf", text=note.text)
        thing = other.Thing(f"{name}-thing", value=args.text)
        thing.id.apply(lambda _: Note.new(f"{name}-late", text="late").id.apply(self._later))
        self.width = note.outputs.apply(lambda state: state.page_margin.left_width)
        self.places = {
            "note": note.zone,
            "leaf": leaf.zone,
            "leaf's note": leaf.note.apply(lambda found: found.zone),
            "thing": thing.region,
            "get": other.Thing.get(f"{name}-got", "x").region,
            "invoke": other.where().region,
            "invoke output": other.where_output().region,
        }

    async def _later(self, _):
        await asyncio.sleep(0.3)
        other.Thing(f"{self.context.name}-later", value="later")


class LinkArgs(Model):
    note: Note
    leaf: Input[Leaf]
    thing: other.Thing


@router.component
class Link(Component[LinkArgs]):
    summary: Output[str]
    same: Output[other.Thing]

    def construct(self, args: LinkArgs) -> None:
        zone = Output.from_input(args.leaf).apply(lambda leaf: leaf.zone)
        parts = [args.note.id, args.note.text, args.note.quote("*").text, zone, args.thing.value]
        self.summary = Output.all(*parts).apply("|".join)
        self.same = args.thing


@router.component
class Settings(Component):
    config: Config
    seen: Output[dict[str, Any]]

    def construct(self) -> None:
        settings = pulumi.Config("test")
        Note.new(f"{self.context.name}-token", text=self.context.secret("token"))
        Note.new(f"{self.context.name}-password", text=settings.require_secret("password"))
        pulumi.log.warn(f"the password is {pulumi.runtime.get_config('test:password')}")
        self.seen = run_details() | {"zone": self.config.zone, "preview": self.context.preview}


def run_details():
    return {
        "where": [pulumi.get_organization(), pulumi.get_project(), pulumi.get_stack()],
        "colour": pulumi.Config("test").get("colour"),
        "secrets": [key for key in ("test:colour", "test:password") if pulumi.runtime.is_config_secret(key)],
    }


class HookedArgs(Model):
    journal: str


@router.component
class Hooked(Component[HookedArgs]):
    """Its child has a transform and hooks, which the engine calls back into this process for."""

    def construct(self, args: HookedArgs) -> None:
        def shout(found):
            return pulumi.ResourceTransformResult({**found.props, "text": found.props["text"].upper()}, found.opts)

        def hook(event):
            def write(found):
                with Path(args.journal).open("a") as journal:
                    print(event, found.name, file=journal)

            return [pulumi.ResourceHook(f"{self.context.name}-{event}", write)]

        hooks = pulumi.ResourceHookBinding(after_create=hook("created"), before_delete=hook("deleting"))
        options = pulumi.ResourceOptions(transforms=[shout], hooks=hooks)
        Note.new(f"{self.context.name}-note", text="quiet", opts=options)


@router.component
class Chooser(Component[TextArgs]):
    """Gives options to `.new`, as they would be given to a generated SDK's class."""

    def construct(self, args: TextArgs) -> None:
        Tree.new("chosen", opts=pulumi.ResourceOptions(provider=other.Provider("west", region="west")))
        options = pulumi.ResourceOptions(
            additional_secret_outputs=["word_count"], ignore_changes=["page_margin.left_width"]
        )
        Note.new("counted", text="two words", page_margin={"left_width": len(args.text)}, opts=options)
