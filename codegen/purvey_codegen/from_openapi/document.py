"""Reads the operations of a Swagger 2.0 or OpenAPI 3 document into one common form, and follows `$ref`s."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import urldefrag, urljoin, urlsplit
from urllib.request import url2pathname

from pydantic import ValidationError
from referencing import Registry, Resource, Specification
from referencing.exceptions import Unresolvable

from purvey_codegen.from_openapi.plan import explain
from purvey_schema.findings import SchemaError, printable, quoted
from purvey_schema.load import read_document

Json: TypeAlias = dict[str, Any]
METHODS = ("get", "post", "put", "patch", "delete")
FORM = "application/x-www-form-urlencoded"


class Skip(Exception):
    """An operation cannot be used. The message says why."""


@contextmanager
def understanding() -> Iterator[None]:
    """Turns the errors that a malformed document causes into `Skip`.

    Any value may have a different type than the OpenAPI specification says. Only the operation that uses the value is
    then lost, and the rest of the document is still read.
    """
    try:
        yield
    except ValidationError as failure:
        raise Skip(f"it makes no valid plan: {explain(failure)}") from None
    except (AttributeError, LookupError, TypeError, ValueError) as failure:
        raise Skip(f"a part of it is not as OpenAPI describes ({failure!r})") from None
    except RecursionError:
        raise Skip("its schemas include each other without end") from None


@dataclass(frozen=True, eq=False)
class Operation:
    method: str
    path: str
    about: str
    deprecated: bool
    parameters: dict[str, dict[str, Json]]
    """Each parameter's schema and description, by its place (such as `path` or `query`) and then by its name."""
    needs: list[str]
    """The required parameters that are neither in the path nor in the body."""
    body: Json | None
    media: str
    reply: Json | None
    statuses: list[str]

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


def read_file(path: Path) -> Json:
    return read_document(path, "an OpenAPI document is an object with 'paths'")


