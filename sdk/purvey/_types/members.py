"""Reads what an author declared: the fields of a class or the parameters of a function, and their places in the source.

The class may be a pydantic model, a dataclass, a TypedDict or an SDK type.
"""

import ast
import dataclasses
import inspect
import linecache
import sys
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from functools import lru_cache, reduce
from itertools import pairwise
from typing import Annotated, Any, Final, NotRequired, Required, Self, get_args, get_origin

import pydantic
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined
from typing_extensions import ReadOnly, is_typeddict

from purvey._errors import DefinitionError
from purvey._types import annotations, sdks
from purvey._types.annotations import Scope, Unsupported, annotate, class_scope, function_scope, own_annotations
from purvey._types.markers import Described
from purvey._values.model import frozen

_Key = tuple[str, str | None]
"""The qualified name of a class or function, and the name of one of its fields or None for itself."""

_NO_DEFAULT = FieldInfo()
_WRAPPERS = (Annotated, Required, NotRequired, ReadOnly, Final)


class Kind(Enum):
    MODEL = "a pydantic model"
    PYDANTIC_DATACLASS = "a pydantic dataclass"
    DATACLASS = "a dataclass"
    DICT = "a TypedDict"
    SDK = "an input or output type of a Pulumi SDK"
    BARE = "a class of annotations alone, which Pulumi's component host fills in as a dict"


@frozen()
class Member:
    """One field of a class or one parameter of a function, as the author declared it."""

    name: str
    owner: Any
    """The class or function that declares it, which may be a base class."""
    annotation: Any = Any
    """The resolved annotation, with its constraints and markers."""
    info: FieldInfo = _NO_DEFAULT
    alias: str | None = None
    description: str | None = None
    deprecation: str | None = None
    omittable: bool = False
    """Whether it is a TypedDict key that may be left out, although it has no default."""
    derived: bool = False
    """Whether the class computes its value, so that it can only be an output."""
    problem: str | None = None
    """Why purvey cannot use it, if it cannot."""


def kind_of(annotation: Any) -> Kind | None:
    cls = get_origin(annotation) or annotation
    if not isinstance(cls, type):
        return None
    if issubclass(cls, pydantic.BaseModel):
        return Kind.MODEL
    if hasattr(cls, "__get_pydantic_core_schema__"):
        return None
    if dataclasses.is_dataclass(cls):
        return Kind.PYDANTIC_DATACLASS if hasattr(cls, "__pydantic_fields__") else Kind.DATACLASS
    if is_typeddict(cls):
        return Kind.DICT
    if sdks.is_sdk_object(cls):
        return Kind.SDK
    plain = all("__init__" not in vars(base) and "__new__" not in vars(base) for base in cls.__mro__[:-1])
    return Kind.BARE if plain and own_annotations(cls) and not issubclass(cls, Enum) else None


def members(annotation: Any, local: Mapping[str, Any]) -> list[Member]:
    cls = get_origin(annotation) or annotation
    kind = kind_of(annotation)
    if kind is Kind.MODEL:
        return list(_model_members(cls, local))
    if kind is Kind.SDK:
        names = sdks.wire_names(cls)
        found = parameters(cls.__init__, local, skip=1)
        return [dataclasses.replace(member, owner=cls, alias=names.get(member.name)) for member in found]
    return list(_annotated_members(annotation, cls, kind, local))


def parameters(function: Any, local: Mapping[str, Any], *, skip: int = 0) -> list[Member]:
    scope = function_scope(function, local)
    written = own_annotations(inspect.unwrap(function))
    found = []
    for name, parameter in list(inspect.signature(function).parameters.items())[skip:]:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            problem = "it cannot be passed by name; use an ordinary parameter, with no `*`, `**` or `/`"
            found.append(Member(name, function, problem=problem))
        elif name not in written:
            found.append(Member(name, function, problem="it has no annotation; give it a type"))
        else:
            default = PydanticUndefined if parameter.default is parameter.empty else parameter.default
            found.append(member(name, function, written[name], default, scope))
    return found


