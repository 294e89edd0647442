"""Components for running many at once."""

import asyncio
import gc
import threading
import time

import pulumi_other as other
from pulumi import Output

from purvey import Component, Model, Router

router = Router()

_meetings: dict[int, threading.Barrier] = {}


class NestArgs(Model):
    depth: int


@router.component
class Nest(Component[NestArgs]):
    innermost: Output[str]

    def construct(self, args: NestArgs) -> None:
        name = self.context.name
        self.innermost = Nest.new(f"{name}-in", depth=args.depth - 1).innermost if args.depth else name


class GuestArgs(Model):
    party: int


@router.component
class Guest(Component[GuestArgs]):
    """Blocks until the whole party is inside `construct`. Then all are first to use a module of an SDK."""

    def construct(self, args: GuestArgs) -> None:
        _meetings.setdefault(args.party, threading.Barrier(args.party)).wait(120)
        other.deep.Part(f"{self.context.name}-part", value=self.context.name)


class Census(Model):
    threads: int
    loops: int
    channels: int


def _count():
    gc.collect()
    kinds = [(type(found), found) for found in gc.get_objects()]
    return Census(
        threads=threading.active_count(),
        loops=sum(issubclass(kind, asyncio.BaseEventLoop) and not found.is_closed() for kind, found in kinds),
        channels=sum(kind.__module__ == "grpc._channel" and kind.__name__ == "Channel" for kind, _ in kinds),
    )


@router.function
def census(threads: int, after: list[str]) -> Census:
    """What the process holds, once idle threads have had time to end and leave at most `threads`."""
    deadline = time.monotonic() + 60
    while threading.active_count() > threads and time.monotonic() < deadline:
        time.sleep(0.2)
    return _count()
