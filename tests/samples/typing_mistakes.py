"""For the type checkers alone, which must report exactly the lines marked as wrong."""

from collections.abc import AsyncIterator
from typing import Any

from purvey import Component, Diff, Model, Provider, Resource

provider = Provider("mistakes")


class Args(Model):
    path: str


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
    def create(self, args: Args) -> State:  # wrong: no ID
        raise NotImplementedError

    async def read(self, id: str, state: State | None) -> Args | None:  # wrong: not the state
        raise NotImplementedError

    def update(self, id: str, args: Args, state: State) -> None:  # wrong: no state
        raise NotImplementedError

    def list_ids(self) -> list[State]:  # wrong: not IDs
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
