"""For the type checkers alone, which must report exactly the lines marked as wrong."""

from collections.abc import AsyncIterator
from typing import Any

from pulumi import Output, ResourceOptions

from purvey import Component, Diff, Input, Model, Provider, Resource, lift

provider = Provider("mistakes")


class Args(Model):
    path: str
    note: str | None = None
    names: list[str] = []


class State(Model):
    size: int


@provider.resource
class Right(Resource[Args, State]):
    async def create(self, args: Args) -> tuple[str, State]:
        return args.path, State(size=0)

    async def check(self, args: Args) -> Args:
        return args

    def preview(self, args: Args, outputs: dict[str, Any]) -> dict[str, Any]:
        return outputs

    async def list_ids(self, prefix: str = "") -> AsyncIterator[str]:
        yield prefix


@provider.resource
class Results(Resource[Args, State]):
    def create(self, args: Args) -> str:  # wrong: no state
        raise NotImplementedError

    async def read(self, id: str, state: State | None) -> Args | None:  # wrong: not the state
        raise NotImplementedError

    def update(self, id: str, args: Args, state: State) -> None:  # wrong: no state
        raise NotImplementedError

    def list_ids(self) -> list[Args]:  # wrong: not IDs
        raise NotImplementedError


@provider.resource(delete_before_replace=True)
class Parameters(Resource[Args, State]):
    def create(self, args: State) -> tuple[str, State]:  # wrong: not the inputs
        self.context.checkpoint("id", Args(path="a"))  # wrong: not the state
        raise NotImplementedError

    def read(self, id: str, state: State) -> State | None:  # wrong: an import has no state
        raise NotImplementedError

    def update(self, id: str, state: State, args: Args) -> State:  # wrong: swapped
        raise NotImplementedError

    def delete(self, id: str) -> None:  # wrong: one too few
        raise NotImplementedError

    def diff(self, id: str, args: Args, state: State, diff: Diff) -> Diff:  # wrong: inputs may be unknown
        raise NotImplementedError


@provider.component
class Whole(Component[Args]):
    def construct(self, args: State) -> None:  # wrong: not the inputs
        raise NotImplementedError


class PartArgs(Model):
    title: Input[str]
    count: Input[int] = 1
    note: Input[str] | None = None
    names: Input[list[str]] = []
    source: Right | None = None


@provider.component
class Part(Component[PartArgs]):
    size: Output[int]
    label: Output[str]
    child: Output[Right]

    def construct(self, args: PartArgs) -> None:
        child = Right.new("child", Args(path=lift(args.title)), opts=ResourceOptions(protect=True))
        Right.new("later", Args(path=lift(child.id)), opts=ResourceOptions(depends_on=[child]))
        Right.new("optional", Args(path=lift(args.note or "none")))
        Right.new("derived", Args(path=lift(child.id.apply(lambda id: id.upper()))))
        self.size = child.outputs.apply(lambda state: state.size)
        self.label = Output.from_input("a plain value")
        self.child = Output.from_input(child)
        part = Part.new("part", PartArgs(title=child.id, source=lift(child)))
        self.size = part.size
        print(Right.new("keywords", path=args.title).size)
        Right.new("more", Args(path=lift("plain"), note=lift(args.note), names=lift(args.names)))
        Right.new("each", Args(path="a", note=lift(self.label), names=[lift(args.title), lift(self.label)]))

        Right.new("a", Args(path="a", pth="b"))  # wrong: a misspelt input
        Right.new("b", Args())  # wrong: a missing input
        Right.new("c", Args(path=3))  # wrong: a mistyped input
        Right.new("d", Args(path=lift(args.count)))  # wrong: a mistyped Output
        Right.new("d", Args(path=lift(self.size)))  # wrong: a mistyped output of its own
        Right.new("e", Args(path=args.title))  # wrong: an Input that is not lifted
        Right.new("f", State(size=1))  # wrong: another class
        Right.new("g", Args(path="a"), path="b")  # wrong: both forms
        Right.new("h", Args(path=lift(args.note)))  # wrong: it may be None
        Part.new("i", PartArgs(title="a", cuont=2))  # wrong: a component's misspelt input
        Part.new("j", PartArgs(title=self.size))  # wrong: a component's mistyped input
        Part.new("k", Args(path="a"))  # wrong: not the component's inputs
        child.outputs.apply(lambda state: state.sise)  # wrong: a misspelt field of the state
        print(child.sise)  # wrong: a misspelt output
        print(part.sise)  # wrong: a component's misspelt output
        self.label = part.size  # wrong: a mistyped output
