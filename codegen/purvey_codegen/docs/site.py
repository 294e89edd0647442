"""Gives each member a page, and writes links between pages."""

import re
from collections import Counter

from purvey_codegen.docs.text import escape, prose
from purvey_schema.findings import Place
from purvey_schema.index import Index, member_name
from purvey_schema.refs import parse_doc_ref
from purvey_schema.shapes import Array, Map, Named, Shape, Union, levels

CONTENTS = "README.md"
_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def _file_name(text: str) -> str:
    """Return a name that is safe as a file name on every system."""
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", text)[:80].strip("-") or "unnamed"
    return f"{name}_" if _DEVICES.fullmatch(name) else name


class Site:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._paths: dict[Place, str] = {("provider",): "provider.md"}
        uses: Counter[str] = Counter()
        for place in sorted(place for place, _, _ in index.members() if len(place) > 1):
            token = str(place[1])
            module = index.module(index.method_owners.get(token, token))
            folder = f"{place[0]}/{_file_name(module).lower()}" if module else place[0]
            stem = f"{folder}/{_file_name(self.title(token))}"
            uses[stem.lower()] += 1  # Some file systems ignore case.
            count = uses[stem.lower()]
            self._paths[place] = f"{stem}.md" if count == 1 else f"{stem}.{count}.md"
        self.users: dict[str, dict[Place, None]] = {}
        """For each type, the members that refer to it."""
        uses_of_shapes = [
            (group.place[:2] if group.place[0] in ("types", "resources", "functions") else ("provider",), shape)
            for group in index.groups
            for shape in map(index.shape, group.properties.values())
        ]
        for token, function in index.package.functions.items():
            if returned := index.returned(function):
                uses_of_shapes.append((("functions", token), returned))
        for user, shape in uses_of_shapes:
            for level in levels(shape):
                if isinstance(level, Named) and index.definition(level):
                    self.users.setdefault(level.token, {})[user] = None

    def title(self, token: str) -> str:
        if token == self.index.provider_token:
            return "Provider"
        if self.index.method_owners.get(token) == self.index.provider_token:
            return f"Provider.{token.rpartition('/')[2]}"
        return member_name(token).replace("/", ".") or token or "unnamed"

    def path(self, place: Place) -> str:
        return self._paths[place]

    def link(self, page: str, section: str, token: str, label: str = "") -> str:
        """Link from the page at the path `page` to a member, or just name it if it has no page."""
        is_provider = section == "provider" or (section, token) == ("resources", self.index.provider_token)
        target = self._paths.get(("provider",) if is_provider else (section, token))
        label = label or ("Provider" if is_provider else self.title(token))
        return f"[{escape(label)}]({'../' * page.count('/')}{target})" if target else escape(token)

    def prose(self, page: str, text: str) -> str:
        def link(target: str) -> str:
            try:
                ref = parse_doc_ref(target)
            except ValueError:
                return escape(target)
            label = ".".join((self.title(ref.token), *ref.within[-1:]))
            return escape(label) if ref.package else self.link(page, ref.section, ref.token, label)

        return prose(text, link)

    def type_name(self, page: str, shape: Shape, nested: bool = False) -> str:
        if isinstance(shape, (Array, Map)):
            return f"{'list' if isinstance(shape, Array) else 'map'} of {self.type_name(page, shape.element, True)}"
        if isinstance(shape, Union):
            members = " or ".join(self.type_name(page, member, True) for member in shape.members)
            return f"({members})" if nested else members
        if isinstance(shape, Named):
            if shape.package:
                return escape(f"{shape.token} (from {shape.package} {shape.version})")
            return self.link(page, shape.section, shape.token)
        return str(shape)
