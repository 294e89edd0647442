"""Serves Create and Update: runs the handlers, judges the state that they give, and records what a failure leaves.

An update also finishes an incomplete resource, and rewrites a stored state that is out of date.
"""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

from purvey._codec.compare import Comparer
from purvey._codec.defaults import has_followers
from purvey._codec.drift import Drift
from purvey._codec.dump import Dumper
from purvey._codec.matching import Place
from purvey._codec.reconcile import Reconciler
from purvey._codec.unapplied import Audit, Cause, Lapse, shows
from purvey._errors import ProviderError, RetryLater
from purvey._operations import arguments
from purvey._operations.diff import Plan, UpdatePlan
from purvey._operations.handlers import Handlers, as_id, id_of
from purvey._operations.journal import Journal, Note
from purvey._operations.preview import preview
from purvey._operations.reply import Report
from purvey._operations.run import Run
from purvey._operations.stored import INCOMPLETE, Incomplete, Stored, open_inputs
from purvey._runtime.operation import Operation
from purvey._types.markers import Computed, Unreadable
from purvey._values import paths
from purvey._values.model import Properties
from purvey._values.paths import MapKey
from purvey._values.redaction import MASK
from purvey._values.walk import entries, equal, has_secret, reveal, unwrap
from purvey_proto import provider_pb2 as pb


def create(operation: Operation, request: pb.CreateRequest) -> pb.CreateResponse:
    resource = operation.resource
    news = open_inputs(resource, operation.decode(request.properties))
    plan = Plan(operation, replace(news, values=arguments.prepared(operation, resource.inputs, news.values)))
    report = plan.report("", preview(plan), preview=True) if request.preview else _Create(plan).run()
    return report.reply(pb.CreateResponse())


def update(operation: Operation, request: pb.UpdateRequest) -> pb.UpdateResponse:
    # When an error hook retries, the engine forgets what the attempt before has left. It sends a failed update's first
    # outputs again, and it records nothing of a failed create if the retry ends in a plain error.
    failures, sent = operation.instance.record(Run).failures, operation.decode(request.olds)
    last = failures.pop(operation.urn, None)
    olds = last[1] if last and equal(last[0], sent) else sent
    if INCOMPLETE in olds and not request.preview:
        operation.left_behind = lambda: (request.id, olds)
    try:
        return _updated(UpdatePlan(operation, request, olds), request.preview).reply(pb.UpdateResponse())
    except BaseException:
        if left := operation.left_behind():
            failures[operation.urn], operation.left_behind = (sent, left[1]), lambda: left
        raise


def _updated(plan: UpdatePlan, is_preview: bool) -> Report:
    stored, updates = plan.stored, "update" in plan.resource.handlers
    # Skip the handler if the only work is to change what the stack records. If the plan is entirely empty, the engine
    # has a reason of its own for the update, so the handler does run.
    if (plan.noted or plan.rewrite or not updates) and not (plan.changes or stored.incomplete):
        return plan.report(stored.id, plan.recorded(stored.outputs), preview=is_preview)
    if is_preview:
        return plan.report(stored.id, preview(plan), preview=True)
    if plan.restart or not updates:
        raise ProviderError(f"{plan.resource.token} cannot be updated in place; replace it with `pulumi up --replace`")
    return _Update(plan).run()


