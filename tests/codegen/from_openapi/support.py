"""Small documents, and APIs in memory that follow them."""

import json
import re
from itertools import count
from pathlib import Path

import httpx
import yaml

from purvey.testing import Harness
from purvey_codegen.from_openapi.memory import import_package
from purvey_codegen.from_openapi.reader import read_plan

SHOP = Path(__file__).with_name("shop.yaml")
WIDGETS, WIDGET = "/stores/{id}/widgets", "/stores/{store}/widgets/{number}"


def shop():
    return yaml.safe_load(SHOP.read_text())


def saved(document, folder):
    (folder / "api.json").write_text(json.dumps(document))
    return str(folder / "api.json")


TEXT, NUMBER, FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
SERVED = TEXT | {"readOnly": True}


def thing(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def many(items, **more):
    return {"type": "array", "items": items, **more}


def operation(body=None, reply=None, status="200", media="application/json", **more):
    def content(schema):
        return {"content": {media: {"schema": schema}}} if schema else {}

    return {"responses": {status: content(reply)}, **({"requestBody": content(body)} if body else {}), **more}


def crud(path, key, schema, update="patch", shown=None, **more):
    """The paths of a collection and its items."""
    reply = shown or schema
    item = {"get": operation(None, reply, **more), "delete": operation(status="204", **more)}
    item |= {update: operation(schema, reply, **more)} if update else {}
    listing = {"post": operation(schema, reply, "201", **more), "get": operation(None, many(reply), **more)}
    return {path: listing, f"{path}/{{{key}}}": item}


def document(paths, **more):
    return {"openapi": "3.1.0", "info": {"title": "Acme", "version": "7"}, "paths": paths, **more}


def guess(folder, paths, **more):
    return read_plan(saved(document(paths, **more), folder))


def against(plan, answer):
    client = httpx.Client(base_url="http://api.test", transport=httpx.MockTransport(answer))
    provider = import_package("acme", plan).provider
    return Harness(provider, config={"base_url": "http://api.test"}, clients={httpx.Client: client})


class Store:
    """Keeps objects by their paths. A POST to one of the `collections` files an object under what `key` gives."""

    def __init__(self, *collections, key=lambda it: it["id"], show=lambda it: it):
        self.objects, self.requests, self.show = {}, [], show
        self._collections, self._key, self._numbers = collections, key, count(1)

    @property
    def writes(self):
        return [f"{it.method} {it.url.path}" for it in self.requests if it.method != "GET"]

    def __call__(self, request):
        self.requests.append(request)
        path, method, body = request.url.path, request.method, json.loads(request.content or "{}")
        if path in self._collections and method == "GET":
            return httpx.Response(200, json=[self.show(it) for at, it in self.objects.items() if at.startswith(path)])
        if path in self._collections:
            return self._file(path, {"id": str(next(self._numbers))} | body, 201)
        if method in ("POST", "PUT"):
            body = {key: it for key, it in self.objects.get(path, {}).items() if key == "id"} | body
        elif path not in self.objects:
            return httpx.Response(404)
        elif method == "DELETE":
            del self.objects[path]
            return httpx.Response(204)
        else:
            body = self.objects[path] | body
        self.objects.pop(path, None)
        if (parent := path.rpartition("/")[0]) in self._collections:
            return self._file(parent, body, 200)
        self.objects[path] = body
        return httpx.Response(200, json=self.show(body))

    def _file(self, collection, body, status):
        self.objects[f"{collection}/{self._key(body)}"] = body
        return httpx.Response(status, json=self.show(body))


class Shop:
    """Keeps widgets by number. `answer` scripts the next reply to a method, in place of the usual one."""

    def __init__(self):
        self.widgets, self.requests, self._scripted, self._numbers = {}, [], [], count(1)
        self.client = httpx.Client(base_url="http://127.0.0.1:9/v1", transport=httpx.MockTransport(self.handle))

    def answer(self, method, reply):
        self._scripted.append((method, reply))

    def sent(self, method):
        return [json.loads(it.content or "null") for it in self.requests if it.method == method]

    def add(self, **fields):
        number = next(self._numbers)
        self.widgets[number] = {"id": f"w-{number}", "number": number} | fields
        return self.widgets[number]

    def handle(self, request):
        self.requests.append(request)
        if self._scripted and self._scripted[0][0] == request.method:
            reply = self._scripted.pop(0)[1]
            if isinstance(reply, Exception):
                raise reply
        else:
            reply = self._usual(request)
        # As from a network, so that httpx times it.
        return httpx.Response(reply.status_code, headers=reply.headers, stream=httpx.ByteStream(reply.content))

    def _usual(self, request):
        body = {key: it for key, it in (json.loads(request.content or "null") or {}).items() if key != "pin"}
        if request.url.path.startswith("/v1/secrets/"):
            return httpx.Response(204)
        number = re.fullmatch(r"/v1/stores/\d+/widgets(?:/(\w+))?", request.url.path)[1]
        if number is None and request.method == "POST":
            return httpx.Response(201, json={"data": self.add(**body)})
        if number is None:
            at = int(request.url.params.get("cursor", 0))
            more = {"nextCursor": str(at + 1)} if at + 1 < len(self.widgets) else {}
            return httpx.Response(200, json={"data": [*self.widgets.values()][at : at + 1], "meta": more})
        if not number.isdecimal() or int(number) not in self.widgets:
            return httpx.Response(404, json={"message": "no such widget"})
        if request.method == "GET":
            return httpx.Response(200, json={"data": self.widgets[int(number)]})
        if request.method == "DELETE":
            del self.widgets[int(number)]
        else:
            self.widgets[int(number)] |= body
        return httpx.Response(204)
