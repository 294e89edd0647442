"""What the harness hands back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeAlias

from typing_extensions import TypeVar

S = TypeVar("S", default=Any)

Action: TypeAlias = Literal["create", "update", "replace", "same", "delete", "import", "read"]


class Log(NamedTuple):
    """A line that the Pulumi CLI would show, with secrets masked."""

    level: str
    """`info`, `warning`, `error`, or `status` for a line of progress."""
    message: str


class OperationFailed(Exception):
    """The provider refused or failed a request. The message is the provider's, with secrets masked."""

    logs: Sequence[Log] = ()
    """What was logged up to the failure."""


@dataclass(frozen=True, kw_only=True)
class _Outcome:
    outputs: Mapping[str, Any] = field(repr=False)
    """By wire name, with secrets in clear and UNKNOWN for what a preview cannot tell."""
    secrets: frozenset[str]
    """The paths of the outputs that are secret."""
    unknowns: frozenset[str]
    """The paths of the outputs that are unknown."""
    logs: Sequence[Log] = field(repr=False)
    """What was logged, by the children too."""
    children: Sequence[Step] = field(repr=False)
    """The resources directly below, sorted by name."""

    def child(self, name: str, type: str | None = None) -> Step:
        """The one resource of this name, and of this type token if given, at any depth below."""
        below = list(self.children)
        for step in below:
            below.extend(step.children)
        found = [step for step in below if step.name == name and type in (None, step.type)]
        if len(found) != 1:
            listed = ", ".join(f"{step.name} ({step.type})" for step in found or below) or "none"
            raise LookupError(f"{len(found) or 'no'} children match {name!r}; there are: {listed}")
        return found[0]


@dataclass(frozen=True, kw_only=True)
class Step(_Outcome, Generic[S]):
    """What happened to one resource or, in a preview, would happen. As an input it is a reference to that resource."""

    action: Action
    name: str
    type: str
    """The type token."""
    urn: str = field(repr=False)
    id: str | None
    """None for a component, and while a preview does not know it."""
    state: S = field(repr=False)
    """The outputs as the author's state class. For a component or another package's resource, a dict."""
    inputs: Mapping[str, Any] = field(repr=False)
    """By wire name, as the stack records them."""
    changes: frozenset[str]
    """The paths of the inputs that differ."""
    replaces: frozenset[str]
    """Those of `changes` that replace the resource."""
    delete_before_replace: bool = field(repr=False)
    parent: str | None = field(repr=False)
    """The parent's URN."""
    provider: str | None = field(repr=False)
    """The name of its explicit provider, or None for the default one."""
    dependencies: frozenset[str] = field(repr=False)
    """The URNs of the resources that it depends on."""
    options: Mapping[str, Any] = field(repr=False)
    """Those of its other resource options that are set, by their names in `pulumi.ResourceOptions`."""
    _custom: bool = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Reply(_Outcome, Generic[S]):
    """The outcome of a function or method."""

    value: S = field(repr=False)
    """The result, as the author's type."""
