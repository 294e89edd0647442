"""Serves Update, which also finishes incomplete resources and rewrites stored state that is out of date."""

from purvey._codec.settling import DriftKeeper, steady
from purvey._codec.structure import fits, map_parts, narrow, part
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations import arguments, diff, identity
from purvey._operations.diff import Plan
from purvey._operations.handlers import Handlers
from purvey._operations.identity import as_id
from purvey._operations.incomplete import guard
from purvey._operations.preview import preview
from purvey._operations.reply import Report
from purvey._operations.requests import ResourceRequest
from purvey._operations.verification import verify
from purvey._runtime.operation import Operation
from purvey._types.shapes import Record, Shape
from purvey._values import paths
from purvey._values.model import Properties, Value
from purvey._values.walk import child, entries, unwrap


def update(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Report:
    plan = diff.diff(operation, resource, request)
    stored, news, id = plan.stored, plan.news, plan.stored.id
    given = [change.path for change in (*plan.changes, *plan.noted)]
    unread = [pattern for pattern in stored.unread or () if not any(paths.covers(pattern, path) for path in given)]
    # Skip the handler if the only work is to change what the stack records. If the plan is entirely empty, the engine
    # has a reason of its own for the update, so the handler does run.
    if (plan.noted or plan.rewrite or "update" not in resource.handlers) and not (plan.changes or stored.incomplete):
        outputs = _noted(resource, plan, stored.outputs)
    elif request.preview:
        outputs = preview(operation, resource, news, plan)
    elif "update" in resource.handlers:
        id, outputs = _run(operation, resource, plan, request.id)
    else:
        raise ProviderError(f"{resource.token} cannot be updated in place; replace it with `pulumi up --replace`")
    return Report(id, outputs, news, stored, unread=unread or None, preview=request.preview, engine_id=request.id)


def _run(operation: Operation, resource: CustomResource, plan: Plan, engine_id: str) -> tuple[str, Properties]:
    """Calls the `update` handler, and returns the ID and the outputs to store."""
    stored, inputs = plan.stored, plan.news.values
    args = arguments.validated(operation, resource.inputs, inputs, stored.inputs.values)
    changed, resuming = plan.changed_fields(resource), bool(stored.incomplete)
    handlers = Handlers(operation, resource, stored, changed, inputs=inputs, args=args, resuming=resuming)
    current = handlers.current_outputs(stored)
    if current is None:
        raise ProviderError("this incomplete resource no longer exists; run `pulumi refresh`, then `pulumi up`")
    guard(handlers, plan.news, engine_id)

    def attempt() -> object:
        if handlers.saved:
            return handlers.resume()
        return handlers.call_once(
            "update", stored.id, args, handlers.load_state(stored.id, _noted(resource, plan, current))
        )

    state = operation.retrying(attempt)
    # The real object has changed by now. Save a checkpoint, so that the stack records the state even if it is invalid.
    id = _new_id(handlers, plan, state)
    handlers.saved = id, state
    outputs = handlers.dump_state("update", state)[1]
    verify(handlers, outputs, current, plan)
    if not stored.incomplete and id == stored.id:
        keeper = DriftKeeper([*plan.changes, *plan.noted, *plan.waived], plan.ignored)
        outputs = entries(keeper.keep(resource.outputs, outputs, current, resource.inputs, inputs))
        if keeper.kept:
            names = ", ".join(map(paths.render, keeper.kept))
            operation.warn(f"{names} has changed outside Pulumi; run `pulumi refresh` and `pulumi up` to set it back")
    return id, entries(steady(resource.outputs, resource.inputs, outputs, current))


def _new_id(handlers: Handlers, plan: Plan, state: object) -> str:
    """The resource's ID after an update that returned `state`.

    Some providers keep the API's own ID in the state's `id` field, and give Pulumi a different ID, which must not
    change. So a new ID is accepted only if it comes from an `id=` template or a checkpoint, or follows a changed input.
    For example, the ID may go from `org/a` to `org/b` when an input goes from `a` to `b`.
    """
    old, found = plan.stored.id, identity.of(handlers.resource, state, plan.stored.id)
    edits = ((as_id(unwrap(change.old)), as_id(unwrap(change.new))) for change in plan.changes)
    explained = any(before and after and before in old and after in found for before, after in edits)
    id = found if found and (handlers.resource.id or explained) else handlers.id
    if id != old:
        handlers.operation.warn(
            f"the ID has changed to {id!r}; Pulumi goes on showing the old one until the next refresh"
        )
    elif found not in ("", old):
        handlers.operation.warn(
            f"update returned a state with the ID {found!r}, but the resource keeps the ID {old!r}. If the object has "
            "moved, the provider has to call checkpoint() with its new ID"
        )
    return id


def _noted(resource: CustomResource, plan: Plan, outputs: Properties) -> Properties:
    """Copies the new value of each change in `plan.noted` into `outputs`, if the state's field for it is None."""
    for change in plan.noted:
        outputs = entries(_copied(resource.outputs, resource.inputs, outputs, plan.news.values, change.path))
    return outputs


def _copied(state: Shape, inputs: Shape, stored: Value, new: Value, path: paths.Path) -> Value:
    """The state `stored`, with the input at `path` copied from `new` into its twin if the twin has no value."""
    if not path:
        return new if stored is None and fits(state, new) else stored
    state, inputs, step = narrow(state, stored), narrow(inputs, new), path[0]
    target = step
    if isinstance(state, Record) and isinstance(inputs, Record) and type(unwrap(stored)) is dict:
        twin = state.type.twin(inputs.type.by_wire[str(step)])
        if twin is None:
            return stored
        target = twin.wire
        stored = {target: None, **stored} if type(stored) is dict else stored
    return map_parts(
        state,
        stored,
        lambda shape, item, key: (
            _copied(shape, part(inputs, step), item, child(new, step), path[1:]) if key == target else item
        ),
    )
