"""Defines the engine's requests as plain Python classes, free of protobuf."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, Literal, NamedTuple

from purvey._values.model import Properties, Value, frozen


class Autonaming(NamedTuple):
    mode: Literal["propose", "enforce", "disable"]
    proposal: str


@frozen()
class CheckRequest:
    olds: Properties
    news: Properties
    seed: bytes
    autonaming: Autonaming | None


@frozen()
class ResourceRequest:
    """A request about one custom resource.

    `inputs` and `outputs` are what the stack holds, including purvey's own keys such as `__version`.
    """

    id: str = ""
    inputs: Properties = field(default_factory=dict)
    outputs: Properties = field(default_factory=dict)
    news: Properties = field(default_factory=dict)
    ignore_changes: Sequence[str] = ()
    preview: bool = False


@frozen()
class Deployment:
    """The run that a Construct or Call belongs to."""

    monitor: str
    organization: str
    project: str
    stack: str
    config: Mapping[str, str]
    secret_keys: Sequence[str]
    preview: bool
    parallel: int
    trace_handle: str
    """Stands for the place in the program that made the request, which the engine adds to each child's stack trace."""


@frozen()
class Options:
    """A component's resource options. None means unset, which is not the same as false."""

    parent: str
    depends_on: Sequence[str]
    providers: Mapping[str, str]
    aliases: Sequence[str | Mapping[str, Any]]
    """Each alias is a URN, or a dict of the fields that differ: name, type_, stack, project and parent."""
    protect: bool | None
    retain_on_delete: bool | None
    delete_before_replace: bool | None
    deleted_with: str
    replace_with: Sequence[str]
    replacement_trigger: Value
    ignore_changes: Sequence[str]
    replace_on_changes: Sequence[str]
    additional_secret_outputs: Sequence[str]
    custom_timeouts: Mapping[str, str]
    hooks: Mapping[str, Sequence[str]]


@frozen()
class ConstructRequest:
    deployment: Deployment
    type: str
    name: str
    inputs: Properties
    dependencies: Mapping[str, Sequence[str]]
    options: Options


@frozen()
class CallRequest:
    deployment: Deployment
    token: str
    arguments: Properties
    dependencies: Mapping[str, Sequence[str]]


class Outcome(NamedTuple):
    """A component's outputs or a method's result, with the URNs that each property depends on."""

    values: Properties
    dependencies: Mapping[str, Sequence[str]]
    urn: str = ""
