"""`Harness`, the test kit's public stand-in for the engine."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, overload

from typing_extensions import TypeVar

from purvey._api.bases import Resource
from purvey._definitions.model import CustomResource, Function
from purvey._errors import suggestion
from purvey._provider import Provider
from purvey._types.shapes import ANY
from purvey._values.model import UNKNOWN, Properties, ResourceValue
from purvey._values.walk import entries, has_unknown, lowered, specials
from purvey.testing import _saved
from purvey.testing._engine_run import EngineRun
from purvey.testing._ledger import Entry, Ledger, in_order
from purvey.testing._results import OPTIONS, OperationFailed, Reply, Step
from purvey.testing._sandbox import Sandbox
from purvey.testing._steps import reply, top_step
from purvey.testing._stubs import Stub
from purvey.testing._values import to_properties

if TYPE_CHECKING:
    import pulumi
    from pulumi import Output

    from purvey.testing._monitor import FakeMonitor

A = TypeVar("A", default=Any)
S = TypeVar("S", default=Any)
R = TypeVar("R")


class Harness:
    """Runs a provider in the test's own process, against a stack that is kept in memory.

    ```python
    class NoteArgs(Model):
        topic: Annotated[str, Replace()]
        text: str


    @provider.resource
    class Note(Resource[NoteArgs]):
        def create(self, args: NoteArgs) -> tuple[str, NoteArgs]:
            return args.topic, args


    def test_a_new_topic_replaces_the_note():
        with Harness(provider) as harness:
            made = harness.up(Note, {"topic": "tea", "text": secret("hush")})
            assert (made.id, made.state.text, made.secrets) == ("tea", "hush", {"text"})

            plan = harness.preview(Note, NoteArgs(topic="jam", text="hush"))
            assert (plan.action, plan.replaces) == ("replace", {"topic"})
    ```

    Use the harness in a `with` block, or call `close`, so that it deletes what it created.

    The methods identify a resource by its class and its `name`, which defaults to `"test"`. A token, such as
    `"acme:index:Note"`, can stand for any resource, component, function or method. Use tokens to test a parameterized
    plugin, because its `build` method makes its own classes.

    A request that the provider refuses or fails raises `OperationFailed`. A resource that failed after a checkpoint
    stays in the stack, and the next `up` finishes it.

    Stubs stand in for other packages. A stub is a dict of outputs, or a function that returns one. The function takes
    the dict of inputs by schema name, and the resource's name too if it has a second parameter, as in
    `lambda inputs, name: {"arn": f"arn:{name}"}`. The outputs may have Python names or schema names, and may include
    `id`. A resource of another package returns its inputs as its outputs, together with whatever its stub gives, and
    using any other output is an error. A function or method of another package must have a stub. A resource's stub is
    not used in a preview.

    Args:
        provider: The provider to test.
        parameters: The arguments of `pulumi package add`, for a parameterized plugin. The harness tests the package
            that they make. With `saved` and no `parameters`, the harness uses the source in the saved stack.
        config: An instance of the config class, or a dict with Python names as its keys. `Env` fields read the
            environment as usual.
        clients: A dict from a client's type to the fake that replaces the client. Other clients are made as usual.
        stubs: A dict from a class, a function or a token to its stub. The class or function may be an SDK's or the
            provider's own. A token may be long or short, as in `"aws:s3/bucket:Bucket"` or `"aws:s3:Bucket"`.
        stack: The name of the stack. The default is the name in `saved`, or else `"dev"`.
        stack_config: The values that components read through `pulumi.Config`. The keys are those of
            `pulumi config set`, as in `{"aws:region": "eu-west-1", "password": secret("x")}`.
        saved: A file with the stack to start from, written by `save` or by `pulumi stack export --show-secrets`. The
            harness uses its own `config`, not the config in the file.
    """

    def __init__(
        self,
        provider: Provider,
        *,
        parameters: Sequence[str] | None = None,
        config: object = None,
        clients: Mapping[Any, object] | None = None,
        stubs: Mapping[Any, Stub] | None = None,
        stack: str | None = None,
        stack_config: Mapping[str, object] | None = None,
        saved: str | os.PathLike[str] | None = None,
    ) -> None:
        self._ledger = Ledger() if saved is None else _saved.read(Path(saved))
        if self._ledger.entries and stack not in (None, self._ledger.stack):
            raise ValueError(f"{saved} holds the stack {self._ledger.stack!r}, and not {stack!r}; leave out stack=")
        self._ledger.stack = stack or self._ledger.stack
        self._shared: dict[str, set[str]] = {}
        """By the URN of each component, the shared resources that its last `up` or its methods have declared."""
        self._sandbox = Sandbox(provider, config, clients or {}, stubs or {}, self._ledger, parameters)
        package = self._sandbox.package.metadata.name
        self._stack_config = {f"{package}:{key}": value for key, value in self._sandbox.config.items()} | {
            key if ":" in key else f"{self._ledger.project}:{key}": value
            for key, value in to_properties(ANY, stack_config).items()
        }

    def preview(
        self,
        resource: type[Resource[A, S]] | type[pulumi.Resource] | str,
        args: A | Mapping[str, Any] | None = None,
        *,
        name: str = "test",
        providers: Mapping[str, str] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Step[S]:
        """Returns the `Step` that `up` would take with the same arguments, and changes nothing.

        A dict of inputs may hold `UNKNOWN` at any depth, for a value that the preview does not know yet.
        """
        return self._deploy(self._sandbox.goal(resource, name, args), providers or {}, options or {}, preview=True)

    def up(
        self,
        resource: type[Resource[A, S]] | type[pulumi.Resource] | str,
        args: A | Mapping[str, Any] | None = None,
        *,
        name: str = "test",
        providers: Mapping[str, str] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Step[S]:
        """Creates, updates or replaces a resource so that it has the given inputs, or constructs a component.

        When you call `up` again for a component, the harness deletes the children that the component no longer
        declares. Children that a method declared stay until `destroy`.

        To pass another resource as an input, put its `Step` in the dict of inputs. A `Reference(urn, id)` works too.
        For a resource or provider of another package, first call `up` with its token or its SDK's class, such as
        `"aws:s3/bucket:Bucket"` or `"pulumi:providers:aws"`. The harness stubs that resource, and you give its inputs
        by their schema names.

        Args:
            resource: The class or token of a custom resource or a component.
            args: The inputs, as an instance of the args model or as a dict with Python names as its keys. A dict may
                hold `secret(value)` and `output(value)` at any depth, but an instance may not.
            name: The resource's name in the stack.
            providers: For a component only, the name of an explicit provider for each package, as in `{"aws": "east"}`.
            options: The resource options that `Step.options` lists, as in `{"protect": True}`. Also `depends_on`, which
                is a list of steps.
        """
        return self._deploy(self._sandbox.goal(resource, name, args), providers or {}, options or {}, preview=False)

    def refresh(self, resource: type[Resource[A, S]] | type[pulumi.Resource] | str, *, name: str = "test") -> Step[S]:
        """Reads a resource and all its descendants, and records what it finds, as `pulumi refresh` does.

        The step's `action` is `"update"` if the object has drifted, `"delete"` if it is gone, and otherwise `"same"`.
        """
        urn = self._recorded(resource, name)
        with self._sandbox.run() as run:
            for entry in in_order(self._ledger.family(urn)):
                run.refresh(entry)
        return top_step(run, urn)

    def import_(self, resource: type[Resource[A, S]] | str, id: str, *, name: str = "test") -> Step[S]:
        """Brings the existing object with this `id` into the stack, as `pulumi import` does."""
        goal = replace(self._sandbox.goal(resource, name), id=id)
        if not goal.custom:
            raise ValueError(f"{_label(resource)} is a component, and only custom resources can be imported")
        with self._sandbox.run(origin=goal.urn) as run:
            run.adopt(goal)
        return top_step(run, goal.urn)

    def destroy(self, resource: type[Resource[A, S]] | type[pulumi.Resource] | str, *, name: str = "test") -> Step[S]:
        """Deletes a resource and all its descendants."""
        urn = self._recorded(resource, name)
        with self._sandbox.run() as run:
            run.delete(family := self._ledger.family(urn))
            self._finish(run, urn, set())
        for entry in family:
            self._ledger.disown(entry.urn)
        return top_step(run, urn)

    def list(
        self, resource: type[Resource[Any, Any]] | str, filters: Mapping[str, Any] | None = None, *, limit: int = 0
    ) -> Sequence[tuple[str, str]]:
        """Returns the `(id, name)` of each object that the resource's `list_ids` handler finds, from all pages.

        Args:
            resource: The class or token of a custom resource.
            filters: The filters for `list_ids`, as a dict with Python names as its keys.
            limit: The most results to return. The default, 0, means no limit.
        """
        definition = self._sandbox.definition(resource)
        if not isinstance(definition, CustomResource):
            raise ValueError(f"{_label(resource)} is a component, and only custom resources can be listed")
        query = _sendable(to_properties(definition.filters or ANY, filters), False)
        with self._sandbox.run() as run:
            return [*run.plugin.listed(definition.token, query, limit)]

    @overload
    def call(
        self,
        function: Callable[..., Awaitable[Output[R]] | Output[R]],
        args: Mapping[str, Any] | None = None,
        *,
        on: Step[Any] | None = None,
        preview: bool = False,
    ) -> Reply[R]: ...
    @overload
    def call(
        self,
        function: Callable[..., Awaitable[R]],
        args: Mapping[str, Any] | None = None,
        *,
        on: Step[Any] | None = None,
        preview: bool = False,
    ) -> Reply[R]: ...
    @overload
    def call(
        self,
        function: Callable[..., R] | str,
        args: Mapping[str, Any] | None = None,
        *,
        on: Step[Any] | None = None,
        preview: bool = False,
    ) -> Reply[R]: ...
    def call(
        self,
        function: Callable[..., Any] | str,
        args: Mapping[str, Any] | None = None,
        *,
        on: Step[Any] | None = None,
        preview: bool = False,
    ) -> Reply[Any]:
        """Calls a function, a method of the provider, or a method of a resource or component.

        ```python
        @provider.function
        def greet(name: str) -> str:
            return f"Hello, {name}"


        def test_greet():
            with Harness(provider) as harness:
                assert harness.call(greet, {"name": "world"}).value == "Hello, world"
        ```

        Args:
            function: The function, a method such as `Diary.add_day`, or the token of either.
            args: The arguments, as a dict with Python names as its keys.
            on: For a method of a resource or component, the `Step` of the resource to call it on.
            preview: Whether to make the call as a preview would. A method's arguments may then hold `UNKNOWN`.
        """
        if on is not None and not isinstance(on, Step):
            raise TypeError("on= takes the Step that up or preview returned for the resource")
        found = self._function(function, on)
        arguments = _sendable(to_properties(found.arguments, args), preview and bool(found.owner))
        with self._sandbox.run(preview=preview, owner=f"a method of {on.urn if on else 'the provider'}") as run:
            self._meet(arguments)
            if not found.owner:
                return reply(run, found, run.invoke(found.token, entries(lowered(arguments))))
            if on and run.find(on.urn) is None:
                raise ValueError(
                    f"{on.name!r} is not in the stack; call up first, or pass preview=True after a preview"
                )
            receiver = to_properties(found.arguments, {"__self__": on}) if on else {"__self__": self._sandbox.provider}
            with self._monitor(run) as monitor:
                result, _ = monitor.call(found.token, arguments | receiver)
            caller = on.urn if on else ""
            self._finish(run, caller, monitor.shared | self._shared.get(caller, set()))
        return reply(run, found, result, monitor.invokes)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Writes the stack to a JSON file, with its secrets in clear.

        Pass the file to `check_upgrade`, or to a harness as `saved`. `close` does not delete what was saved.
        """
        _saved.write(self._ledger, Path(file))

    def close(self) -> None:
        """Deletes the resources that the harness created and did not save, and closes the clients.

        Leaving a `with` block calls `close`. If a delete fails, `close` still tries the others, and then raises
        `OperationFailed` with a list of what is left behind.
        """
        if left := self._sandbox.close():
            raise OperationFailed("\n".join(left))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            self.close()
        except OperationFailed as failure:
            if error is None:
                raise
            error.add_note(str(failure))

    def _deploy(
        self, goal: Entry, providers: Mapping[str, str], options: Mapping[str, Any], *, preview: bool
    ) -> Step[Any]:
        goal = _with_options(goal, options)
        _sendable(goal.inputs, preview)
        if goal.custom and providers:
            raise ValueError("only a component takes providers; a custom resource runs with the harness's config")
        explicit = {package: self._provider(package, name) for package, name in providers.items()}
        given, token = entries(lowered(goal.inputs)), goal.type
        with self._sandbox.run(preview=preview, origin=goal.urn) as run:
            self._meet(goal.inputs)
            if goal.custom:
                run.register(replace(goal, inputs=given, declared=given))
                run.finish()
                return top_step(run, goal.urn)
            with self._monitor(run) as monitor:
                goal, _ = monitor.construct(replace(goal, providers=explicit))
            if not preview:
                made = self._ledger.entries[goal.urn]
                self._ledger.entries[goal.urn] = replace(made, declared=given, declared_as=token)
            if monitor.reaches_back:
                # A variable has kept what an earlier `up` declared outside the component. A new process would declare
                # that again.
                inside = goal.urn.split("::")[2]
                for entry in list(self._ledger.entries.values()):
                    if entry.origin == run.origin and entry.urn.split("::")[2].split("$")[0] != inside:
                        self._ledger.entries[entry.urn] = replace(entry, origin="")
            self._finish(run, goal.urn, monitor.shared)
        return top_step(run, goal.urn, monitor.invokes)

    def _finish(self, run: EngineRun, urn: str, shared: set[str]) -> None:
        """Ends a run in which a component has declared `shared`, and deletes what no component shares any more."""
        run.finish()
        now = self._shared | {urn: shared}
        dropped = self._shared.get(urn, set()).difference(*now.values())
        run.delete([entry for entry in self._ledger.entries.values() if entry.urn in dropped])
        if not run.preview:
            self._shared = now

    def _provider(self, package: str, name: str) -> str:
        urn = self._ledger.urn(f"pulumi:providers:{package}", name)
        return f"{urn}::{self._ledger.entries[urn].id if urn in self._ledger.entries else f'{name}-id'}"

    def _meet(self, inputs: Properties) -> None:
        """Records each stubbed resource that the inputs name only by a `Reference`, so that it has outputs."""
        for found in specials(inputs):
            if type(found) is ResourceValue and found.urn.startswith("urn:pulumi:") and found.id is not UNKNOWN:
                entry = Entry(found.urn, custom=found.id is not None, id=str(found.id or ""), external=True)
                known = found.urn in self._ledger.entries or found.urn in self._ledger.planned
                if not known and self._sandbox.stubs.covers(entry.type):
                    self._ledger.entries[found.urn] = replace(self._sandbox.stubs.create(entry, False), id=entry.id)

    def _monitor(self, run: EngineRun) -> AbstractContextManager[FakeMonitor]:
        # The monitor imports `pulumi`, which is slow to load and which custom resources do not need.
        from purvey.testing._monitor import serving

        return serving(run, self._stack_config)

    def _recorded(self, resource: type | str, name: str) -> str:
        goal = self._sandbox.goal(resource, name)
        for urn in (goal.urn, *goal.aliases):
            if urn in self._ledger.entries:
                return urn
        names = [
            repr(entry.name) for entry in self._ledger.entries.values() if entry.type == goal.type and not entry.parent
        ]
        raise ValueError(f"the stack has no {_label(resource)} named {name!r}; it has: {', '.join(names) or 'none'}")

    def _function(self, function: Callable[..., Any] | str, on: Step[Any] | None) -> Function:
        package, label = self._sandbox.package, getattr(function, "__qualname__", repr(function))
        token = self._sandbox.stubs.full(function) if isinstance(function, str) else None
        known = package.whole().functions.values()
        found = [f for f in known if f.function is function or f.token == token]
        if not found:
            raise ValueError(
                f"{label} is not a function or method of the provider {package.metadata.name}; "
                "pass one that is decorated with @provider.function or @method, or its token"
            )
        for candidate in found:
            of_resource = package.find(candidate.owner)
            if (candidate.owner == on.type) if on else not of_resource:
                return candidate
        if on:
            raise ValueError(
                f"{label} is not a method of {on.type}; pass the step of the method's own resource as on=, "
                "or leave on= out for a function or a method of the provider"
            )
        raise ValueError(f"{label} needs on=, the Step that up or preview returned for its resource")


def _label(resource: type | str) -> str:
    return resource if isinstance(resource, str) else resource.__name__


def _with_options(goal: Entry, options: Mapping[str, Any]) -> Entry:
    known = [*OPTIONS, "depends_on"]
    for name in sorted(options.keys() - set(known)):
        hint = suggestion(name, known) or f"; it takes {', '.join(known)}"
        raise ValueError(f"the harness does not take the option {name!r}{hint}")
    given = {name: value.urn if isinstance(value, Step) else value for name, value in options.items()}
    recorded = {name: given[name] for name in OPTIONS if given.get(name) is not None}
    return replace(goal, options=recorded, dependencies=[step.urn for step in options.get("depends_on") or ()])


def _sendable(values: Properties, may_be_unknown: bool) -> Properties:
    if has_unknown(values) and not may_be_unknown:
        raise ValueError(
            "the engine sends unknown values only in the preview of a resource or method; "
            "pass UNKNOWN only to Harness.preview, or to a method that you call with preview=True"
        )
    return values
