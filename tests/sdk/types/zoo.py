"""A provider that uses every kind of type. Each handler insists on real instances, and echoes them."""

import dataclasses
import enum
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from ipaddress import IPv4Network, IPv6Address
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NewType, Optional, Required, TypedDict, TypeVar, Union
from uuid import UUID

import pydantic
from pulumi import Output
from pydantic import Field
from typing_extensions import TypeAliasType

sys.path.insert(0, str(Path(__file__).parents[3]))

from purvey import Archive, Asset, Component, Input, Model, Provider, Reference, Resource, method
from tests.sdk.types import zoo_bases

provider = Provider("zoo", version="1.2.0rc1")

V = TypeVar("V")
UserId = NewType("UserId", int)
Tier = TypeAliasType("Tier", Literal["free", "paid-plan", "it's", "12h", ""])
Pairs = TypeAliasType("Pairs", dict[str, list[V]], type_params=(V,))


class Color(enum.Enum):
    """A colour."""

    DARK_RED = "dark-red"
    """Like wine."""
    BLUE = "blue"
    """Deprecated: use dark red."""


class Level(enum.IntEnum):
    LOW = 1
    HIGH = -2


class Ratio(float, enum.Enum):
    HALF = 0.5
    WHOLE = 1


class Child(zoo_bases.BaseModel):
    max_size: int = 3


@dataclass
class Data(zoo_bases.BaseData):
    tag_list: list[str] = dataclasses.field(default_factory=list)


class Entry(zoo_bases.BaseDict, total=False):
    must_have: Required[int]
    may_have: int


class Plain(pydantic.BaseModel):
    inner_name: Input[str]
    data: Data | None = None


@pydantic.dataclasses.dataclass(frozen=True)
class Point:
    x_pos: int


class Node(Model):
    node_name: str
    children: list["Node"] = []


class Branch(TypedDict):
    sub_branch: "Branch | None"


class Box(Model, Generic[V]):
    boxed_item: V


@dataclass
class Bag(Generic[V]):
    bag_items: list[V]


class Cat(Model):
    kind: Literal["cat"] = "cat"
    life_count: int


class Dog(TypedDict):
    kind: Literal["dog"]
    good_boy: bool


class Circle(Model):
    radius: float


@dataclass
class Square:
    side: float


class Zoo(Model):
    text: str
    whole: int
    real: float
    flag: bool
    anything: Any
    json_value: pydantic.JsonValue
    a_list: list[int]
    a_sequence: Sequence[str]
    a_tuple: tuple[int, ...]
    a_pair: tuple[str, int]
    a_set: set[str]
    a_frozenset: frozenset[Point]
    a_deque: deque[int]
    a_map: dict[str, Child]
    a_mapping: Mapping[Color, int]
    by_number: dict[int, str]
    child: Child
    data: Data
    entry: Entry
    plain: Plain
    node: Node
    branch: Branch
    box: Box[Child]
    bag: Bag[date]
    absent_a: Optional[int]  # noqa: UP045
    absent_b: Union[int, None] = None  # noqa: UP007
    present: "int | None" = None
    user_id: UserId
    tier: Tier
    pairs: Pairs[Color]
    color: Color
    level: Level
    ratio: Ratio
    mode: Literal[1, 2]
    constant: Literal["only"] = "only"
    either: list[int | str | list[bool]]
    open_color: list[Color | str]
    when_or_text: list[date | str]
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]]
    shapes: list[Circle | Square]
    moment: datetime
    day: date
    clock: time
    span: timedelta
    uuid: UUID
    path: Path
    url: pydantic.HttpUrl
    network: IPv4Network
    address: pydantic.IPvAnyAddress
    money: Decimal
    raw: bytes
    binary: pydantic.Base64Bytes
    port: Annotated[int, Field(gt=0)] = 80
    s3_bucket: str
    ipv4_address: str
    k8s_name: str
    lambda_: str
    renamed: str = Field(alias="theURL")


CHILD = {"price": "1.50", "label": "l", "maxSize": 3}
WIRE = {
    "text": "naïve ☃",
    "whole": 2**53 - 1,
    "real": 3,
    "flag": True,
    "anything": {"snake_key": [1, 2.5, "x", {"camelKey": False}]},
    "jsonValue": {"a_b": [1]},
    "aList": [1, 2],
    "aSequence": ["a"],
    "aTuple": [3, 4],
    "aPair": ["a", 1],
    "aSet": ["a", "b"],
    "aFrozenset": [{"xPos": 1}, {"xPos": 2}],
    "aDeque": [5],
    "aMap": {"snake_key": CHILD},
    "aMapping": {"blue": 1},
    "byNumber": {"7": "seven"},
    "child": CHILD,
    "data": {"price": "2", "tagList": ["t"]},
    "entry": {"price": "3", "mustHave": 1},
    "plain": {"innerName": "n", "data": {"price": "4", "tagList": []}},
    "node": {"nodeName": "a", "children": [{"nodeName": "b", "children": []}]},
    "branch": {"subBranch": {}},
    "box": {"boxedItem": CHILD},
    "bag": {"bagItems": ["2020-01-02"]},
    "present": 0,
    "userId": 9,
    "tier": "paid-plan",
    "pairs": {"k": ["dark-red"]},
    "color": "dark-red",
    "level": -2,
    "ratio": 0.5,
    "mode": 2,
    "constant": "only",
    "either": [1, "1", [True]],
    "openColor": ["blue", "mauve"],
    "whenOrText": ["2020-01-02", "soon"],
    "pets": [{"kind": "cat", "lifeCount": 9}, {"kind": "dog", "goodBoy": True}],
    "shapes": [{"side": 2}, {"radius": 1.5}],
    "moment": "2020-01-02T03:04:05Z",
    "day": "2020-01-02",
    "clock": "03:04:05",
    "span": "PT1H30M",
    "uuid": "12345678-1234-5678-1234-567812345678",
    "path": str(Path("a/b")),
    "url": "https://example.com/x",
    "network": "10.0.0.0/8",
    "address": "::1",
    "money": "0.10",
    "raw": "hé",
    "binary": "AP8=",
    "port": 80,
    "s3Bucket": "s",
    "ipv4Address": "i",
    "k8sName": "k",
    "lambda": "l",
    "theURL": "u",
}

