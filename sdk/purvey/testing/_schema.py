"""`check_schema`."""

import difflib
import json
import os
import shlex
from itertools import islice
from pathlib import Path

from purvey._provider import Provider

_MAX_LINES = 80

__tracebackhide__ = True


def check_schema(provider: Provider, file: str | os.PathLike[str]) -> None:
    """Raises AssertionError, with a diff, unless the JSON in `file` is the provider's schema. Layout does not count."""
    advice = f"To write it anew: purvey schema > {shlex.quote(os.fspath(file))}"
    try:
        committed = json.loads(Path(file).read_bytes())
    except (OSError, ValueError) as error:
        raise AssertionError(f"cannot read the schema in {file}: {error}\n{advice}") from None
    old, new = (json.dumps(schema, indent=2, sort_keys=True).splitlines() for schema in (committed, provider.schema()))
    lines = list(islice(difflib.unified_diff(old, new, str(file), provider.name, lineterm=""), _MAX_LINES + 1))
    if lines:
        shown = [*lines[:_MAX_LINES], *["..."] * (len(lines) > _MAX_LINES)]
        raise AssertionError("\n".join([f"{file} is out of date", *shown, advice]))
