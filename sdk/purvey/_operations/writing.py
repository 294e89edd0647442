"""Runs the handlers of a create or update, judges the state that they give, and records what a failure leaves."""

import json
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

from purvey._codec.defaults import has_followers
from purvey._codec.dump import Dumper
from purvey._codec.matching import Place
from purvey._codec.reconcile import Reconciler
from purvey._codec.unapplied import Audit, Cause, Lapse
from purvey._errors import ProviderError, RetryLater
from purvey._operations import ownership
from purvey._operations.diff import Plan
from purvey._operations.handlers import Handlers
from purvey._operations.reply import Report, outputs_to_send
from purvey._operations.stored import Incomplete, Inputs, Stored
from purvey._values import paths
from purvey._values.model import Properties
from purvey._values.paths import MapKey
from purvey._values.redaction import MASK
from purvey._values.walk import entries, equal, has_secret, reveal


class Write:
    """One create or update. From its first checkpoint on, any failure up to the reply leaves the resource recorded."""

    def __init__(
        self, handlers: Handlers, news: Inputs, plan: Plan | None = None, current: Properties | None = None
    ) -> None:
        """`plan` is None for a create. `current` is the state that an update starts from."""
        self.handlers = handlers
        self.saved: tuple[str, Any] | None = None
        """The ID and the state of the last checkpoint."""
        self.unseen = False
        self._news, self._plan = news, plan
        self._stored = stored = plan.stored if plan else None
        self._shown = current or {}
        """The latest outputs, with every value that the server has shown only once."""
        self._before = self._shown | stored.outputs if stored else {}
        self._unsettled = stored.unsettled(handlers.resource) if stored else handlers.resource.inputs.type.by_wire
        self._changed = {str(change.path[0]) for change in plan.changes} if plan else set()
        self.waived = [change.path for change in (*plan.noted, *plan.waived)] if plan else []
        """The inputs whose state is taken as it comes."""
        self._ignored = plan.ignored if plan else []
        self._given, self._old = self._validated_inputs()
        self._left_before = handlers.operation.left_behind
        handlers.on_checkpoint, handlers.operation.left_behind = self.save, self._left_behind

    def _validated_inputs(self) -> tuple[Properties, Properties]:
        """The new and the old inputs after validation, because those are the values that the handlers get."""
        shape, dump = self.handlers.resource.inputs, Dumper(lenient=True).dump
        rewrites = shape.may_rewrite or has_followers(shape)
        given = entries(dump(shape, self.handlers.args)) if rewrites else self._news.values
        if self._stored is None:
            return given, given
        recorded = self._stored.inputs.values
        old = entries(dump(shape, self.handlers.context.old_args)) if rewrites else recorded
        # Validation puts a default in place of a recorded null, which would hide the change.
        changed = {key: (recorded if equal(old.get(key), given.get(key)) else old).get(key) for key in self._changed}
        return given, given | changed

    def save(self, id: str, state: Any) -> None:
        """Takes a checkpoint. This also makes the state's secrets known, so that they are masked from here on."""
        self.saved = id, state
        if state is not None:
            self._shown = self._shown | self._merged(self.handlers.salvage(state)[0])

    def run(self, first: Callable[[], Any]) -> Any:
        """Calls `first` until it does not raise RetryLater. After a checkpoint, a retry resumes instead."""
        saved = self.saved
        return self.handlers.operation.retrying(lambda: first() if self.saved is saved else self.resume())

    def resume(self) -> Any:
        """Continues from the last checkpoint, as the next `up` would, and returns the state that `update` returns."""
        assert self.saved is not None
        handlers, id = self.handlers, self.saved[0]
        state = handlers.load_state(id, self._shown) if self._shown else None
        if handlers.salvage(self.saved[1])[1] is not Incomplete.WHOLE_STATE and "read" in handlers.resource.handlers:
            if (found := handlers.call("read", id, state, retry=False)) is None:
                raise RetryLater("the new object cannot be read yet")
            self._shown = self._shown | self._merged(handlers.salvage(found)[0])
            state = handlers.load_state(id, self._shown)
        handlers.context.resume()
        return handlers.call("update", id, handlers.args, state, retry=False)

    def accept(self, handler: str, id: str, state: Any) -> Properties:
        """Takes the state that `handler` returned, and gives its outputs. Raises if an input was not applied."""
        # The real object has changed by now, so the stack has to record the state even if it is invalid.
        self.save(id, state)
        outputs = self._merged(self.handlers.dump_state(handler, state)[1])
        if lapses := [lapse for lapse in self.lapses(outputs) if lapse.cause is not Cause.DRIFTED]:
            raise self._unapplied(lapses, outputs)
        return outputs

    def place(self, outputs: Properties) -> Place:
        resource = self.handlers.resource
        return Place.top(resource.outputs, outputs, self._before, resource.inputs, self._given, self._old)

    def lapses(self, outputs: Properties) -> list[Lapse]:
        attempted = (self._stored and self._stored.attempted) or {}
        failed = {text for texts in attempted.values() for text in texts}
        audit = Audit(
            [*self._ignored, *self.waived],
            {*self._changed, *self._unsettled},
            lambda path: not path or path[0] not in self._unsettled or paths.render(path) in failed,
        )
        return [*audit.lapses(self.place(outputs))]

    def finish(self, id: str, outputs: Properties) -> Report:
        """The report of a write that succeeded."""
        if self._stored:
            reconciler = self._reconciler(updated=True)
            outputs = entries(reconciler.state(self.place(outputs)))
            drifted = [place for place in reconciler.drifted if place.stored.present or not place.stored.field]
            if drifted := [place for place in drifted if not paths.any_covers(self._ignored, place.given.path)]:
                self.handlers.operation.warn(
                    f"{self.names(drifted, outputs)} has changed outside Pulumi, where the program sets nothing; run "
                    "`pulumi refresh` and `pulumi up` to set it back"
                )
        return self._report(id, outputs)

    def _reconciler(self, **rules: Any) -> Reconciler:
        fields = self.handlers.resource.inputs.type.by_wire
        changed = {fields[key].name for key in self._changed & fields.keys()}
        excused = [*self.waived, *((key,) for key in self._unsettled)]
        return Reconciler(written=True, changed=changed, excused=excused, **rules)

    def _merged(self, outputs: Properties) -> Properties:
        place = self.place(outputs)
        return entries(self._reconciler().state(place._replace(stored=place.stored._replace(value=self._shown))))

    def _report(self, id: str, outputs: Properties, **marks: Any) -> Report:
        handlers, plan = self.handlers, self._plan
        result = plan.result(id, outputs) if plan else Stored(id, self._news, outputs)
        result = replace(result, memo=handlers.memo, **marks)
        report = Report(result, self._stored, engine_id=plan.engine_id if plan else "", keeps_id=plan is not None)
        ownership.hold(handlers.operation, handlers.resource, report)
        return report

    def _left_behind(self) -> tuple[str, Properties] | None:
        if self.saved is None:
            return self._left_before()
        operation, resource, stored = self.handlers.operation, self.handlers.resource, self._stored
        # Whatever else goes wrong here, the ID has to reach the engine. If the new state cannot be written, the stored
        # state is recorded instead.
        for record in (self._failed_state, lambda: self._failed(stored.outputs if stored else {}, whole=False)):
            with suppress(BaseException):
                return outputs_to_send(operation, resource, record())
        return outputs_to_send(operation, resource, self._failed({}, whole=False))

    def _failed_state(self) -> Report:
        assert self.saved is not None
        self.save(*self.saved)  # The handler may have changed the state since its checkpoint.
        whole, outputs = self.handlers.salvage(self.saved[1])[1] is Incomplete.WHOLE_STATE, self._shown
        lapses = self.lapses(outputs)
        if self._stored:
            settled = self._reconciler(updated=True, tentative=True)
            outputs = entries(settled.state(self.place(outputs)))
        return self._failed(outputs, whole=whole, lapses=lapses)

    def _failed(self, outputs: Properties, *, whole: bool, lapses: Collection[Lapse] = ()) -> Report:
        assert self.saved is not None
        stored, some = self._stored, any(value is not None for value in outputs.values())
        level = Incomplete.WHOLE_STATE if whole else Incomplete.SOME_STATE if some else Incomplete.NO_STATE
        attempted: dict[str, list[str]] | None = None
        if stored and not stored.unfinished:
            found = [lapse.place.given.path for lapse in lapses]
            keys = {*self._changed, *self._unsettled}
            attempted = {key: [paths.render(path) for path in found if path[0] == key] for key in keys}
        return self._report(
            self.saved[0],
            outputs,
            incomplete=Incomplete.UNSEEN if self.unseen else level,
            attempted=attempted,
            unread=stored and stored.unread,
            dropped=(),
        )

    def _unapplied(self, lapses: list[Lapse], outputs: Properties) -> ProviderError:
        sentences = [self._difference(lapse.place, outputs) for lapse in lapses if lapse.cause is Cause.ENFORCED]
        if ignored := [lapse.place for lapse in lapses if lapse.cause is Cause.IGNORED]:
            sentences.append(
                f"the write of {self.names(ignored, outputs)} had no effect: the state that the provider returned "
                "does not have the new value, so the change stays in the next plan. Give the program the value that "
                "the object has, or mend the provider: send the value, or mark the input Replace() if no update can "
                "change it, Unreadable() if the server never shows it, Computed() if the server chooses it, or "
                "Compare(...) or Key(...) if the server respells or sorts it"
            )
        return ProviderError("; ".join(sentences))

    def names(self, places: Collection[Place], outputs: Properties) -> str:
        """The paths of the inputs at `places`, for a message. A path stops before the key of a secret map."""
        olds = self._stored.inputs.values if self._stored else {}

        def name(place: Place) -> str:
            key = str(place.given.path[0])
            hidden = has_secret([self._news.values.get(key), olds.get(key), outputs.get(str(place.new.path[0]))])
            return paths.render(tuple(takewhile(lambda step: not (hidden and type(step) is MapKey), place.given.path)))

        return ", ".join(sorted(set(map(name, places))))

    def _difference(self, place: Place, outputs: Properties) -> str:
        # If any part of the input is secret, both values are hidden, since the server may have moved that part.
        hidden = has_secret([self._news.values.get(str(place.given.path[0])), place.new.detached()])
        values = place.given.value, place.implied(place.new)
        wanted, actual = (MASK if hidden else json.dumps(reveal(value), default=repr) for value in values)
        return f"{self.names([place], outputs)} should be {wanted}, but the server has {actual}"