child = Child(price=Decimal("1.50"), label="l")
EXPECTED = {
    "text": "naïve ☃",
    "whole": 2**53 - 1,
    "real": 3.0,
    "flag": True,
    "anything": {"snake_key": [1, 2.5, "x", {"camelKey": False}]},
    "json_value": {"a_b": [1]},
    "a_list": [1, 2],
    "a_sequence": ["a"],
    "a_tuple": (3, 4),
    "a_pair": ("a", 1),
    "a_set": {"a", "b"},
    "a_frozenset": frozenset({Point(1), Point(2)}),
    "a_deque": deque([5]),
    "a_map": {"snake_key": child},
    "a_mapping": {Color.BLUE: 1},
    "by_number": {7: "seven"},
    "child": child,
    "data": Data(Decimal(2), ["t"]),
    "entry": {"price": Decimal(3), "must_have": 1},
    "plain": Plain(inner_name="n", data=Data(Decimal(4))),
    "node": Node(node_name="a", children=[Node(node_name="b")]),
    "branch": {"sub_branch": {"sub_branch": None}},
    "box": Box[Child](boxed_item=child),
    "bag": Bag([date(2020, 1, 2)]),
    "absent_a": None,
    "absent_b": None,
    "present": 0,
    "user_id": 9,
    "tier": "paid-plan",
    "pairs": {"k": [Color.DARK_RED]},
    "color": Color.DARK_RED,
    "level": Level.HIGH,
    "ratio": Ratio.HALF,
    "mode": 2,
    "constant": "only",
    "either": [1, "1", [True]],
    "open_color": [Color.BLUE, "mauve"],
    "when_or_text": [date(2020, 1, 2), "soon"],
    "pets": [Cat(life_count=9), {"kind": "dog", "good_boy": True}],
    "shapes": [Square(2.0), Circle(radius=1.5)],
    "moment": datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC),
    "day": date(2020, 1, 2),
    "clock": time(3, 4, 5),
    "span": timedelta(minutes=90),
    "uuid": UUID("12345678-1234-5678-1234-567812345678"),
    "path": Path("a/b"),
    "url": pydantic.HttpUrl("https://example.com/x"),
    "network": IPv4Network("10.0.0.0/8"),
    "address": IPv6Address("::1"),
    "money": Decimal("0.10"),
    "raw": "hé".encode(),
    "binary": b"\x00\xff",
    "port": 80,
    "s3_bucket": "s",
    "ipv4_address": "i",
    "k8s_name": "k",
    "lambda_": "l",
    "renamed": "u",
}


def identical(a, b):
    """Equal, and of the same class at every depth: 3 is not 3.0, and a dict is no model."""
    if type(a) is not type(b):
        return False
    if isinstance(a, pydantic.BaseModel) or dataclasses.is_dataclass(a):
        return identical(dict(vars(a)), dict(vars(b)))
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(identical(a[key], b[key]) for key in a)
    return len(a) == len(b) and all(map(identical, a, b)) if isinstance(a, list | tuple | deque) else a == b


def real(zoo):
    assert isinstance(zoo, Zoo), type(zoo)
    wrong = {name: getattr(zoo, name) for name, value in EXPECTED.items() if not identical(getattr(zoo, name), value)}
    assert not wrong, wrong
    return zoo


@provider.config
class Config(Model):
    zoo: Zoo | None = None


@provider.resource
class Target(Resource[Circle]):
    def create(self, args):
        return "target-id", args


class EchoArgs(Model):
    zoo: Zoo
    asset: Asset
    archive: Archive
    target: Target
    typed_target: Reference[Target]


@provider.resource
class Echo(Resource[EchoArgs]):
    def create(self, args):
        real(args.zoo)
        assert args.asset.read_bytes() == b"content" and args.archive.assets["a.txt"].text == "inside"
        assert (
            args.target == args.typed_target and args.target.id == "target-id" and args.target.urn.endswith("::target")
        )
        return "echo-id", args

    def read(self, id, state):
        real(state.zoo)
        return state

    def delete(self, id, state):
        real(state.zoo)
        assert state.asset.hash and state.target.id == "target-id"


class KeeperArgs(Model):
    plain: Zoo
    eventual: Input[Zoo]


@provider.component
class Keeper(Component[KeeperArgs]):
    first: Output[Zoo]
    second: Output[Zoo]

    def construct(self, args):
        self.first = Output.from_input(real(args.plain))
        self.second = args.eventual.apply(real)

    @method
    def again(self, zoo: Zoo) -> Box[Zoo]:
        real(zoo)
        return self.first.apply(lambda first: Box[Zoo](boxed_item=real(first)))


@provider.function
def echo_all(config: Config, zoo: Zoo) -> Box[Zoo]:
    real(config.zoo)
    return Box[Zoo](boxed_item=real(zoo))


if __name__ == "__main__":
    provider.main()
