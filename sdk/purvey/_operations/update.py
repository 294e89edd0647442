"""Serves Update, which also finishes incomplete resources and rewrites stored state that is out of date."""

from dataclasses import replace
from typing import Any

from purvey._codec.compare import Comparer
from purvey._codec.drift import Drift
from purvey._codec.matching import Place
from purvey._codec.unapplied import shows
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations import arguments, diff, ownership
from purvey._operations.diff import Plan
from purvey._operations.handlers import Handlers, as_id, id_of
from purvey._operations.preview import preview
from purvey._operations.reply import Report
from purvey._operations.stored import INCOMPLETE
from purvey._operations.writing import Write
from purvey._runtime.instance import Instance
from purvey._runtime.operation import Operation
from purvey._values.model import Properties
from purvey._values.walk import equal, unwrap
from purvey_proto import provider_pb2 as pb


class _Failures(dict[str, tuple[Properties, Properties]]):
    """By URN, the outputs that an update of this run was sent, and those that its failure left."""

    def __init__(self, instance: Instance) -> None:
        super().__init__()

    def tidy_up(self) -> None: ...


def update(operation: Operation, resource: CustomResource, request: pb.UpdateRequest) -> Report:
    # When an error hook retries, the engine forgets what the attempt before has left. It sends a failed update's first
    # outputs again, and it records nothing of a failed create if the retry ends in a plain error.
    failures, sent = operation.instance.record(_Failures), operation.decode(request.olds)
    last = failures.pop(operation.urn, None)
    olds = last[1] if last and equal(last[0], sent) else sent
    if INCOMPLETE in olds and not request.preview:
        operation.left_behind = lambda: (request.id, olds)
    try:
        return _update(operation, resource, request, olds)
    except BaseException:
        if left := operation.left_behind():
            failures[operation.urn], operation.left_behind = (sent, left[1]), lambda: left
        raise


def _update(operation: Operation, resource: CustomResource, request: pb.UpdateRequest, olds: Properties) -> Report:
    plan = diff.make_plan(operation, resource, request, olds)
    stored = plan.stored
    # Skip the handler if the only work is to change what the stack records. If the plan is entirely empty, the engine
    # has a reason of its own for the update, so the handler does run.
    if (plan.noted or plan.rewrite or "update" not in resource.handlers) and not (plan.changes or stored.incomplete):
        outputs = plan.recorded(resource, stored.outputs)
    elif request.preview:
        outputs = preview(operation, resource, plan.news, plan)
    elif "update" in resource.handlers and not plan.restart:
        return _run(operation, resource, plan)
    else:
        raise ProviderError(f"{resource.token} cannot be updated in place; replace it with `pulumi up --replace`")
    report = Report(plan.result(stored.id, outputs), stored, {}, request.preview, request.id, keeps_id=True)
    ownership.hold(operation, resource, report)
    return report


def _run(operation: Operation, resource: CustomResource, plan: Plan) -> Report:
    stored, inputs = plan.stored, plan.news.values
    args = arguments.validated(operation, resource.inputs, inputs, stored.inputs.values)
    changed, resuming = plan.changed_fields(resource), bool(stored.incomplete)
    handlers = Handlers(operation, resource, stored, changed, inputs=inputs, args=args, resuming=resuming)
    current = handlers.current_outputs(stored)
    if current is None:
        raise ProviderError(
            "this incomplete resource cannot be found. If its object is slow to appear, run `pulumi up` again later. "
            "If the object is gone, run `pulumi refresh`, then `pulumi up`"
        )
    write = Write(handlers, plan.news, plan, current)
    id, outputs = _call(write, plan, plan.recorded(resource, current, stored_inputs=True))
    if drifted := _drifted(write, plan, outputs):
        # The reply shows that an input is no longer applied, and the handler was not told to write it.
        handlers.stored = replace(stored, id=id, inputs=replace(plan.news, values=inputs | drifted), incomplete=None)
        handlers.context.repeat({resource.inputs.type.by_wire[key].name for key in drifted})
        id, outputs = _call(write, plan, outputs)
        # If the server has never shown an input as it was given, a value that is unlike it may only be a respelling.
        settled = {*drifted}.difference(stored.unsettled(resource))
        places = [lapse.place for lapse in write.lapses(outputs) if lapse.place.given.path[0] in settled]
        write.waived += (place.given.path for place in places if not shows(place._replace(new=place.stored)))
        # A list that is still in another order comes from a server that keeps none.
        write.waived += (place.given.path for place in places if place.new.kind is list and shows(place))
        if places := [place for place in places if place.stored.present and place.given.path not in write.waived]:
            raise ProviderError(
                f"{write.names(places, outputs)} has changed outside Pulumi, and a second update did not set it back. "
                "Run `pulumi refresh`, and then give the program the object's value, or list the input in ignoreChanges"
            )
    return write.finish(id, outputs)


