"""Defines the benchmarks, which are the rows of the printed tables.

Each row has two runs, and limits on what the first run may cost as a multiple of the second.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from benchmarks import builds, calls, deployments, growth, listing
from benchmarks.workspace import SIDES

GROWTH = 12
"""Ten times the work may cost at most this many times as much."""


class Row(NamedTuple):
    title: str
    runs: list[Callable[[], dict[str, float]]]
    limits: dict[str, float | None]
    rounds: int
    warm_up: list[Callable[[], object]]
    """These run once beforehand, so that no measured run has to compile Python's bytecode or read it from disk."""


def _groups(workspace, **size):
    return [partial(deployments.components, workspace, side, **size) for side in SIDES]


def parallel(workspace, tiny):
    count, children, seconds = (2, 2, 0.1) if tiny else (20, 10, 1)
    runs = _groups(workspace, count=count, children=children, seconds=seconds, flags=["--parallel", "256"])
    title = f"`up --parallel 256`, {count} components of {children} children that take {seconds} s"
    return Row(title, runs, {"time": 0.15}, 2, _groups(workspace, count=1, children=1, seconds=0))


def construct(workspace, tiny):
    count, children = (2, 2) if tiny else (50, 10)
    runs = _groups(workspace, count=count, children=children, seconds=0)
    title = f"Construct, {count} components of {children} instant children"
    return Row(title, runs, {"CPU": 0.9}, 3, _groups(workspace, count=1, children=1, seconds=0))


def _launches(workspace, commands):
    count = len(workspace.schema["resources"])
    return [partial(calls.launch, command, workspace.env, count, calls.bucket()) for command in commands]


def launch(workspace, tiny):
    runs = _launches(workspace, [workspace.source(f"resources_{side}") for side in SIDES])
    limits = {"time": None, "memory": 1.0, "time with a first Check": 1.05}
    return Row("Launch to first GetSchema, from source", runs, limits, 21, runs)


def built(workspace, tiny):
    runs = _launches(workspace, map(workspace.built, SIDES))
    return Row("Launch to first GetSchema, built", runs, {"time": 0.5, "time with a first Check": 1.0}, 21, runs)


def _preview(count, limit, rounds):
    def row(workspace, tiny):
        size = min(count, 2) if tiny else count
        runs = [deployments.previews(workspace, workspace.built(side), size) for side in SIDES]
        title = f"A whole `pulumi preview` of {size} new resource{'s' * (size > 1)}, built"
        return Row(title, runs, {"time": limit}, rounds, runs)

    return row


def _check(workspace, side, case, count, in_flight=1):
    command, options = workspace.source(f"resources_{side}"), {"calls": count, "in_flight": in_flight}
    return partial(calls.check, command, workspace.env, case, validates=side == "purvey", **options)


def _check_warm_up(workspace):
    return [_check(workspace, side, calls.bucket(), 1) for side in SIDES]


def small(workspace, tiny):
    runs = [_check(workspace, side, calls.bucket(), 300 if tiny else 3000, 32) for side in SIDES]
    return Row("Check of a small resource, 32 in flight", runs, {"CPU": 1.0}, 5, _check_warm_up(workspace))


def large(workspace, tiny):
    rules = 20 if tiny else 2000
    runs = [_check(workspace, side, calls.firewall(rules), 8) for side in SIDES]
    return Row(f"Check of {rules:,} nested rules", runs, {"time": 0.3}, 5, _check_warm_up(workspace))


def payload(workspace, tiny):
    rules = 5 if tiny else 2000
    runs = [_check(workspace, "purvey", calls.firewall(count), 4) for count in (10 * rules, rules)]
    title = f"Check of {10 * rules:,} and {rules:,} rules"
    return Row(title, runs, {"time": GROWTH, "memory": GROWTH}, 3, _check_warm_up(workspace))


def types(workspace, tiny):
    routers, each = (2, 1) if tiny else (100, 20)
    case = "m0", "Thing0", {"name": "one", "limits": {"high": 9}}
    runs = [partial(calls.first_check, workspace.many_types(n, each), workspace.env, *case) for n in (routers, 1)]
    title = f"Launch, Configure and a first Check, {routers * each:,} types in {routers} routers and {each} types"
    return Row(title, runs, {"time": 1.15, "CPU": None, "memory": 1.25}, 21, runs)


def schema(workspace, tiny):
    few, each = (1, 1) if tiny else (10, 20)
    runs = [partial(calls.launch, workspace.many_types(n, each), workspace.env, n * each) for n in (10 * few, few)]
    title = f"Launch to first GetSchema from source, {10 * few * each:,} and {few * each} resource types"
    return Row(title, runs, {"time": GROWTH, "memory": GROWTH}, 3, runs)


def stack(workspace, tiny):
    few = 1 if tiny else 200
    runs = [partial(deployments.buckets, workspace, count) for count in (10 * few, few)]
    title = f"`up` of {10 * few:,} and {few} resources"
    return Row(title, runs, {"CPU": GROWTH, "memory": GROWTH}, 2, [partial(deployments.buckets, workspace, 1)])


def rest(workspace, tiny):
    count = 3 if tiny else 200
    runs = [partial(listing.refresh, workspace, count, held) for held in (count, 1)]
    title = f"`refresh` of {count} REST objects and of one, in a list of {count} with {listing.PAGE} to a page"
    return Row(title, runs, {"requests": 10}, 2, [])


def build(workspace, tiny):
    runs = [builds.with_boto3(workspace, released=released) for released in (False, True)]
    return Row(
        "`purvey build` with boto3 and a warm cache, against 0.1.0", runs, {"time": 0.3, "CPU": None}, 2, runs[:1]
    )


def archive(workspace, tiny):
    runs = [partial(builds.largest_archive, workspace), lambda: {"size": 35}]
    return Row("The largest archive of a provider with no components, against the limit", runs, {"size": 1.0}, 1, [])


def _growth(case, size, title):
    """A row for a create, a preview, an update that changes every element, and a refresh."""

    def row(workspace, tiny):
        few = min(size, 4) if tiny else size
        runs = [partial(growth.life, case, count) for count in (10 * few, few)]
        return Row(title.format(f"{10 * few:,} and {few:,}"), runs, {"CPU": GROWTH}, 3, runs[1:])

    return row


AGAINST_PEER = {row.__name__: row for row in (parallel, construct, launch, built, small, large)} | {
    "preview": _preview(1, 0.9, 9),
    "preview200": _preview(200, 0.95, 5),
}
BUILDS = {row.__name__: row for row in (build, archive)}
AGAINST_A_TENTH = {row.__name__: row for row in (payload, types, schema, stack, rest)} | {
    "factories": _growth("generated", 1000, "A list of {} models whose default is a new UUID"),
    "records": _growth("rows", 300, "A set of {} records"),
    "networks": _growth("networks", 500, "A set of {} IPv4 networks"),
    "secret": _growth("password", 100_000, "200 log lines beside a secret of {} characters"),
    "union": _growth("condition", 6, "`And`, `Or`, `Not` or `str`, nested {} levels deep"),
}
