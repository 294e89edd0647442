"""Builds the source of one member, together with the classes that only that member uses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel

from purvey_codegen.from_schema.catalog import Entry
from purvey_codegen.from_schema.fields import Field
from purvey_codegen.from_schema.names import snake
from purvey_codegen.from_schema.plan import Plan
from purvey_codegen.from_schema.syntax import Brackets, Expr, Labelled, attribute, call, lay_out, names_in, signature
from purvey_codegen.from_schema.text import INDENT, block, docstring, fits_docstring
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
    uses: dict[str, None] = field(default_factory=dict)
    """The global names that the source uses, in order of appearance."""

    def use(self, *exprs: Expr | None) -> None:
        self.uses.update((name, None) for expr in exprs if expr for name in names_in(expr))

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
        self.use(name)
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
            annotation = it.annotation(described=not documented)
            self.use(annotation, it.default)
            lines += attribute(it.name, annotation, it.default)
            lines += docstring(it.description, INDENT) if documented else []
        return lines

    def cls(self, name: str, base: Expr, *sections: Lines) -> Lines:
        self.use(base)
        body = [line for section in sections if section for line in ("", *section)][1:]
        return [*lay_out(Brackets(f"class {name}", "()", (base,)), after=":"), *(body or [f"{INDENT}pass"])]

    def model(self, name: str, fields: Sequence[Field], doc: Lines | None = None, base: str = "Model") -> str:
        """Adds a class before the member, and returns the name that it got."""
        name = self.plan.catalog.globals.claim(name)
        self.support.append(self.cls(name, base, doc or [], self.attributes(fields)))
        return name

    def stub(
        self, name: str, parameters: list[Expr], result: Expr, doc: Lines | None = None, indent: str = INDENT
    ) -> Lines:
        self.use(*(it for it in parameters if not isinstance(it, str)), result)
        return [
            *signature(name, parameters, result, indent),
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
        decorator = call(f"{router}.{self.kind}", **options)
        named = (Labelled(f"{key}=", value) for key, value in self.references.items())
        decorator = replace(decorator, items=(*decorator.items, *named))
        lines = lay_out(decorator if decorator.items else decorator.head, before="@")
        return [*self.support, [*(lines if self.is_registered else []), *self.definition]]

    @property
    def is_registered(self) -> bool:
        if self.kind in ("alias", "text"):
            return False
        usual = (self.entry.module, self.entry.name) == ("index", self.entry.identifier)
        return not (self.implicit and usual) or any(self.options.values()) or bool(self.references)
