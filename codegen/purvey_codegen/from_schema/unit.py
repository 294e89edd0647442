"""Builds the source of one member, together with the classes that only that member uses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from symtable import SymbolTable, symtable
from typing import Any

from pydantic import BaseModel

from purvey_codegen.from_schema.catalog import Entry
from purvey_codegen.from_schema.fields import Field
from purvey_codegen.from_schema.names import snake
from purvey_codegen.from_schema.plan import Plan
from purvey_codegen.from_schema.text import INDENT, block, docstring, fits_docstring, literal
from purvey_schema.findings import Place

MODEL_ATTRIBUTES = frozenset({*dir(BaseModel), *dir(type(BaseModel)), "model_post_init", "self"})
_LONGEST_DOCSTRING = 40
Lines = list[str]


@dataclass
class Unit:
    plan: Plan
    entry: Entry
    kind: str
    """The name of the decorator that registers the member, or `text` for a description's constant, or `alias`."""
    default_name: str = ""
    """The member's name in the schema if the decorator gives none."""
    options: dict[str, Any] = field(default_factory=dict)
    """The decorator's options whose values are written as literals."""
    references: dict[str, str] = field(default_factory=dict)
    """The decorator's options whose values are global names."""
    implicit: bool = False
    """Whether purvey finds the member without a decorator."""
    early: bool = False
    """Whether the unit must come first in its file, because other definitions evaluate it."""
    description: Unit | None = None
    """The constant that holds the member's description, if that cannot be a docstring."""
    support: list[Lines] = field(default_factory=list)
    definition: Lines = field(default_factory=list)

    @cached_property
    def uses(self) -> list[str]:
        """The global names that the source uses. Read this only once the unit is complete."""
        source = "\n".join(line for lines in (*self.support, self.definition) for line in lines)
        return [*_globals(symtable(source, self.entry.identifier, "exec")), *self.references.values()]

    def describe(self, text: str, *, misread: bool = False) -> Lines:
        """The member's docstring. A description that is long, or that a docstring would alter, becomes a constant.

        `misread` says that purvey would take part of the text for something else, such as an `Args:` section.
        """
        text = text.strip()
        misread = misread or not fits_docstring(text) or text.count("\n") >= _LONGEST_DOCSTRING
        if not misread and not text.startswith(f"{self.entry.identifier}("):
            return docstring(text, INDENT)
        name = self.plan.catalog.globals.claim(f"{snake(self.entry.identifier).upper()}_DESCRIPTION")
        self.references["description"] = name
        self.description = Unit(self.plan, replace(self.entry, identifier=name), "text", early=True)
        self.description.definition = block(f"{name} = ", text)
        return []

    def docstring(self, place: Place, text: str, indent: str = INDENT, *, misread: bool = False) -> Lines:
        """The docstring of something that has no decorator to take its description."""
        if misread or not fits_docstring(text.strip()):
            self.plan.losses.add((*place, "description"), "may differ, since a docstring cannot hold this text exactly")
        return docstring(text, indent)

    def attributes(self, fields: Sequence[Field]) -> Lines:
        lines = []
        for it in fields:
            documented = fits_docstring(it.description)
            lines.append(INDENT + it.declaration(described=not documented))
            lines += docstring(it.description, INDENT) if documented else []
        return lines

    def cls(self, name: str, base: str, *sections: Lines) -> Lines:
        body = [line for section in sections if section for line in ("", *section)][1:]
        return [f"class {name}({base}):", *(body or [f"{INDENT}pass"])]

    def model(self, name: str, fields: Sequence[Field], doc: Lines | None = None, base: str = "Model") -> str:
        """Adds a class before the member, and returns the name that it got."""
        name = self.plan.catalog.globals.claim(name)
        self.support.append(self.cls(name, base, doc or [], self.attributes(fields)))
        return name

    def stub(
        self, name: str, parameters: list[str], result: str, doc: Lines | None = None, indent: str = INDENT
    ) -> Lines:
        return [
            f"{indent}def {name}({', '.join(parameters)}) -> {result}:",
            *(doc or []),
            f"{indent}{INDENT}raise NotImplementedError",
        ]

    def source(self, router: str, module: str) -> list[Lines]:
        """The unit's top-level statements.

        `router` is the variable whose decorators register members, and `module` is that router's default module.
        """
        entry, options = self.entry, dict(self.options)
        if self.kind != "config":
            name = entry.name != (self.default_name or entry.identifier) and entry.name
            options = {"name": name, "module": entry.module != module and entry.module, **options}
        written = {key: literal(value) for key, value in options.items() if value} | self.references
        arguments = ", ".join(f"{key}={value}" for key, value in written.items())
        decorator = f"@{router}.{self.kind}" + (f"({arguments})" if arguments else "")
        return [*self.support, [decorator, *self.definition] if self.is_registered else self.definition]

    @property
    def is_registered(self) -> bool:
        if self.kind in ("alias", "text"):
            return False
        usual = (self.entry.module, self.entry.name) == ("index", self.entry.identifier)
        return not (self.implicit and usual) or any(self.options.values()) or bool(self.references)


def _globals(scope: SymbolTable) -> Iterator[str]:
    yield from (it.get_name() for it in scope.get_symbols() if it.is_global() and it.is_referenced())
    for inner in scope.get_children():
        yield from _globals(inner)
