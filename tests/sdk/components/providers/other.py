"""Another package, which components use through its generated SDK."""

import time
from pathlib import Path

from purvey import Model, Provider, ProviderError, Resource, method

provider = Provider("other", version="0.1.0")


@provider.config
class Config(Model):
    region: str = "default-region"


class ThingArgs(Model):
    value: str


class ThingState(ThingArgs):
    region: str


class Place(Model):
    region: str


@provider.resource
class Thing(Resource[ThingArgs, ThingState]):
    config: Config

    def create(self, args: ThingArgs) -> tuple[str, ThingState]:
        if args.value == "refuse":
            raise ProviderError("this thing cannot be made")
        if args.value.startswith("gate "):
            gate = Path(args.value.removeprefix("gate "))
            (gate / "entered").touch()
            while not (gate / "open").exists():
                time.sleep(0.05)
        return self.context.name, ThingState(value=args.value, region=self.config.region)

    def read(self, id: str, state: ThingState | None) -> ThingState:
        return state or ThingState(value=f"found {id}", region=self.config.region)

    def update(self, id: str, args: ThingArgs, state: ThingState) -> ThingState:
        return self.create(args)[1]

    @method
    def locate(self, state: ThingState) -> Place:
        return Place(region=state.region)


@provider.resource(module="deep")
class Part(Resource[ThingArgs]):
    """In a module of its own, which the SDK loads at first use."""

    def create(self, args: ThingArgs) -> tuple[str, ThingArgs]:
        return self.context.name, args


@provider.type(module="deep")
class Window(Model):
    first_port: int
    label: str


class GateArgs(Model):
    window: Window


@provider.resource(module="deep")
class Gate(Resource[GateArgs]):
    def create(self, args: GateArgs) -> tuple[str, GateArgs]:
        return self.context.name, args


@provider.function
def where(config: Config) -> Place:
    return Place(region=config.region)


if __name__ == "__main__":
    provider.main()