class _Write(Handlers):
    """One create or update. From its first checkpoint on, any failure up to the reply leaves the resource recorded."""

    def __init__(self, plan: Plan) -> None:
        operation, resource, inputs = plan.operation, plan.resource, plan.news.values
        args = arguments.validated(operation, resource.inputs, inputs, plan.stored.inputs.values)
        resuming = bool(plan.before and plan.before.incomplete)
        super().__init__(operation, resource, plan.before, inputs, args, changed=plan.changed_fields, resuming=resuming)
        self.plan = plan
        self.checkpoints = 0
        self.state: Any = None
        """The state of the last checkpoint."""
        self.level = Incomplete.NO_STATE
        """What the resource is marked with if the write fails now."""
        self.shown: Properties = {}
        """The latest outputs, with every value that the server has shown only once."""
        self.earlier: Properties = {}
        """The outputs from before the write."""
        self.waived = [change.path for change in (*plan.noted, *plan.waived)]
        """The inputs whose state is taken as it comes."""
        self._unsettled = plan.stored.unsettled(resource)
        self._changed = {str(change.path[0]) for change in plan.changes}
        self._given, self._old = self._validated_inputs()
        self._left_before, operation.left_behind = operation.left_behind, self._left_behind

    def _validated_inputs(self) -> tuple[Properties, Properties]:
        """The new and the old inputs after validation, because those are the values that the handlers get."""
        shape, dump, recorded = self.resource.inputs, Dumper(lenient=True).dump, self.plan.stored.inputs.values
        rewrites = shape.may_rewrite or has_followers(shape)
        given = entries(dump(shape, self.args)) if rewrites else self.inputs
        old = entries(dump(shape, self.context.old_args)) if rewrites and self._changed else recorded
        # Validation puts a default in place of a recorded null, which would hide the change.
        changed = {key: (recorded if equal(old.get(key), given.get(key)) else old).get(key) for key in self._changed}
        return given, given | changed

    def checkpoint(self, id: str, state: Any) -> None:
        self.save(id, state)

    def save(self, id: str, state: Any) -> None:
        """Takes a checkpoint. This also makes the state's secrets known, so that they are masked from here on."""
        self.id, self.state, self.checkpoints = id, state, self.checkpoints + 1
        outputs, whole = self.salvage(state)
        if state is not None:
            self.shown = self.shown | self._merged(outputs)
        self.level = Incomplete.of(self.shown, whole=whole)

    def attempt(self, first: Callable[[], Any]) -> Any:
        """Calls `first` until it does not raise RetryLater. After a checkpoint, a retry resumes instead."""
        checkpoints = self.checkpoints
        return self.operation.retrying(lambda: first() if self.checkpoints == checkpoints else self.resume())

    def resume(self) -> Any:
        """Continues from the last checkpoint, as the next `up` would, and returns the state that `update` returns."""
        if self.level is not Incomplete.WHOLE_STATE and "read" in self.resource.handlers:
            if (found := self.read(self.shown or None, retry=False)) is None:
                raise RetryLater("the new object cannot be read yet")
            self.shown = self.shown | self._merged(self.salvage(found)[0])
        # Every input counts as changed, because purvey cannot know how far the last attempt got.
        old_args = self.args if self.context.old_args is None else self.context.old_args
        self.context.again(self.resource.changeable, old_args, resuming=True)
        return self.update(self.shown)

    def update(self, outputs: Properties) -> Any:
        return self.call("update", self.id, self.args, self.load_state(self.id, outputs), retry=False)

    def accept(self, handler: str, id: str, state: Any) -> Properties:
        """Takes the state that `handler` returned, and gives its outputs. Raises if an input was not applied."""
        # The real object has changed by now, so the stack has to record the state even if it is invalid.
        self.save(id, state)
        outputs = self._merged(self.dump_state(handler, state))
        lapses = self.lapses(outputs)
        sentences = [self._difference(lapse.place, outputs) for lapse in lapses if lapse.cause is Cause.ENFORCED]
        if ignored := [lapse.place for lapse in lapses if lapse.cause is Cause.IGNORED]:
            sentences.append(
                f"the write of {self.names(ignored, outputs)} had no effect: the state that the provider returned "
                "does not have the new value, so the change stays in the next plan. Give the program the value that "
                "the object has, or mend the provider: send the value, or mark the input Replace() if no update can "
                "change it, Unreadable() if the server never shows it, Computed() if the server chooses it, or "
                "Compare(...) or Key(...) if the server respells or sorts it"
            )
        if sentences:
            raise ProviderError("; ".join(sentences))
        return outputs

    def place(self, outputs: Properties, stored: Properties) -> Place:
        return Place.top(self.resource.outputs, outputs, stored, self.resource.inputs, self._given, self._old)

    def lapses(self, outputs: Properties) -> list[Lapse]:
        failed = {text for texts in (self.plan.stored.attempted or {}).values() for text in texts}
        audit = Audit(
            [*self.plan.ignored, *self.waived],
            {*self._changed, *self._unsettled},
            lambda path: not path or path[0] not in self._unsettled or paths.render(path) in failed,
        )
        return [*audit.lapses(self.place(outputs, self.earlier))]

    def reconciler(self, **rules: Any) -> Reconciler:
        changed = {field.name for key, field in self.resource.inputs.type.by_wire.items() if key in self._changed}
        excused = [*self.waived, *((key,) for key in self._unsettled)]
        return Reconciler(written=True, changed=changed, excused=excused, **rules)

    def _merged(self, outputs: Properties) -> Properties:
        return entries(self.reconciler().state(self.place(outputs, self.shown)))

    def _left_behind(self) -> tuple[str, Properties] | None:
        if not self.checkpoints:
            return self._left_before()
        # Whatever else goes wrong here, the ID has to reach the engine. If the new state cannot be written, the stored
        # state is recorded instead.
        with suppress(BaseException):
            if self.level is not Incomplete.UNSEEN:
                self.save(self.id, self.state)  # The handler may have changed the state since its checkpoint.
            settled = self.reconciler(updated=self.stored is not None, tentative=True)
            outputs = entries(settled.state(self.place(self.shown, self.earlier)))
            return self._failed(outputs, self.level, self.lapses(self.shown))
        with suppress(BaseException):
            return self._failed(self.plan.stored.outputs, Incomplete.of(self.plan.stored.outputs))
        return self._failed({}, Incomplete.NO_STATE)

    def _failed(self, outputs: Properties, level: Incomplete, lapses: Collection[Lapse] = ()) -> tuple[str, Properties]:
        stored, found = self.plan.stored, [lapse.place.given.path for lapse in lapses]
        keys = {*self._changed, *self._unsettled}
        attempted = {key: [paths.render(path) for path in found if path[0] == key] for key in keys}
        marks = {"incomplete": level, "attempted": None if stored.unfinished else attempted, "unread": stored.unread}
        return self.plan.report(self.id, outputs, preview=False, memo=self.memo, dropped=(), **marks).outputs()

    def names(self, places: Collection[Place], outputs: Properties) -> str:
        """The paths of the inputs at `places`, for a message. A path stops before the key of a secret map."""

        def name(place: Place) -> str:
            key, olds = str(place.given.path[0]), self.plan.stored.inputs.values
            hidden = has_secret([self.inputs.get(key), olds.get(key), outputs.get(str(place.new.path[0]))])
            return paths.render(tuple(takewhile(lambda step: not (hidden and type(step) is MapKey), place.given.path)))

        return ", ".join(sorted(set(map(name, places))))

    def _difference(self, place: Place, outputs: Properties) -> str:
        # If any part of the input is secret, both values are hidden, since the server may have moved that part.
        hidden = has_secret([self.inputs.get(str(place.given.path[0])), place.new.detached()])
        values = place.given.value, place.implied(place.new)
        wanted, actual = (MASK if hidden else json.dumps(reveal(value), default=repr) for value in values)
        cure = "give the program a value that the server accepts"
        return f"{self.names([place], outputs)} should be {wanted}, but the server has {actual}, so {cure}"


