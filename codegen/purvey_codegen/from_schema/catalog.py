"""Gives every member of a schema its Python name, and a token that purvey accepts."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from purvey_codegen.from_schema.losses import Losses
from purvey_codegen.from_schema.names import GLOBALS, Namespace, pascal, snake
from purvey_schema.findings import Place
from purvey_schema.index import Index, member_name

_MODULE = re.compile(r"[A-Za-z_][A-Za-z0-9._/-]*")
_MEMBER = re.compile(r"[A-Za-z_][A-Za-z0-9._-]*")


@dataclass(frozen=True, slots=True)
class Entry:
    place: Place
    """The member's section and token in the original schema."""
    token: str
    identifier: str
    folder: str
    """The name of the Python package for the member's SDK module, or empty for the root module."""

    @property
    def module(self) -> str:
        return self.token.split(":")[1]

    @property
    def name(self) -> str:
        return member_name(self.token)


def _package_name(name: str) -> str:
    valid = re.fullmatch(r"[a-zA-Z][-a-zA-Z0-9_]*", name) and name not in ("pulumi", "input")
    return name if valid else f"{snake(name)}-package".replace("_", "-")


def _valid_token(package: str, token: str) -> str:
    module, name = token.partition(":")[2].rpartition(":")[0] or "index", member_name(token)
    module = module if _MODULE.fullmatch(module) else snake(module, "module")
    name = name if _MEMBER.fullmatch(name) else pascal(name)
    reserved = name == "pulumi" or (name.lower(), module) == ("provider", "index")
    return f"{package}:{module}:{name}{'2' if reserved else ''}"


class Catalog:
    def __init__(self, index: Index, without: Collection[Place], losses: Losses) -> None:
        self.package = _package_name(index.package.name)
        self._formats_modules = bool(index.package.meta and index.package.meta.module_format)
        self.globals = Namespace(GLOBALS)
        """The global names in use. They are unique across files, so that any file can import any of them."""
        self.config_class = self.globals.claim("Config")
        places = [place for place, _, _ in index.members() if len(place) > 1 and place not in without]
        tokens = self._tokens(places, [str(place[1]) for place in without if place[0] == "types"], losses)
        wanted = {at: (snake if at[0] == "functions" else pascal)(member_name(tokens[at])) for at in places}
        modules = Counter(name for name, _ in {(name, index.module(tokens[at])) for at, name in wanted.items()})
        self.entries: dict[Place, Entry] = {}
        for place, name in wanted.items():
            module = index.module(tokens[place])
            if module and (modules[name] > 1 or name in GLOBALS):
                name = f"{snake(module)}_{name}" if place[0] == "functions" else pascal(module) + name
            other = f"{name}{'_' if place[0] == 'functions' else pascal(str(place[0])[:-1])}"
            self.entries[place] = Entry(place, tokens[place], self.globals.claim(name, other), module and snake(module))

    def _tokens(self, places: list[Place], taken: list[str], losses: Losses) -> dict[Place, str]:
        valid = {place: _valid_token(self.package, str(place[1])) for place in places}
        members = [place for place in places if place[0] != "types" and not self._formats_modules]
        # Pulumi allows no module below `index`, and no member whose path is also the path of a module.
        valid |= {place: valid[place].replace(":index/", ":index_/", 1) for place in members}
        paths = (valid[place].split(":")[1].rpartition("/") for place in members)
        modules = [f"{self.package}:{parent or 'index'}:{last}" for parent, _, last in paths if last != "index"]
        types, others = Namespace(taken, str.lower), Namespace(modules, str.lower)
        tokens = {}
        for place in sorted(places, key=lambda place: valid[place] != place[1]):
            token = tokens[place] = (types if place[0] == "types" else others).claim(valid[place])
            if token != place[1]:
                clash = "another member or a module has this name, ignoring case"
                reason = "purvey cannot use this token" if valid[place] != place[1] else clash
                losses.renamed(place, token, reason)
        return tokens


def is_valid_token(package: str, token: str) -> bool:
    return _valid_token(_package_name(package), token) == token
