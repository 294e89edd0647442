"""A component with one method for each kind of argument and result."""

import asyncio
import os
from typing import Annotated, Any

import pulumi
import pulumi_other as other
from constructs import Leaf, TextArgs, run_details
from notes import Config, Margin, Note
from pulumi import Output
from pydantic import Field

from purvey import Component, Input, InputError, Model, Router, Secret, method

router = Router()


class Entry(Model):
    text: Input[str]
    zone: Input[str]


class Report(Model):
    seen: Input[dict[str, Any]]


@router.component
class Book(Component[TextArgs]):
    title: Output[str]
    key: Secret[Output[str]]
    subtitle: Output[str] | None
    process: Output[int]

    def construct(self, args: TextArgs) -> None:
        self.title = Note.new(f"{self.context.name}-cover", text=args.text).text
        self.key = "the-book's-own-key"
        self.process = os.getpid()
        self.scratch = "not an output"

    @method
    def add(self, slug: str, body: Input[str], suffix: str = "!") -> Entry:
        note = Note.new(f"{self.context.name}-{slug}", text=Output.concat(self.title, ": ", body, suffix))
        return Entry(text=note.text, zone=note.zone)

    @method
    async def shout(self, text: Input[str]) -> Output[str]:
        await asyncio.sleep(0)
        return Output.from_input(text).apply(str.upper)

    @method
    def double(self, number: Annotated[int, Field(gt=0)]) -> int:
        if number == 13:
            raise InputError("number", "is unlucky")
        return number * 2

    @method
    def margins(self) -> list[Margin]:
        return [Margin(left_width=7)]

    @method
    def reveal(self) -> Output[str]:
        return self.key

    @method
    def touch(self, slug: str) -> None:
        self.title.apply(lambda title: other.Thing(f"{self.context.name}-{slug}", value=title))

    @method
    def bookmark(self, slug: str) -> Note:
        return Note.new(f"{self.context.name}-{slug}", text="bookmark")

    @method
    def connect(self, region: str) -> other.Provider:
        return other.Provider(f"{self.context.name}-{region}", region=region)

    @method
    def survey(self, config: Config) -> Report:
        name = self.context.name
        seen = {
            "note": Note.new(f"{name}-survey", text="survey").zone,
            "leaf": Leaf.new(f"{name}-leaf").zone,
            "thing": other.Thing(f"{name}-thing", value="survey").region,
            "invoke": other.where().region,
            "config": config.zone,
            "constructed here": self.process.apply(lambda process: process == os.getpid()),
            "unset": [self.subtitle is None, not hasattr(self, "scratch")],
        }
        return Report(seen=seen)

    @method
    def look_up(self) -> Output[str]:
        return other.Thing.get(f"{self.context.name}-got", "x").region

    @method
    def details(self) -> Report:
        return Report(seen=run_details())


@router.component
class Shelf(Component):
    """Calls the methods of its own children."""

    seen: Output[dict[str, Any]]

    def construct(self) -> None:
        book = Book.new(f"{self.context.name}-book", text="inner")
        note = Note.new(f"{self.context.name}-note", text="two words")
        self.seen = {
            "object": book.add("page", body=note.text).apply(lambda entry: entry.text),
            "plain": book.double(4),
            "resource": book.bookmark("mark").apply(lambda mark: mark.word_count),
            "nothing": book.touch("touched").apply(lambda found: found is None),
            "custom": note.count(times=3),
            "secret": book.reveal().apply(len),
        }


class ReaderArgs(Model):
    book: Book


@router.component
class Reader(Component[ReaderArgs]):
    """Calls a method of a component that it is handed."""

    zone: Output[str]

    def construct(self, args: ReaderArgs) -> None:
        self.zone = args.book.add("annotation", body="read").zone


@router.component
class Folder(pulumi.ComponentResource):
    """An ordinary component, which leaves no note of the provider that constructed it."""

    tab_text: Output[str]
    process: Output[int]

    def __init__(self, name: str, args: TextArgs, opts: pulumi.ResourceOptions | None = None):
        super().__init__("kit:index:Folder", name, None, opts)
        self.tab_text, self.process = args.text, os.getpid()
        self.register_outputs({"tab_text": self.tab_text, "process": self.process})

    @method
    def survey(self) -> Report:
        seen = {
            "text": self.tab_text,
            "note": Note.new("filed", text="filed").zone,
            "thing": other.Thing("filed-thing", value="filed").region,
            "invoke": other.where().region,
            "constructed here": self.process.apply(lambda process: process == os.getpid()),
        }
        return Report(seen=seen)

    @method
    def look_up(self) -> Output[str]:
        return other.Thing.get("filed-got", "x").region
