"""Makes Python identifiers from any text. They hold only ASCII letters, digits and `_`."""

import keyword
import re
import unicodedata
from collections.abc import Callable, Iterable

from purvey_schema.names import python_name

IMPORTS = {
    **dict.fromkeys(["Iterable"], "collections.abc"),
    **dict.fromkeys(["Enum", "IntEnum", "StrEnum"], "enum"),
    **dict.fromkeys(["Annotated", "Any", "Literal"], "typing"),
    **dict.fromkeys(["Output", "pulumi"], "pulumi"),
    **dict.fromkeys(["Field", "JsonValue"], "pydantic"),
    **dict.fromkeys(["Archive", "Asset", "Component", "Env", "Input", "Model", "Provider", "Reference"], "purvey"),
    **dict.fromkeys(["Published", "Replace", "ReplaceOnChanges", "Resource", "Router", "Secret", "method"], "purvey"),
}
"""The module from which generated source imports each name."""

# Python's keywords, the names that annotations use, and the letters that linters refuse because they look like digits.
RESERVED = frozenset({*keyword.kwlist, "bool", "dict", "float", "int", "list", "str", "pulumi", "l", "I", "O"})
GLOBALS = RESERVED | {*IMPORTS, "NotImplementedError", "T", "annotations", "provider", "router", "tuple"}
_LONGEST = 200


def _ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()[:_LONGEST]


def snake(text: str, filler: str = "value") -> str:
    """`podCIDRs` gives `pod_cidrs`. `filler` is put in front of a name that would not start with a letter."""
    name = "_".join(re.findall("[a-z0-9]+", python_name(_ascii(text))))
    return name if name[:1].isalpha() else f"{filler}_{name}".rstrip("_")


def upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def pascal(text: str, filler: str = "Type") -> str:
    name = "".join(map(upper_first, re.findall("[A-Za-z0-9]+", _ascii(text))))
    return name if name[:1].isalpha() else filler + name


def camel(name: str) -> str:
    """The schema name that purvey derives from a Python name."""
    first, *rest = name.split("_")
    return first + "".join(map(upper_first, rest))


class Namespace:
    """Hands out each name only once. Two names count as the same if `key` gives the same result for both."""

    def __init__(self, taken: Iterable[str] = (), key: Callable[[str], str] = str) -> None:
        self._key = key
        self._taken = set(map(key, taken))

    def __contains__(self, name: str) -> bool:
        return self._key(name) in self._taken

    def claim(self, *choices: str) -> str:
        """Takes the first choice that is free. If none is, takes the first choice with a number appended."""
        name, number = next((choice for choice in choices if choice not in self), choices[0]), 1
        while name in self:
            number += 1
            name = f"{choices[0]}{number}"
        self._taken.add(self._key(name))
        return name

    def identifier(self, name: str) -> str:
        return self.claim(name, f"{name}_")
