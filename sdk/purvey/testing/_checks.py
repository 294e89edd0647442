"""The lifecycle checks, which `check_lifecycle` and `explore` both run."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NoReturn

from purvey._codec.compare import Comparer
from purvey._codec.dump import Dumper
from purvey._codec.load import Validator
from purvey._codec.matching import Place, project, project_fields
from purvey._codec.reconcile import Reconciler
from purvey._codec.secrecy import MIN_RECOGNISED_LENGTH, carry_fields
from purvey._definitions.model import CustomResource
from purvey._errors import suggestion
from purvey._operations.stored import PRIVATE, joined
from purvey._values import paths
from purvey._values.model import Properties
from purvey._values.paths import Path
from purvey._values.walk import entries, has_unknown
from purvey.testing._differences import Difference, at, between, broken, table
from purvey.testing._engine_run import EngineRun
from purvey.testing._leaks import Leaks
from purvey.testing._ledger import Entry, Event
from purvey.testing._results import OperationFailed
from purvey.testing._sandbox import Sandbox
from purvey.testing._values import unmarked

CHECKS = ("validators", "preview", "update", "second-up", "refresh", "import", "gone", "second-delete", "secrets")
READS = ("refresh", "import")
"""The steps that read the resource instead of giving it inputs."""

_RESPELT = (
    "Check that create and update send this input, and that read returns what the server has.\n"
    "Only if the server itself fills the input in, mark it Computed(). If it respells the input, use Compare(...)."
)
_UNFORESEEN = (
    "Check that create and update send this input as it is, and return what the server has.\n"
    "Where an update resets a Computed input that was omitted, send the stored value too.\n"
    "Only if the server itself respells an input, mark it Compare(...), or drop it in a preview handler."
)
_UNREAD = (
    "Check that create and update send this value, and that read returns every field that the server shows.\n"
    "Only if the server never shows the value, mark it Unreadable()."
)
_UNSETTLED = "Imported and refreshed values are validated again, so a second pass must leave them unchanged."

__tracebackhide__ = True


def warn_of_skips(caller: str, resource: CustomResource, skipped: Mapping[str, str], asked: Collection[str]) -> None:
    if unasked := [f"  {check}: {reason}" for check, reason in skipped.items() if check not in asked]:
        heading = f"{caller} skipped checks of {resource.cls.__name__}; name them in skip=[...] to accept that:"
        warnings.warn("\n".join([heading, *unasked]), stacklevel=3)


class Life:
    """Takes one resource from its first inputs to its deletion, and runs the checks at each step."""

    def __init__(
        self,
        sandbox: Sandbox,
        resource: type | str,
        skip: Collection[str],
        volatile: Collection[str],
        checks: Collection[str] = CHECKS,
    ) -> None:
        if isinstance(skip, str) or isinstance(volatile, str):
            raise ValueError("skip and volatile take a list of names, not one string")
        for name in sorted(set(skip) - set(checks)):
            raise ValueError(f"there is no check {name!r} to skip; the checks are {', '.join(checks)}")
        definition = sandbox.definition(resource)
        if not isinstance(definition, CustomResource):
            raise ValueError(
                f"{resource!r} is not a custom resource of the provider {sandbox.package.metadata.name}; "
                "test a component with Harness"
            )
        fields = definition.outputs.type.by_name
        for name in sorted(set(volatile) - set(fields)):
            state = definition.outputs.type.name
            raise ValueError(
                f"volatile takes state fields, and {state} has no field {name!r}{suggestion(name, fields)}"
            )
        self._sandbox = sandbox
        self._plugin = sandbox.plugin
        self._checks = checks
        self._volatile = {fields[name].wire for name in volatile}
        self._where = ""
        self.resource = definition
        self.leaks = Leaks()
        self.reached = 0
        """The number of the step in progress."""
        self.failed = ""
        """The name of the check that failed, or an empty string."""
        self.skipped = dict.fromkeys(skip, "the test asked for that")
        if "read" not in definition.handlers:
            self.skipped |= dict.fromkeys(("refresh", "import", "gone"), "the resource has no read")
        if "delete" not in definition.handlers:
            self.skipped |= dict.fromkeys(("gone", "second-delete"), "the resource has no delete")

    def run(self, steps: Sequence[object]) -> None:
        if config := self._sandbox.package.config:
            self.leaks.learn(config.shape, self._plugin.instance.settings.values, given=True)
        if steps[0] in READS:
            raise ValueError(f"the first step must be inputs, since there is nothing to {steps[0]} yet")
        if any(isinstance(step, str) and step not in READS for step in steps):
            raise TypeError('a step that is a string must be "refresh" or "import"; give inputs as a dict or as args')
        token = self.resource.token
        goals = [str(step) if step in READS else self._sandbox.goal(token, "test", step) for step in steps]
        for goal in (goal for goal in goals if isinstance(goal, Entry)):
            if has_unknown(goal.inputs):
                raise ValueError("a step cannot hold UNKNOWN, since it is deployed; use Harness.preview for that")
            self.leaks.learn(self.resource.inputs, goal.inputs, given=True)
        actions, urn = [], self._sandbox.ledger.urn(token, "test")
        for self.reached, step in enumerate(goals, 1):
            self._where = f"step {self.reached} of {len(goals)}"
            if isinstance(step, Entry):
                actions.append(self._step(step))
            else:
                found = self._read(step, self._sandbox.ledger.entries[urn])
                self._sandbox.ledger.entries[urn] = replace(found, temporary=True)
        self._where = "the final delete"
        last = self._sandbox.ledger.entries[urn]
        with self._checking("delete") as deployment:
            deployment.delete([last])
        self._deleted(last)
        self._no_leaks()
        if "update" in self.resource.handlers and "update" not in actions:
            self.skipped.setdefault("update", "no step changes the resource in place")
        if self.leaks.has_short():
            reason = f"a secret of fewer than {MIN_RECOGNISED_LENGTH} characters was looked for only as a whole value"
            self.skipped.setdefault("secrets", reason)

    def _step(self, goal: Entry) -> str:
        old = self._sandbox.ledger.entries.get(goal.urn)
        plan = self._deploy("preview", goal, preview=True)
        self._where += f" ({plan.action})"
        if "validators" not in self.skipped:
            self._validators(plan.entry)
        done = self._deploy("up", goal)
        self._no_leaks()
        if "preview" not in self.skipped:
            self._as_previewed(plan, done)
        if "second-up" not in self.skipped:
            again = self._deploy("second-up", goal, preview=True)
            self._no_plan("second-up", "a second up with the same inputs", done.entry, again)
        replaced = old if done.action == "replace" else None
        if "refresh" not in self.skipped:
            self._refresh(done)
        if "import" not in self.skipped:
            self._import(done.entry)
        if "inputs" in self._checks and "inputs" not in self.skipped:
            self._as_asked(done.entry)
        if replaced and replaced.id != done.entry.id:
            self._gone(replaced)
        self._no_leaks()
        return done.action

    def _fail(self, check: str, problem: str, *more: str) -> NoReturn:
        self.failed = check
        heading = f"{self.resource.cls.__name__}, {self._where}, {check}: "
        raise AssertionError(heading + self.leaks.mask("\n".join(filter(None, [problem, *more])))) from None

    @contextmanager
    def _checking(self, check: str, *, preview: bool = False) -> Iterator[EngineRun]:
        """Opens one run of the engine. If an operation in it fails, the check named `check` fails.

        The run's logs and prints are searched for leaked secrets later.
        """
        try:
            with self.leaks.watching_prints(), self._sandbox.run(preview=preview) as deployment:
                yield deployment
        except OperationFailed as failure:
            self._fail(check, str(failure))
        for _, line in self._plugin.journal.lines:
            self.leaks.see("a log message", line.message, imported=check == "import")

    def _note(self, entry: Entry, *, imported: bool = False) -> None:
        """Gives a resource's ID, inputs and outputs to the search for leaks."""
        after = " after an import" * imported
        self.leaks.learn(self.resource.outputs, entry.outputs, given=False)
        self.leaks.see("the resource's ID", entry.id)
        for kind, values in (("input", entry.inputs), ("output", entry.outputs)):
            for key, value in unmarked(values).items():
                self.leaks.see(f"the {kind} {key!r}{after}", value, imported=imported)

    def _deploy(self, check: str, goal: Entry, *, preview: bool = False) -> Event:
        with self._checking(check, preview=preview) as deployment:
            self._note(deployment.register(goal))
            deployment.finish()
        return deployment.events[goal.urn]

    def _no_leaks(self) -> None:
        if "secrets" not in self.skipped and (places := self.leaks.found()):
            hint = "Declare such an output as Secret[...], and keep secrets out of IDs, logs and prints."
            self._fail("secrets", "a secret shows in clear in", *(f"  {place}" for place in places), hint)

    def _validated(self, inputs: Properties) -> Properties:
        """The inputs as handlers see them."""
        shape, validator = self.resource.inputs, Validator()
        args = validator.validate(shape, unmarked(inputs))
        if validator.problems:
            reasons = (f"  {paths.render(problem.path)}: {problem.reason}" for problem in validator.problems)
            self._fail("validators", "the validators refuse their own output", *reasons)
        dumped = Dumper().dump(shape, args)
        settable = {key: value for key, value in entries(dumped).items() if key in shape.type.settable}
        return carry_fields(shape, settable, shape, unmarked(inputs))

    def _validators(self, checked: Entry) -> None:
        shape, hint = self.resource.inputs, _UNSETTLED
        with self._checking("validators"):
            once = self._validated(checked.inputs)
            if found := between(shape, once, self._validated(once)):
                self._fail("validators", "a validator changes its own output", table(found, "once", "twice"), hint)
            twice = self._plugin.check(replace(checked, inputs=unmarked(checked.inputs)), checked.inputs)
        if found := between(shape, checked.inputs, twice.inputs):
            self._fail("validators", "check changes its own output", table(found, "once", "twice"), hint)

    def _as_previewed(self, plan: Event, done: Event) -> None:
        if (plan.action, plan.changes) != (done.action, done.changes):
            self._fail("preview", f"the preview planned {_planned(plan)}, but up did {_planned(done)}")
        found = list(broken(self.resource.outputs, unmarked(plan.entry.outputs), unmarked(done.entry.outputs)))
        if found:
            hint = _UNFORESEEN
            marked = all(difference.note for difference in found)
            self._fail(
                "preview", "up did not give what the preview showed", table(found, "preview", "up"), hint * (not marked)
            )

    def _no_plan(self, check: str, what: str, old: Entry, plan: Event, hint: str = "") -> None:
        if plan.action != "same":
            changed = map(paths.parse, sorted(plan.changes))
            found = [Difference(path, at(old.inputs, path), at(plan.entry.inputs, path)) for path in changed]
            self._fail(check, f"{what} would {plan.action} the resource", table(found, "recorded", "program"), hint)

    def _same_state(self, check: str, made: Entry, read: Entry) -> None:
        shape = self.resource.outputs
        place = Place.top(shape, read.outputs, made.outputs, self.resource.inputs, made.inputs, made.inputs)
        found = between(shape, made.outputs, entries(Reconciler().state(place)))
        found = [difference for difference in found if difference.path[0] not in self._volatile]
        found += [Difference(("id",), made.id, read.id)] if made.id != read.id else []
        if found:
            lost = any(difference.second is None for difference in found)
            self._fail(check, "read gives a different state", table(found, "after up", "read"), _UNREAD * lost)

    def _read(self, check: str, made: Entry) -> Entry:
        """Reads the resource as an import does if `check` is "import", and otherwise as a refresh does."""
        importing = check == "import"
        with self._checking(check):
            found = self._plugin.read(Entry(made.urn, id=made.id) if importing else made, importing=importing)
        if found is None:
            self._fail(check, f"read finds nothing under the ID {made.id!r}" + " when it is given no state" * importing)
        self._note(found, imported=importing)
        return found

    def _refresh(self, done: Event) -> None:
        fresh = self._read("refresh", done.entry)
        self._same_state("refresh", done.entry, fresh)
        with self._checking("refresh"):
            plan = self._plugin.diff(fresh, done.entry)
        self._no_plan("refresh", "the up after a refresh", fresh, plan)

    def _implied(self, entry: Entry) -> tuple[Properties, Callable[[Path], bool]]:
        """The inputs that the entry's state implies, and a function that says which input paths the state omits."""
        unread: set[Path] = set()
        state = entries(joined(entry.outputs, entry.outputs.get(PRIVATE)))
        inputs = project_fields(self.resource.inputs, self.resource.outputs, unmarked(state), unread)
        return inputs, lambda path: paths.any_covers(unread, path)

    def _lacking(self, made: Entry, state: Entry) -> list[Difference]:
        """The places where `state` differs from what the inputs of `made` asked for."""
        found, unread = self._implied(state)
        with self._checking("validators"):
            asked = self._validated(made.inputs)
        changes = Comparer(is_first=unread).changes(self.resource.inputs, found, asked)
        return [
            Difference(change.path, change.new, change.old)
            for change in changes
            if not (change.first or change.quiet or unread(change.path) or change.path[0] in self._volatile)
        ]

    def _as_asked(self, made: Entry) -> None:
        state = self._read("inputs", made) if "read" in self.resource.handlers else made
        if found := self._lacking(made, state):
            self._fail("inputs", "the resource is not what was asked for", table(found, "asked", "found"), _RESPELT)

    def _import(self, made: Entry) -> None:
        found = self._read("import", made)
        self._same_state("import", made, found)
        with self._checking("import"):
            program = replace(made, inputs=self._validated(made.inputs))
            plan = self._plugin.diff(found, self._plugin.check(program, found.inputs))
        # Ignore changes to inputs that `read` cannot return. The first up after an import needs an update to record
        # those.
        unread: set[Path] = set()
        project(self.resource.inputs, self.resource.outputs, unmarked(made.outputs), unread)
        real = {
            path: replaces
            for path, replaces in plan.changes.items()
            if not any(
                paths.covers(pattern, paths.parse(path)) or paths.covers(paths.parse(path), pattern)
                for pattern in unread
            )
        }
        if real or plan.action == "replace":
            self._no_plan(
                "import", "the first up after an import", found, replace(plan, changes=real or plan.changes), _RESPELT
            )

    def _gone(self, entry: Entry) -> None:
        if "gone" not in self.skipped:
            with self._checking("gone"):
                found = self._plugin.read(entry)
            if found:
                self._fail("gone", f"read still finds {entry.id!r} after delete, so it may be left behind")

    def _deleted(self, entry: Entry) -> None:
        self._gone(entry)
        if "second-delete" not in self.skipped:
            with self._checking("second-delete"):
                self._plugin.delete(entry)


def _planned(event: Event) -> str:
    return f"'{event.action}'" + (f" of {', '.join(sorted(event.changes))}" if event.changes else "")
