"""Imitates one run of the engine against the harness's stack, with the calls that the engine would make."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from purvey._codec.renames import moved
from purvey._operations.read import EXISTS
from purvey._values import paths
from purvey._values.model import Properties, SecretValue, Value, secret
from purvey._values.paths import parse_urn
from purvey._values.walk import child, entries, equal, has_unknown
from purvey.testing._hooks import Hooks
from purvey.testing._ledger import Entry, Event, Ledger, in_order
from purvey.testing._plugin import LeftIncomplete, Plugin
from purvey.testing._results import Action, OperationFailed
from purvey.testing._state_migrations import migrate
from purvey.testing._stubs import Stubs
from purvey.testing._values import unmarked


class EngineRun:
    has_real_outputs = False
    """Whether an output that a recorded resource of another package lacks is null, and not one that a stub left out."""

    def __init__(
        self, plugin: Plugin, stubs: Stubs, ledger: Ledger, *, preview: bool = False, origin: str = "", owner: str = ""
    ) -> None:
        """Starts a run.

        `origin` is the URN of the resource that an `up` is for. `owner` names what declares this run's resources when
        there is no origin, such as a method.
        """
        plugin.instance.begin_run()
        self.plugin = plugin
        self.stubs = stubs
        self.ledger = ledger
        self.preview = preview
        self.origin = origin
        self._owner = owner or origin
        self.hooks = Hooks(ledger, plugin.journal, self._owner, preview=preview, declares_all=bool(origin))
        self.events: dict[str, Event] = {}
        """What happened to each resource in this run, by URN."""
        self.formers: dict[str, str] = {}
        """The old URN of each resource that was found through an alias, by its new URN."""
        self.successors: dict[str, str] = {}
        """The new URN of each resource that a state migration has moved, by its old URN."""
        self._lock = threading.Lock()
        self._claimed: set[str] = set()
        self._doomed: set[str] = set()
        self._unfinished: dict[str, Entry | None] = {}
        """The components whose `after` hooks wait for their outputs, each with its old entry."""

    def find(self, urn: str) -> Entry | None:
        return (self.ledger.planned.get(urn) if self.preview else None) or self.ledger.entries.get(urn)

    def _driver(self, entry: Entry) -> Plugin | Stubs:
        return self.plugin if entry.custom and not self.stubs.covers(entry.type) else self.stubs

    def record(self, event: Event) -> Entry:
        entry = event.entry
        hidden = {key for key, value in entry.inputs.items() if entry.custom and type(value) is SecretValue}
        hidden.update(entry.options.get("additional_secret_outputs", ()))
        entry = replace(entry, outputs={k: secret(v) if k in hidden else v for k, v in entry.outputs.items()})
        with self._lock:
            self.events[entry.urn] = replace(event, entry=entry)
            self.ledger.planned.pop(entry.urn, None)
            (self.ledger.planned if self.preview else self.ledger.entries)[entry.urn] = entry
        return entry

    def inherited_aliases(self, goal: Entry) -> list[str]:
        """The old URNs that a resource and its aliases have below the old URN of its parent.

        If the child's name starts with the parent's name, that part is renamed too. So when the parent `web` was called
        `site`, its child `web-bucket` was called `site-bucket`.
        """
        if (former := self.formers.get(goal.parent)) is None:
            return []
        now, was = parse_urn(goal.parent).name, parse_urn(former).name
        return [
            self.ledger.urn(it.type, was + it.name[len(now) :] if it.name.startswith(now) else it.name, former)
            for it in map(parse_urn, (goal.urn, *goal.aliases))
        ]

    def recorded_as(self, goal: Entry) -> str:
        aliases = (self.successors.get(urn, urn) for urn in (*goal.aliases, *self.inherited_aliases(goal)))
        return next((urn for urn in (goal.urn, *aliases) if urn in self.ledger.entries), goal.urn)

    def _claim(self, goal: Entry) -> Entry | None:
        """Reserves the goal's URN for this run, and returns the resource's entry from an earlier run, or None.

        An entry that is found through an alias gets the goal's URN.
        """
        with self._lock:
            if goal.urn in self.successors or goal.urn in self.formers.values():
                raise OperationFailed(
                    f"an alias or a state migration has given the URN of {goal.type} {goal.name!r} to another "
                    "resource in this run; choose another name, or reuse this one in a later release"
                )
            if goal.urn in self._claimed:
                raise OperationFailed(
                    f"two resources of type {goal.type} are named {goal.name!r}, which is a duplicate URN; "
                    "give each a name of its own"
                )
            if (owner := self.ledger.owners.setdefault(goal.urn, self._owner)) != self._owner:
                raise OperationFailed(
                    f"duplicate resource URN {goal.urn!r}: {owner} has declared it too. A URN holds the types of a "
                    "resource's parents but not their names, so start each child's name with its component's name: "
                    'f"{self.context.name}-..."'
                )
            if (former := self.recorded_as(goal)) in self._claimed:
                raise OperationFailed(
                    f"{goal.type} {goal.name!r} has an alias for {former}, which another resource has taken in this "
                    "run; keep the alias on one resource only"
                )
            if goal.migrations and former in self.ledger.entries:
                if self.preview:
                    self.ledger = replace(self.ledger, entries=dict(self.ledger.entries))
                self.successors |= migrate(self.ledger, goal, former, self._claimed)
                former = self.recorded_as(goal)
            self.formers |= {goal.urn: former} if former != goal.urn else {}
            self._claimed |= {goal.urn, former}
            old = self.ledger.entries.get(former)
            if old and former != goal.urn and not self.preview:
                self.ledger.move(former, goal.urn)
        return old and replace(old, urn=goal.urn)

    def register(self, goal: Entry) -> Entry:
        """Creates, updates or replaces a custom resource, or a component that registers itself, as needed."""
        goal, driver = replace(goal, origin=self.origin), self._driver(goal)
        old = self._claim(goal)
        if old and not old.external and driver is self.plugin and self.plugin.refreshes_first(old):
            old = driver.read(old)
            if not self.preview:
                self.ledger.entries.pop(goal.urn)
                self.ledger.entries |= {goal.urn: old} if old else {}
        if old is None or old.external:
            return self._create(Event("create", driver.check(goal, {})))
        given = goal
        for pattern in goal.options.get("ignore_changes", ()):
            goal = replace(goal, inputs=entries(_kept(goal.inputs, old.inputs, paths.parse(pattern))))
        plan = driver.diff(old, replace(driver.check(goal, old.inputs), temporary=old.temporary))
        patterns = [paths.parse(pattern) for pattern in goal.options.get("replace_on_changes", ()) if goal.custom]
        if forced := [path for path in plan.changes if paths.any_covers(patterns, paths.parse(path))]:
            plan = replace(plan, action="replace", changes={**plan.changes, **dict.fromkeys(forced, True)})
        if self.forcing_option(old, goal):
            plan = replace(plan, action="replace")
        if plan.action == "same":
            return self.record(replace(plan, entry=replace(plan.entry, id=old.id, outputs=old.outputs)))
        if plan.action == "update":
            return self._update(old, plan)
        if goal.options.get("protect") and old.options.get("protect"):
            raise OperationFailed(f"{goal.type} {goal.name!r} cannot be replaced, because it is protected")
        delete_first = goal.options.get("delete_before_replace", plan.delete_first)
        # With no old inputs to copy from, automatic names are made afresh.
        plan = replace(plan, entry=driver.check(given, {}), delete_first=delete_first)
        if delete_first:
            self._remove(old)
            self._forget(old)
            self.ledger.owners[goal.urn] = self._owner
            self.hooks.run("after_delete", old, None)
        try:
            return self._create(plan)
        finally:
            if not (delete_first or self.preview) and old.urn in self.events:
                self.ledger.replaced.append(old)

    def forcing_option(self, old: Entry, goal: Entry) -> str | None:
        """The option that replaces a resource whatever its inputs are, if there is one."""
        if has_unknown(goal.trigger) or (
            None not in (old.trigger, goal.trigger) and not equal(old.trigger, goal.trigger)
        ):
            return "replacement_trigger"
        others = (self.events[urn] for urn in goal.replace_with if urn in self.events)
        return "replace_with" if any(event.action == "replace" for event in others) else None

    def _create(self, plan: Event) -> Entry:
        new = replace(plan.entry, temporary=True)
        driver, partial = self._driver(new), None

        def attempt() -> Entry:
            nonlocal partial
            try:
                return driver.update(partial, new, self.preview) if partial else driver.create(new, self.preview)
            except LeftIncomplete as failure:
                partial = self.record(replace(plan, entry=replace(new, id=failure.id, outputs=failure.outputs)))
                raise
            except OperationFailed:
                # After a plain error the engine records nothing, even if an earlier attempt gave an ID.
                self.ledger.create_failed |= not self.preview
                if partial:
                    self._forget(partial)
                raise

        return self._write(plan, None, attempt)

    def _update(self, old: Entry, plan: Event) -> Entry:
        def attempt() -> Entry:
            try:
                return self._driver(old).update(old, plan.entry, self.preview)
            except LeftIncomplete as failure:
                self.record(replace(plan, entry=replace(old, outputs=failure.outputs)))
                raise
            except OperationFailed:
                if old.urn in self.events:  # The engine forgets what an earlier attempt left.
                    self.record(replace(plan, entry=old))
                raise

        return self._write(plan, old, attempt)

    def _write(self, plan: Event, old: Entry | None, attempt: Callable[[], Entry]) -> Entry:
        verb = "update" if old else "create"
        self.hooks.run(f"before_{verb}", old, plan.entry)
        made = self.record(replace(plan, entry=self.hooks.retrying(verb, old, plan.entry, attempt)))
        if made.custom:
            self.hooks.run(f"after_{verb}", old, made)
        else:
            self._unfinished[made.urn] = old
        return made

    def complete(self, urn: str, outputs: Properties) -> None:
        """Records the outputs that a component registers."""
        event = self.events[urn]
        made = self.record(replace(event, entry=replace(event.entry, outputs=outputs)))
        if urn in self._unfinished:
            old = self._unfinished.pop(urn)
            self.hooks.run("after_update" if old else "after_create", old, made)

    def keep_below(self, urn: str) -> None:
        """Leaves the recorded children of a stubbed component as they are, since nothing here declares them."""
        with self._lock:
            if recorded := self.ledger.entries.get(urn) or self.ledger.entries.get(self.formers.get(urn, "")):
                self._claimed |= {entry.urn for entry in self.ledger.family(recorded.urn)}

    def adopt(self, goal: Entry) -> Entry:
        """Imports a resource or, if it is external, looks it up."""
        old = self._claim(goal)
        if old and not old.external:
            raise OperationFailed(f"the stack already has a {goal.type} named {goal.name!r}; choose another name")
        driver = self._driver(goal)
        asked = replace(goal, origin=self.origin, outputs=goal.inputs)
        found = driver.read(asked, importing=driver is self.stubs or not goal.external)
        if found is None:
            raise OperationFailed(f"{goal.type} {goal.id!r} does not exist")
        return self.record(Event("read" if goal.external else "import", found))

    def invoke(self, token: str, arguments: Properties) -> Properties:
        if self.stubs.covers(token):
            return self.stubs.answer(token, arguments)
        return self.plugin.invoke(token, arguments, self.preview)

    def exists(self, goal: Entry) -> bool:
        driver = self._driver(goal)
        asked = replace(goal, urn=self.ledger.urn(goal.type, f"{EXISTS}1"))
        return driver.read(asked if driver is self.plugin else replace(goal, outputs=goal.inputs)) is not None

    def refresh(self, old: Entry) -> None:
        driver = self._driver(old)
        fresh = driver.read(old)
        if fresh is None:
            self._forget(old)
            return
        # The engine finds drift by diffing the fresh state against the recorded inputs.
        changes = driver.diff(fresh, old)
        action: Action = "same" if changes.action == "same" else "update"
        self.record(Event(action, fresh, dict.fromkeys(changes.changes, False)))

    def delete(self, doomed: Iterable[Entry]) -> None:
        ordered = in_order(doomed)[::-1]
        self._doomed |= {entry.urn for entry in ordered}
        # The CLI runs a preview first, so one protected resource stops it before anything is deleted.
        for entry in ordered:
            if entry.options.get("protect"):
                raise OperationFailed(f"{entry.type} {entry.name!r} cannot be deleted, because it is protected")
        for entry in ordered:
            self._remove(entry)
            self._forget(entry)
            self.hooks.run("after_delete", entry, None)

    def _remove(self, entry: Entry) -> None:
        self.hooks.run("before_delete", entry, None)
        if not (self.preview or entry.external or entry.options.get("retain_on_delete")):
            with self._namesakes_declared(entry):
                self.hooks.retrying("delete", entry, None, lambda: self._driver(entry).delete(entry))

    @contextmanager
    def _namesakes_declared(self, doomed: Entry) -> Iterator[None]:
        """Shows the provider the other resources that have the ID of `doomed`, as a run of the whole program would."""
        others = list(self.ledger.entries.values()) if self._driver(doomed) is self.plugin else []
        namesakes = [
            entry
            for entry in others
            if entry.id == doomed.id and entry is not doomed and entry.type == doomed.type
            if not (entry.external or entry.urn in self._doomed or entry.urn in self._claimed)
        ]

        def check(entry: Entry) -> Entry:
            shape = self.plugin.package.resource(entry.type).inputs
            return self.plugin.check(replace(entry, inputs=moved(shape, unmarked(entry.inputs))), entry.inputs)

        for entry in namesakes:
            self.plugin.diff(entry, check(entry))
        try:
            yield
        finally:
            for entry in namesakes:  # A Check ends the hold, since this run may yet delete the resource.
                check(entry)

    def _forget(self, entry: Entry) -> None:
        self.events[entry.urn] = Event("delete", entry)
        if not self.preview:
            del self.ledger.entries[entry.urn]
            self.ledger.planned.pop(entry.urn, None)
            self.ledger.owners.pop(entry.urn, None)

    def finish(self) -> None:
        """Deletes what has been replaced, and the children that a component no longer declares."""
        origins = {self.origin, self.formers.get(self.origin, "")} - {""}
        recorded = self.ledger.entries.values()
        self.delete([entry for entry in recorded if entry.origin in origins and entry.urn not in self._claimed])
        while self.ledger.replaced and not self.preview:
            self._remove(self.ledger.replaced[-1])
            self.hooks.run("after_delete", self.ledger.replaced.pop(), None)

    def clean_up(self) -> list[str]:
        """Deletes all that the harness made, even if protected, without hooks. Returns a line for each failure."""
        ledger, left = self.ledger, []
        for entry in [*reversed(in_order(ledger.entries.values())), *reversed(ledger.replaced)]:
            try:
                if entry.temporary:
                    self._driver(entry).delete(entry)
            except OperationFailed as failure:
                left.append(f"{entry.type} {entry.id!r} is left behind: {failure}")
        ledger.entries.clear()
        ledger.replaced.clear()
        return left


def _kept(new: Value, old: Value, pattern: paths.Path) -> Value:
    """A copy of `new` in which each path that matches `pattern` has its value from `old`."""
    if not pattern:
        return old
    if type(new) is SecretValue:
        return secret(_kept(new.value, old, pattern))
    step, rest = pattern[0], pattern[1:]
    if type(new) is list:
        return [_kept(item, child(old, n), rest) if step in (n, paths.WILDCARD) else item for n, item in enumerate(new)]
    if type(new) is not dict:
        return new
    keys = {*new, *entries(old)} if step == paths.WILDCARD else {str(step)}
    merged = new | {key: _kept(new.get(key), child(old, key), rest) for key in keys}
    return {key: item for key, item in merged.items() if item is not None}
