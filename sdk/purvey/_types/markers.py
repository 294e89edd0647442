"""Defines what goes into annotations: the markers, `Secret`, `Input`, `Reference`, and purvey's own metadata."""

from __future__ import annotations

import inspect
import json
import sys
import warnings
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, NoReturn, TypeAlias

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema
from typing_extensions import TypeVar

from purvey._errors import BadRequest, ProviderError
from purvey._values import paths
from purvey._values.model import Comparable, frozen

T = TypeVar("T")


class Role(Enum):
    """Where a type is used. The values are the words that error messages use."""

    INPUT = "a custom resource's input"
    OUTPUT = "a custom resource's output"
    CONFIG = "a config field"
    COMPONENT_INPUT = "a component's input"
    COMPONENT_OUTPUT = "a component's output"
    ARGUMENT = "a function's argument"
    METHOD_ARGUMENT = "a method's argument"
    RESULT = "a function's result"


class Marker:
    """The base class of the markers. A marker has an effect only where its field is used in one of its `roles`."""

    roles: ClassVar[tuple[Role, ...]] = (Role.INPUT,)
    whole_field: bool = True
    """Whether the marker makes sense only on a whole field, and not on an element of a list or map."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __class_getitem__(cls, item: object) -> NoReturn:
        raise TypeError(cls._misplaced("a generic type"))

    @classmethod
    def _misplaced(cls, what: str) -> str:
        """The message for a marker that the author wrote outside `Annotated`, in the place of `what`."""
        return (
            f"{cls.__name__} is a marker, not {what}; write it after the type, as in Annotated[T, {cls.__name__}(...)]"
        )


def _names(marker: str, given: tuple[str, ...]) -> tuple[str, ...]:
    if not all(isinstance(name, str) for name in given):
        raise TypeError(f'{marker} takes each name as an argument of its own: {marker}("a", "b")')
    return given


def _function(marker: str, given: Callable[..., T], advice: str) -> Callable[..., T]:
    """Returns `given` if it can be called. Otherwise it warns, and returns a function that fails with the same text.

    It does not raise, because a provider with this mistake works until purvey needs the function.
    """
    if callable(given):
        return given
    message = f"{marker}({given!r}) needs a function as its argument; {advice}"
    warnings.warn(message, stacklevel=3)

    def fail(*values: object) -> NoReturn:
        raise ProviderError(message)

    return fail


class Replace(Marker):
    """Marks an input whose change replaces the resource.

    ```python
    class ServerArgs(Model):
        zone: Annotated[str, Replace()]
        disk_gb: Annotated[int, Replace(lambda old, new: new < old)] = 10
    ```

    The marker also covers every value that is nested in the input. On a config field, a change replaces every resource
    of that provider.

    Args:
        when: A function of the old and the new value. If you give it, a change replaces the resource only when the
            function returns true. Either value may be `None`. A new value that is unknown counts as true.
    """

    roles = (Role.INPUT, Role.CONFIG)
    whole_field = False

    def __init__(self, when: Callable[[Any, Any], bool] | None = None) -> None:
        advice = "write Replace() if every change replaces the resource, or Replace(lambda old, new: ...) if some do"
        self.when = None if when is None else _function("Replace", when, advice)


class ReplaceOnChanges(Marker):
    """Marks a field whose change replaces the resource, and sets `replaceOnChanges` on it in the schema.

    Generated SDKs turn that flag on an output into a resource option, which overrules every diff. Use this marker only
    to keep a schema that already has the flag. In a new provider, use `Replace`. The marker is allowed on any field.
    """

    roles = tuple(Role)


class Compare(Marker):
    """Marks an input whose values can be spelt differently and still mean the same.

    ```python
    class RecordArgs(Model):
        host: Annotated[str, Compare(str.lower)]
    ```

    Here a change from `Example.com` to `example.com` is not a change. Use this marker when the server normalises a
    value.

    Args:
        key: A function of one value. Two values are the same when it returns equal results for them. If it raises for
            a value that the user gave, the user gets an input error. purvey also calls it with stored values, and with
            `None` when an optional input is added or removed. If it raises for one of those, there is no error, and
            the value differs from every other.
    """

    whole_field = False

    def __init__(self, key: Callable[[Any], object]) -> None:
        self.key = _function("Compare", key, "pass the function itself, as in Compare(str.lower)")


class Computed(Marker):
    """Marks an optional input whose value the server chooses when the user omits it.

    ```python
    class ServerArgs(Model):
        zone: Annotated[str | None, Computed()] = None
    ```

    Omitting the input is never a change, whatever value the server chose. Declare the field as `T | None`, with no
    default other than `None`.

    `update` gets `None` for an omitted input. If the API resets the fields that an update leaves out, send the value
    from `state`.

    To declare the field as `T` in the state without upsetting pyright, put the other shared fields in a third class
    that both the args and the state inherit.
    """


class AutoName(Marker):
    """Marks a `str` input for which purvey makes a name when the user omits it.

    ```python
    class BucketArgs(Model):
        name: Annotated[str, AutoName(max_length=30), Replace()]
    ```

    A resource named `logs` then gets a name such as `logs-3f9a1c7`. If the stack has autonaming settings, purvey
    follows those instead. The name is kept until the resource is replaced. The field is optional in the schema, but
    your handlers always get a value, so give it no default.

    Args:
        max_length: The greatest length of the name. purvey shortens the resource's name to fit. The field's own
            `max_length` constraint applies too.
        charset: A string of all the characters that are allowed. Any other character switches between upper and lower
            case if that makes it allowed, and otherwise becomes the separator.
        separator: The text between the resource's name and the random characters. It is dropped if `charset` does not
            allow it.
        random_length: The number of random characters.
    """

    def __init__(
        self, *, max_length: int | None = None, charset: str | None = None, separator: str = "-", random_length: int = 7
    ) -> None:
        self.max_length = max_length
        self.charset = charset
        self.separator = separator if charset is None or set(separator) <= set(charset) else ""
        self.random_length = random_length
        digits = [c for c in "0123456789abcdef" if charset is None or c in charset]
        self._alphabet = digits if len(digits) == 16 else sorted({c for c in charset or "" if c.isalnum()})


class Stable(Marker):
    """Marks an output that keeps its value through updates.

    ```python
    class ServerState(Model):
        arn: Annotated[str, Stable()]
    ```

    The preview of an update then shows the stored value. Without the marker, an output that is not also an input is
    unknown in that preview.
    """

    roles = (Role.OUTPUT,)


class DependsOn(Marker):
    """Marks an output that derives from the named inputs and from nothing else.

    ```python
    class ServerArgs(Model):
        host: str
        size: int


    class ServerState(ServerArgs):
        url: Annotated[str, DependsOn("host")]
    ```

    The preview of an update shows the stored value while none of those inputs changes. The output is secret if one of
    those inputs is secret.

    Args:
        *inputs: The Python names of fields of the args.
    """

    roles = (Role.OUTPUT,)

    def __init__(self, *inputs: str) -> None:
        self.inputs = _names("DependsOn", inputs)


class Unreadable(Marker):
    """Marks an input or an output that the API never returns, such as a password.

    ```python
    class UserArgs(Model):
        password: Annotated[Secret[str] | None, Unreadable()] = None
    ```

    When `read` returns `None` for the field, purvey keeps the recorded value. So declare the field as `T | None`, with
    the default `None`. After an import the input has no value, and the first value that the program gives never
    replaces the resource.

    The input is optional for programs. If a new object needs the value, raise `InputError` in `create`.
    """

    roles = (Role.INPUT, Role.OUTPUT)


class Key(Marker):
    """Marks a list whose elements are matched by the named fields, so that their order is not a change.

    ```python
    class Rule(Model):
        name: str
        port: int


    class FirewallArgs(Model):
        rules: Annotated[list[Rule], Key("name")] = []
    ```

    Use it on an input or an output when the server sorts a list of objects. Diffs, drift, secrets, defaults and nested
    markers all follow the key. Two elements with the same key are an input error. If the server or a validator respells
    a key, give that field a `Compare` marker.

    A preview shows the list as unknown while it changes, because the server chooses the order.

    Args:
        *fields: The Python names of the fields that identify an element. The user has to give them, and the server has
            to return them.
    """

    roles = (Role.INPUT, Role.OUTPUT)
    whole_field = False

    def __init__(self, *fields: str) -> None:
        self.fields = _names("Key", fields)


class Enforced(Marker):
    """Marks an input that the server may ignore or cap, so that purvey checks that the value took effect.

    ```python
    class PoolArgs(Model):
        size: Annotated[int, Enforced()] = 1
    ```

    A `create` or `update` fails if the state that it returns differs from this input, and the error names both values.
    The resource stays in the stack, and the next `pulumi up` tries again. An input that was never given is not checked.

    The state needs a field of the same name. The marker works at any depth, except inside the elements of a set.
    """


class RecordOnly(Marker):
    """Marks an input that only steers your handlers and is never sent to the server.

    ```python
    class BucketArgs(Model):
        force_delete: Annotated[bool, RecordOnly()] = False
    ```

    purvey records a change to this input and calls no handler. The input never replaces the resource and is never
    drift. `Model.to_remote` leaves it out. `read` and `delete` find the recorded value in the state.
    """


class Private(Marker):
    """Marks a state field that your handlers need and programs do not, such as an ETag.

    ```python
    class PageArgs(Model):
        text: str


    class PageState(PageArgs):
        etag: Annotated[str, Private()]
    ```

    The field appears in no schema, diff or program. It is still stored in the stack's file, so declare it as `Secret`
    too if it is one. A user cannot give a private field, so do not declare it in the args.
    """

    roles = (Role.OUTPUT, Role.COMPONENT_OUTPUT, Role.RESULT)


class Remote(Marker):
    """Marks a field that has another name or place in the API's JSON.

    ```python
    class RepoArgs(Model):
        owner: Annotated[str, Remote("ownedBy.login")]


    assert RepoArgs(owner="ann").to_remote() == {"ownedBy": {"login": "ann"}}
    ```

    `Model.to_remote`, `Model.from_remote` and `Context.patch` follow the marker. It does not change the field's schema
    name.

    Args:
        path: The keys that lead to the value, joined by dots. Write a key that contains a dot as `["a.b"]`.
    """

    roles = tuple(Role)

    def __init__(self, path: str) -> None:
        try:
            steps = paths.parse(path)
        except BadRequest:
            steps = ()
        if not steps or not all(isinstance(step, str) for step in steps):
            raise TypeError(f'Remote takes the keys of objects, joined by dots, as in Remote("a.b"), and not {path!r}')
        self.steps = tuple(map(str, steps))


class Renamed(Marker):
    """Marks a field that an earlier release had under another name.

    ```python
    class StoreArgs(Model):
        owner: Annotated[str, Renamed("team")]
    ```

    The schema keeps the old name, as deprecated. A program may give either name but not both, and finds an output under
    both. Your code sees only the new name. Stored values move with no `Migration`. For a renamed output, the next
    `pulumi up` shows one update with no changed line, which stores the new name and calls no handler.

    The marker works at any depth, on inputs, outputs, arguments, results and config. Give a field one marker for each
    name that it has had, oldest first. If the API still uses the old name in its JSON, add `Remote("team")`.

    `ignoreChanges` works under either name. `replaceOnChanges` needs the name that the program gives, and
    `additionalSecretOutputs` has to list both. A `Migration` gets the field under both names, and may edit either. SDKs
    show a renamed input as optional, and purvey still requires it.

    Args:
        old: The field's old Python name. If it had an alias then, give that alias.
    """

    roles = tuple(Role)

    def __init__(self, old: str) -> None:
        if not (isinstance(old, str) and old):
            raise TypeError(f'Renamed takes the old name of the field, as in Renamed("team"), and not {old!r}')
        self.old = old


class Env(Marker):
    """Marks a config field that is read from an environment variable when the user omits it.

    ```python
    @provider.config
    class Config(Model):
        token: Annotated[Secret[str], Env("ACME_TOKEN", "ACME_API_KEY")]
    ```

    purvey reads the variable on each run and never stores its value, so credentials can rotate. For the same reason,
    the field cannot also have a `Replace` marker. `Env` works on the fields of the config class itself, and not on
    those of a nested model.

    Args:
        *names: The names of the variables. purvey uses the first one that is set and not empty.
    """

    roles = (Role.CONFIG,)

    def __init__(self, *names: str) -> None:
        self.names = _names("Env", names)


class Published(Marker):
    """Adds details to a field's entry in the schema that an annotation cannot express.

    ```python
    from typing import Literal


    class AlarmArgs(Model):
        alarm: Annotated[str, Published(language={"csharp": {"name": "AlarmName"}})]
        operator: Annotated[Literal["<", ">"], Published(member_names={"<": "Below", ">": "Above"})]
        bucket: Annotated[Reference, Published(ref="/aws/v7.0.0/schema.json#/resources/aws:s3/bucket:Bucket")]
    ```

    The marker changes nothing about how purvey checks or compares values.

    `ref=` refers to another package without needing its SDK, and adds that package to the schema's `dependencies`. Its
    value is `/PACKAGE/vVERSION/schema.json#` followed by one of these endings:

    - `/types/TOKEN` goes on `Any`. Your code gets the value as it was sent, with schema names as its keys.
    - `/resources/TOKEN` or `/provider` goes on `Reference`. In a component it can also go on `pulumi.Resource` or
      `pulumi.ProviderResource`. The component then gets an instance of the SDK's class if that class is imported, and
      otherwise a resource with only `urn` and `id`.

    purvey never reads the other schema, so it checks neither the token nor the value's type. `pulumi schema check`
    checks the token.

    Args:
        ref: A reference to a type, a resource or the provider of another package.
        member_names: The names that generated SDKs give to the values of a `Literal`, by value. For an `Enum`, use the
            option of `Router.type`.
        language: The property's options for each SDK generator, by language. For example, C# refuses an output that is
            named like its resource, so you can give that output another name there.
        will_replace_on_changes: Whether the schema tells its readers that a change replaces something, as when a
            component's input replaces a child. To really replace a custom resource, use `Replace`.
    """

    roles = tuple(Role)

    def __init__(
        self,
        *,
        ref: str | None = None,
        member_names: Mapping[Any, str] | None = None,
        language: Mapping[str, Mapping[str, Any]] | None = None,
        will_replace_on_changes: bool = False,
    ) -> None:
        self.ref = ref
        self.member_names = dict(member_names or {})
        if not all(isinstance(name, str) and name for name in self.member_names.values()):
            raise TypeError('member_names= takes a name for each value, as in {"<": "Less"}')
        try:
            blocks = {name: {**options} for name, options in (language or {}).items()}
            self.language = json.loads(json.dumps(blocks, allow_nan=False))
        except (AttributeError, TypeError, ValueError):
            raise TypeError('language= takes JSON options by language, as in {"csharp": {"name": "Text"}}') from None
        self.will_replace_on_changes = will_replace_on_changes
        self.whole_field = bool(language or will_replace_on_changes)


class Flag(Enum):
    SECRET = "Secret"
    JSON = "Json"


@frozen()
class Named(Comparable):
    """Remembers the name of the `type` alias that an annotation came from."""

    name: str


@frozen()
class Described(Comparable):
    """Keeps the alias and texts of a `Field(...)` that is not outermost, as in `Annotated[str, Field(...)] | None`."""

    alias: str | None = None
    description: str | None = None
    deprecation: str | None = None


@frozen()
class Instead:
    """Makes pydantic validate a field by a substitute annotation. The field keeps the one that the author wrote."""

    annotation: Any

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return handler.generate_schema(self.annotation)


def is_eventual(value: object) -> bool:
    """Whether `value` is an Output or an awaitable, without importing `pulumi` to find out."""
    module = sys.modules.get("pulumi.output")
    return (module is not None and isinstance(value, module.Output)) or inspect.isawaitable(value)


class Eventual(Enum):
    """Marks `Input[T]` and `Output[T]`. pydantic lets an Output through, and validates anything else as a T."""

    INPUT = "Input"
    OUTPUT = "Output"

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_wrap_validator_function(_unless_eventual, handler(source))


def _unless_eventual(value: object, validate: core_schema.ValidatorFunctionWrapHandler) -> object:
    return value if is_eventual(value) else validate(value)


Secret: TypeAlias = Annotated[T, Flag.SECRET]
"""`Secret[T]` declares a value that Pulumi encrypts in the stack and hides in its output.

