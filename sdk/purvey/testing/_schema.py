"""`check_schema`, which compares a committed schema with the provider's current one."""

import difflib
import json
import os
import shlex
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from purvey._provider import Provider
from purvey._schema.package import write_schema
from purvey.testing._parameters import checked
from purvey.testing._plugin import Plugin

_MAX_LINES = 80

__tracebackhide__ = True


def check_schema(provider: Provider, file: str | os.PathLike[str], *, parameters: Sequence[str] | None = None) -> None:
    """Checks that a committed schema file is up to date.

    Call it in a test, as in `check_schema(provider, "schema.json")`. It raises `AssertionError` with a diff if the file
    differs from the provider's schema. Whitespace and the order of keys do not count. To update the file, run
    `purvey schema > schema.json`.

    Args:
        provider: The provider whose schema the file should hold.
        file: The path of the JSON file.
        parameters: The arguments of `pulumi package add`, for a parameterized plugin. The file is compared with the
            schema of the package that they make.
    """
    if parameters is None:
        schema, command = provider.schema(), "purvey schema"
    else:
        plugin = Plugin(provider._package(), {})
        plugin.parameterize(args={"args": checked(parameters)})
        schema, command = write_schema(plugin.package), f"purvey schema . -- {shlex.join(parameters)}"
    advice = f"To write it anew: {command} > {shlex.quote(os.fspath(file))}"
    try:
        committed = json.loads(Path(file).read_bytes())
    except (OSError, ValueError) as error:
        raise AssertionError(f"cannot read the schema in {file}: {error}\n{advice}") from None
    old, new = (json.dumps(each, indent=2, sort_keys=True).splitlines() for each in (committed, schema))
    lines = list(islice(difflib.unified_diff(old, new, str(file), schema["name"], lineterm=""), _MAX_LINES + 1))
    if lines:
        shown = [*lines[:_MAX_LINES], *["..."] * (len(lines) > _MAX_LINES)]
        raise AssertionError("\n".join([f"{file} is out of date", *shown, advice]))