class _Create(_Write):
    def run(self) -> Report:
        resource, journal = self.resource, self.operation.instance.record(Journal)
        self.operation.may_cancel, self.context._retract = False, self._retract
        try:
            if (note := journal.unfinished(self)) and not self._take_over(note):
                journal.discard(self.operation)
            # After a checkpoint the object exists, so a retry resumes and never calls `create` again.
            state = self.attempt(self.resume if self.checkpoints else self._create)
            outputs = self.accept("create", (resource.id and id_of(resource, state, self.id)) or self.id, state)
        finally:
            if self.checkpoints:
                journal.ended(self.operation)
        # With no `read` to ask, this is how an update will know that a new `id` in the state means a move.
        unaided = "update" in resource.handlers and "read" not in resource.handlers and not resource.id
        follows = unaided and id_of(resource, state) == self.id
        report = self.plan.report(self.id, outputs, memo=self.memo, follows_state=follows)
        if report.has_secret_id():
            raise ProviderError(
                "the new object's ID contains a secret, and Pulumi stores and shows IDs in clear. The stack has the "
                "object with its ID encrypted, and the next `pulumi up` replaces it. Pass that value through "
                "Output.unsecret if it is harmless, or have the provider make the ID from something else"
            )
        return report

    def checkpoint(self, id: str, state: Any) -> None:
        self.save(id, state)
        if not Report(self.operation, self.resource, Stored(id, self.plan.news, self.shown)).has_secret_id():
            shown = [key for key, value in self.shown.items() if value is not None]
            self.operation.instance.record(Journal).write(self, self.plan.news, state=state is not None, shown=shown)

    def _retract(self) -> None:
        self.id, self.checkpoints = "", 0
        self.operation.instance.record(Journal).discard(self.operation)

    def _take_over(self, note: Note) -> bool:
        """Makes the object that a killed run left the last checkpoint. Returns False if the object is gone."""
        self.id = id = note["id"]
        self.memo.update(note["memo"])
        assumed, reads = self.assumed_outputs() if note["state"] else None, "read" in self.resource.handlers
        state = self.read(assumed) if reads else None if assumed is None else self.load_state(id, assumed)
        if reads and state is None:
            self.operation.warn(f"the object {id!r}, which a killed run had made, is gone, so a new one is created")
            self.id = ""
            self.memo.clear()
            return False
        self.save(id, state)
        if not (reads and "update" in self.resource.handlers):
            self.level = self.level if reads or state is None else Incomplete.UNSEEN
            raise ProviderError(
                f"a run that was killed had made the object {id!r}, and it takes a `read` and an `update` handler to "
                "finish that. The object is in the stack now, and the next `pulumi up` replaces it"
            )
        lost = {key for key in note.get("shown", ()) if self.shown.get(key) is None}
        if lost := lost.union(_shown_once(self.place(self.shown, {}))):
            raise ProviderError(
                f"a run that was killed had made the object {id!r}, and the server will not show its "
                f"{', '.join(sorted(lost))} again. The object is in the stack now. To get new values, run `pulumi up "
                f"--replace '{self.operation.urn}'`. A plain `pulumi up` finishes the object without them"
            )
        return True

    def _create(self) -> object:
        try:
            return self._state_in(self.call("create", self.args, retry=False))
        except RetryLater as reason:
            written = self.resource.handlers
            if self.checkpoints and not ("update" in written and ("read" in written or self.state is not None)):
                raise ProviderError(
                    f"{reason}; to go on after its checkpoint, the provider needs an `update` handler, and either a "
                    "`read` handler or a state passed to checkpoint()"
                ) from None
            raise

    def _state_in(self, result: Any) -> object:
        """Takes the ID and the state from what `create` returned.

        An ID in the result is saved as a checkpoint before the result is checked. The object exists by now, so the
        stack must record it even if the result is invalid.
        """
        resource, paired = self.resource, isinstance(result, tuple | list) and len(result) == 2
        first, state = result if paired else (result, result)
        if resource.id:
            id = id_of(resource, state, "" if resource.id.fields else as_id(first)) or as_id(first)
            id = id or self.id or id_of(resource, self.args)
        else:
            id = as_id(first) or id_of(resource, state)
        if id:
            self.save(id, None if as_id(state) else state)
        fate = "" if self.id else ". The stack has no record of the object, so remove by hand anything create made"
        if not (paired or resource.id):
            raise ProviderError(
                "create must return the resource's ID and its state, as a pair; write `return id, state`, or give the "
                f"resource an id= template to make the ID from the state{fate}"
            )
        if resource.id and not id:
            raise ProviderError(
                f"create returned a state that lacks a part of the ID {resource.id.text}; every field that id= names "
                f"needs a value{fate}"
            )
        if not (resource.id or as_id(first)):
            raise ProviderError(
                "create returned an ID that is empty or not valid text; write `return id, state`, with a string or an "
                f"integer as the ID{fate}"
            )
        return state