def member(name: str, owner: Any, annotation: Any, default: Any, scope: Scope, omittable: bool = False) -> Member:
    try:
        scope = scope.home_of(annotation)
        metadata: list[Any] = []
        while (wrapper := get_origin(annotation := annotations.evaluate(annotation, scope))) in _WRAPPERS:
            omittable = wrapper is NotRequired or (omittable and wrapper is not Required)
            annotation, *inner = get_args(annotation)
            metadata = inner + metadata
        info = FieldInfo.from_annotated_attribute(annotate(Any, metadata), default)
        return _from_info(name, owner, annotation, info, scope, omittable)
    except Unsupported as error:
        return Member(name, owner, problem=str(error))
    except TypeError:
        return Member(name, owner, problem=f"{annotation!r} is not a type; write one such as `list[int]`")


def _from_info(name: str, owner: Any, written: Any, info: FieldInfo, scope: Scope, omittable: bool = False) -> Member:
    resolved = annotations.resolve(written, scope)
    if info.default is None:
        resolved = resolved | None
    # Only an alias that is written on the field sets its schema name. An `alias_generator` is meant for other formats.
    alias = info.alias if info.alias_priority != 1 else None
    found = [item for item in annotations.outer_metadata(resolved) if isinstance(item, Described)]
    inner = found[-1] if found else Described()
    said = alias or inner.alias, info.description or inner.description, info.deprecation_message or inner.deprecation
    return Member(name, owner, annotate(resolved, annotations.constraints(info.metadata)), info, *said, omittable)


def _declarer(cls: type, name: str) -> type:
    return next((base for base in cls.__mro__ if name in own_annotations(base) or name in vars(base)), cls)


def _model_members(cls: Any, local: Mapping[str, Any]) -> Iterator[Member]:
    if cls.__pydantic_root_model__:  # Testing against `RootModel` would import it, which builds a validator.
        raise Unsupported(f"{cls.__name__} is a RootModel; use the type that it wraps, with `Annotated` for validators")
    unfinished = None
    if not cls.__pydantic_fields_complete__:
        try:
            cls.model_rebuild(_types_namespace={**annotations.inherited_names(cls), **class_scope(cls, local).local})
        except pydantic.PydanticUndefinedAnnotation as error:
            advice = "use purvey.Model or purvey.Input" if error.name in ("Output", "T") else "define or import it"
            unfinished = f"{cls.__name__} names {error.name!r}, which is not defined there; {advice}"
        except pydantic.PydanticUserError as error:
            unfinished = f"pydantic cannot build {cls.__name__}: {error.message}"
    for name, info in cls.model_fields.items():
        if not (info.exclude and not info.is_required()):
            owner = _declarer(cls, name)
            try:
                yield _from_info(name, owner, info.annotation, info, class_scope(owner, local, {Self: cls}))
            except Unsupported as error:
                unfinished = None
                yield Member(name, owner, problem=str(error))
    if unfinished:
        raise Unsupported(unfinished)
    for name, computed in cls.model_computed_fields.items():
        getter = getattr(computed.wrapped_property, "fget", None) or computed.wrapped_property.func
        returns = computed.return_type
        returns = own_annotations(getter).get("return", Any) if returns is PydanticUndefined else returns
        info = pydantic.Field(alias=computed.alias, description=computed.description)
        found = member(name, _declarer(cls, name), returns, info, function_scope(getter, local))
        yield dataclasses.replace(found, derived=True)


def _annotated_members(annotation: Any, cls: Any, kind: Kind | None, local: Mapping[str, Any]) -> Iterator[Member]:
    arguments = annotations.type_arguments(annotation, local)
    arguments = {base: {**found, Self: annotation} for base, found in arguments.items()}
    if kind is Kind.DICT:
        names = sdks.wire_names(cls)
        for name, written in own_annotations(cls).items():
            # A TypedDict's annotations include those of its bases. So the class that declared a key is the one with the
            # fewest annotations among those that have the key.
            owner = [base for base in arguments if name in own_annotations(base)]
            declarer = min(owner, key=lambda base: len(own_annotations(base)))
            scope = class_scope(declarer, local, arguments.get(declarer))
            found = member(name, declarer, written, PydanticUndefined, scope, name not in cls.__required_keys__)
            yield dataclasses.replace(found, alias=names.get(name, found.alias))
        return
    declared = {name: base for base in reversed(cls.__mro__) for name in own_annotations(base)}
    fields = {} if kind is Kind.BARE else {field.name: field for field in dataclasses.fields(cls)}
    for name, owner in declared.items():
        written = own_annotations(owner)[name]
        scope = class_scope(owner, local, arguments.get(owner))
        if name.startswith("_"):
            field = fields.get(name)
            if field and field.init and field.default is field.default_factory is dataclasses.MISSING:
                yield Member(name, owner, problem="Pulumi never sends a field that starts with `_`; give it a default")
        elif kind is Kind.BARE:
            yield member(name, owner, written, PydanticUndefined, scope)
        elif name in fields:
            default = fields[name].default if isinstance(fields[name].default, FieldInfo) else fields[name]
            yield dataclasses.replace(member(name, owner, written, default, scope), derived=not fields[name].init)
        elif "InitVar" in str(written):
            yield Member(name, owner, problem="an InitVar cannot be stored or read back; use an ordinary field")


