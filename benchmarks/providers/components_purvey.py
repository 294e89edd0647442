"""A component of as many children as it is asked for."""

from children_sdk import Child
from pulumi import Output

from purvey import Component, Input, Model, Provider

provider = Provider("bench", version="0.1.0")


class GroupArgs(Model):
    label: Input[str]
    children: int
    seconds: Input[float]


@provider.component
class Group(Component[GroupArgs]):
    addresses: Output[list[str]]

    def construct(self, args: GroupArgs) -> None:
        names = [f"{self.context.name}-{index}" for index in range(args.children)]
        children = [Child(name, label=args.label, seconds=args.seconds) for name in names]
        self.addresses = Output.all(*(child.address for child in children))


if __name__ == "__main__":
    provider.main()
