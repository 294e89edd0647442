"""Plays one seed against the fake REST server, and judges the five guarantees by what the server really holds.

Run it for longer with `python -m tests.simulation.rest_runs FIRST_SEED COUNT`.
"""

import copy
import json
import random
import sys
from collections import Counter

import httpx

from purvey.testing import Harness, OperationFailed
from tests.simulation.rest_provider import provider_with, settings_for
from tests.simulation.rest_server import MASK, Habits, Server

STEPS = 14
FAULT_RATE = 0.04
DEFAULTS = {"title": "", "zone": "north", "size": 1, "enabled": True, "tags": [], "users": []}


class Run:
    """One stack with one resource, beside objects that belong to others."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.habits = Habits.draw(self.random)
        self.server = Server(self.habits)
        self.strangers = {}
        for _ in range(self.random.randrange(5)):
            self.add_stranger()
        provider, self.thing = provider_with(settings_for(self.habits))
        self.client = self.server.client()
        self.harness = Harness(provider, clients={httpx.Client: self.client})
        self.program = {"name": "mine"}
        self.applied = None
        """The program of the last `up` that succeeded, while the stack holds a resource."""
        self.left_alone = {}
        """The values that others have given to our object, where the program has no say."""
        self.secrets = set()
        self.history = [self.habits]
        self.tally = Counter()

    def play(self):
        with self.harness:
            try:
                for _ in range(STEPS):
                    actions = [self.up] * 5 + [self.meddle] * 2 + [self.drift, self.vanish, self.destroy]
                    self.random.choice(actions if self.applied else [self.up])()
                if self.applied:
                    self.destroy()
            except BaseException as failure:
                failure.add_note("\n".join(map(str, self.history)))
                raise
        return self.tally

    def ours(self):
        return {serial: thing for serial, thing in self.server.live.items() if serial not in self.strangers}

    def add_stranger(self, name=None):
        thing = self.server.add({"name": name or f"theirs-{len(self.server.things)}", "title": "theirs"})
        self.strangers[len(self.server.things)] = copy.deepcopy(thing)

    def step(self, action, *arguments, fault=None):
        """Runs one operation. Returns its step, or None if it failed, which only a fault excuses."""
        self.history.append((action.__name__, copy.deepcopy(arguments), fault and fault.__name__))
        server, step = self.server, None
        if fault:
            fault(self)
        try:
            step = action(self.thing, *arguments)
            said = f"{step.id} {step.logs}"
        except OperationFailed as failure:
            said = f"{failure} {failure.logs}"
            self.history.append(str(failure))
            assert fault, f"ordinary work was refused: {failure}"
        server.before, server.after, server.failing = lambda _: None, lambda _, response: response, False
        self.client.base_url = "http://api.test/v1"
        self.tally.update(steps=1, succeeded=step is not None)
        if step:
            assert not server.busy, "Applied: the operation ended before the server had finished"
        server.rest()
        assert not [it for it in (*self.secrets, "token-of", "secret-of") if it in said], f"Secret: {said}"
        assert all(server.things[serial] == it for serial, it in self.strangers.items()), (
            "Owned: a stranger was touched"
        )
        assert MASK not in json.dumps(server.things), "Steady: a mask was written back"
        return step

    def fault(self, *faults):
        return self.random.choice(faults) if self.random.random() < FAULT_RATE else None

    def edit(self):
        pick, program = self.random.choice, self.program
        for name in self.random.sample(sorted(EDITS), pick([1, 1, 2, 3])):
            program[name] = EDITS[name](pick, self.secret)
            if program[name] is None:
                del program[name]
        if self.random.random() < 0.15:
            name = pick(["name", "zone"])
            program[name] = f"{name}-{len(self.history)}"

    def secret(self):
        self.secrets.add(value := f"hunter-{len(self.secrets):03}")
        return value

    def up(self):
        earlier, before = copy.deepcopy(self.program), self.ours()
        self.edit()
        faults = (reads_fail_after_a_write, a_write_is_ignored, a_reply_is_lost, the_work_fails)
        fault = self.fault(*faults) if self.applied else None
        rival = self.habits.etag and self.habits.read == "item" and not fault and self.random.random() < 0.3
        if rival:
            somebody_edits_just_before_the_write(self)
        step = self.step(self.harness.up, self.program, fault=fault)
        if step is None:
            self.edit_after(earlier)
            step = self.step(self.harness.up, self.program)
        self.judge(step, before, faulty=bool(fault))

    def edit_after(self, earlier):
        """After a failure, the user may refresh, and may roll the change back."""
        if self.ours() and self.random.random() < 0.5:
            self.step(self.harness.refresh)
        if self.random.random() < 0.5:
            self.program = earlier | {
                key: it for key, it in self.program.items() if key in ("name", "zone", "password")
            }
            self.program |= {"password": earlier["password"]} if "password" in earlier else {}
        # Whether the failed write set these or not, they are the server's to keep.
        self.left_alone = {key: it for key, it in self.left_alone.items() if key != "tier"}

    def judge(self, step, before, faulty):
        ours = self.ours()
        assert len(ours) == 1, f"Kept: the server has {len(ours)} of our objects"
        ((serial, thing),) = ours.items()
        wanted, old = DEFAULTS | self.program, DEFAULTS | (self.applied or {})
        if serial not in before:
            rigid = ["zone", *["name"] * (self.habits.key == "name")]
            assert not before or any(wanted[key] != old[key] for key in rigid), "Steady: replaced with no cause"
            self.left_alone = {}
        for key in ("name", "title", "zone", "size", "enabled", "tags", "tier", "password"):
            assert key not in wanted or thing[key] == wanted[key], f"Applied: {key} is {thing[key]!r}"
        assert thing["note"] == wanted.get("note"), "Applied: note"
        assert thing["net"]["cidr"] == wanted.get("net", {"cidr": "10.0.0.0/8"})["cidr"], "Applied: net"
        users = {user["login"]: user for user in thing["users"]}
        assert users.keys() == {user["login"] for user in wanted["users"]}, "Applied: users"
        for user in wanted["users"]:
            assert users[user["login"]].items() >= user.items(), f"Applied: the user {user['login']}"
        assert thing["status"] == "ready", "Applied: the object is not ready"

        found = left_to_the_server(thing)
        self.left_alone = {key: it for key, it in self.left_alone.items() if key in found and key not in wanted}
        if faulty:
            self.left_alone = {key: it for key, it in self.left_alone.items() if key[0] not in users}
        assert found.items() >= self.left_alone.items(), f"Steady: {self.left_alone} was reset to {found}"

        assert step.id == str(thing["name" if self.habits.named else "id"]) or self.habits.key == "renamable name"
        self.applied = copy.deepcopy(self.program)
        if self.random.random() < 0.4:
            step = self.step(self.harness.refresh)
            assert self.harness.preview(self.thing, self.program).action == "same", "Steady: a refresh made up drift"
        if self.habits.create == "object" or self.habits.jobs:
            kept = step.state.token, step.state.credentials.secret
            assert kept == (thing["token"], thing["credentials"]["secret"]), "Kept: a value that was shown once"
        assert step.state.password == wanted.get("password", step.state.password), "Kept: the password is output stale"

    def meddle(self):
        """Somebody sets the values that the program leaves to the server."""
        ((_, thing),) = self.ours().items()
        mark = f"chosen-{len(self.history)}"
        thing.update(color=mark, **{} if "tier" in self.program else {"tier": mark})
        thing["net"].update(address=mark, mtu=len(self.history))
        for number, user in enumerate(thing["users"]):
            user.update(quota=len(self.history) + number, shell=f"{mark}-{number}")
        self.left_alone = left_to_the_server(thing)
        self.history.append("meddle")

    def drift(self):
        """Somebody empties a value that the program sets. A refresh must show that, and `up` must undo it."""
        ((_, thing),) = (before := self.ours()).items()
        if filled := [key for key in ("title", "size", "enabled", "tags", "note") if thing[key]]:
            key = self.random.choice(filled)
            thing[key] = None if key == "note" else type(thing[key])()
            self.history.append(("drift", key))
            self.step(self.harness.refresh)
            self.judge(self.step(self.harness.up, self.program), before, faulty=False)

    def vanish(self):
        """Somebody deletes our object, and may give its key to an object of their own."""
        ((_, thing),) = self.ours().items()
        thing["deleted"] = True
        self.history.append("vanish")
        if self.random.random() < 0.7:
            self.add_stranger(thing["name"])
            self.program["name"] += "-again"
            if self.random.random() < 0.3 and self.step(self.harness.destroy, fault=the_key_has_passed_on):
                self.applied = None
                return
        assert self.step(self.harness.refresh).action == "delete", "Owned: a stranger was taken for our object"
        self.applied = None

    def destroy(self):
        fault = self.fault(a_write_is_ignored, a_delete_answers_200_with_an_error, the_address_changes, the_work_fails)
        if not fault and self.strangers:
            a_stranger_goes_between_two_pages(self)
        if not self.step(self.harness.destroy, fault=fault):
            self.step(self.harness.destroy)
        assert not self.ours(), "Kept: destroy succeeded, and the object is alive"
        self.applied = None


EDITS = {
    "title": lambda pick, _: pick(["", "one", "two", None]),
    "size": lambda pick, _: pick([0, 2, 3, None]),
    "enabled": lambda pick, _: pick([True, False]),
    "note": lambda pick, _: pick(["a note", "another", None]),
    "tags": lambda pick, _: pick([[], ["a"], ["b", "a"]]),
    "tier": lambda pick, _: pick(["gold", "silver", None, None]),
    "net": lambda pick, _: {"cidr": pick(["10.1.0.0/16", "10.2.0.0/16"])},
    "password": lambda _, secret: secret(),
    "users": lambda pick, secret: [
        {"login": login, "admin": pick([True, False]), "password": secret()}
        for login in pick([[], ["ann"], ["ann", "bob"], ["bob", "ann"], ["cy", "bob", "ann"]])
    ],
}


def left_to_the_server(thing):
    values = {"color": thing["color"], "tier": thing["tier"], "address": thing["net"]["address"]}
    values["mtu"] = thing["net"]["mtu"]
    return values | {(user["login"], key): user[key] for user in thing["users"] for key in ("quota", "shell")}


def is_change(request):
    return request.method in ("PUT", "PATCH", "DELETE")


def reads_fail_after_a_write(run):
    start = len(run.server.requests)

    def before(request):
        written = any(it.method in ("PUT", "PATCH") for it in run.server.requests[start:])
        return httpx.Response(500) if request.method == "GET" and written else None

    run.server.before = before


def a_write_is_ignored(run):
    # No client can tell that a write of nothing but passwords was ignored.
    run.program["title"] = f"title-{len(run.history)}"
    run.server.before = lambda request: httpx.Response(204) if is_change(request) else None


def a_reply_is_lost(run):
    def after(request, response):
        if is_change(request):
            raise httpx.ReadTimeout("late")
        return response

    run.server.after = after


def the_work_fails(run):
    run.server.failing = True


def a_delete_answers_200_with_an_error(run):
    refusal = httpx.Response(200, json={"success": False, "errors": ["it is in use"]})
    run.server.before = lambda request: refusal if request.method == "DELETE" else None


def the_address_changes(run):
    run.client.base_url = "http://elsewhere.test/v1"


def the_key_has_passed_on(run):
    pass


def somebody_edits_just_before_the_write(run):
    def before(request):
        if request.method in ("PUT", "PATCH") and not done:
            done.append(run.meddle())

    done = []
    run.server.before = before


def a_stranger_goes_between_two_pages(run):
    def before(request):
        if request.url.query and request.url.params.get("page") != "1":
            run.server.before = lambda _: None
            serial = min(run.strangers)
            run.server.things[serial]["deleted"] = run.strangers[serial]["deleted"] = True

    run.server.before = before


def play(seeds):
    tally = Counter()
    for seed in seeds:
        try:
            tally += Run(seed).play()
        except BaseException as failure:
            failure.add_note(f"seed {seed}")
            raise
    return tally


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    total = play(range(first, first + count))
    print(f"{count} seeds, {total['steps']} steps, {total['succeeded'] / total['steps']:.1%} succeeded")
