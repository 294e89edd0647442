"""Serves CheckConfig, DiffConfig and Configure. Any of them may be the first to see the config, so each decodes it.

A value is read by its declared type, whether it comes as text, as JSON text or as a native value.
"""

import json
import os
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from purvey._codec.fitting import fits, is_container_for, map_parts
from purvey._codec.load import MISSING, Problem, alternatives
from purvey._codec.renames import has_renames, moved
from purvey._codec.secrecy import conceal, with_secret_leaves
from purvey._definitions.names import ENGINE_CONFIG_KEYS
from purvey._errors import MissingConfig
from purvey._operations import arguments
from purvey._runtime.instance import Settings
from purvey._runtime.operation import Operation
from purvey._types.markers import Env
from purvey._types.shapes import Anything, Choice, Field, OneOf, Primitive, Record, Scalar, Shape
from purvey._values.model import MAX_DEPTH, SIGNATURE_KEY, UNKNOWN, UNKNOWN_TEXT, Properties, SecretValue, Value, secret
from purvey._values.paths import Path, parse_urn
from purvey._values.redaction import secret_texts
from purvey._values.walk import equal, has_secret, unwrap
from purvey._values.wire import special
from purvey_proto import provider_pb2 as pb

_ONCE_AT_THE_TOP = frozenset({"name", "parameterization", "envVarMappings"})
"""Keys of the engine's own that a stack may hold beside the config. The engine now puts them under `__internal`."""


def _fields(shape: Record) -> dict[str, Field]:
    return shape.type.settable | shape.type.renamed


def _decoded(operation: Operation, shape: Record, given: Properties) -> Properties:
    fields = _fields(shape)
    values = {key: _from_text(fields[key].shape, v) for key, v in given.items() if key in fields and v is not None}
    if not has_renames(shape):
        return values
    # The fields of an object are in view only now, and those that had an old name have not been read by their type.
    values = arguments.named(operation, shape, values)[0]
    return {key: _from_text(fields[key].shape, value, top=False) for key, value in values.items()}


def check_config(operation: Operation, request: pb.CheckRequest | pb.CheckConfigRequest) -> Any:
    older = isinstance(request, pb.CheckRequest)
    response = pb.CheckResponse() if older else pb.CheckConfigResponse()
    news = operation.decode(getattr(request, "news" if older else "new_inputs"))
    operation.encode(_checked(operation, parse_urn(request.urn).project if request.urn else "", news), response.inputs)
    return response


def _checked(operation: Operation, project: str, news: Properties) -> Properties:
    """Validates the config, and returns it with its secrets marked. Defaults and `Env` values are not added to it."""
    package = operation.instance.package
    if package.config is None:
        return news
    shape, fields = package.config.shape, package.config.shape.type.settable
    # A required or `Env` field that is absent counts as unknown here, so it does not fail. Configure later reads the
    # environment variables, and reports any field that is still missing.
    later = {key: UNKNOWN for key, field in fields.items() if field.required or field.shape.marker(Env)}
    values = arguments.prepared(operation, shape, later | _decoded(operation, shape, news))
    problems = arguments.checked(shape, values)[1]
    for problem in problems:
        # Secrets arrive here unmarked, so every value that the failed validator could see is masked in its message.
        operation.secrets.suspect([values.get(str(key)) for key in problem.path[:1] or values])
    known = _fields(shape)
    strangers = news.keys() - known.keys() - ENGINE_CONFIG_KEYS - _ONCE_AT_THE_TOP
    # If the project has the same name as the package, the project's own config keys have the same prefix as the
    # provider's. Unknown keys are allowed then.
    if project != package.metadata.name:
        for key in sorted(key for key in strangers if not key.startswith("__") and news[key] is not None):
            problems.append(Problem((key,), "unknown config key" + alternatives(key, fields)))
            values[key] = secret(news[key])
    # An object may be given as one JSON text, and the engine prints all of that text for a mistake in any part. So a
    # value with a secret anywhere inside it counts as secret in the failures.
    shown = {key: secret(value) if has_secret(value) else value for key, value in values.items()}
    arguments.refuse(operation, problems, shown)
    # If the engine sent an object without a secret mark, it drops the mark that purvey puts on the object. So each
    # value inside the object is marked too.
    hidden = (key for key in news.keys() & known.keys() if has_secret(values.get(known[key].wire)))
    return news | {key: secret(with_secret_leaves(conceal(known[key].shape, news[key]))) for key in hidden}


