"""Measures work whose cost could grow faster than its size. Each case runs in this process, through the harness."""

import gc
import logging
import time
import uuid
from ipaddress import IPv4Network
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from purvey import Model, Provider, Replace, Resource, Secret
from purvey.testing import Harness

LOG_LINES = 100


class Generated(Model):
    name: str
    token: uuid.UUID = Field(default_factory=uuid.uuid4)


class Row(Model):
    model_config = ConfigDict(frozen=True)
    name: Annotated[str, Replace()]
    port: int


class And(Model):
    terms: list["And | Or | Not | str"]
    op: Literal["and"]


class Or(Model):
    terms: list["And | Or | Not | str"]
    op: Literal["or"]


class Not(Model):
    term: "And | Or | Not | str"
    op: Literal["not"]


class Args(Model):
    generated: list[Generated] = []
    rows: frozenset[Row] = frozenset()
    networks: set[IPv4Network] = set()
    password: Secret[str] | None = None
    condition: And | Or | Not | str = ""


provider = Provider("growth")


@provider.resource
class Thing(Resource[Args]):
    def create(self, args):
        return "thing", self.update("thing", args, args)

    def read(self, id, state):
        return state

    def update(self, id, args, state):
        for line in range(LOG_LINES if args.password else 0):
            logging.warning("line %d", line)
        return args


def _condition(depth, leaf):
    """`depth` counts nested objects and lists, as the limit on inputs does."""
    return {"terms": [_condition(depth - 2, leaf), "other"], "op": "or"} if depth > 0 else leaf


CASES = {
    "generated": lambda size, run: [{"name": f"{n}-{run}"} for n in range(size)],
    "rows": lambda size, run: [{"name": f"row-{n}", "port": run} for n in range(size)],
    "networks": lambda size, run: [f"{10 + run}.{n // 256}.{n % 256}.0/24" for n in range(size)],
    "password": lambda size, run: f"{run} &é" * (size // 4),
    "condition": lambda size, run: _condition(size, f"leaf-{run}"),
}
"""For each input, its value of a given size in the first and in the second run."""


def life(case, size):
    """The CPU time of a create, then a preview and an update that change every element, and then a refresh."""
    first, second = ({case: CASES[case](size, run)} for run in (0, 1))
    with Harness(provider) as harness:
        gc.collect()
        gc.disable()  # A real plugin seldom collects garbage, but this process would do so often.
        started = time.process_time()
        steps = harness.up(Thing, first), harness.preview(Thing, second), harness.up(Thing, second)
        refreshed = harness.refresh(Thing)
        used = time.process_time() - started
        gc.enable()
    assert [step.action for step in (*steps, refreshed)] == ["create", "update", "update", "same"]
    return {"CPU": used}
