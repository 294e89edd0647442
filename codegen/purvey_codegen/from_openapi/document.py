"""Reads the operations of a Swagger 2.0 or OpenAPI 3 document into one common form, and follows `$ref`s."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import urldefrag, urlencode, urljoin, urlsplit
from urllib.request import url2pathname

from pydantic import ValidationError
from referencing import Registry, Resource, Specification
from referencing.exceptions import Unresolvable

from purvey_codegen.from_openapi.plan import explain
from purvey_schema.findings import SchemaError, printable, quoted
from purvey_schema.load import read_document

Json: TypeAlias = dict[str, Any]
METHODS = ("get", "post", "put", "patch", "delete")
JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
_PLACES = ("path", "query", "header", "cookie", "formData", "body")
_IGNORED_HEADERS = ("accept", "content-type", "authorization")
"""OpenAPI says to ignore header parameters with these names."""
_OLD_SCHEMA = {"type", "format", "items", "enum", "default", "uniqueItems"}
"""The keys of a Swagger 2.0 parameter that make up its schema."""
_SEPARATORS = {"csv": ",", "ssv": " ", "tsv": "\t", "pipes": "|", "spaceDelimited": " ", "pipeDelimited": "|"}
_FLAGS = {"required", "nullable", "readOnly", "writeOnly", "deprecated", "uniqueItems", "explode"}
_OLD_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}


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
    """Each parameter's schema and description, by its place (such as `path` or `query`) and then by its name.

    The schema of a query parameter also has its `$style`, and the `$separator` of a list's elements.
    """
    query: dict[str, str]
    """The required query parameters whose value the document gives."""
    headers: dict[str, str]
    """The same for headers, with an `Accept` if the reply is not plain JSON alone."""
    needs: list[str]
    """The other required query parameters."""
    needs_headers: list[str]
    """The other required headers and cookies, except for credentials."""
    body: Json | None
    media: str
    reply: Json | None
    statuses: list[str]
    points_on: bool
    """Whether a successful reply has a header with the address of the new object, or of the job that makes it."""

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    def route(self, names: Iterable[str] = ()) -> str:
        """The route for a plan, with the path's parameters renamed to `names`, in order."""
        remaining = iter(names)
        route = re.sub(r"\{[^{}]*\}", lambda _: f"{{{next(remaining)}}}", str(self))
        return f"{route}?{urlencode(self.query)}" if self.query else route


