"""A provider for the newest parts of the protocol."""

from typing import Annotated

from pulumi import Output

from purvey import (
    Component,
    Input,
    Model,
    Provider,
    ProviderError,
    Replace,
    Resource,
    RetryLater,
    Secret,
    Unreadable,
    method,
)

provider = Provider("latest", version="1.0.0")


@provider.config
class Config(Model):
    password: Secret[str] | None = None
    port: int = 1


class ItemArgs(Model):
    zone: Annotated[str, Replace()] = "a"
    fault: str = ""
    blob: bytes | None = None


class ItemState(ItemArgs):
    page: str | None = None
    token: Annotated[Secret[str] | None, Unreadable()] = None


@provider.resource
class Item(Resource[ItemArgs, ItemState]):
    def create(self, args):
        if args.fault == "busy":
            raise RetryLater("the zone is full", after=3600)
        state = ItemState(**vars(args), page="p" * 20_000, token="t0ken" * 600)
        if args.fault == "crash":
            self.context.checkpoint("made", state)
            raise ProviderError("no boot: " + "日" * 2000)
        return args.zone, state

    def read(self, id, state):
        return state.model_copy(update={"page": "p" * 20_000, "token": None})

    def update(self, id, args, state):
        if args.fault == "busy":
            raise RetryLater("the item is locked", after=3600)
        return state.model_copy(update=vars(args))

    def delete(self, id, state):
        pass

    @method
    def size(self, state) -> int:
        return len(state.blob or b"")


@provider.function
def reverse(data: bytes) -> bytes:
    return data[::-1]


@provider.function
def refuse() -> str:
    raise ProviderError("no quota: " + "日" * 2000 + " until noon")


class GroupArgs(Model):
    blob: Input[bytes] | None = None


@provider.component
class Group(Component[GroupArgs]):
    def construct(self, args):
        Item.new("constructed", blob=args.blob)

    @method
    def grow(self, zones: list[Input[str]]) -> Output[str]:
        items = [Item.new(f"grown{index}", zone=zone) for index, zone in enumerate(zones)]
        return items[0].zone


class SiteArgs(Model):
    zone: Input[str]
    fault: str = ""


@provider.component
class Site(Component[SiteArgs]):
    zone: Output[str]

    def construct(self, args):
        self.zone = Item.new("child", zone=args.zone, fault=args.fault).zone


if __name__ == "__main__":
    provider.main()
