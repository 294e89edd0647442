"""Runs a resource's migrations on plain values, and puts the secret marks back afterwards."""

from collections.abc import Iterator
from typing import Literal

from purvey._codec.dump import DumpError, dump
from purvey._codec.load import load
from purvey._codec.secrecy import carry, public_leaves, whole_lists
from purvey._codec.structure import narrow, part
from purvey._definitions.model import CustomResource, Factory
from purvey._errors import ProviderError
from purvey._runtime.tracebacks import describe
from purvey._types.shapes import ANY, Record, Shape
from purvey._values import paths
from purvey._values.model import Properties, Value, secret
from purvey._values.paths import Path
from purvey._values.redaction import secret_texts, texts
from purvey._values.walk import child, entries, has_secret, map_values, steps, unwrap


def migrate(
    resource: CustomResource | Factory, part: Literal["state", "inputs"], values: Properties, version: int
) -> Properties:
    """Brings `values`, which were stored with state version `version`, up to the resource's current version."""
    for target in range(version + 1, resource.version + 1):
        if target not in resource.migrations:
            subject = "package's source" if isinstance(resource, Factory) else "resource"
            raise ProviderError(
                f"this {subject} was stored with state version {version}, and this provider has no migration to "
                f"version {target}; run `pulumi up` with an earlier release of the provider first"
            )
        values = _with_secrets(values, _run(resource, part, values, target))
    return values


def _run(
    resource: CustomResource | Factory, part: Literal["state", "inputs"], values: Properties, target: int
) -> Properties:
    """Calls the author's function of one migration, and names that function in any error."""
    subject, plain = f"the migration of {resource.token}'s {part} to version {target}", load(ANY, values)
    try:
        result = getattr(resource.migrations[target], part)(plain)
    except ProviderError:
        raise
    except Exception as error:
        # The usual mistakes are a Python name as a key, and a key that was never stored.
        keys = f"\nThe migration is given a dict by schema name. Its top-level keys are: {', '.join(sorted(values))}"
        hint = keys if values and isinstance(error, KeyError | AttributeError) else ""
        raise ProviderError(f"{subject} failed: {describe(error)}{hint}") from None
    try:
        migrated = dump(ANY, plain if result is None else result)
    except DumpError as error:
        raise ProviderError(f"{subject} returned a value that cannot be stored: {error}") from None
    if type(migrated) is not dict:
        raise ProviderError(
            f"{subject} must return a dict, not {type(result).__name__}; return the new values, or edit the dict in "
            "place and return None"
        )
    return migrated


def refuse_losses(resource: CustomResource, before: Properties, after: Properties) -> None:
    """Fails if a migration has removed a required output, or has written it under a name that no field has.

    A required output that the old version did not have may be missing, because the next read or update supplies it.
    """
    if lost := [paths.render(path) for path in _losses(resource.outputs, before, after, ())]:
        raise ProviderError(
            f"the migration of {resource.token}'s state to version {resource.version} leaves out the required "
            f"{', '.join(lost)}; the provider's migration has to keep each required output, under its schema name. "
            "The stack is unchanged"
        )


def _losses(shape: Shape, before: Value, after: Value, path: Path) -> Iterator[Path]:
    shape = narrow(shape, after)
    if isinstance(shape, Record) and type(unwrap(after)) is dict:
        misspelt = entries(after).keys() - entries(before).keys() - shape.type.by_wire.keys()
        for key, field in shape.type.by_wire.items():
            missing = field.required and child(after, key) is None and (path or field.name != "id")
            if missing and (misspelt or child(before, key) is not None):
                yield (*path, key)
    for step, item in steps(unwrap(after)):
        yield from _losses(part(shape, step), child(before, step), item, (*path, step))


def _with_secrets(before: Properties, after: Properties) -> Properties:
    """Puts the secret marks back on `after`, the result of a migration. The migration saw `before` without its marks.

    A value is marked if `before` had a secret at the same path, or a secret with the same text. A value that `before`
    did not have is also marked if it may have been made from a secret. That is assumed if the value contains a secret
    or is a piece of one, or if the text of any secret is missing from `after`.
    """
    if not has_secret(before):
        return after
    hidden = secret_texts(before)
    public = set(texts(list(public_leaves(before))))
    vanished = not hidden <= set(texts(after))

    def mark(leaf: Value) -> Value:
        for text in texts(leaf):
            if text in hidden or (text not in public and (vanished or any(t in text or text in t for t in hidden))):
                return secret(leaf)
        return leaf

    marked = map_values(after, mark)
    return {key: whole_lists(ANY, carry(ANY, value, ANY, before.get(key))) for key, value in marked.items()}
