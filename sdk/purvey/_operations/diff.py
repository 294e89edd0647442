"""Diff: what it takes to bring a stored resource to its new inputs."""

from dataclasses import dataclass, replace

from purvey._api.resource import Diff
from purvey._codec.compare import Change, Comparer
from purvey._codec.projection import project
from purvey._codec.secrecy import public_leaves
from purvey._codec.structure import narrow, part
from purvey._codec.validate import Validator
from purvey._definitions.model import CustomResource
from purvey._errors import ProviderError
from purvey._operations.arguments import concealed
from purvey._operations.handlers import Handlers
from purvey._operations.outputs import sealed
from purvey._operations.requests import ResourceRequest
from purvey._operations.stored import Incomplete, Inputs, Stored, open_inputs, open_stored
from purvey._runtime.operation import Operation
from purvey._types.markers import AutoName, Computed
from purvey._types.shapes import Shape
from purvey._values import paths
from purvey._values.model import SecretValue, Value, secret
from purvey._values.paths import Path
from purvey._values.walk import child, has_secret, has_unknown


@dataclass(frozen=True)
class Plan:
    stored: Stored
    news: Inputs
    changes: list[Change]
    """What the resource itself has to undergo."""
    noted: list[Change]
    """First values that only go on record: acting on them would take a replacement."""
    rewrite: bool
    """The stored outputs need writing anew, for a migration or a new secret, even if nothing else happens."""
    restart: bool
    """It is half-made, and only a replacement can finish it."""
    delete_first: bool

    @property
    def any(self) -> bool:
        return bool(self.changes or self.noted or self.rewrite or self.stored.incomplete)

    def changed_fields(self, resource: CustomResource) -> set[str]:
        fields = resource.inputs.type.by_wire
        return {fields[key].name for change in self.changes if (key := str(change.path[0])) in fields}


def diff(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Plan:
    return with_handler(operation, resource, automatic(operation, resource, request))


def automatic(operation: Operation, resource: CustomResource, request: ResourceRequest) -> Plan:
    shape = resource.inputs
    stored, news = open_stored(resource, request), open_inputs(resource, request.news)
    news = replace(news, values=concealed(operation, shape, news.values))
    olds = concealed(operation, shape, stored.inputs.values)
    actual = project(shape, resource.outputs, stored.outputs) if Computed in shape.markers_below else None

    def is_first(path: Path) -> bool:
        return any(paths.covers(pattern, path) for pattern in stored.unread) or paths.render(path) in news.generated

    ignored = [paths.parse(text) for text in request.ignore_changes]
    updates = "update" in resource.handlers
    changes, noted = [], []
    for change in Comparer(is_first=is_first).changes(shape, olds, news.values, actual):
        if any(paths.covers(pattern, change.path) for pattern in ignored):
            continue
        if change.first and (change.replaces or not updates):
            noted.append(replace(change, replaces=False))
        else:
            changes.append(replace(change, replaces=change.replaces or not updates))
    stateless = stored.incomplete is Incomplete.NONE and "read" not in resource.handlers
    restart = stored.incomplete is not None and (stateless or not updates)
    # Without `update`, or after a failed start, the new object may well be the old one, unless it gets a fresh name.
    delete_first = resource.delete_before_replace or ((restart or not updates) and not _gets_fresh_name(shape, news))
    rewrite = stored.outdated or (not changes and _exposes_secret(operation, resource, stored, news))
    return Plan(stored, news, changes, noted, rewrite, restart, delete_first)


def _gets_fresh_name(inputs: Shape, news: Inputs) -> bool:
    for text in news.generated:
        shape, value = inputs, news.values
        for step in paths.parse(text):
            shape, value = part(narrow(shape, value), step), child(value, step)
        if shape.marker(AutoName):
            return True
    return False


def _exposes_secret(operation: Operation, resource: CustomResource, stored: Stored, news: Inputs) -> bool:
    """Whether the stack holds an output in clear that should now be secret. With no diff it would stay so."""
    if not (resource.outputs.holds_secrets or operation.instance.settings.secrets or has_secret(news.values)):
        return False
    # The engine itself sees to an output whose input of the same name is secret as a whole.
    outputs: Value = {k: secret(v) if type(news.values.get(k)) is SecretValue else v for k, v in stored.outputs.items()}
    wanted = sealed(operation, resource, outputs, news.values, warn=False)
    return len(list(public_leaves(wanted))) < len(list(public_leaves(outputs)))


def with_handler(operation: Operation, resource: CustomResource, plan: Plan) -> Plan:
    stored = plan.stored
    if "diff" not in resource.handlers or stored.incomplete in (Incomplete.NONE, Incomplete.PARTIAL):
        return plan
    validator = Validator()
    args = validator.validate(resource.inputs, plan.news.values)
    args = None if validator.problems or has_unknown(plan.news.values) else args
    found = {paths.render(change.path): change for change in plan.changes}
    replacing = {paths.render(change.path) for change in plan.changes if change.replaces}
    given = Diff(set(found), set(replacing), plan.delete_first)
    handlers = Handlers(operation, resource, stored, plan.changed_fields(resource))
    result = handlers.call("diff", stored.id, args, handlers.load_state(stored.id, stored.outputs), given)
    result = given if result is None else result
    if not isinstance(result, Diff) or "" in {*result.changes, *result.replaces}:
        raise ProviderError("diff must return the Diff that it was given, holding property paths")
    changes = [
        replace(
            found.get(text) or Change(paths.parse(text), "update"),
            replaces=text in result.replaces or "update" not in resource.handlers,
        )
        for text in sorted({*result.changes, *(set(result.replaces) - replacing)})
    ]
    rewrite = plan.rewrite or (not changes and _exposes_secret(operation, resource, stored, plan.news))
    return replace(plan, changes=changes, rewrite=rewrite, delete_first=result.delete_before_replace)
