"""Applies `meta.moduleFormat`, a regular expression in Go's dialect, to the middle part of a token."""

import re
import warnings
from typing import Annotated

from pydantic import StringConstraints, TypeAdapter, ValidationError


class ModuleFormat:
    def __init__(self, pattern: str) -> None:
        self.valid = True
        """Whether Go would compile the pattern."""
        self._pattern: re.Pattern[str] | None = None
        self._matches: dict[str, str | None] = {}
        if not pattern:
            return
        # pydantic's regex engine, like Go's, has no look-around or back-references and never backtracks, so it decides
        # whether a text matches. It does not return groups, so `re` then finds the group in a text that matched.
        try:
            self._screen: TypeAdapter[str] = TypeAdapter(Annotated[str, StringConstraints(pattern=pattern)])
        except Exception:  # pydantic does not export the class that it raises here.
            self.valid = False
            return
        if r"\p" not in pattern.lower() and "[:" not in pattern:
            with warnings.catch_warnings(action="ignore"):
                try:
                    self._pattern = re.compile(pattern.replace("(?<", "(?P<").replace(r"\z", r"\Z"), re.ASCII)
                except re.error:
                    return

    @property
    def applied(self) -> bool:
        """False if there is no pattern, or if it uses syntax that Python lacks. Modules are then used as written."""
        return self._pattern is not None

    def match(self, middle: str) -> str | None:
        """Return the pattern's first group, or `None` if it has none or does not match."""
        if self._pattern is None:
            return middle
        if middle not in self._matches:
            try:
                found = self._pattern.search(self._screen.validate_python(middle))
            except ValidationError:
                found = None
            self._matches[middle] = (found[1] or "") if found and self._pattern.groups else None
        return self._matches[middle]
