"""Components that fail, each in its own way."""

import asyncio
import sys
from pathlib import Path

import pulumi_other as other
from notes import Config, Note
from pulumi import Output

from purvey import Component, Input, InputError, Model, Router

router = Router()


class FaultyArgs(Model):
    fault: str
    text: Input[str] = "text"


@router.component
class Faulty(Component[FaultyArgs]):
    config: Config
    page_count: Output[int]

    def construct(self, args: FaultyArgs):
        self.page_count = 1
        return getattr(self, args.fault)(Output.from_input(args.text))

    def raises(self, text):
        raise KeyError("raised in construct")

    async def raises_later(self, text):
        await asyncio.sleep(0)
        raise KeyError("raised after an await")

    def exits(self, text):
        sys.exit(3)

    def in_apply(self, text):
        # The failure is reported although other work never ends.
        text.apply(lambda _: asyncio.Event().wait())
        Note.new("before-the-apply", text="made").id.apply(lambda id: 1 / 0)

    def in_input(self, text):
        Note.new("never", text=text.apply(lambda value: int(value)))

    def in_output(self, text):
        self.page_count = text.apply(lambda value: [][0])

    def in_shared_output(self, text):
        broken = text.apply(lambda value: {}["shared"])
        for index in range(3):
            Note.new(f"never{index}", text=broken.apply(str))

    def refuses_in_apply(self, text):
        def refuse(value):
            raise InputError("text", "will not do")

        text.apply(refuse)

    def nested(self, text):
        Faulty.new("inner", fault="raises")

    def misspells(self, text):
        Note.new("never", text="a", page_margn=None)

    def forgets(self, text):
        del self.page_count

    def mistypes(self, text):
        self.page_count = text

    def reads_secret(self, text):
        Note.new("never", text=self.config.token)

    def child_fails(self, text):
        self.page_count = other.Thing("refused", value="refuse").region.apply(len)

    async def waits(self, text):
        other.Thing("in-flight", value=Output.concat("gate ", text))
        await asyncio.Event().wait()

    async def abandons(self, text):
        other.Thing("in-flight", value=Output.concat("gate ", text))
        entered = Path(await text.future(), "entered")
        while not entered.exists():
            await asyncio.sleep(0.05)
        raise KeyError("raised beside a child")


@router.function
def make_note() -> str:
    Note.new("never", text="a")
    return ""


@router.function
def make_thing() -> str:
    other.Thing("never", value="a")
    return ""
