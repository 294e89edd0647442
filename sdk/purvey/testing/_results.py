"""The results and the exception that the harness gives to a test."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeAlias

from typing_extensions import TypeVar

from purvey.testing._sdks import short

S = TypeVar("S", default=Any)

Action: TypeAlias = Literal["create", "update", "replace", "same", "delete", "import", "read"]

OPTIONS = {
    "protect": "protect",
    "retain_on_delete": "retainOnDelete",
    "delete_before_replace": "deleteBeforeReplace",
    "deleted_with": "deletedWith",
    "ignore_changes": "ignoreChanges",
    "replace_on_changes": "replaceOnChanges",
    "additional_secret_outputs": "additionalSecretOutputs",
    "custom_timeouts": "customTimeouts",
}
"""The resource options that the harness records, each with its name in the protocol."""


class Log(NamedTuple):
    """One message that the Pulumi CLI would show."""

    level: str
    """The message's level: `"info"`, `"warning"`, `"error"`, or `"status"` for a line of progress."""
    message: str
    """The message's text, with secrets masked."""


class Invoke(NamedTuple):
    """One call that a component made to a function or method."""

    token: str
    """The token of the function or method."""
    args: Mapping[str, Any]
    """The arguments by schema name, with secrets in clear."""
    provider: str | None
    """The name of the call's explicit provider, or `None` if it used the default provider."""


class OperationFailed(Exception):
    """The harness raises this exception when the provider refuses or fails a request.

    The exception's text holds the provider's message, with secrets masked.
    """

    logs: Sequence[Log] = ()
    """The messages that were logged before the failure."""


@dataclass(frozen=True, kw_only=True)
class _Outcome:
    """The attributes that `Step` and `Reply` share."""

    outputs: Mapping[str, Any] = field(repr=False)
    """The outputs by schema name, with secrets in clear and `UNKNOWN` for what a preview cannot know."""
    secrets: frozenset[str]
    """The paths of the outputs that are secret."""
    unknowns: frozenset[str]
    """The paths of the outputs that are unknown."""
    logs: Sequence[Log] = field(repr=False)
    """The messages that were logged, including those of the children, masked as the CLI would show them."""
    children: Sequence[Step] = field(repr=False)
    """The steps of the direct children, sorted by name."""
    invokes: Sequence[Invoke] = field(repr=False)
    """The calls that components made during the operation, in order. A child's step has none."""

    @property
    def descendants(self) -> Sequence[Step]:
        """The steps of the children at every depth, with each parent before its children."""
        return [step for child in self.children for step in (child, *child.descendants)]

    def child(self, name: str, type: str | None = None) -> Step:
        """Returns the step of the descendant that has this name, at any depth.

        Give a token as `type` to choose between descendants that share a name. The method raises `LookupError` unless
        exactly one descendant matches.
        """
        below = self.descendants
        found = [step for step in below if step.name == name and (type is None or short(type) == short(step.type))]
        if len(found) != 1:
            listed = ", ".join(f"{step.name} ({step.type})" for step in found or below) or "none"
            advice = ". Choose one with type=" if found else ""
            raise LookupError(f"{len(found) or 'no'} children match {name!r}; there are: {listed}{advice}")
        return found[0]


@dataclass(frozen=True, kw_only=True)
class Step(_Outcome, Generic[S]):
    """What the harness did to one resource, or in a preview what it would do.

    The paths in `changes`, `replaces`, `secrets` and `unknowns` are made of schema names, as in `rules[2].fromPort`.

    You can put a step in the dict of inputs for another resource, where it becomes a reference to its resource.
    """

    action: Action
    """What happened to the resource.

    The value is `"create"`, `"update"`, `"replace"`, `"same"`, `"delete"`, `"import"` or `"read"`. A `"read"` is a
    resource that a component only looked up. A component is never `"same"` if a descendant is deleted or replaced.
    """
    name: str
    """The resource's name in the stack."""
    type: str
    """The token of the resource's type."""
    urn: str = field(repr=False)
    """The resource's URN."""
    id: str | None
    """The resource's ID. It is `None` for a component, and when a preview does not know the ID yet."""
    state: S = field(repr=False)
    """The outputs as an instance of your state model, with `UNKNOWN` for what a preview cannot know.

    For one of your components, `state` is a dict with Python names as its keys. For a resource of another package, it
    is the same dict as `outputs`.
    """
    inputs: Mapping[str, Any] = field(repr=False)
    """The inputs as the stack records them, by schema name."""
    changes: frozenset[str]
    """The paths of the inputs that differ from the recorded inputs."""
    replaces: frozenset[str]
    """The paths in `changes` that cause a replacement."""
    delete_before_replace: bool = field(repr=False)
    """Whether a replacement deletes the old object before it creates the new one."""
    parent: str | None = field(repr=False)
    """The URN of the resource's parent, or `None` if it has no parent."""
    provider: str | None = field(repr=False)
    """The name of the resource's explicit provider, or `None` if it uses the default provider."""
    dependencies: frozenset[str] = field(repr=False)
    """The URNs of the resources that this resource depends on."""
    options: Mapping[str, Any] = field(repr=False)
    """The other resource options that are set, by their names in `pulumi.ResourceOptions`.

    The harness records `protect`, `retain_on_delete`, `delete_before_replace`, `deleted_with`, `ignore_changes`,
    `replace_on_changes`, `additional_secret_outputs` and `custom_timeouts`.
    """
    _custom: bool = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Reply(_Outcome, Generic[S]):
    """The result of a function or method that `Harness.call` called.

    The paths in `secrets` and `unknowns` are made of schema names, as in `rules[2].fromPort`. The `children` are the
    resources that a component's method declared.
    """

    value: S = field(repr=False)
    """The result, as the type that the function or method declares."""