```python
class UserArgs(Model):
    password: Secret[str]
```

A handler or a function gets a plain `T`. purvey masks the value in logs, in errors and in the repr of a `Model`.
`Secret` wraps a type and is not a marker, so it does not go into the list of an `Annotated`. It works at any depth.

A component never gets a secret as a plain value. Declare its input as `Secret[Input[T]]`, which always arrives as a
secret `Output`. Declare its output as `Secret[Output[T]]`.
"""

if TYPE_CHECKING:
    import pulumi

    Input: TypeAlias = pulumi.Input[T]
    """`Input[T]` declares a component's input that accepts either a plain `T` or an `Output` of one.

    ```python
    class SiteArgs(Model):
        pages: int  # The caller has to pass a value that is known and not secret.
        title: Input[str]  # The caller may pass an output of another resource.
    ```

    `construct` gets an `Output` if the caller passed an `Output`, a secret or an unknown value. Otherwise it gets a
    plain `T`. `list[Input[str]]` is a known list whose elements may be outputs. `Input[list[str]]` arrives as one
    `Output` if any part of it was an output.

    `Input` matters only in components and their methods. A custom resource or a function does not need it, because
    programs can always pass outputs to those, and your code gets plain values.

    To a type checker, `Input[T]` is `pulumi.Input[T]`. Unlike `pulumi.Input`, it also works in a plain pydantic
    `BaseModel`.
    """
else:
    Input = Annotated[T, Eventual.INPUT]


R = TypeVar("R", default=Any)


class Referable:
    """The base of the classes that mean "a reference to such a resource" when they are used as an annotation.

    pydantic accepts any value for them, because purvey checks the value itself.
    """

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        return core_schema.any_schema()


class Reference(Referable, Generic[R]):
    """The URN and ID of another resource, which a program passed as an input or an argument.

    ```python
    class TeamArgs(Model):
        name: str


    @provider.resource
    class Team(Resource[TeamArgs]):
        def create(self, args: TeamArgs) -> tuple[str, TeamArgs]:
            return args.name, args


    @provider.function
    def team_url(team: Reference[Team]) -> str:
        return f"https://example.com/teams/{team.id}"
    ```

    In `Reference[R]`, `R` is the class of one of your resources or of a resource in an installed Pulumi SDK. A plain
    `Reference` accepts any resource. The config cannot hold a reference.

    You can also annotate with the class alone, as in `team: Team`. A custom resource or a function still gets a
    `Reference` then, but type checkers do not know that. A component gets the live resource, with its outputs and
    methods.
    """

    urn: str
    """The resource's URN."""
    id: str | None
    """The resource's ID. It is `None` for a component."""

    def __init__(self, urn: str, id: str | None = None) -> None:
        vars(self).update(urn=urn, id=id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and (self.urn, self.id) == (other.urn, other.id)

    def __hash__(self) -> int:
        return hash((self.urn, self.id))

    def __repr__(self) -> str:
        return f"Reference({self.urn!r}, {self.id!r})"


@cache
def reference_class(annotated: Any) -> type[Reference]:
    """Returns a Reference class whose instances also pass pydantic's instance check for an annotated SDK class."""
    if annotated is None or issubclass(annotated, Referable):
        return Reference
    # The SDK's class has read-only `urn` and `id` properties for Outputs. None overrides them, so they can be set.
    return type(annotated.__name__, (Reference, annotated), {"urn": None, "id": None})
