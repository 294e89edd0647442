"""An API on loopback with the habits of real ones: it sorts, ignores, renames, throttles and refuses overlaps."""

import contextlib
import json
import time
from urllib.parse import unquote

from tests.support.json_server import json_server

MAX_SIZE = 10


def merged(target, patch):
    if not isinstance(patch, dict):
        return patch
    target = target if isinstance(target, dict) else {}
    both = target | {key: merged(target.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in both.items() if value is not None}


class Walls:
    def __init__(self):
        self.url = None
        self.walls = {}
        """By (org, name)."""
        self.requests = []
        """The method, name and body of each request that writes."""
        self.throttled = {}
        """By method, how many more requests get a 429."""
        self.overlaps = 0
        self._busy = set()

    def answer(self, method, path, headers, body):
        org, name = [*map(unquote, path.split("/")[1:]), None][:2]
        if self.throttled.get(method):
            self.throttled[method] -= 1
            return 429, {}
        if method != "GET":
            self.requests.append((method, name or body["name"], body))
            self.overlaps += org in self._busy
            self._busy.add(org)
            time.sleep(0.1)
            self._busy.discard(org)
        if method == "POST":
            if (org, body["name"]) in self.walls:
                return 409, {}
            return 200, self._store({"org": org, "etag": 0, "size": 1, "colour": "grey"}, body)
        if name is None:
            return 200, [wall for (owner, _), wall in sorted(self.walls.items()) if owner == org]
        wall = self.walls.get((org, name))
        if wall is None:
            return 404, {}
        if method == "PATCH":
            return (200, self._store(wall, body)) if headers["If-Match"] == str(wall["etag"]) else (412, {})
        return 200, self.walls.pop((org, name)) if method == "DELETE" else wall

    def _store(self, old, body):
        wall = merged(old, {key: value for key, value in body.items() if key != "colour"})
        wall |= {"etag": old["etag"] + 1, "size": min(wall["size"], MAX_SIZE), "undocumented": True}
        wall["rules"] = sorted(wall.get("rules", []), key=lambda rule: rule["name"])
        self.walls[wall["org"], wall["name"]] = wall
        return wall


@contextlib.contextmanager
def serving():
    api = Walls()

    def answer(*request):
        status, reply = api.answer(*request)
        return status, json.dumps(reply).encode()

    with json_server(answer) as api.url:
        yield api
