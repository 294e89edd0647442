"""What a library of components does with its inputs, its outputs, its clients and another package's SDK."""

import asyncio
import dataclasses
import enum
import ipaddress
import itertools
import json
import logging
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypedDict

import pulumi
import pulumi_other as other
from pulumi import Output
from pydantic import AfterValidator, Field

from purvey import Component, Input, Model, Provider, Resource, Secret, lift, method, to_input

provider = Provider("library", version="0.1.0")


class Login(Model):
    user: str
    password: Input[str]


@dataclasses.dataclass(frozen=True)
class Route:
    host: Input[str]
    logins: list[Login]


class Size(enum.Enum):
    SMALL = "small"


class Window(Model):
    first_port: int
    label: Input[str]


class GivenArgs(Model):
    id: Input[str]
    login: Input[Login]
    route: Route
    env: dict[str, str]
    anything: Input[Any]
    size: Size
    network: ipaddress.IPv4Network
    window: Window
    later: Input[Size]


@provider.component
class Given(Component[GivenArgs]):
    """Passes each kind of input on to a child."""

    id: Output[str]
    region: Output[str]
    forgotten: str
    limit: ClassVar[int] = 3

    def construct(self, args: GivenArgs) -> None:
        self.id, self.region, self.forgotten = Output.concat(args.id, "!"), other.config.region, "unseen"
        other.Thing("login", value=Output.from_input(args.login).apply(lambda it: f"{it.user}:{it.password}"))
        other.Thing("user", value=args.login.user.upper())
        route = Output.all(args.route, "!").apply(lambda it: f"{it[0].host} {it[0].logins[0].password}{it[1]}")
        other.Thing("route", value=route)
        other.Thing("order", value=Output.concat(*args.env, Output.from_input(args.anything["inner"]).apply("".join)))
        other.Thing("parsed", value=Output.concat(*to_input([args.size, args.network, args.later])))
        other.deep.Gate("gate", window=to_input(args.window))


class NoArgs(TypedDict):
    pass


@provider.component
class Ordinary(pulumi.ComponentResource):
    window: Output[other.deep.outputs.Window]

    def __init__(self, name: str, args: NoArgs, opts: pulumi.ResourceOptions | None = None):
        super().__init__("library:index:Ordinary", name, {}, opts)
        self.window = other.deep.Gate("inner-gate", window={"first_port": 7, "label": "seven"}).window


class Line:
    """Works only on the loop that opened it, as any client with a socket."""

    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def echo(self, text):
        self.writer.write(f"{text}\n".encode())
        return (await self.reader.readline()).decode().strip()


@provider.client
async def line() -> AsyncIterator[Line]:
    async def shout(reader, writer):
        async for text in reader:
            writer.write(text.upper())
        writer.close()

    async with await asyncio.start_server(shout, "127.0.0.1") as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        yield Line(reader, writer)
        writer.close()
    with Path(os.environ["JOURNAL"]).open("a") as journal:
        print("closed", file=journal)


class Limits(Model):
    most_users: int
    home: other.Provider


@provider.component
class Caller(Component):
    line: Line
    heard: Output[str]

    async def construct(self) -> None:
        self.heard = Output.from_input(await self.line.echo("built")).apply(lambda it: self.line.echo(f"{it} applied"))

    @method
    async def say(self, text: str, line: Line) -> str:
        return await line.echo(text)

    @method(plain=True)
    def limits(self) -> Limits:
        return Limits(most_users=5, home=other.Provider("home", region="home"))

    @method
    def refuse(self, first_text: str, second_text: str) -> str:
        reasons = {"first_text": "is taken", "secondText": "is too short"}
        errors = [{"property_path": path, "reason": reason} for path, reason in reasons.items()]
        raise pulumi.InputPropertiesError("the texts do not go together", errors)


_serial = itertools.count(os.getpid())


class Margin(Model):
    left_width: int


class PageArgs(Model):
    slug: Annotated[str, AfterValidator(lambda slug: f"pre-{slug}")]
    text: Annotated[str, Field(min_length=2)]
    margin: Margin | None = None
    tags: dict[str, str] = {}
    serial: int = Field(default_factory=lambda: next(_serial))


class PageState(PageArgs):
    slug: str
    size: int


@provider.resource
class Page(Resource[PageArgs, PageState]):
    def create(self, args: PageArgs) -> tuple[str, PageState]:
        return args.slug, PageState(**dict(args), size=len(args.text))


class ChapterArgs(Model):
    title: Input[str]


@provider.component
class Chapter(Component[ChapterArgs]):
    size: Output[int]
    first: Output[Page]

    def construct(self, args: ChapterArgs) -> None:
        name = self.context.name
        page = Page.new(f"{name}-first", PageArgs(slug="first", text=lift(args.title)))
        self.size, self.first = page.outputs.apply(lambda state: state.size), Output.from_input(page)
        second = PageArgs(slug="second", text="text", margin=Margin(left_width=lift(self.size)))
        second.tags["after"] = lift(page.id)
        Page.new(f"{name}-second", second)


@provider.component
class Volume(Component):
    size: Output[int]

    def construct(self) -> None:
        cover = Page.new("cover", PageArgs(slug="cover", text="cover"))
        Chapter.new("known", ChapterArgs(title="known"))
        self.size = Chapter.new("lifted", ChapterArgs(title=Output.secret(cover.id))).size


class WrongArgs(Model):
    fault: str
    size: Size = Size.SMALL
    port_range: list[int] = [1, 2]
    password: Secret[Input[str]] = "a-password"


@provider.component
class Wrong(Component[WrongArgs]):
    text: Output[str] | None
    part: Output[other.deep.Part] | None

    def construct(self, args: WrongArgs) -> None:
        getattr(self, args.fault)(args)

    def unconverted(self, args):
        other.Thing("never", value=args.size)

    def resource_as_text(self, args):
        self.text = other.Thing("thing", value="v")

    def another_resource(self, args):
        self.part = Output.from_input(other.Thing("thing", value="v"))

    def several_inputs(self, args):
        paths = ["port_range", "portRange[1]", "no-such-input", "password", "no..path"]
        errors = [{"property_path": path, "reason": f"reason {index}"} for index, path in enumerate(paths)]
        raise pulumi.InputPropertiesError("these cannot go together", errors)

    def quotes_secrets(self, args):
        def refuse(values):
            logging.warning("about to use %s", values)
            raise ValueError(f"cannot use {values}")

        made = json.loads(os.environ["HIDDEN"])
        made.append(Login(user=made.pop(), password=made.pop()))
        computed = Output.from_input(args.password).apply(lambda text: {"length": len(text) * 1_000_003})
        Output.all("a-public-part", computed, *map(Output.secret, made)).apply(refuse)


if __name__ == "__main__":
    provider.main()