def _shown_once(place: Place) -> Iterator[str]:
    """The outputs that have an `Unreadable` value which the server makes, and which no input can bring back."""
    made = not place.has_input or (place.given.value is None and place.given.shape.marker(Computed))
    if made and Unreadable in place.new.shape.markers_below | place.given.shape.markers_below:
        yield str(place.new.path[0])
    else:
        for part in place.parts():
            yield from _shown_once(part)


class _Update(_Write):
    def run(self) -> Report:
        plan, stored = self.plan, self.plan.stored
        if (current := self.current_outputs(stored)) is None:
            raise ProviderError(
                "this incomplete resource cannot be found. If its object is slow to appear, run `pulumi up` again "
                "later. If the object is gone, run `pulumi refresh`, then `pulumi up`"
            )
        self.shown, self.earlier = current, current | stored.outputs
        outputs = self._call(plan.recorded(current, stored_inputs=True))
        if drifted := self._drifted(outputs):
            outputs = self._set_back(drifted, outputs)
        reconciler = self.reconciler(updated=True)
        outputs = entries(reconciler.state(self.place(outputs, self.earlier)))
        places = [place for place in reconciler.drifted if place.stored.present or not place.stored.field]
        if places := [place for place in places if not paths.any_covers(plan.ignored, place.given.path)]:
            self.operation.warn(
                f"{self.names(places, outputs)} has changed outside Pulumi, where the program sets nothing; run "
                "`pulumi refresh` and `pulumi up` to set it back"
            )
        return plan.report(self.id, outputs, memo=self.memo)

    def _call(self, outputs: Properties) -> Properties:
        """Calls the `update` handler with the state `outputs`, and returns the new outputs."""
        state = self.attempt(lambda: self.update(outputs))
        self.save(self.id, state)
        id = id_of(self.resource, state, self.id)
        if (id := id if self._has_moved(id, outputs) else self.id) != self.plan.stored.id:
            self.operation.warn(
                f"the ID has changed to {id!r}; Pulumi goes on showing the old one until the next refresh"
            )
        return self.accept("update", id, state)

    def _has_moved(self, found: str, outputs: Properties) -> bool:
        """Whether the ID `found` in the new state is the object's new ID. `outputs` are from before the update.

        Some providers keep the API's own ID in the state's `id` field, and give Pulumi a different ID, which must not
        change. So a new ID in that field needs evidence that the object has moved.
        """
        if found in ("", self.id) or (self.id != self.plan.stored.id and not self.resource.id):
            return False
        if self.resource.id or self.plan.stored.follows_state:
            return True
        if "read" in self.resource.handlers:
            return self.read(outputs) is None
        # For example, the ID goes from `org/a` to `org/b` when an input goes from `a` to `b`.
        edits = ((as_id(unwrap(change.old)), as_id(unwrap(change.new))) for change in self.plan.changes)
        return any(before and found in _substituted(self.id, before, after) for before, after in edits)

    def _drifted(self, outputs: Properties) -> Properties:
        """The given inputs that have drifted, with their real values. Raises if one cannot be set back."""
        resource, inputs, places = self.resource, self.inputs, [lapse.place for lapse in self.lapses(outputs)]
        if not places:
            return {}
        drift = Drift(resource.fixed, self._unsettled)
        found = drift.found(Place.top(resource.outputs, outputs, self.earlier, resource.inputs, inputs, inputs))
        keys = {place.given.path[0] for place in places}.difference(path[0] for path in drift.adopted)
        found = {key: value for key, value in found.items() if key in keys}
        changes = Comparer().changes(resource.inputs, inputs | found, inputs)
        if stuck := {change.path[0] for change in changes if change.replaces or change.path[0] in resource.fixed}:
            names = self.names([place for place in places if place.given.path[0] in stuck], outputs)
            raise ProviderError(
                f"{names} has changed outside Pulumi, and only a replacement can set it back. Run `pulumi refresh`, "
                "and then either give the program the object's value or let `pulumi up` replace the resource"
            )
        return found

    def _set_back(self, drifted: Properties, outputs: Properties) -> Properties:
        """Updates once more, for the inputs that are no longer applied and that the handler was not told to write."""
        shape, real = self.resource.inputs, self.inputs | drifted
        self.stored = replace(
            self.plan.stored, id=self.id, inputs=replace(self.plan.news, values=real), incomplete=None
        )
        self.context.again({shape.type.by_wire[key].name for key in drifted}, arguments.best_effort(shape, real))
        outputs = self._call(outputs)
        # If the server has never shown an input as it was given, a value that is unlike it may only be a respelling.
        settled = drifted.keys() - self._unsettled
        places = [lapse.place for lapse in self.lapses(outputs) if lapse.place.given.path[0] in settled]
        self.waived += (place.given.path for place in places if not shows(place._replace(new=place.stored)))
        # A list that is still in another order comes from a server that keeps none.
        self.waived += (place.given.path for place in places if place.new.kind is list and shows(place))
        if places := [place for place in places if place.stored.present and place.given.path not in self.waived]:
            raise ProviderError(
                f"{self.names(places, outputs)} has changed outside Pulumi, and a second update did not set it back. "
                "Run `pulumi refresh`, and then give the program the object's value, or list the input in ignoreChanges"
            )
        return outputs


def _substituted(text: str, before: str, after: str) -> set[str]:
    """What `text` becomes if `after` takes the place of its first, its last or every `before`."""
    return {text.replace(before, after, 1), after.join(text.rsplit(before, 1)), text.replace(before, after)}
