"""Reads the classes and functions that the decorators have registered, and makes a definition of each."""

import functools
import inspect
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, get_origin

import pydantic
from pydantic_core import PydanticUndefined

from purvey._api.bases import A, FromDynamic, Migration, Resource, S
from purvey._api.context import Context
from purvey._definitions import rules
from purvey._definitions.directory import Directory
from purvey._definitions.model import Client, ComponentResource, Config, CustomResource, Factory, Function, Needs, Use
from purvey._definitions.router import Registration
from purvey._definitions.templates import IdTemplate, Template
from purvey._types import sdks
from purvey._types.annotations import (
    Scope,
    Unsupported,
    choices,
    class_scope,
    describe,
    evaluate,
    function_scope,
    mentions,
    own_annotations,
    resolve,
    type_arguments,
)
from purvey._types.inference import Reader
from purvey._types.markers import Eventual, Referable, Renamed, Role
from purvey._types.members import Member, Problems, member, parameters, place
from purvey._types.shapes import Choice, Record, RecordType, Shape
from purvey._values.paths import upper_first, wire_name

_KINDS = ("client", "config", "resource", "component", "function", "type", "parameterized")
_HANDLERS = {
    "__init__": (),
    "create": ("args",),
    "read": ("id", "state"),
    "update": ("id", "args", "state"),
    "delete": ("id", "state"),
    "check": ("args",),
    "diff": ("id", "args", "state", "diff"),
    "preview": ("args", "outputs"),
}
_ARGUMENT_ROLES = {"function": Role.ARGUMENT, "component": Role.COMPONENT_INPUT}


class Reading:
    """The result of reading `entries`. Readings share no state, so one member's mistakes never affect another."""

    def __init__(self, directory: Directory, entries: Iterable[Registration]) -> None:
        self.directory = directory
        self.resources: dict[str, CustomResource | ComponentResource] = {}
        self.functions: dict[str, Function] = {}
        """The functions and the methods."""
        self.config: Config | None = None
        self.factory: Factory | None = None
        self.clients: dict[Any, Client] = {}
        self.uses: dict[Use, Registration] = {}
        self.chosen: dict[Shape, Registration] = {}
        """The types that have `@provider.type`."""
        self.records: dict[Any, RecordType] = {}
        self.problems = Problems()
        for entry in sorted(entries, key=lambda entry: (_KINDS.index(entry.kind), entry.placement.order)):
            if entry in directory.flaws:
                self.problems.add(entry.target, None, directory.flaws[entry])
                if entry.target not in directory.tokens:
                    continue
            reader = _MemberReader(self, entry)
            try:
                getattr(reader, f"read_{entry.kind}")()
                self.uses |= dict.fromkeys(reader.uses, entry)
            except Unsupported as error:
                self.problems.add(entry.target, None, str(error))
        rules.check_uses(self.uses, self.problems)


