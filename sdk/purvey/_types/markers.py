"""What authors put in `Annotated[...]` to say how a field behaves."""

from __future__ import annotations

import inspect
import json
import string
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeAlias, TypeVar

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from purvey._errors import BadRequest
from purvey._values import paths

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
    roles: ClassVar[tuple[Role, ...]] = (Role.INPUT,)
    whole_field: bool = True
    """Whether it makes sense only on a field, and not on an element of a list or map."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def _names(marker: str, given: tuple[str, ...]) -> tuple[str, ...]:
    if not all(isinstance(name, str) for name in given):
        raise TypeError(f'{marker} takes each name as an argument of its own: {marker}("a", "b")')
    return given


class Replace(Marker):
    """A change to this input or config field, or to anything below it, replaces the resource.

    With `when`, only a change for which `when(old, new)` is true does. Either value may be None. A new value that
    is not known yet counts as true.
    """

    roles = (Role.INPUT, Role.CONFIG)
    whole_field = False

    def __init__(self, when: Callable[[Any, Any], bool] | None = None) -> None:
        self.when = when


class ReplaceOnChanges(Marker):
    """Replaces like `Replace`, and sets the schema's `replaceOnChanges`.

    Generated SDKs turn that flag on an output into a resource option, which overrules every diff. It is for schemas
    that already have it.
    """

    roles = tuple(Role)


class Compare(Marker):
    """Two values of this input are the same when `key` gives equal results, as in `Compare(str.lower)`.

    `key` is asked about None too. A value for which it raises differs from every other one.
    """

    whole_field = False

    def __init__(self, key: Callable[[Any], object]) -> None:
        self.key = key


class Computed(Marker):
    """The server chooses this optional input when it is omitted, so omitting it is never a change."""


class AutoName(Marker):
    """When omitted, this input is the resource's name, `separator` and `random_length` random characters.

    Characters outside `charset` change case or become the separator, and the name is cut to fit `max_length`, which
    defaults to the field's own limit.
    """

    def __init__(
        self, *, max_length: int | None = None, charset: str | None = None, separator: str = "-", random_length: int = 7
    ) -> None:
        self.max_length = max_length
        self.charset = charset
        self.separator = separator if charset is None or set(separator) <= set(charset) else ""
        self.random_length = random_length
        digits = [c for c in string.hexdigits[:16] if charset is None or c in charset]
        self._alphabet = digits if len(digits) == 16 else sorted({c for c in charset or "" if c.isalnum()})


class Stable(Marker):
    """This output keeps its value through updates, so it stays known in previews."""

    roles = (Role.OUTPUT,)


class DependsOn(Marker):
    """This output derives from the inputs named: secret if one of them is, and known while none of them changes."""

    roles = (Role.OUTPUT,)

    def __init__(self, *inputs: str) -> None:
        self.inputs = _names("DependsOn", inputs)


class Unreadable(Marker):
    """This field cannot be read back, like a password: None from `read` keeps the recorded value."""

    roles = (Role.INPUT, Role.OUTPUT)


class Key(Marker):
    """The elements of this list are matched by these fields, so their order is no change.

    For example, `rules: Annotated[list[Rule], Key("name")]`. Two elements with the same key are an input error.
    """

    roles = (Role.INPUT, Role.OUTPUT)
    whole_field = False

    def __init__(self, *fields: str) -> None:
        self.fields = _names("Key", fields)


class Enforced(Marker):
    """A create or update fails if the state that it returns differs from this input. The next `up` tries again."""


class RecordOnly(Marker):
    """This input only steers handlers, like `force_delete`. A change is recorded with no handler called.

    It never replaces the resource, is never drift, and is left out of `to_remote`.
    """


class Private(Marker):
    """Handlers get this state field back, but it is in no schema, diff or program. An ETag is the usual case."""

    roles = (Role.OUTPUT, Role.COMPONENT_OUTPUT, Role.RESULT)


class Remote(Marker):
    """The field's place in the API's JSON, as in `Remote("ownedBy.login")`. Write `["a.b"]` for a key with a dot."""

    roles = tuple(Role)

    def __init__(self, path: str) -> None:
        try:
            steps = paths.parse(path)
        except BadRequest:
            steps = ()
        if not steps or not all(isinstance(step, str) for step in steps):
            raise TypeError(f'Remote takes the keys of objects, joined by dots, as in Remote("a.b"), and not {path!r}')
        self.steps = tuple(map(str, steps))


class Env(Marker):
    """When omitted, this config field is read on each run from the first of these variables that is set."""

    roles = (Role.CONFIG,)

    def __init__(self, *names: str) -> None:
        self.names = _names("Env", names)


class Published(Marker):
    """Says in the schema what an annotation cannot. It changes nothing about how values are checked or compared.

    `ref` publishes an `Any` as another package's type, or a `Reference` or `pulumi.Resource` as its resource, as in
    `Published(ref="/aws/v7.0.0/schema.json#/resources/aws:s3/bucket:Bucket")`. `member_names` names the values of a
    Literal, as in `{"<": "Less"}`. `language` has a property's options for each SDK generator, as in
    `{"csharp": {"name": "KeyValue"}}`. `will_replace_on_changes` tells readers that a change replaces something.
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


@dataclass(frozen=True)
class Named:
    """Remembers the name of the `type` alias that an annotation came from."""

    name: str


@dataclass(frozen=True)
class Described:
    """Remembers what a `Field(...)` said that was not outermost, as in `Annotated[str, Field(...)] | None`."""

    alias: str | None
    description: str | None
    deprecation: str | None


class Instead:
    """Has pydantic validate a field as another annotation, while the field keeps the one that the author wrote."""

    def __init__(self, annotation: Any) -> None:
        self._annotation = annotation

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return handler.generate_schema(self._annotation)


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
"""Secret in the schema and on the wire. A resource's handler sees a plain T."""

if TYPE_CHECKING:
    import pulumi

    Input: TypeAlias = pulumi.Input[T]
    """A component input that takes a plain `T` or an Output of one. To a type checker it is `pulumi.Input[T]`."""
else:
    Input = Annotated[T, Eventual.INPUT]
