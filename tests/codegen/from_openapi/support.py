"""A small document, and an API in memory that follows it."""

import json
import re
from itertools import count
from pathlib import Path

import httpx
import yaml

SHOP = Path(__file__).with_name("shop.yaml")
WIDGETS, WIDGET = "/stores/{id}/widgets", "/stores/{store}/widgets/{number}"


def shop():
    return yaml.safe_load(SHOP.read_text())


def saved(document, folder):
    (folder / "api.json").write_text(json.dumps(document))
    return str(folder / "api.json")


class Shop:
    """Keeps widgets by number. `answer` scripts the next reply to a method, in place of the usual one."""

    def __init__(self):
        self.widgets, self.requests, self._scripted, self._numbers = {}, [], [], count(1)
        self.client = httpx.Client(base_url="http://127.0.0.1:9/v1", transport=httpx.MockTransport(self._handle))

    def answer(self, method, reply):
        self._scripted.append((method, reply))

    def sent(self, method):
        return [json.loads(it.content or "null") for it in self.requests if it.method == method]

    def add(self, **fields):
        number = next(self._numbers)
        self.widgets[number] = {"id": f"w-{number}", "number": number} | fields
        return self.widgets[number]

    def _handle(self, request):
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
        body = {key: it for key, it in json.loads(request.content or "{}").items() if key != "pin"}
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
