"""Reads a custom resource's class."""

import inspect
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from purvey._api.bases import A, FromDynamic, Migration, Resource, S
from purvey._definitions.functions import read_methods
from purvey._definitions.model import CustomResource, Needs
from purvey._definitions.router import Registration
from purvey._definitions.supply import Supply
from purvey._definitions.templates import IdTemplate, Template
from purvey._types.annotations import Unsupported, describe, resolve, type_arguments
from purvey._types.inference import Reader
from purvey._types.markers import Renamed
from purvey._types.members import class_scope, parameters
from purvey._types.shapes import Record, RecordType
from purvey._types.source import place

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


def read_resource(entry: Registration, token: str, reader: Reader, supply: Supply) -> CustomResource:
    cls = entry.target
    if not (isinstance(cls, type) and issubclass(cls, Resource)):
        raise Unsupported(
            "a custom resource must be a subclass of purvey.Resource[Args, State]; "
            "for a component use @provider.component, and for a function use @provider.function"
        )
    arguments = type_arguments(cls, reader.local)[Resource]
    if arguments.get(A, Any) is Any:
        raise Unsupported(
            "its base class does not name the model of its inputs; write Resource[Args] or Resource[Args, State]"
        )
    state = arguments.get(S, A)
    inputs = read_record(arguments[A], reader)
    outputs = inputs if state in (A, Any) else _following_renames(read_record(state, reader), inputs)

    written = [name for name in _HANDLERS if getattr(cls, name) is not getattr(Resource, name)]
    handlers = {name: read_handler(cls, name, _HANDLERS[name], reader, supply) for name in written}
    if "create" not in handlers:
        message = "it has no `create` handler, which every resource needs; add `def create(self, args)`"
        reader.problems.add(cls, None, message)
    filters = None
    if cls.list_ids is not Resource.list_ids:
        needs = handlers["list_ids"] = supply.parameters(cls.list_ids)
        found = (member for member in parameters(cls.list_ids, reader.local, skip=1) if member.name not in needs)
        filters = reader.loose(cls.list_ids, f"{cls.__name__}Filter", found)
    for option in ("delete_before_replace", "refresh_before_update"):
        if getattr(entry, option) not in (True, False, None):
            reader.problems.add(cls, None, f"{option}= takes True or False, not {getattr(entry, option)!r}")
    lookup = entry.lookup and read_record(resolve(entry.lookup, class_scope(cls, reader.local)), reader)
    return CustomResource(
        token=token,
        cls=cls,
        inputs=inputs,
        outputs=outputs,
        needs=supply.attributes(cls),
        methods=list(read_methods(cls, token, "resource", reader, supply)),
        aliases=entry.aliases,
        deprecated=entry.deprecated or vars(cls).get("__deprecated__"),
        handlers=handlers,
        delete_before_replace=entry.delete_before_replace,
        migrations=read_migrations(entry, reader),
        lookup=lookup,
        filters=filters,
        id=None if entry.id is None else IdTemplate(entry.id, outputs),
        lock=None if entry.lock is None else Template("lock", entry.lock, inputs),
        refresh_before_update=entry.refresh_before_update,
        renames=getattr(cls, "__purvey_renames__", ()),
    )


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


def read_record(annotation: Any, reader: Reader) -> Record:
    shape = reader.shape(annotation)
    if not isinstance(shape, Record) or shape.nullable:
        raise Unsupported(f"{describe(annotation)} has no named fields; use a Model, a dataclass or a TypedDict")
    return shape


def read_handler(cls: type, name: str, passed: tuple[str, ...], reader: Reader, supply: Supply) -> Needs:
    """Checks that a handler accepts the `passed` arguments, and returns the further parameters that purvey supplies."""
    function = getattr(cls, name)
    skip = len(passed) + (1 if inspect.isfunction(inspect.getattr_static(cls, name)) else 0)
    expected = f"({', '.join(('self', *passed))})"
    try:
        inspect.signature(function).bind_partial(*range(skip))
    except TypeError:
        reader.problems.add(cls, name, f"it must be a method that takes {expected}, in that order")
        return {}
    names = list(inspect.signature(function).parameters)
    first, later = names[skip - len(passed) : skip], names[skip:]
    # Warn if the parameters seem to be in the wrong order, which takes at least two misplaced names. One may be the
    # author's own choice, as `state` is in `update(self, id, state, old_state)`.
    if sum(own != usual and own in passed for own, usual in zip(first, passed, strict=False)) > 1:
        message = (
            f"{cls.__name__}.{name} ({place(cls, name)}) takes (self, {', '.join(first)}), "
            f"but purvey passes the arguments by position; write {expected}"
        )
        warnings.warn(message, stacklevel=1)
    needs = {key: value for key, value in supply.parameters(function).items() if key in later}
    supply.require_supplied(function, needs, skip=skip, passed=expected)
    return needs


def read_migrations(entry: Registration, reader: Reader) -> dict[int, Migration]:
    if not (isinstance(entry.migrations, Iterable) and all(hasattr(item, "to") for item in entry.migrations)):
        message = "migrations= takes a list of Migration objects, as in [Migration(2, state=rename, inputs=rename)]"
        reader.problems.add(entry.target, None, message)
        return {}
    numbers = sorted(migration.to for migration in entry.migrations if not isinstance(migration, FromDynamic))
    if numbers and (numbers[0] < 2 or numbers != list(range(numbers[0], numbers[-1] + 1))):
        message = (
            f"its migrations are numbered {numbers}, but each number is the version that the migration produces, "
            "and a resource starts at 1; number them 2, 3 and so on, with no gap or repeat"
        )
        reader.problems.add(entry.target, None, message)
    return {migration.to: migration for migration in entry.migrations}