class Document:
    def __init__(self, path: Path, root: Json) -> None:
        version = str(root.get("openapi") or root.get("swagger") or "")
        if not re.match(r"[23]\b", version):
            found = f"it has version {quoted(version)}" if version else "it has neither 'openapi' nor 'swagger'"
            raise SchemaError(f"#/openapi: {found}; purvey reads Swagger 2.0 and OpenAPI 3.0 and 3.1")
        if not isinstance(root.get("paths"), dict) or not root["paths"]:
            raise SchemaError("#/paths: this should be an object with the API's paths")
        self.root = root
        self._folder, uri = path.resolve().parent, path.resolve().as_uri()
        registry: Registry[Json] = Registry(retrieve=cache(self._retrieve))  # type: ignore[call-arg]
        self._resolver = registry.with_resource(uri, _resource(root, uri)).resolver()

    def _retrieve(self, uri: str) -> Resource[Json]:
        parts = urlsplit(uri)
        if parts.scheme != "file" or parts.netloc:
            raise SchemaError("purvey never fetches a URL")
        path = Path(url2pathname(parts.path)).resolve()
        if self._folder not in path.parents or not path.is_file():
            raise SchemaError("there is no such file in the document's folder, or below it")
        return _resource(read_document(path, "a $ref leads to an object"), uri)

    def follow(self, node: Any) -> Json:
        """Resolves a node's `$ref`. Keys beside the `$ref` override the target's keys.

        The result has two extra keys: `$name` is the target's name, and `$from` is the `$ref` that led to the target.
        """
        seen = set()
        node = {} if isinstance(node, bool) else node
        while isinstance(ref := node.get("$ref"), str):
            shown = quoted(ref.removeprefix(f"{self._folder.as_uri()}/"))
            if ref in seen:
                raise Skip(f"the $ref {shown} leads to itself")
            seen.add(ref)
            try:
                target = self._resolver.lookup(ref).contents
            except Unresolvable as failure:
                cause: BaseException | None = failure
                while cause and not isinstance(cause, SchemaError):
                    cause = cause.__cause__
                raise Skip(f"the $ref {shown} cannot be followed: {cause or 'nothing is there'}") from None
            file, fragment = urldefrag(ref)
            name = fragment.rpartition("/")[2] or Path(file).stem
            beside = {key: value for key, value in node.items() if key != "$ref"}
            node = {**target, **beside, "$name": name, "$from": ref}
        return dict(node)

    def operations(self, skipped: dict[str, str]) -> Iterator[Operation]:
        for path, item in self.root["paths"].items():
            for method in METHODS if path.startswith("/") else ():
                try:
                    with understanding():
                        if method in (found := self.follow(item)):
                            yield self._operation(method.upper(), path, found, self.follow(found[method]))
                except Skip as reason:
                    whole = not isinstance(item, dict) or method not in item
                    skipped[printable(path if whole else f"{method.upper()} {path}")] = str(reason)

    def _operation(self, method: str, path: str, item: Json, spec: Json) -> Operation:
        if re.search(r"[\s#?{}]", re.sub(r"\{[^{}/]+\}", "", path)):
            raise Skip("its path has a space, a query, a fragment or a stray brace")
        listed = map(self.follow, [*(item.get("parameters") or ()), *(spec.get("parameters") or ())])
        given = {(it["in"], it["name"]): it for it in listed}
        parameters: dict[str, dict[str, Json]] = {"path": {}, "query": {}, "formData": {}, "body": {}}
        for (place, name), it in given.items():
            if place not in (*parameters, "header", "cookie"):
                raise Skip(f"its parameter {quoted(name)} is in {quoted(place)}, which OpenAPI does not know")
            schema = self.follow(it.get("schema") or {key: it[key] for key in it.keys() & {"type", "items", "enum"}})
            about = {"description": it["description"]} if "description" in it else {}
            parameters.setdefault(place, {})[name] = schema | about
        required = [key for key, it in given.items() if it.get("required")]
        media, body = self._content(spec.get("requestBody") or {})
        if parameters["body"]:
            media, body = "application/json", next(iter(parameters["body"].values()))
        elif fields := parameters["formData"]:
            media = "multipart/form-data" if any(it.get("type") == "file" for it in fields.values()) else FORM
            body = {"properties": fields, "required": [name for place, name in required if place == "formData"]}
        successes = {code: it for code, it in sorted((spec.get("responses") or {}).items()) if code.startswith("2")}
        replies = (self._content(it) for it in successes.values())
        return Operation(
            method=method,
            path=path,
            about=summary(spec.get("summary") or spec.get("description")),
            deprecated=bool(spec.get("deprecated")),
            parameters=parameters,
            needs=[name for place, name in required if place in ("query", "header", "cookie")],
            body=body,
            media=media,
            reply=next((schema for kind, schema in replies if schema and "json" in kind), None),
            statuses=list(successes),
        )

    def _content(self, holder: Json) -> tuple[str, Json | None]:
        holder = self.follow(holder)
        content = {"application/json": holder} if "schema" in holder else holder.get("content") or {}
        media = min(content, key=lambda it: ("json" not in it or "json-patch" in it, it != FORM), default="")
        schema = (content.get(media) or {}).get("schema")
        return "application/json" if media == "*/*" else media, self.follow(schema) if schema else None


def summary(text: Any) -> str:
    """The first sentence of a text, on one line. Descriptions are kept short because stacks store the plan."""
    line = " ".join(text.strip().partition("\n\n")[0].split()) if isinstance(text, str) else ""
    line = re.split(r"(?<=[a-z)`]{2}\.) (?=[A-Z])", line, maxsplit=1)[0]
    return printable(line if len(line) <= 200 else line[:197].rpartition(" ")[0] + "...")


def _resource(root: Json, uri: str) -> Resource[Json]:
    """Makes every `$ref` in a file absolute, so that a node can be resolved without knowing which file it is from."""
    pending: list[Any] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            if isinstance(ref := node.get("$ref"), str) and "[" not in ref.partition("#")[0]:
                node["$ref"] = urljoin(uri, ref)
            pending += node.values()
        elif isinstance(node, list):
            pending += node
    return Specification.OPAQUE.create_resource(root)