class _MemberReader:
    """Reads one registration into a `Reading`. It has a `read_` method for each kind of registration.

    A mistake that leaves nothing more to read is raised as Unsupported. Any other is reported, and reading goes on.
    """

    def __init__(self, reading: Reading, entry: Registration, needed_by: tuple[Registration, ...] = ()) -> None:
        """`needed_by` is the chain of members and clients through which a client came to be read."""
        self.uses: list[Use] = []
        self._reading = reading
        self._entry = entry
        self._needed_by = needed_by
        self._token = reading.directory.tokens.get(entry.target, "")
        self._types = Reader(reading.directory.token_of, entry.local, reading.problems, reading.records)
        self._report = reading.problems.add

    def read_resource(self) -> None:
        cls, options, local = self._entry.target, self._entry.options, self._entry.local
        if not (isinstance(cls, type) and issubclass(cls, Resource)):
            raise Unsupported(
                "a custom resource must be a subclass of purvey.Resource[Args, State]; "
                "for a component use @provider.component, and for a function use @provider.function"
            )
        arguments = type_arguments(cls, local)[Resource]
        if arguments.get(A, Any) is Any:
            raise Unsupported(
                "its base class does not name the model of its inputs; write Resource[Args] or Resource[Args, State]"
            )
        state = arguments.get(S, A)
        inputs = self._record(arguments[A])
        outputs = inputs if state in (A, Any) else _following_renames(self._record(state), inputs)

        written = [name for name in _HANDLERS if getattr(cls, name) is not getattr(Resource, name)]
        handlers = {name: self._handler(name, _HANDLERS[name]) for name in written}
        if "create" not in handlers:
            message = "it has no `create` handler, which every resource needs; add `def create(self, args)`"
            self._report(cls, None, message)
        filters = None
        if cls.list_ids is not Resource.list_ids:
            needs = handlers["list_ids"] = self._supplied_parameters(cls.list_ids)
            found = (member for member in parameters(cls.list_ids, local, skip=1) if member.name not in needs)
            filters = self._types.loose(cls.list_ids, f"{cls.__name__}Filter", found)
        lookup = self._record(resolve(options["lookup"], class_scope(cls, local))) if options.get("lookup") else None
        self.uses += [Use(inputs, Role.INPUT), Use(outputs, Role.OUTPUT)]
        self.uses += [Use(extra, Role.METHOD_ARGUMENT) for extra in (lookup, filters) if extra]
        self._reading.resources[self._token] = CustomResource(
            **self._shared(inputs, outputs, handlers, self._supplied_attributes()),
            delete_before_replace=self._flag("delete_before_replace"),
            refresh_before_update=self._flag("refresh_before_update"),
            migrations=self._migrations(),
            lookup=lookup,
            filters=filters,
            id=None if options.get("id") is None else IdTemplate(options["id"], outputs),
            lock=None if options.get("lock") is None else Template("lock", options["lock"], inputs),
            renames=getattr(cls, "__purvey_renames__", ()),
        )
        rules.check_resource(inputs, outputs, self._reading.problems)

    def read_component(self) -> None:
        """Reads a `purvey.Component`, or an ordinary ("classic") `pulumi.ComponentResource`."""
        cls = self._entry.target
        if not sdks.is_pulumi(cls, "ComponentResource"):
            raise Unsupported("a component must be a subclass of purvey.Component[Args] or pulumi.ComponentResource")
        classic = not issubclass(cls, Referable)
        args = self._classic_args() if classic else self._component_args()
        takes_args = classic or args is not type(None) or "args" in inspect.signature(cls.construct).parameters
        handlers = {} if classic else {"construct": self._handler("construct", ("args",) if takes_args else ())}
        needs = self._supplied_attributes()
        inputs = self._types.loose(cls, cls.__name__, ()) if args is type(None) else self._record(args)
        outputs = self._types.loose(cls, cls.__name__, self._component_outputs(classic, needs))
        self.uses.append(Use(inputs, Role.COMPONENT_INPUT, classic=classic))
        self.uses.append(Use(outputs, Role.COMPONENT_OUTPUT, classic=classic))
        self._reading.resources[self._token] = ComponentResource(
            **self._shared(inputs, outputs, handlers, needs),
            classic=classic,
            takes_args=takes_args,
            unpublished=[name for name in _public_attributes(cls, needs) if name not in outputs.type.by_name],
        )

    def read_function(self) -> None:
        self._function(self._entry.target, self._token, self._entry.options.get("deprecated"))

    def read_config(self) -> None:
        shape = self._record(self._entry.target)
        self.uses.append(Use(shape, Role.CONFIG))
        methods = list(self._methods(f"pulumi:providers:{self._reading.directory.package}", shape))
        self._reading.config = Config(self._entry.target, shape, methods)

    def read_client(self) -> None:
        client = self._reading.directory.clients.get(self._entry)
        if self._entry in self._needed_by:
            message = "this client needs itself, directly or through other clients; remove one of those parameters"
            self._report(self._entry.target, None, message)
        elif client and client.key not in self._reading.clients:
            needs = self._further_parameters(client.function, 0, "")
            if Context in needs.values():
                message = (
                    "a client outlives any one operation, so it cannot have a Context parameter; "
                    "call purvey.current_context() in the client's methods instead"
                )
                self._report(client.function, None, message)
            self._reading.clients[client.key] = replace(client, needs=needs)

    def read_type(self) -> None:
        shape = self._types.shape(self._entry.target)
        if not isinstance(shape, Record | Choice):
            raise Unsupported("@provider.type is for a model, a dataclass, a TypedDict or an enum; remove it here")
        self._reading.chosen[shape] = self._entry

    def read_parameterized(self) -> None:
        cls, base = self._entry.target, self._entry.options["base"]
        [unset] = base.__parameters__
        subclass = isinstance(cls, type) and issubclass(cls, base)
        annotation = type_arguments(cls, self._entry.local)[base].get(unset, unset) if subclass else unset
        if annotation is unset:
            raise Unsupported("it must be a subclass of purvey.Parameterized[Source], where Source is a model")
        for name, passed in (("load", "args"), ("build", "source")):
            method = getattr(cls, name)
            if method is getattr(base, name) or not _takes(method, _selves(cls, name) + 1):
                self._report(cls, name, f"it needs a method {name}(self, {passed})")
        if not _takes(cls, 0):
            message = "it can take no arguments, since no config or client exists yet; remove its parameters"
            self._report(cls, "__init__", message)
        source = self._record(annotation)
        rules.check_source(source, self._reading.problems)
        self._reading.factory = Factory(cls, source, self._migrations())

    def _record(self, annotation: Any) -> Record:
        shape = self._types.shape(annotation)
        if not isinstance(shape, Record) or shape.nullable:
            raise Unsupported(f"{describe(annotation)} has no named fields; use a Model, a dataclass or a TypedDict")
        return shape

    # The parts of resources and components.

    def _shared(self, inputs: Record, outputs: Record, handlers: Mapping[str, Needs], needs: Needs) -> dict[str, Any]:
        """The fields that the definitions of resources and components have in common."""
        cls, options = self._entry.target, self._entry.options
        return {
            "token": self._token,
            "cls": cls,
            "inputs": inputs,
            "outputs": outputs,
            "needs": needs,
            "handlers": handlers,
            "methods": list(self._methods(self._token, outputs)),
            "aliases": options.get("aliases", ()),
            "deprecated": options.get("deprecated") or vars(cls).get("__deprecated__"),
        }

    def _flag(self, option: str) -> bool:
        value = self._entry.options.get(option)
        if value not in (True, False, None):
            self._report(self._entry.target, None, f"{option}= takes True or False, not {value!r}")
        return bool(value)

    def _migrations(self) -> dict[int, Migration]:
        migrations = self._entry.options.get("migrations", ())
        if not (isinstance(migrations, Iterable) and all(hasattr(item, "to") for item in migrations)):
            message = "migrations= takes a list of Migration objects, as in [Migration(2, state=rename, inputs=rename)]"
            self._report(self._entry.target, None, message)
            return {}
        numbers = sorted(migration.to for migration in migrations if not isinstance(migration, FromDynamic))
        if numbers and (numbers[0] < 2 or numbers != list(range(numbers[0], numbers[-1] + 1))):
            message = (
                f"its migrations are numbered {numbers}, but each number is the version that the migration produces, "
                "and a resource starts at 1; number them 2, 3 and so on, with no gap or repeat"
            )
            self._report(self._entry.target, None, message)
        return {migration.to: migration for migration in migrations}

    def _handler(self, name: str, passed: tuple[str, ...]) -> Needs:
        """Checks that a handler accepts the `passed` arguments, and returns the parameters that purvey supplies."""
        cls = self._entry.target
        function, selves = getattr(cls, name), _selves(cls, name)
        expected, count = f"({', '.join(('self', *passed))})", selves + len(passed)
        if not _takes(function, count, inspect.Signature.bind_partial):
            self._report(cls, name, f"it must be a method that takes {expected}, in that order")
            return {}
        first = list(inspect.signature(function).parameters)[selves:count]
        # Warn if the parameters seem to be in the wrong order, which takes at least two misplaced names. One may be the
        # author's own choice, as `state` is in `update(self, id, state, old_state)`.
        if sum(own != usual and own in passed for own, usual in zip(first, passed, strict=False)) > 1:
            message = (
                f"{cls.__name__}.{name} ({place(cls, name)}) takes (self, {', '.join(first)}), "
                f"but purvey passes the arguments by position; write {expected}"
            )
            warnings.warn(message, stacklevel=1)
        return self._further_parameters(function, count, f", which comes after the expected {expected}")

    def _classic_args(self) -> Any:
        found = parameters(self._entry.target.__init__, self._entry.local, skip=1)
        args = next((parameter for parameter in found if parameter.name == "args"), None)
        if args is None:
            raise Unsupported(
                "its __init__ has no parameter named `args`; write __init__(self, name: str, args: MyArgs, opts=None)"
            )
        if args.problem:
            raise Unsupported(f"purvey reads the inputs from the type of `args` in its __init__, but {args.problem}")
        present = choices(args.annotation)
        return present[0] if len(present) == 1 else args.annotation

    def _component_args(self) -> Any:
        cls = self._entry.target
        base = next(base for base in cls.__mro__ if base.__module__.startswith("purvey."))
        if cls.construct is base.construct:
            message = "it has no `construct` method, which every component needs; add `def construct(self, args)`"
            self._report(cls, None, message)
        if cls.__init__ is not base.__init__:
            message = "purvey never calls a Component's __init__; move this code to `construct(self, args)`"
            self._report(cls, "__init__", message)
        return next(iter(type_arguments(cls, self._entry.local)[base].values()), type(None))

    def _component_outputs(self, classic: bool, needs: Needs) -> Iterator[Member]:
        """Yields the public attributes and properties that are declared as `Output[...]`.

        For a classic component it yields every public attribute, like Pulumi's host.
        """
        cls, local = self._entry.target, self._entry.local
        arguments = type_arguments(cls, local)
        for name, owner in _public_attributes(cls, needs).items():
            default = None if vars(owner).get(name, ...) is None else PydanticUndefined
            scope = class_scope(owner, local, arguments.get(owner))
            found = member(name, owner, own_annotations(owner)[name], default, scope)
            if mentions(found.annotation, Eventual.OUTPUT) or found.problem or classic:
                yield found
            elif mentions(found.annotation, Eventual.INPUT):
                message = (
                    "a component's attributes are its outputs; declare this one as Output[...], not as Input[...], "
                    "or move it to the args class if it is an input"
                )
                self._report(owner, name, message)
        annotated = {name for base in _own_classes(cls) for name in own_annotations(base)}
        for name, owner in {name: base for base in _own_classes(cls) for name in vars(base)}.items():
            value = vars(owner)[name]
            if isinstance(value, property | functools.cached_property) and name[0] != "_" and name not in annotated:
                getter = value.fget if isinstance(value, property) else value.func
                written = own_annotations(getter).get("return") if inspect.isfunction(getter) else None
                described = pydantic.Field(description=inspect.getdoc(getter))
                found = member(name, owner, written, described, function_scope(getter, local))
                if mentions(found.annotation, Eventual.OUTPUT) or (found.problem and "Output" in str(written)):
                    yield found

    # Functions and methods.

    def _methods(self, owner: str, outputs: Record) -> Iterator[Function]:
        cls, taken = self._entry.target, [*outputs.type.by_wire]
        attributes = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
        for attribute, function in attributes.items():
            options = getattr(getattr(function, "__func__", function), "__dict__", {}).get("__purvey_method__")
            if options is None:
                continue
            if not inspect.isfunction(function) or not inspect.signature(function).parameters:
                self._report(cls, attribute, "a @method must be an instance method that takes `self`")
                continue
            name = options["name"] or wire_name(attribute)
            about = {"name": name, "attribute": attribute, "owner": owner, "plain": options["plain"]}
            method = self._function(function, f"{owner}/{name}", options["deprecated"], **about)
            rules.check_method(cls, method, taken, self._reading.problems)
            taken.append(name)
            yield method

    def _function(self, function: Any, token: str, deprecated: str | None, **about: Any) -> Function:
        kind, name = self._entry.kind, "".join(map(upper_first, token.rpartition(":")[2].split("/")))
        needs = self._supplied_parameters(function)
        found = parameters(function, self._entry.local, skip=0 if kind == "function" else 1)
        receives = tuple(member.name for member in found if kind == "resource" and member.name in ("id", "state"))
        arguments = self._types.loose(function, name, (it for it in found if it.name not in (*needs, *receives)))
        role, result = _ARGUMENT_ROLES.get(kind, Role.METHOD_ARGUMENT), self._result(function, f"{name}Result")
        self.uses.append(Use(arguments, role, is_method=kind != "function"))
        if result:
            self.uses.append(Use(result, Role.RESULT))
            if result.eventual and kind != "component":
                message = "only a component's method can return an Output; declare and return a plain value"
                self._report(function, None, message)
        deprecated = deprecated or getattr(function, "__deprecated__", None)
        definition = Function(token, function, arguments, role, needs, result, deprecated, receives, **about)
        self._reading.functions[token] = definition
        return definition

    def _result(self, function: Any, name: str) -> Shape | None:
        written = own_annotations(inspect.unwrap(function))
        try:
            if "return" not in written:
                raise Unsupported("its result has no annotation; add one such as `-> str`, or `-> None`")
            annotation = resolve(written["return"], function_scope(function, self._entry.local))
            return None if annotation is type(None) else self._types.shape(annotation, name)
        except Unsupported as error:
            self._report(function, None, str(error))
            return None

    # The attributes and parameters for which purvey supplies a value: the config, a client or the context.

    def _supplied_attributes(self) -> Needs:
        return {
            name: key
            for base in reversed(self._entry.target.__mro__)
            if not f"{base.__module__}.".startswith(("purvey._", "pulumi."))
            for name, key in self._supplied(base, own_annotations(base), class_scope(base, self._entry.local))
        }

    def _supplied_parameters(self, function: Any) -> Needs:
        written = {name: value for name, value in own_annotations(inspect.unwrap(function)).items() if name != "return"}
        return dict(self._supplied(function, written, function_scope(function, self._entry.local)))

    def _further_parameters(self, function: Any, skip: int, position: str) -> Needs:
        """Returns what purvey supplies to the parameters after the first `skip`, and reports those that get nothing."""
        needs, further = self._supplied_parameters(function), [*inspect.signature(function).parameters.values()][skip:]
        for parameter in further:
            variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if parameter.name not in needs and parameter.default is parameter.empty and not variadic:
                message = (
                    f"nothing supplies this parameter{position}; remove it, "
                    "or annotate it with the @provider.config class or the type that a @provider.client returns"
                )
                self._report(function, parameter.name, message)
        return {parameter.name: needs[parameter.name] for parameter in further if parameter.name in needs}

    def _supplied(self, owner: Any, annotations: Mapping[str, Any], scope: Scope) -> Iterator[tuple[str, Any]]:
        """Yields the names that purvey supplies, each with its type. It reads the clients among them."""
        for name, written in annotations.items():
            try:
                key = evaluate(written, scope)
                offer = self._reading.directory.offers.get(key)
            except (Unsupported, TypeError):
                continue
            if (get_origin(key) or key) is Context:
                yield name, Context
            elif offer:
                if not self._within_reach(key, offer):
                    message = (
                        f"{offer.target.__name__} is in {offer.placement.deferred[-1]}, which may not be imported yet; "
                        "register it with the provider, or with a router that is included as an object"
                    )
                    self._report(owner, name, message)
                elif offer.kind == "client":
                    _MemberReader(self._reading, offer, (*self._needed_by, self._entry)).read_client()
                yield name, key

    def _within_reach(self, key: Any, offer: Registration) -> bool:
        """Whether the router that offers `key` is sure to be imported before this entry runs."""
        deferred = offer.placement.deferred
        if not deferred or offer.kind == "config":
            return not deferred
        beside_its_class = [name.partition(":")[0] for name in deferred] == [getattr(key, "__module__", None)]
        return beside_its_class or self._entry.placement.deferred[: len(deferred)] == deferred


