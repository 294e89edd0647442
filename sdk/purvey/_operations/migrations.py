"""Runs a resource's migrations on plain values, and puts the secret marks back afterwards."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from purvey._codec.dump import DumpError, dump
from purvey._codec.fitting import at, narrow, part
from purvey._codec.load import load
from purvey._codec.renames import mirrored, moved
from purvey._codec.secrecy import carry, public_leaves, whole_lists
from purvey._definitions.model import CustomResource, Factory
from purvey._errors import ProviderError
from purvey._runtime.tracebacks import describe
from purvey._types.shapes import ANY, Record, Shape
from purvey._values import paths
from purvey._values.model import Properties, Value, secret
from purvey._values.paths import Path
from purvey._values.redaction import secret_texts, texts
from purvey._values.walk import child, entries, equal, has_secret, map_values, steps, unwrap

_Owner = CustomResource | Factory

_HEAD = 3
"""How many leading characters `_Texts` indexes."""


def migrate(resource: _Owner, part: str, values: Properties, version: int, *, whole: bool = False) -> Properties:
    """Brings `values`, which were stored with state version `version`, up to the current version.

    `part` is "state" or "inputs". A `whole` state must not lose a required output, or get it under a name that no
    field has. One that the old version did not have may be missing, because the next read or update supplies it.
    """
    if isinstance(resource, Factory):
        shape, values = resource.source, moved(resource.source, values)
    else:
        shape = resource.outputs if part == "state" else resource.inputs
    stored = values
    for target in range(version + 1, resource.version + 1):
        if target not in resource.migrations:
            subject = "package's source" if isinstance(resource, Factory) else "resource"
            raise ProviderError(
                f"this {subject} was stored with state version {version}, and this provider has no migration to "
                f"version {target}; run `pulumi up` with an earlier release of the provider first"
            )
        # A migration may be older or newer than a `Renamed` marker, so it gets both names, and the one it edits counts.
        before = mirrored(shape, values)
        values = moved(shape, _with_secrets(before, _run(resource, part, before, target)), partial(_edited, values))
    if whole and (lost := [*map(paths.render, _losses(shape, stored, values, ()))]):
        raise ProviderError(
            f"the migration of {resource.token}'s state to version {resource.version} leaves out the required "
            f"{', '.join(lost)}; the provider's migration has to keep each required output, under its schema name. "
            "The stack is unchanged"
        )
    return values


def _edited(before: Properties, path: Path, given: Properties) -> Value:
    values = [*reversed(given.values())]
    return next((value for value in values if not equal(value, at(before, path))), values[0])


def _run(resource: _Owner, part: str, values: Properties, target: int) -> Properties:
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

    fresh = set(texts(after)) - public - hidden
    if not vanished:
        # Each search goes through an index, since comparing every text with every secret would take quadratic time.
        pieces, secrets = _Texts(fresh), _Texts(hidden)
        fresh = {text for text in fresh if secrets.within(text)} | {piece for t in hidden for piece in pieces.within(t)}

    def mark(leaf: Value) -> Value:
        return secret(leaf) if any(text in hidden or text in fresh for text in texts(leaf)) else leaf

    marked = map_values(after, mark)
    return {key: whole_lists(ANY, carry(ANY, value, ANY, before.get(key))) for key, value in marked.items()}


class _Texts:
    """A set of texts that can be looked for inside another text, at a cost that does not grow with their number."""

    def __init__(self, known: set[str]) -> None:
        self._known = known
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for text in known:
            self._lengths[text[:_HEAD]].add(len(text))

    def within(self, text: str) -> set[str]:
        heads = ((start, text[start : start + n]) for start in range(len(text)) for n in range(1, _HEAD + 1))
        return self._known.intersection(text[i : i + n] for i, head in heads for n in self._lengths.get(head, ()))