def diff_config(operation: Operation, request: pb.DiffRequest) -> pb.DiffResponse:
    """Returns a change for every config key whose value differs at all, even if the two values mean the same.

    If a difference were not reported, the engine would go on configuring the provider with the old values.
    """
    from purvey._codec.compare import Change, Comparer
    from purvey._operations.diff import diff_response

    olds, news = operation.decode(request.old_inputs), operation.decode(request.news)
    config, replacing = operation.instance.package.config, set()
    if config:
        before, after = (conceal(config.shape, _decoded(operation, config.shape, values)) for values in (olds, news))
        operation.secrets.suspect([before, after])
        # If the old config lacks a required field, the release that stored it did not have that field. Giving the field
        # its first value must not replace the provider.
        new_fields = {(key,) for key, field in config.shape.type.by_wire.items() if field.required}
        changes = Comparer(is_first=new_fields.__contains__).changes(config.shape, before, after)
        replacing = {change.path[0] for change in changes if change.replaces and not change.first}
        olds, news = moved(config.shape, olds), moved(config.shape, news)
    keys = sorted(key for key in olds | news if not key.startswith("__") and not equal(olds.get(key), news.get(key)))
    return diff_response(
        Change(
            (key,),
            "add" if olds.get(key) is None else "delete" if news.get(key) is None else "update",
            key in replacing,
        )
        for key in keys
    )


def configure(operation: Operation, request: pb.ConfigureRequest) -> pb.ConfigureResponse:
    instance, given = operation.instance, operation.decode(request.args)
    instance.configure(Settings(urn=request.urn, id=request.id))
    if instance.package.config:
        config, values = _complete(operation, instance.package.config.shape, given)
        secrets = frozenset(secret_texts(values))
        instance.configure(replace(instance.settings, config=config, values=values, secrets=secrets))
    return pb.ConfigureResponse(
        acceptSecrets=True,
        supportsPreview=True,
        acceptResources=True,
        acceptOutputs=True,
        supports_autonaming_configuration=True,
    )


def _complete(operation: Operation, shape: Record, given: Properties) -> tuple[Any, Properties]:
    """The config's instance and its values, with the defaults and what the environment gives."""
    package, fields = operation.instance.package.metadata.name, shape.type.settable
    given = {key: value for key, value in given.items() if unwrap(value) is not None}
    variables = {
        key: name for key, field in fields.items() if not given.keys() & field.names and (name := _variable(field))
    }
    given |= {key: os.environ[name] for key, name in variables.items()}
    values = arguments.prepared(operation, shape, _decoded(operation, shape, given))
    config, problems = arguments.checked(shape, values)
    missing = [fields[str(p.path[0])] for p in problems if p.reason == MISSING and len(p.path) == 1]
    if missing:
        raise MissingConfig({f"{package}:{field.wire}": _hint(field) for field in missing})
    origins: dict[Path, str] = {(key,): f" (from the environment variable {name})" for key, name in variables.items()}
    arguments.refuse(operation, [p._replace(reason=p.reason + origins.get(p.path[:1], "")) for p in problems], values)
    return config, values


def _variable(field: Field) -> str | None:
    marker = field.shape.marker(Env)
    return next((name for name in marker.names if os.environ.get(name)), None) if marker else None


def _hint(field: Field) -> str:
    from purvey._schema import docstrings

    description = " ".join((docstrings.of_field(field) or field.wire).split())
    return f"{description} (a secret: add --secret)" if field.shape.holds_secrets else description


@cache
def _parser(kind: str) -> TypeAdapter[Value]:
    return TypeAdapter({"integer": int, "number": float, "boolean": bool}[kind])


def _from_text(shape: Shape, value: Value, *, top: bool = True) -> Value:
    """Reads a config value as its declared type.

    A value that cannot be read is left as it is, for validation to report.
    """
    if type(value) is SecretValue:
        return secret(_from_text(shape, value.value, top=top))
    if value is None or value is UNKNOWN:
        return value
    if isinstance(shape, Primitive | Scalar | Choice):
        return _scalar(shape, value)
    if isinstance(shape, Anything):
        return _parsed(value) if top else value
    if isinstance(shape, OneOf):
        readings = [_parsed(value), value] if top else [value]
        readings += [_from_text(member, value, top=top) for member in shape.members]
        return next((reading for reading in readings if fits(shape, reading)), readings[0])
    parsed = _parsed(value)
    if not is_container_for(shape, parsed.value if type(parsed) is SecretValue else parsed):
        return value
    return map_parts(shape, parsed, lambda part, item, _: _from_text(part, item, top=False))


def _scalar(shape: Primitive | Scalar | Choice, value: Value) -> Value:
    if shape.type == "string":
        if type(value) in (int, float, bool):
            return json.dumps(value)
        # Some SDKs send an enum as JSON text, quotes included.
        return _parsed(value) if isinstance(shape, Choice) and not fits(shape, value) else value
    try:
        return _parser(shape.type).validate_python(value) if type(value) is str else value
    except ValidationError:
        return value


def _parsed(value: Value) -> Value:
    if type(value) is not str:
        return value
    try:
        return _specials(json.loads(value), 0)
    except (ValueError, RecursionError):
        return value


def _specials(value: Value, depth: int) -> Value:
    """Decodes the secrets, unknowns and other special values that are written into parsed JSON text."""
    if depth > MAX_DEPTH:
        raise RecursionError
    if type(value) is list:
        return [_specials(item, depth + 1) for item in value]
    if type(value) is dict:
        entries = {key: _specials(item, depth + 1) for key, item in value.items()}
        return special(entries) if SIGNATURE_KEY in entries else entries
    return UNKNOWN if value == UNKNOWN_TEXT else value
