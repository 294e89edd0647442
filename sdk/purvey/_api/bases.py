"""Defines `Resource`, the base class of custom resources, and the types in the signatures of its handlers."""

from __future__ import annotations

from collections.abc import AsyncIterable, Awaitable, Callable, Generator, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, overload

from typing_extensions import TypeVar

from purvey import _bridge
from purvey._api.context import Context
from purvey._types.markers import Referable
from purvey._values.model import Comparable

A = TypeVar("A")
S = TypeVar("S", default=A)
T = TypeVar("T")

if TYPE_CHECKING:
    from pulumi import CustomResource, Output, ResourceOptions

    _Listed: TypeAlias = str | T | Mapping[str, object] | tuple[str | T | Mapping[str, object], str]
    _Convert: TypeAlias = Callable[[dict[str, Any]], dict[str, Any] | None]

    class Handle(CustomResource, Generic[T, A]):
        """What a type checker knows of the result of `.new`, for a resource with class `T` and state `A`."""

        @property
        def outputs(self) -> Output[A]:
            """The resource's state. An `apply` that only reads fields is secret or unknown only if one of them is."""

        def __await__(self) -> Generator[Any, None, T]:
            """Lets a type checker accept a handle as an `Input[T]`, since it can be passed for a `T`."""

    class OpenHandle(Handle[T, A]):
        """A Handle that also has an attribute for each field of the state and for each method of the resource."""

        def __getattr__(self, name: str) -> Any: ...


@dataclass(eq=False, repr=False)
class Diff(Comparable):
    """The changes that purvey found between the recorded inputs and the new ones.

    The `Resource.diff` handler gets a `Diff`, edits it and returns it. Each change is a path of schema names, such as
    `diskGb` or `rules[2].port`. You can add, remove or look for a path by its Python names too, as in
    `diff.replaces.discard("disk_gb")`. A name that no field has is an error.
    """

    changes: set[str] = field(default_factory=set)
    """Every path that differs. Remove a path to ignore its change. If the set is empty, nothing is updated."""
    replaces: set[str] = field(default_factory=set)
    """The paths in `changes` that replace the resource. A new path that you add here counts as a change too."""
    delete_before_replace: bool = False
    """Whether a replacement deletes the old object before it creates the new one."""


@dataclass(frozen=True, eq=False, repr=False)
class Migration(Comparable):
    """A migration converts the state and the inputs that an earlier release of your provider stored.

    ```python
    class DiskArgs(Model):
        size_mb: int  # The first release had size_gb.


    def in_megabytes(values: dict[str, Any]) -> None:
        values["sizeMb"] = values.pop("sizeGb") * 1024


    @provider.resource(migrations=[Migration(2, state=in_megabytes, inputs=in_megabytes)])
    class Disk(Resource[DiskArgs]):
        def create(self, args: DiskArgs) -> tuple[str, DiskArgs]:
            return "disk", args
    ```

    Every resource starts at state version 1. So the first migration is number 2, the next is number 3, and so on. The
    next `pulumi up` shows an update, which rewrites the state. purvey calls `check` and `diff` as usual, but it calls
    `update` only if an input has changed too or the resource is incomplete.

    `_Convert` in the signature stands for `Callable[[dict[str, Any]], dict[str, Any] | None]`. Each function gets a
    dict of plain values under their schema names. It either edits that dict in place or returns a new one. An optional
    input may be missing from the dict, and so may any field in the state of an incomplete resource.
    """

    to: int
    """The state version that this migration produces. It converts from version `to - 1`."""
    _: KW_ONLY
    state: _Convert
    """The function that converts the stored state."""
    inputs: _Convert
    """The function that converts the stored inputs."""

    @staticmethod
    def from_dynamic(*, state: _Convert, inputs: _Convert) -> Migration:
        """Makes a migration that converts what a dynamic provider stored to state version 1.

        ```python
        class NoteArgs(Model):
            note_text: str


        def to_schema_names(values: dict[str, Any]) -> None:
            values["noteText"] = values.pop("note_text")


        @provider.resource(
            aliases=["pulumi-python:dynamic:Resource"],
            migrations=[Migration.from_dynamic(state=to_schema_names, inputs=to_schema_names)],
        )
        class Note(Resource[NoteArgs]):
            def create(self, args: NoteArgs) -> tuple[str, NoteArgs]:
                return "note", args
        ```

        Each `_Convert` is a function that edits a dict or returns a new one, as for any `Migration`. Both get the
        keys that the dynamic provider stored, and have to produce schema names. List the dynamic resource's type in
        `aliases=` too.
        """
        return FromDynamic(1, state=state, inputs=inputs)


