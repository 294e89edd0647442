"""Base classes in a module of their own, with postponed annotations and names that the subclasses' module lacks."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal as Money
from typing import NotRequired, TypedDict

import pulumi

from purvey import Model


class BaseModel(Model):
    price: Money
    """What it costs."""
    label: pulumi.Input[str]


@dataclass
class BaseData:
    price: Money


class BaseDict(TypedDict):
    price: Money
    """What it costs."""
    note: NotRequired[pulumi.Input[str]]


class Forward(Model):
    rule: Rule


class Rule(Model):
    port: int
