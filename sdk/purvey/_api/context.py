"""Defines `Context`, which tells the author's code about the operation in progress."""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Generic, Literal

from typing_extensions import TypeVar

from purvey._errors import ProviderError

if TYPE_CHECKING:
    from pulumi import Output

A = TypeVar("A", default=Any)
S = TypeVar("S", default=Any)
T = TypeVar("T")

_ASYNC_CHECK_INTERVAL = 0.1


class Context(Generic[A, S]):
    """The context tells your code about the operation in progress.

    A handler or a component finds the context as `self.context`. A function or a method gets it by annotating a
    parameter with `Context`. Any other code can call `current_context`. In `Context[A, S]`, `A` is the resource's args
    and `S` is its state.

    purvey makes the context of a real operation. Make one yourself only to call a handler directly in a test:

    ```python
    class NoteArgs(Model):
        text: str


    class Note(Resource[NoteArgs]):
        def create(self, args: NoteArgs) -> tuple[str, NoteArgs]:
            return self.context.name, args


    note = Note(context=Context(name="first"))
    assert note.create(NoteArgs(text="hello"))[0] == "first"
    ```

    In a context that you made, `checkpoint` and `status` do nothing. Each argument sets the attribute of the same name,
    except for these two:

    Args:
        changed: The Python names of the inputs that count as changed. If you omit it, `changed()` is true of every
            input and `changes` is empty.
        patch: The dict that `patch()` returns.
    """

    def __init__(
        self,
        *,
        name: str = "",
        urn: str = "",
        preview: bool = False,
        old_args: A | None = None,
        changed: Collection[str] | None = None,
        lookup: Mapping[str, Any] | None = None,
        deadline: float | None = None,
        resuming: bool = False,
        id_parts: Mapping[str, Any] | None = None,
        patch: Mapping[str, Any] | None = None,
    ) -> None:
        self.name: str = name
        """The resource's name in the program. It is empty in a function."""
        self.urn: str = urn
        """The resource's URN. It is empty in a function."""
        self.preview: bool = preview
        """Whether this run is a preview.

        It can be true in the `preview` handler, in components, in methods and in functions. It is always false in
        `check` and `diff`, because the engine does not say whether it sends those requests for a preview.
        """
        self.old_args: A | None = old_args
        """The inputs that the stack has recorded, during an update, a delete or a refresh.

        It is `None` while the resource is not in the stack yet, as in `create` or during an import.
        """
        self.lookup: Mapping[str, Any] = lookup or {}
        """The values that a program passed to `.get` beside the ID, by Python name.

        You declare those values with the `lookup=` option of `Router.resource`, and use them in `read`.
        """
        self.deadline: float | None = deadline
        """The `time.monotonic()` value at which the resource's custom timeout ends, or `None` if it has none."""
        self.resuming: bool = resuming
        """Whether this `update` finishes a resource whose last operation failed after a checkpoint.

        purvey cannot know how far that operation got, so `changed` is true of every input in such an update.
        """
        self._changed = changed
        self._id_parts = id_parts or {}
        self._patch = patch or {}
        self._interrupted = threading.Event()
        self._memo: dict[str, Any] = {}
        """Public JSON data that the stack keeps beside the state, for base classes such as `RestResource`."""
        self._deleting = False
        """Whether a `read` serves only to fill the gaps in the state for a delete."""
        self._retract: Callable[[], None] = lambda: None
        """Takes back the checkpoints of a create, for a base class that has seen that no object was made."""

    @property
    def cancelled(self) -> bool:
        """Whether the user has interrupted the run with Ctrl-C. Check it in a long loop of your own."""
        return self._interrupted.is_set()

    def changed(self, *fields: str) -> bool:
        """Returns whether any of the named inputs differs from its recorded value.

        Give Python names, as in `self.context.changed("disk_gb", "tags")`. With no names, it returns whether any input
        differs. In a `create`, every input that has a value counts as changed, so `create` can call `update`. In a real
        operation, a name that is not an input raises `ValueError`.
        """
        return self._changed is None or any(field in self._changed for field in fields or self._changed)

    @property
    def changes(self) -> frozenset[str]:
        """The Python names of the inputs that differ from their recorded values.

        A refresh writes drift into the recorded inputs. So after a refresh, this set includes the inputs that have
        drifted.
        """
        return frozenset(self._changed or ())

    def patch(self) -> dict[str, Any]:
        """Returns the changes of an `update` as a JSON merge patch (RFC 7396), ready to send to an API.

        For example, `{"size": 2, "tags": {"old": None}}` sets the size and removes one tag. The keys are spelt as
        `Model.to_remote` spells them. A removed value is `None`, and a changed list is given whole.
        """
        return dict(self._patch)

    @property
    def id_parts(self) -> Mapping[str, Any]:
        """The parts of the resource's ID, by Python name, for a resource that has the `id=` option.

        With `id="{org}/{number}"`, the ID `acme/7` gives `{"org": "acme", "number": 7}`. Each part has the type of its
        state field. The parts are also available during an import, when `read` gets no state.
        """
        return self._id_parts

    def checkpoint(self, id: str | A | S, state: S | None = None) -> None:
        """Tells purvey that the real object exists, so that a later failure leaves the resource in the stack.

        ```python
        class VolumeArgs(Model):
            size_gb: int


        @provider.resource
        class Volume(Resource[VolumeArgs]):
            def create(self, args: VolumeArgs) -> tuple[str, VolumeArgs]:
                id = "vol-1"  # The API has made the volume, and has answered with this ID.
                self.context.checkpoint(id, args)
                return id, self.update(id, args, args)

            def update(self, id: str, args: VolumeArgs, state: VolumeArgs) -> VolumeArgs:
                return args  # The steps that may still fail go here.
        ```

        Without a checkpoint, a failed `create` records nothing. After a checkpoint, an exception, a timeout or a first
        Ctrl-C records the resource as incomplete. The next `pulumi up` finishes it with an `update` in which `resuming`
        is true. If there is no `update`, the next `pulumi up` replaces the resource.

        In a `create`, purvey also notes the ID on disk. If the run is killed, the next `pulumi up` finishes the same
        object.

        In a component or a function, `checkpoint` records nothing and logs a warning.

        Args:
            id: The object's ID. If the resource has the `id=` option, you can pass its state or its args instead.
            state: The state so far. If you omit it, purvey calls `read` the next time it needs a state. If there is no
                `read` either, purvey replaces the resource, and `delete` gets `None` as its state.
        """

    def status(self, message: str) -> None:
        """Shows a line of progress beside the resource. Each message replaces the one before it."""

    def secret(self, field: str) -> Output[Any]:
        """Returns a field of the provider's config as a secret `Output`. It works only in a component.

        ```python
        @provider.config
        class Config(Model):
            deploy_key: Secret[str]


        @provider.component
        class Deployer(Component):
            header: Output[str]

            def construct(self, args: None) -> None:
                self.header = Output.concat("Bearer ", self.context.secret("deploy_key"))
        ```

        A child would store a plain string unencrypted, so reading a secret field from the config raises an error in a
        component. Handlers and functions read the field from the config as usual.

        Args:
            field: The Python name of a field of the config class.
        """
        raise ProviderError("context.secret() is for components; here, read the field from your config object")

    def poll(
        self, ready: Callable[[], T | Literal[False] | None], *, interval: float = 1.0, timeout: float | None = None
    ) -> T:
        """Calls `ready` repeatedly, and returns its first result that is neither `None` nor `False`.

        ```python
        def wait_for_address(api: Any, id: str) -> str:
            return current_context().poll(lambda: api.get(id).get("address"), interval=5, timeout=600)
        ```

        It raises `ProviderError` when the user interrupts the run or the time runs out. In an `async def` handler, use
        `poll_async`.

        Args:
            ready: A function with no parameters. It returns `None` or `False` while the wait has to go on.
            interval: The seconds to wait between calls.
            timeout: The seconds after which to give up. If the user gave the resource a custom timeout, that timeout
                applies instead. With neither, there is no limit.
        """
        end = self._end(timeout)
        while (result := ready()) is None or result is False:
            self._interrupted.wait(self._pause(interval, end))
            self._pause(0, None)
        return result

    async def poll_async(
        self,
        ready: Callable[[], Awaitable[T | Literal[False] | None]],
        *,
        interval: float = 1.0,
        timeout: float | None = None,
    ) -> T:
        """Does the same as `poll` in an `async def` handler. It awaits each result of `ready`."""
        end = self._end(timeout)
        while (result := await ready()) is None or result is False:
            wake = time.monotonic() + self._pause(interval, end)
            while (left := self._pause(wake - time.monotonic(), None)) > _ASYNC_CHECK_INTERVAL:
                await asyncio.sleep(_ASYNC_CHECK_INTERVAL)
            await asyncio.sleep(left)
        return result

    def _end(self, timeout: float | None) -> float | None:
        return time.monotonic() + timeout if self.deadline is None and timeout is not None else self.deadline

    def _pause(self, seconds: float, end: float | None) -> float:
        """Returns how long to sleep: `seconds`, but not past `end`. Raises at an interrupt or once `end` is past."""
        if self.cancelled:
            raise ProviderError("interrupted while waiting")
        if end is not None and time.monotonic() >= end:
            raise ProviderError("timed out while waiting; a resource's customTimeouts option can allow more time")
        return seconds if end is None else min(seconds, end - time.monotonic())


RUNNING: ContextVar[Callable[[], Context] | None] = ContextVar("context", default=None)
"""A function that returns the Context of the running operation. The operation sets it."""


def current_context() -> Context:
    """Returns the `Context` of the operation in progress.

    ```python
    def upload(path: str) -> None:
        current_context().status(f"uploading {path}")
    ```

    Use it in a client or a helper function, which has no `self.context`. It raises `RuntimeError` unless purvey is
    running a handler, a function or a component.
    """
    running = RUNNING.get()
    if running is None:
        raise RuntimeError(
            "current_context() works only while purvey is running a handler, function or component; "
            "on a thread that you started, pass the Context as an argument instead"
        )
    return running()