class FromDynamic(Migration):
    """A migration from a dynamic provider's state. It is the only kind that may lead to version 1."""


class Resource(Referable, Generic[A, S]):
    """The base class of a custom resource, whose handlers create, read, update and delete one real object.

    ```python
    from pathlib import Path


    class FileArgs(Model):
        path: Annotated[str, Replace()]
        content: str


    class FileState(FileArgs):
        size: int


    @provider.resource
    class File(Resource[FileArgs, FileState]):
        def create(self, args: FileArgs) -> tuple[str, FileState]:
            Path(args.path).write_text(args.content)
            return args.path, FileState(path=args.path, content=args.content, size=len(args.content))

        def delete(self, id: str, state: FileState) -> None:
            Path(id).unlink(missing_ok=True)
    ```

    In `Resource[A, S]`, `A` is the model of the inputs and `S` is the model of the state. `Resource[A]` uses `A` for
    both. The state need not inherit from the args, because purvey matches their fields by name. A state field named
    `id` holds the resource's ID and stays out of the schema.

    Only `create` is required. purvey passes a handler's arguments by position, as validated and fully known values. Any
    handler may be `def` or `async def`. A `def` handler runs on a thread. All `async def` handlers share one event
    loop, so they must not block.

    Each operation gets a fresh instance. To get the config or a client, annotate a class attribute or an extra
    parameter of a handler with its type, as in `api: httpx.Client`.

    Args:
        **supplied: The attributes that purvey would supply. Pass them to call a handler directly in a test, as in
            `Repo(api=fake).create(args)`.
    """

    def __init__(self, **supplied: Any) -> None:
        vars(self).update(supplied)

    if not TYPE_CHECKING:

        def __class_getitem__(cls, arguments: Any) -> Any:
            # `Resource[Args]` has to mean `Resource[Args, Args]`. typing would fill in the type variable `A` instead.
            lone = cls is Resource and not isinstance(arguments, tuple)
            return super().__class_getitem__((arguments, arguments) if lone else arguments)

    @cached_property
    def context(self) -> Context[A, S]:
        """The `Context` of the operation in progress."""
        return Context()

    @overload
    @classmethod
    def new(cls, name: str, args: A, /, *, opts: ResourceOptions | None = None) -> Handle[Self, S]: ...
    @overload
    @classmethod
    def new(cls, name: str, /, *, opts: ResourceOptions | None = None, **inputs: Any) -> OpenHandle[Self, S]: ...
    @classmethod
    def new(cls, name: str, args: Any = None, /, *, opts: ResourceOptions | None = None, **inputs: Any) -> Any:
        """Declares this resource as a child, inside a component's `construct` or one of its methods.

        ```python
        class NoteArgs(Model):
            text: str


        @provider.resource
        class Note(Resource[NoteArgs]):
            def create(self, args: NoteArgs) -> tuple[str, NoteArgs]:
                return self.context.name, args


        @provider.component
        class Notes(Component):
            text: Output[str]

            def construct(self, args: None) -> None:
                first = Note.new(f"{self.context.name}-first", NoteArgs(text="hello"))
                self.text = first.outputs.apply(lambda state: state.text)
                second = Note.new(f"{self.context.name}-second", text=self.text)
                Note.new(f"{self.context.name}-third", text=second.text)
        ```

        The result is not an instance of your class. It is a `pulumi.CustomResource`, which the signature calls
        `Handle`. It has `id` and `urn`, and `outputs`, which is an `Output` of the whole state. An `apply` that only
        reads fields of the state, as above, is secret or unknown only if one of those fields is.

        The result also has each field of the state as an `Output` attribute, and each of the resource's methods. Type
        checkers allow those only on an `OpenHandle`, which is the type that the keyword form returns.

        Args:
            name: The child's name in the stack.
            args: The inputs as one object, which type checkers can check. Wrap each `Output` in it with `lift`.
            opts: Pulumi's resource options. The default parent is the running component. `ignore_changes`,
                `replace_on_changes` and `additional_secret_outputs` take Python names.
            **inputs: The inputs as keywords with their Python names, in place of `args`. They are checked only when the
                line runs, and need no `lift`. Use this form to leave out a name that `AutoName` makes.
        """
        return _bridge.declare(cls, name, args, opts, inputs)

    def create(self, args: A) -> tuple[str, S] | S | Awaitable[tuple[str, S] | S]:
        """Creates the real object, and returns its ID and its state. Every resource needs this handler.

        If the resource has the `id=` option, `create` may return the state alone. A failed `create` records nothing in
        the stack. So if more work follows once the object exists, call `Context.checkpoint` first.
        """
        raise NotImplementedError

    def read(self, id: str, state: S | None) -> S | Awaitable[S | None] | None:
        """Returns the current state of the real object, or `None` if the object is gone.

        `state` is the stored state during a refresh. It is `None` during an import or a `.get`. It is also `None` after
        a `create` that called `Context.checkpoint` without a state and then failed.

        If the returned state has an `id` field with another value, as when the user imported by name, purvey calls
        `read` with that ID too. If that finds the same object, purvey records the ID.

        Without this handler, a refresh keeps the stored state and an import is refused.
        """
        raise NotImplementedError

    def update(self, id: str, args: A, state: S) -> S | Awaitable[S]:
        """Changes the real object in place, and returns its whole new state.

        `args` holds the new inputs and `state` is the stored state. `Context.changed` tells you which inputs differ.
        Return what the server reports: if that shows that a change had no effect, the update fails. Without this
        handler, every change replaces the resource.
        """
        raise NotImplementedError

    def delete(self, id: str, state: S) -> Awaitable[None] | None:
        """Deletes the real object.

        If the object is already gone, return normally or raise `NotFound`. Without this handler, the resource leaves
        the stack and the real object stays.
        """
        raise NotImplementedError

    def check(self, args: A) -> A | Awaitable[A]:
        """Adjusts inputs that have passed validation, and returns them. Raise `InputError` to refuse an input.

        The stack stores the adjusted inputs. While an input is unknown in a preview, `check` gets the recorded value in
        its place. If the resource has no recorded inputs yet, purvey skips `check` until all inputs are known.
        """
        raise NotImplementedError

    def diff(self, id: str, args: A | None, state: S, diff: Diff) -> Diff | Awaitable[Diff]:
        """Edits the `Diff` that purvey has worked out, and returns it.

        ```python
        class DatabaseArgs(Model):
            engine_version: int


        @provider.resource
        class Database(Resource[DatabaseArgs]):
            def create(self, args: DatabaseArgs) -> tuple[str, DatabaseArgs]:
                return "db", args

            def update(self, id: str, args: DatabaseArgs, state: DatabaseArgs) -> DatabaseArgs:
                return args

            def diff(self, id: str, args: DatabaseArgs | None, state: DatabaseArgs, diff: Diff) -> Diff:
                if args is not None and args.engine_version < state.engine_version:
                    diff.replaces.add("engine_version")
                return diff
        ```

        `args` holds the new inputs. It is `None` while any input is unknown. Most resources do not need this handler,
        because markers such as `Replace` and `Compare` cover the rules about a single field.
        """
        raise NotImplementedError

    def preview(self, args: A, outputs: dict[str, Any]) -> dict[str, Any] | Awaitable[dict[str, Any]]:
        """Edits the outputs that a preview shows, and returns them.

        `outputs` holds the outputs that purvey already knows, by Python name. Add an entry to make an output known, as
        in `outputs["size"] = len(args.content)`. Remove an entry to make that output unknown. purvey skips this handler
        while any input is unknown.
        """
        raise NotImplementedError

    def list_ids(self) -> Iterable[_Listed[S]] | AsyncIterable[_Listed[S]] | Awaitable[Iterable[_Listed[S]]]:
        """Lists the real objects of this type, for `pulumi do`.

        ```python
        from collections.abc import Iterator

        USERS = {"1": "ann", "2": "bob"}


        class UserArgs(Model):
            login: str


        @provider.resource
        class User(Resource[UserArgs]):
            def create(self, args: UserArgs) -> tuple[str, UserArgs]:
                return "3", args

            def list_ids(self, prefix: str = "") -> Iterator[tuple[str, str]]:
                for id, login in sorted(USERS.items()):
                    if login.startswith(prefix):
                        yield id, login
        ```

        `_Listed[S]` in the signature stands for one item, which is an ID or a tuple of an ID and a name. If the
        resource has the `id=` option, a state or a dict of the ID's parts can stand for the ID.

        Return or yield the items in the same order every time. Any parameters that you add become filters that the user
        can set. purvey pauses a generator between pages, so a generator fetches only what the user asks for. Without
        this handler, the resource cannot be listed.
        """
        raise NotImplementedError
