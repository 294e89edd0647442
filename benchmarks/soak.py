"""Sends a real plugin process a long run of calls, and prints its memory, threads and file descriptors on the way.

python -m benchmarks.soak [--calls N] [--constructs N] [--rounds N]
"""

import argparse
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import grpc

from purvey._runtime.threads import IDLE_SECONDS
from tests.sdk.server.launched import THING, launched, request
from tests.support.plugin import SIGNATURE, secret

IN_FLIGHT = 16


class Usage(NamedTuple):
    megabytes: float
    threads: int
    descriptors: int


def _mix(number):
    """One of each call, and whether it should fail. Names and secrets never repeat, so caching them shows as a leak."""
    old = {"text": "old", "password": secret(f"password-{number}"), "tree": {"next": {"size": number}}}
    new = old | {"text": "new", "data": {f"key-{number}-{index}": "x" * 100 for index in range(20)}}
    about = {"urn": f"{THING}-{number}"}
    change = {**about, "id": "a", "olds": old, "oldInputs": old, "news": new}
    return [
        ("Check", {**about, "news": new}, False),
        ("Check", {**about, "news": {"text": 1}}, False),
        ("Diff", change, False),
        ("Create", {**about, "properties": old | {"text": "log"}}, True),  # Its ID is a secret.
        ("Create", {**about, "properties": {"text": "plain"}}, False),
        ("Create", {**about, "properties": old | {"text": "fail"}}, True),
        ("Read", {**about, "id": "a", "properties": old, "inputs": old}, False),
        ("Update", {**change, "timeout": 600}, False),
        ("Delete", {**about, "id": "gone", "properties": old, "oldInputs": old}, False),
        ("Invoke", {"tok": "steady:index:length", "args": {"text": "abc"}}, False),
        ("Check", {**about, "news": {"data": {SIGNATURE: "unheard of"}}}, True),
    ]


def _send(plugin, method, fields, fails):
    if method == "Construct":
        assert plugin.construct(**fields).state["text"] == "a"
        return
    try:
        plugin.send(method, request(method, **fields))
    except grpc.RpcError as error:
        assert fails and error.code() in (grpc.StatusCode.UNKNOWN, grpc.StatusCode.INVALID_ARGUMENT), error
    else:
        assert not fails, method


def usage(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    descriptors = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return Usage(int(status["VmRSS"].split()[0]) / 1024, int(status["Threads"]), descriptors)


def rounds(plugin, calls, constructs):
    """Yields after each round of that many calls, with the Constructs spread among them."""
    mixed = itertools.chain.from_iterable(map(_mix, itertools.count()))
    groups = (("Construct", {"name": f"group-{number}"}, False) for number in itertools.count())
    with ThreadPoolExecutor(IN_FLIGHT) as senders:
        while True:
            work = list(itertools.islice(mixed, calls))
            for index in range(constructs):
                work.insert(index * (calls + constructs) // constructs, next(groups))
            list(senders.map(lambda item: _send(plugin, *item), work))
            yield


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--constructs", type=int, default=2_000)
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    calls, constructs = options.calls // options.rounds, options.constructs // options.rounds
    print("| Calls | Constructs | Resident MB | Threads | Descriptors |\n|---|---|---|---|---|")
    with launched() as plugin:
        plugin.configure()
        for done, _ in zip(range(1, options.rounds + 1), rounds(plugin, calls, constructs), strict=False):
            time.sleep(IDLE_SECONDS + 1)
            now = usage(plugin.process.pid)
            cells = f"{done * calls:,}", f"{done * constructs:,}", f"{now.megabytes:.1f}", now.threads, now.descriptors
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