def read_file(path: Path) -> Json:
    return read_document(path, "an OpenAPI document is an object with 'paths'", yaml_1_2=True)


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
        return _resource(read_document(path, "a $ref leads to an object", yaml_1_2=True), uri)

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

    def operations(self, skipped: dict[str, str], credentials: Iterable[str]) -> Iterator[Operation]:
        """`credentials` names the parameters that the provider's config supplies."""
        supplied = {name.lower() for name in credentials}
        for path, item in self.root["paths"].items():
            for method in METHODS if path.startswith("/") else ():
                try:
                    with understanding():
                        if method in (found := self.follow(item)):
                            yield self._operation(method.upper(), path, found, self.follow(found[method]), supplied)
                except Skip as reason:
                    whole = not isinstance(item, dict) or method not in item
                    skipped[printable(path if whole else f"{method.upper()} {path}")] = str(reason)

    def _operation(self, method: str, path: str, item: Json, spec: Json, supplied: set[str]) -> Operation:
        if re.search(r"[\s#?{}]", re.sub(r"\{[^{}/]+\}", "", path)):
            raise Skip("its path has a space, a query, a fragment or a stray brace")
        listed = map(self.follow, [*(item.get("parameters") or ()), *(spec.get("parameters") or ())])
        given = {(it["in"], it["name"]): it for it in listed}
        parameters: dict[str, dict[str, Json]] = {place: {} for place in _PLACES}
        required: dict[str, dict[str, str | None]] = {place: {} for place in _PLACES}
        for (place, name), it in given.items():
            if place not in _PLACES:
                raise Skip(f"its parameter {quoted(name)} is in {quoted(place)}, which OpenAPI does not know")
            ignored = place == "header" and name.lower() in _IGNORED_HEADERS
            if not ignored and not (place in ("query", "header", "cookie") and name.lower() in supplied):
                parameters[place][name] = self._parameter(it)
                if it.get("required"):
                    required[place][name] = self._fixed(name, parameters[place][name])

        media, body = self._content(spec.get("requestBody") or {})
        if parameters["body"]:
            media, body = self._content({"schema": next(iter(parameters["body"].values()))}, spec, "consumes")
        elif fields := parameters["formData"]:
            media = "multipart/form-data" if any(it.get("type") == "file" for it in fields.values()) else FORM
            body = {"properties": fields, "required": list(required["formData"])}
        answers = sorted((spec.get("responses") or {}).items())
        successes = {code: self.follow(it) for code, it in answers if code.startswith("2")}
        replies = ((it, *self._content(it, spec, "produces")) for it in successes.values())
        holder, kind, reply = next((it for it in replies if it[2] and "json" in it[1]), ({}, JSON, None))
        accept = {"Accept": kind} if kind != JSON or len(self._offers(holder, spec, "produces")) > 1 else {}
        return Operation(
            method=method,
            path=path,
            about=summary(spec.get("summary") or spec.get("description")),
            deprecated=bool(spec.get("deprecated")),
            parameters=parameters,
            query={name: it for name, it in required["query"].items() if it is not None},
            headers=accept | {name: it for name, it in required["header"].items() if it is not None},
            needs=[name for name, it in required["query"].items() if it is None],
            needs_headers=[*(name for name, it in required["header"].items() if it is None), *required["cookie"]],
            body=body,
            media=media,
            reply=reply,
            statuses=list(successes),
            points_on=any("location" in name.lower() for it in successes.values() for name in it.get("headers") or ()),
        )

    def _parameter(self, spec: Json) -> Json:
        schema = self.follow(spec.get("schema") or {key: spec[key] for key in spec.keys() & _OLD_SCHEMA})
        schema |= {"description": spec["description"]} if "description" in spec else {}
        if spec["in"] != "query":
            return schema
        style = spec.get("style") or spec.get("collectionFormat") or ("form" if "openapi" in self.root else "csv")
        repeats = spec.get("explode", style in ("form", "multi"))
        return schema | {"$style": style, "$separator": None if repeats else _SEPARATORS.get(style, ",")}

    def _fixed(self, name: str, schema: Json) -> str | None:
        """The value that the document gives for a required parameter, or None."""
        only = schema["enum"][0] if len(schema.get("enum") or ()) == 1 else None
        version = (self.root.get("info") or {}).get("version") if re.fullmatch("(?i)api[-_]?version", name) else None
        value = next((it for it in (schema.get("const"), only, schema.get("default"), version) if it is not None), None)
        return json.dumps(value) if isinstance(value, int | float) else value if isinstance(value, str) else None

    def _offers(self, holder: Json, operation: Json | None, listing: str) -> Json:
        """The content of a request or a reply, by media type. Swagger 2.0 lists those types under the key `listing`."""
        if "schema" not in holder:
            return holder.get("content") or {}
        named = (operation or {}).get(listing) or self.root.get(listing) or ()
        # Many documents name a type such as text/plain for what is plainly JSON.
        return dict.fromkeys(named if any("json" in it or "xml" in it for it in named) else [JSON], holder)

    def _content(self, holder: Json, operation: Json | None = None, listing: str = "") -> tuple[str, Json | None]:
        content = self._offers(self.follow(holder), operation, listing)
        media = min(content, key=_awkwardness, default="")
        schema = (content.get(media) or {}).get("schema")
        return JSON if "*" in media else media, self.follow(schema) if schema else None


def is_json(media: str) -> bool:
    """Whether a body of this media type is the object's own JSON, and not a list of changes to it."""
    return "json" in media and "json-patch" not in media


def _awkwardness(media: str) -> tuple[bool, ...]:
    return (
        media != JSON,
        not is_json(media),
        "*" in media and is_json(media),
        "/merge-patch" not in media,
        media != FORM,
    )


def summary(text: Any) -> str:
    """The first sentence of a text, on one line. Descriptions are kept short because stacks store the plan."""
    line = " ".join(text.strip().partition("\n\n")[0].split()) if isinstance(text, str) else ""
    line = re.split(r"(?<=[a-z)`]{2}\.) (?=[A-Z])", line, maxsplit=1)[0]
    return printable(line if len(line) <= 200 else line[:197].rpartition(" ")[0] + "...")


def _resource(root: Json, uri: str) -> Resource[Json]:
    """Makes every `$ref` in a file absolute, so that a node can be resolved without knowing which file it is from.

    Where OpenAPI expects a boolean, this also reads YAML 1.1's words for one, as in `required: yes`.
    """
    pending: list[Any] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            if isinstance(ref := node.get("$ref"), str) and "[" not in ref.partition("#")[0]:
                node["$ref"] = urljoin(uri, ref)
            for flag in node.keys() & _FLAGS:
                node[flag] = (
                    _OLD_BOOLEANS.get(node[flag].lower(), node[flag]) if type(node[flag]) is str else node[flag]
                )
            pending += node.values()
        elif isinstance(node, list):
            pending += node
    return Specification.OPAQUE.create_resource(root)