def _selves(cls: type, name: str) -> int:
    """1 if `cls.name` has a `self` parameter, and 0 if it is a static method, a class method or the like."""
    return 1 if inspect.isfunction(inspect.getattr_static(cls, name)) else 0


def _takes(function: Any, count: int, bind: Any = inspect.Signature.bind) -> bool:
    """Whether `function` can be called with that many positional arguments."""
    try:
        bind(inspect.signature(function), *range(count))
    except TypeError:
        return False
    return True


def _following_renames(state: Record, inputs: Record) -> Record:
    """`state` with the `Renamed` markers of the inputs, on each field that it declares again under the new name."""
    own = state.type
    lacking: dict[str, list[Renamed]] = {}
    for field in own.fields if inputs.type.renamed else ():
        if (twin := inputs.type.by_wire.get(field.wire)) and not field.names[1:]:
            lacking[field.wire] = [Renamed(old) for old in twin.names[:-1] if old not in own.by_wire | own.renamed]
    if not any(lacking.values()):
        return state
    record = RecordType(own.cls, own.kind, own.name, own.origin)
    record.fields = tuple(
        replace(field, shape=replace(field.shape, markers=(*field.shape.markers, *lacking.get(field.wire, ()))))
        for field in own.fields
    )
    return replace(state, type=record)


def _own_classes(cls: type) -> list[type]:
    """The author's classes among a component's class and its bases, with the bases first."""
    return [base for base in reversed(cls.__mro__) if base.__module__.partition(".")[0] not in ("purvey", "pulumi")]


def _public_attributes(cls: type, needs: Needs) -> dict[str, type]:
    """The annotated attributes that purvey does not supply, each with the class that declares it."""
    return {
        name: base
        for base in _own_classes(cls)
        for name, written in own_annotations(base).items()
        if not name.startswith("_") and name not in needs and not re.search(r"\bClassVar\b", str(written))
    }
