"""Writes a schema's text and values as Python literals.

Text from a schema reaches generated source only through this module or as an identifier from `names`.
"""

import inspect
import math
import re
from typing import Any

INDENT = "    "
_SURROGATE = re.compile("[\ud800-\udfff]")


def _escaped(text: str) -> str:
    text = text.replace("\\", "\\\\")
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def string(text: str) -> str:
    """A string literal on one line."""
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + _escaped(text).replace(quote, f"\\{quote}") + quote


def literal(value: Any) -> str:
    """The literal for a JSON value, or for a tuple of them."""
    if isinstance(value, str):
        return string(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{string(key)}: {literal(it)}" for key, it in value.items()) + "}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(literal, value))
        return f"[{items}]" if isinstance(value, list) else f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value)


def call(function: str, *source: str, **values: Any) -> str:
    """A call. `source` is written as it is. `values` are written as literals, unless they are empty or false."""
    named = (f"{key}={literal(value)}" for key, value in values.items() if value)
    return f"{function}({', '.join([*source, *named])})"


def _block_lines(text: str) -> list[str]:
    """The lines to put between triple quotes. A trailing space is escaped, since editors and formatters strip it."""
    lines = [re.sub(r" $", r"\\x20", _escaped(line)) for line in text.split("\n")]
    return re.sub(r'"{3,}|\A"|"\Z', lambda quotes: '\\"' * len(quotes[0]), "\n".join(lines)).split("\n")


def block(prefix: str, text: str) -> list[str]:
    """A statement made of `prefix` and a triple-quoted string. The string holds `text` and a final line break."""
    return [f'{prefix}"""\\', *_block_lines(text), '"""']


def fits_docstring(text: str) -> bool:
    """Whether a docstring can hold the text. Python expands a docstring's tabs, and refuses a lone surrogate."""
    return "\t" not in text and not _SURROGATE.search(text)


def docstring(text: str, indent: str) -> list[str]:
    """A docstring that reads back as `text` without the white space around it, if it `fits_docstring`."""
    text = _SURROGATE.sub("\ufffd", text).strip().expandtabs()
    if not text:
        return []
    first, *rest = _block_lines(text)
    if not rest:
        return [f'{indent}"""{first}"""']
    # When every later line is indented, start the text on a new line. Otherwise their indentation would be taken for
    # the margin and removed.
    if inspect.cleandoc(text) != text or all(line[:1] in ("", " ") for line in rest):
        first, rest = "", [first, *rest]
    return [f'{indent}"""{first}', *(line and indent + line for line in rest), f'{indent}"""']