def _call(write: Write, plan: Plan, outputs: Properties) -> tuple[str, Properties]:
    """Calls the `update` handler, and returns the ID and the outputs."""
    handlers = write.handlers

    def attempt() -> Any:
        return handlers.call(
            "update", handlers.id, handlers.args, handlers.load_state(handlers.id, outputs), retry=False
        )

    state = write.run(attempt)
    write.save(handlers.id, state)
    handlers.id = _new_id(handlers, plan, state, outputs)
    return handlers.id, write.accept("update", handlers.id, state)


def _drifted(write: Write, plan: Plan, outputs: Properties) -> Properties:
    """The inputs that the program gives and that have drifted, with their real values. Raises if one cannot change."""
    places = [lapse.place for lapse in write.lapses(outputs)]
    resource, inputs = write.handlers.resource, plan.news.values
    if not places:
        return {}
    top, drift = write.place(outputs), Drift(resource.fixed, plan.stored.unsettled(resource))
    found = drift.found(Place.top(resource.outputs, outputs, top.stored.value, resource.inputs, inputs, inputs))
    keys = {place.given.path[0] for place in places}.difference(path[0] for path in drift.adopted)
    found = {key: value for key, value in found.items() if key in keys}
    changes = Comparer().changes(resource.inputs, inputs | found, inputs)
    if stuck := {change.path[0] for change in changes if change.replaces or change.path[0] in resource.fixed}:
        names = write.names([place for place in places if place.given.path[0] in stuck], outputs)
        raise ProviderError(
            f"{names} has changed outside Pulumi, and only a replacement can set it back. Run `pulumi refresh`, and "
            "then either give the program the object's value or let `pulumi up` replace the resource"
        )
    return found


def _new_id(handlers: Handlers, plan: Plan, state: object, outputs: Properties) -> str:
    """The resource's ID after an update that returned `state`. `outputs` are those from before the update.

    Some providers keep the API's own ID in the state's `id` field, and give Pulumi a different ID, which must not
    change. So a new ID in that field needs evidence that the object has moved.
    """
    resource, old = handlers.resource, handlers.id
    found = id_of(resource, state, old)
    if found in ("", old) or (old != plan.stored.id and not resource.id):
        moved = False
    elif resource.id or plan.stored.follows_state:
        moved = True
    elif "read" in resource.handlers:
        moved = handlers.found_under(old, outputs) is None
    else:  # For example, the ID goes from `org/a` to `org/b` when an input goes from `a` to `b`.
        edits = ((as_id(unwrap(change.old)), as_id(unwrap(change.new))) for change in plan.changes)
        moved = any(before and found in _substituted(old, before, after) for before, after in edits)
    if (id := found if moved else old) != plan.stored.id:
        handlers.operation.warn(
            f"the ID has changed to {id!r}; Pulumi goes on showing the old one until the next refresh"
        )
    return id


def _substituted(text: str, before: str, after: str) -> set[str]:
    """What `text` becomes if `after` takes the place of its first, its last or every `before`."""
    return {text.replace(before, after, 1), after.join(text.rsplit(before, 1)), text.replace(before, after)}
