"""The work of an update grows no faster than its values. Work is counted in function calls, so load cannot sway it."""

import cProfile
import pstats
from typing import Literal

import pytest

from purvey import Model
from tests.support.served import Served


class Either(Model):
    op: Literal["or"]
    terms: list["Either | Negation | str"]


class Negation(Model):
    op: Literal["not"]
    term: "Either | Negation | str"


class Args(Model):
    condition: Either | Negation | str


def deep(size, leaf):
    return {"op": "or", "terms": [deep(size - 1, leaf), "other"]} if size else leaf


def deep_and_changed_at_each_level(size, leaf):
    return {"op": "or", "terms": [deep_and_changed_at_each_level(size - 1, leaf), *leaf]} if size else leaf


def wide(size, leaf):
    return {"op": "or", "terms": [{"op": "not", "term": f"{leaf}-{n}"} for n in range(size)]}


def calls(make, size):
    served, profile = Served(Args), cProfile.Profile()
    served.up({"condition": make(size, "a")})
    assert profile.runcall(served.up, {"condition": make(size, "bc")}).action == "update"
    assert profile.runcall(served.refresh).action == "same"
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("make", [deep, deep_and_changed_at_each_level, wide])
def test_a_recursive_union_four_times_as_large_takes_about_four_times_the_work(make):
    assert 2 < calls(make, 28) / calls(make, 7) < 6  # Quadratic work would come near 16.
