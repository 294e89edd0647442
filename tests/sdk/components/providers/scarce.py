"""Components in a process that has few threads and descriptors. `THREADS` and `DESCRIPTORS` say how few."""

import os
import resource
import threading

import pulumi

from purvey import Component, Model, Provider

provider = Provider("scarce", version="0.1.0")


class CountArgs(Model):
    count: int


@provider.component
class Wide(Component[CountArgs]):
    def construct(self, args: CountArgs) -> None:
        for index in range(args.count):
            pulumi.CustomResource("other:index:Thing", f"{self.context.name}-{index}", {"value": "v"})


@provider.component
class Deep(Component[CountArgs]):
    """Each level waits for the next, so all are open at once."""

    def construct(self, args: CountArgs) -> None:
        if args.count > 1:
            Deep.new(f"level{args.count - 1}", count=args.count - 1)


def start(thread, usual=threading.Thread.start):
    """Fails as Python does at the system's limit, which itself does not bind root."""
    if threading.active_count() >= int(os.environ.get("THREADS", 10_000)):
        raise RuntimeError("can't start new thread")
    usual(thread)


if __name__ == "__main__":
    threading.Thread.start = start
    if "DESCRIPTORS" in os.environ:
        resource.setrlimit(resource.RLIMIT_NOFILE, tuple(map(int, os.environ["DESCRIPTORS"].split())))
    provider.main()
