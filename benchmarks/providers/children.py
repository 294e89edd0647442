"""The plugin that creates the children of the benchmark's components, for both purvey and its peer."""

import asyncio

from purvey import Model, Provider, Resource

provider = Provider("children", version="0.1.0")


class ChildArgs(Model):
    label: str
    seconds: float


class ChildState(ChildArgs):
    address: str


@provider.resource
class Child(Resource[ChildArgs, ChildState]):
    async def create(self, args: ChildArgs) -> tuple[str, ChildState]:
        await asyncio.sleep(args.seconds)
        return args.label, ChildState(**dict(args), address=f"child://{args.label}")


if __name__ == "__main__":
    provider.main()