class Problems:
    """Collects the mistakes in a provider's definitions, so that one error can list them all."""

    def __init__(self) -> None:
        self._found: dict[str, None] = {}

    def add(self, owner: Any, field: str | None, message: str) -> None:
        name = getattr(owner, "__qualname__", str(owner)).rpartition("<locals>.")[2]
        self._found[f"{name}{f'.{field}' if field else ''} ({place(owner, field)}): {message}"] = None

    def raise_if_any(self, *earlier: str) -> None:
        if earlier or self._found:
            raise DefinitionError(*earlier, *self._found)


@frozen()
class _Statement:
    """The statement in a source file that defines a class, a function, a field or a parameter."""

    line: int
    docstring: str | None = None
    bases: Sequence[str] = ()


def place(owner: Any, field: str | None = None) -> str:
    """`file:line` of a class or function, or of one of its fields or parameters."""
    file, found = _locate(owner, field)
    found = found or _locate(owner, None)[1]
    return f"{file}:{found.line}" if found else file or "no source file"


def attribute_docstring(cls: Any, name: str) -> str | None:
    found = _locate(cls, name)[1]
    return found.docstring if found else None


def _locate(owner: Any, field: str | None) -> tuple[str | None, _Statement | None]:
    owner = inspect.unwrap(getattr(owner, "__pydantic_generic_metadata__", {}).get("origin") or owner)
    module = sys.modules.get(getattr(owner, "__module__", ""))
    file = owner.__code__.co_filename if inspect.isfunction(owner) else getattr(module, "__file__", None)
    name = getattr(owner, "__qualname__", "")
    definition, found = _statements(file).get((name, None)), _statements(file).get((name, field))
    # Look in the bases that the source names, because a TypedDict does not keep its bases at run time.
    for dotted in definition.bases if definition and not found else ():
        base = reduce(lambda outer, attribute: getattr(outer, attribute, None), dotted.split("."), module)
        # A line of purvey's own base class would be of no use to the author.
        skipped = base is owner or str(getattr(base, "__module__", "")).startswith("purvey.")
        if not skipped and (inherited := _locate(base, field))[1]:
            return inherited
    return file, found


def forget_files() -> None:
    """Clears the cached source files. `purvey dev` calls it when it reloads the provider after an edit."""
    linecache.clearcache()
    _statements.cache_clear()


@lru_cache(maxsize=512)
def _statements(file: str | None) -> dict[_Key, _Statement]:
    return dict(_index(ast.parse("".join(linecache.getlines(file))))) if file and file.endswith(".py") else {}


def _index(parent: ast.AST, prefix: str = "") -> Iterator[tuple[_Key, _Statement]]:
    for node, following in pairwise([*ast.iter_child_nodes(parent), ast.Pass()]):
        match node:
            case ast.ClassDef(name, bases):
                names = [ast.unparse(base).partition("[")[0] for base in bases]
                yield (prefix + name, None), _Statement(node.lineno, bases=names)
                yield from _index(node, f"{prefix}{name}.")
            case ast.FunctionDef(name, args) | ast.AsyncFunctionDef(name, args):
                yield (prefix + name, None), _Statement(node.lineno)
                yield (prefix[:-1], name), _Statement(node.lineno)
                yield from (((prefix + name, it.arg), _Statement(it.lineno)) for it in args.args + args.kwonlyargs)
                yield from _index(node, f"{prefix}{name}.<locals>.")
            case ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]):
                yield (prefix[:-1], name), _Statement(node.lineno, _docstring(following))
            case ast.If() | ast.Try() | ast.With() | ast.For() | ast.ExceptHandler():
                yield from _index(node, prefix)


def _docstring(statement: ast.AST) -> str | None:
    match statement:
        case ast.Expr(ast.Constant(str(text))):
            return inspect.cleandoc(text).strip()
    return None
