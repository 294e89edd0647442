"""The API that the rest sample talks to. Its servers move on when they are looked at, never with the clock."""

import contextlib
import itertools
import json
import threading
from urllib.parse import parse_qsl, urlsplit

from tests.support.json_server import json_server

TOKEN = "a-token-to-hide"
PAGE = 2
LOOKS = 2
"""How often a server is seen starting or stopping."""


class Cloud:
    def __init__(self):
        self.url = None
        self.servers = {}
        self.requests = []
        """(method, path) of each request."""
        self.faults = []
        """For the next POSTs: a status to refuse with, "lost" to act and hang up, or "cut" to hang up in mid-reply."""
        self.outcome = "running"
        """What a starting server becomes. With "starting" it never ends."""
        self.watched = threading.Event()
        """Set when a starting server is looked at."""
        self._ids = (f"srv-{n}" for n in itertools.count(1))
        self._looks = {}
        self._replies = {}

    def add(self, name, image="debian", memory_mb=1024, status="running"):
        id = next(self._ids)
        fields = {"name": name, "image": image, "memory_mb": memory_mb, "status": status}
        self.servers[id] = {"id": id, "address": f"{id}.test", **fields}
        return self.servers[id]

    def count(self, method):
        return sum(found == method for found, _ in self.requests)

    def answer(self, method, target, headers, body):
        """The status and the data to send, or None for no answer. The data is `...` if it is to be cut short."""
        url = urlsplit(target)
        self.requests.append((method, url.path))
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"error": f"refused {headers['Authorization']}"}
        fault = self.faults.pop(0) if self.faults and method == "POST" else None
        if isinstance(fault, int):
            return fault, {"error": "busy"}
        key = headers["Idempotency-Key"] or object()
        if key not in self._replies:
            id = url.path.removeprefix("/servers").lstrip("/")
            query = dict(parse_qsl(url.query))
            self._replies[key] = self._one(method, id, body) if id else self._all(method, query, body)
        return {None: self._replies[key], "lost": None, "cut": (202, ...)}[fault]

    def _all(self, method, query, body):
        if method == "POST":
            if any(server["name"] == body["name"] for server in self.servers.values()):
                return 409, {"error": "the name is taken"}
            return 202, self.add(**body, status="starting")
        filters = query.keys() & {"image"}
        found = [server for server in self.servers.values() if all(server[key] == query[key] for key in filters)]
        end = int(query.get("cursor", 0)) + PAGE
        return 200, {"items": found[end - PAGE : end], "next": str(end) if end < len(found) else None}

    def _one(self, method, id, body):
        server = self.servers.get(id)
        if server and method != "GET":
            server.update(body or {}, status="starting" if method == "PATCH" else "stopping")
            self._looks[id] = 0
            return 202, server
        if server:
            self._looks[id] = self._looks.get(id, 0) + 1
            if server["status"] == "starting":
                self.watched.set()
                server["status"] = self.outcome if self._looks[id] > LOOKS else "starting"
            elif server["status"] == "stopping" and self._looks[id] > LOOKS:
                del self.servers[id]
        return (200, server) if id in self.servers else (404, {"error": "no such server"})


@contextlib.contextmanager
def serving():
    cloud, lock = Cloud(), threading.Lock()

    def answer(*request):
        with lock:
            reply = cloud.answer(*request)
            if reply == (202, ...):
                return 202, b'{"id', {"Content-Length": "100"}
            return reply and (reply[0], json.dumps(reply[1]).encode(), {"Retry-After": "0"} if reply[0] == 429 else {})

    with json_server(answer) as cloud.url:
        yield cloud
