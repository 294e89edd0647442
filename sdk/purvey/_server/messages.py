"""Converts protobuf messages to the operations' plain requests, and their results back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from purvey._errors import Failure
from purvey._operations import requests
from purvey._values import paths, wire
from purvey._values.wire import Learner
from purvey_proto import provider_pb2 as pb

if TYPE_CHECKING:
    from purvey._codec.compare import Change
    from purvey._operations.diff import Plan

_MODES: Mapping[int, Any] = {0: "propose", 1: "enforce", 2: "disable"}


def check_request(message: pb.CheckRequest, learn: Learner) -> requests.CheckRequest:
    settings = message.autonaming
    autonaming = requests.Autonaming(_MODES.get(settings.mode, "propose"), settings.proposed_name)
    olds, news = wire.decode(message.olds, learn), wire.decode(message.news, learn, wire.MAX_INPUT_DEPTH)
    return requests.CheckRequest(olds, news, message.randomSeed, autonaming if message.HasField("autonaming") else None)


def change_request(message: pb.DiffRequest | pb.UpdateRequest, learn: Learner) -> requests.ResourceRequest:
    return requests.ResourceRequest(
        id=message.id,
        inputs=wire.decode(message.old_inputs, learn),
        outputs=wire.decode(message.olds, learn),
        news=wire.decode(message.news, learn),
        ignore_changes=list(message.ignoreChanges),
        preview=isinstance(message, pb.UpdateRequest) and message.preview,
    )


def stored_request(message: pb.ReadRequest | pb.DeleteRequest, learn: Learner) -> requests.ResourceRequest:
    inputs = message.inputs if isinstance(message, pb.ReadRequest) else message.old_inputs
    return requests.ResourceRequest(message.id, wire.decode(inputs, learn), wire.decode(message.properties, learn))


def add_failures(failures: Iterable[Failure], response: Any) -> None:
    for failure in failures:
        response.failures.add(property=failure.path, reason=failure.reason)


def diff_response(changes: Iterable[Change], *, some: bool = False) -> pb.DiffResponse:
    response = pb.DiffResponse(hasDetailedDiff=True)
    top: dict[str, bool] = {}
    for change in changes:
        path = paths.writable(change.path)
        text, key = paths.render(path), str(change.path[0])
        top[key] = top.get(key, False) or change.replaces
        if text:
            # Changes under keys that a property path cannot express are merged into one change of their parent.
            kind = change.kind if path == change.path else "update"
            before = text in response.detailedDiff and pb.PropertyDiff.Kind.Name(response.detailedDiff[text].kind)
            replaces = change.replaces or (before and before.endswith("_REPLACE"))
            entry = pb.PropertyDiff(kind=kind.upper() + ("_REPLACE" if replaces else ""), inputDiff=True)
            response.detailedDiff[text].CopyFrom(entry)
    response.changes = pb.DiffResponse.DIFF_SOME if top or some else pb.DiffResponse.DIFF_NONE
    response.diffs.extend(top)
    response.replaces.extend(key for key, replaces in top.items() if replaces)
    return response


def plan_response(plan: Plan) -> pb.DiffResponse:
    from purvey._operations.stored import INCOMPLETE

    response = diff_response([*plan.changes, *plan.noted], some=plan.any)
    if plan.restart and not response.replaces:
        response.replaces.append(INCOMPLETE)
    response.deleteBeforeReplace = plan.delete_first
    return response


def _deployment(message: pb.ConstructRequest | pb.CallRequest) -> requests.Deployment:
    return requests.Deployment(
        monitor=message.monitorEndpoint,
        organization=message.organization,
        project=message.project,
        stack=message.stack,
        config=dict(message.config),
        secret_keys=list(message.configSecretKeys),
        preview=message.dryRun,
        parallel=message.parallel,
        trace_handle=message.stack_trace_handle,
    )


def _alias(alias: pb.Alias) -> str | dict[str, Any]:
    if alias.WhichOneof("alias") == "urn":
        return alias.urn
    spec = alias.spec
    given = {
        "name": spec.name,
        "type_": spec.type,
        "stack": spec.stack,
        "project": spec.project,
        "parent": spec.parentUrn,
    }
    return {key: value for key, value in given.items() if value} | ({"parent": None} if spec.noParent else {})


def construct_request(message: pb.ConstructRequest, learn: Learner) -> requests.ConstructRequest:
    def flag(name: Any) -> bool | None:
        return bool(getattr(message, name)) if message.HasField(name) else None

    options = requests.Options(
        parent=message.parent,
        depends_on=list(message.dependencies),
        providers=dict(message.providers),
        aliases=[_alias(alias) for alias in message.aliases],
        protect=flag("protect"),
        retain_on_delete=flag("retainOnDelete"),
        delete_before_replace=flag("deleteBeforeReplace"),
        deleted_with=message.deletedWith,
        replace_with=list(message.replace_with),
        replacement_trigger=wire.decode_value(message.replacement_trigger, learn),
        ignore_changes=list(message.ignoreChanges),
        replace_on_changes=list(message.replaceOnChanges),
        additional_secret_outputs=list(message.additionalSecretOutputs),
        custom_timeouts={field.name: value for field, value in message.customTimeouts.ListFields()},
        hooks={field.name: list(names) for field, names in message.resource_hooks.ListFields()},
    )
    dependencies = {key: list(entry.urns) for key, entry in message.inputDependencies.items()}
    inputs = wire.decode(message.inputs, learn)
    return requests.ConstructRequest(_deployment(message), message.type, message.name, inputs, dependencies, options)


def call_request(message: pb.CallRequest, learn: Learner) -> requests.CallRequest:
    dependencies = {key: list(entry.urns) for key, entry in message.argDependencies.items()}
    return requests.CallRequest(_deployment(message), message.tok, wire.decode(message.args, learn), dependencies)


def add_dependencies(sources: Mapping[str, Iterable[str]], into: Any) -> None:
    for key, urns in sources.items():
        into[key].urns.extend(urns)
