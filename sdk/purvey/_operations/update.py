"""Update, which also finishes incomplete resources and rewrites stored state that is out of date."""

from purvey._codec.compare import same
from purvey._codec.structure import fits, map_parts, narrow, part
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations import arguments, diff
from purvey._operations.diff import Plan
from purvey._operations.handlers import Handlers
from purvey._operations.incomplete import guard
from purvey._operations.preview import preview
from purvey._operations.reply import Report
from purvey._operations.requests import ResourceRequest
from purvey._runtime.operation import Operation
from purvey._types.shapes import ANY, Record, Shape
from purvey._values import paths
from purvey._values.model import Properties, Value
from purvey._values.walk import child, entries, equal, unwrap


def update(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Report:
    plan = diff.diff(operation, resource, request)
    stored, news = plan.stored, plan.news
    given = [change.path for change in (*plan.changes, *plan.noted)]
    unread = [pattern for pattern in stored.unread or () if not any(paths.covers(pattern, path) for path in given)]
    # With no reason that purvey can see, the engine has one of its own, so the handler runs.
    if (plan.noted or plan.rewrite or "update" not in resource.handlers) and not (plan.changes or stored.incomplete):
        outputs = _noted(resource, plan, stored.outputs)
    elif request.preview:
        outputs = preview(operation, resource, news, plan)
    elif "update" in resource.handlers:
        outputs = _run(operation, resource, plan)
    else:
        raise ProviderError(f"{resource.token} cannot be updated in place; replace it with `pulumi up --replace`")
    return Report(stored.id, outputs, news, stored, unread=unread or None, preview=request.preview)


def _run(operation: Operation, resource: CustomResource, plan: Plan) -> Properties:
    stored = plan.stored
    args = arguments.validated(operation, resource.inputs, plan.news.values)
    handlers = Handlers(operation, resource, stored, plan.changed_fields(resource), resuming=bool(stored.incomplete))
    current = handlers.current_outputs(stored)
    if current is None:
        raise ProviderError("this incomplete resource no longer exists; run `pulumi refresh`, then `pulumi up`")
    guard(handlers, plan.news, stored)
    state = handlers.call("update", stored.id, args, handlers.load_state(stored.id, _noted(resource, plan, current)))
    # The resource has changed by now, so even an invalid state goes on record.
    handlers.saved = stored.id, state
    return entries(_steady(resource.outputs, resource.inputs, handlers.dump_state("update", state)[1], current))


def _noted(resource: CustomResource, plan: Plan, outputs: Properties) -> Properties:
    """`outputs` with the first values that only go on record, where the state has a field for them."""
    for change in plan.noted:
        outputs = entries(_copied(resource.outputs, resource.inputs, outputs, plan.news.values, change.path))
    return outputs


def _copied(state: Shape, inputs: Shape, stored: Value, new: Value, path: paths.Path) -> Value:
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


def _steady(state: Shape, inputs: Shape, new: Value, stored: Value) -> Value:
    """`new`, but in the stored spelling wherever the two mean the same, which is what the preview showed."""
    if stored is None or equal(new, stored):
        return new
    if isinstance(state, Record) and isinstance(inputs, Record):
        twins = {field.wire: inputs.type.twin(field) for field in state.type.fields}
        shapes = {key: twin.shape for key, twin in twins.items() if twin}
        return map_parts(
            state, new, lambda s, item, key: _steady(s, shapes.get(str(key), ANY), item, child(stored, key))
        )
    # The input may have a Compare that the state's field lacks.
    alike = inputs is not ANY and fits(inputs, new) and fits(inputs, stored)
    return stored if same(inputs if alike else state, stored, new) else new
