"""Reproduces the names that Pulumi's Python SDK generator gives to things, using only the standard library."""

import keyword
import unicodedata
from functools import lru_cache

# The generator avoids Python 2's keywords as well.
_KEYWORDS = frozenset(keyword.kwlist) | {"exec", "print"}
_STARTS = frozenset({"Lu", "Ll", "Lt", "Lm", "Lo", "Nl"})
_CONTINUES = _STARTS | {"Mn", "Mc", "Nd", "Pc"}
# The generator hard-codes these names. They were published before it learned to keep a plural `s` with its acronym.
_FROZEN = {
    "openXJsonSerDe": "open_x_json_ser_de",
    "GetPublicIPs": "get_public_i_ps",
    "GetUptimeCheckIPs": "get_uptime_check_i_ps",
}


@lru_cache(maxsize=8192)
def python_name(schema_name: str) -> str:
    """Return what a generated Python SDK calls the property `schema_name`: `podCIDRs` is `pod_cidrs`."""
    if schema_name in _FROZEN:
        return _FROZEN[schema_name]
    text = "".join(char if unicodedata.category(char) in _CONTINUES else "_" for char in schema_name)
    kinds = [unicodedata.category(char) for char in text]
    pieces = ["_"] if text and text[0] != "_" and kinds[0] not in _STARTS else []
    for at, char in enumerate(text):
        if kinds[at] == "Lu":
            ends_acronym = at + 1 < len(text) and kinds[at + 1] not in ("Lu", "Nd") and text[at + 1] != "s"
            if at and (kinds[at - 1] != "Lu" or ends_acronym):
                pieces.append("_")
            char = char.lower()[0]
        pieces.append(char)
    name = "".join(pieces)
    return f"{name}_" if name in _KEYWORDS else name


def folded(name: str) -> str:
    """Normalize a name, so that two names compare equal if some SDK cannot tell them apart."""
    return python_name(name).replace("_", "")
