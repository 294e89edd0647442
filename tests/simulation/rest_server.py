"""A REST API in memory that has any combination of the habits of real ones. It shares no code with purvey.

Its time moves on with each request, and never with the clock.
"""

import copy
import hashlib
import json
import threading
from dataclasses import dataclass

import httpx

MASK = "********"
PAGE = 2
LOOKS = 2
"""How many requests slow work takes, and how many reads stay stale."""
READ_ONLY = ("id", "created_at", "status", "deleted", "token", "credentials")

HABITS = {
    "key": ("number", "reused number", "name", "renamable name"),
    "read": ("item", "item", "link", "cursor", "page", "offset", "address"),
    "update": ("put", "patch", "merge", "resetting patch"),
    "secrets": ("hidden", "masked"),
    "create": ("object", "object", "bare", "location"),
    "slow": ("no", "no", "status", "location", "operation", "job"),
    "absence": ("404", "403", "null", "flag"),
    "throttle": ("no", "429", "403"),
    **dict.fromkeys(("terse", "envelope", "stale", "etag", "strict", "shuffles", "nulls"), (False, True)),
}


@dataclass(frozen=True)
class Habits:
    key: str = "number"
    """What the path of an object ends in. A new object may get the number of a deleted one."""
    read: str = "item"
    """Whether there is a route for one object, or else how the list is split into pages."""
    update: str = "patch"
    """A PUT resets all that it lacks. A PATCH replaces each top-level key, merges at every depth, or acts as a PUT."""
    secrets: str = "hidden"
    create: str = "object"
    """What the reply to a create holds."""
    slow: str = "no"
    """How the API reports on work that outlasts its request."""
    absence: str = "404"
    throttle: str = "no"
    terse: bool = False
    """Replies leave out false, zero and empty values."""
    envelope: bool = False
    stale: bool = False
    etag: bool = False
    """A write needs If-Match."""
    strict: bool = False
    """A write with a read-only key is refused."""
    shuffles: bool = False
    """The users of an object come back in another order."""
    nulls: bool = False
    """A wrapped list that is empty is written as null."""

    @classmethod
    def draw(cls, random):
        return cls(**{name: random.choice(options) for name, options in HABITS.items()})

    @property
    def named(self):
        return "name" in self.key

    @property
    def jobs(self):
        return self.slow in ("location", "operation", "job")


class Server:
    def __init__(self, habits):
        self.habits = habits
        self.things = {}
        """By serial number, every object that was ever made. One that is gone has `deleted`."""
        self.requests = []
        self.before = lambda request: None
        """May answer a request in the server's place."""
        self.after = lambda request, response: response
        self.frozen = False
        """Whether slow work stands still."""
        self.failing = False
        """Whether slow work ends in failure."""
        self._work, self._jobs, self._stale, self._lock = [], {}, {}, threading.RLock()

    def client(self, host="api.test"):
        return httpx.Client(base_url=f"http://{host}/v1", transport=httpx.MockTransport(self))

    @property
    def live(self):
        return {serial: thing for serial, thing in self.things.items() if not thing["deleted"]}

    @property
    def busy(self):
        return bool(self._work)

    def count(self, method):
        return sum(request.method == method for request in self.requests)

    def add(self, body):
        serial = len(self.things) + 1
        numbers = [thing["id"] for thing in self.live.values()]
        reused = self.habits.key == "reused number"
        self.things[serial] = filled(body) | {
            "id": max(numbers, default=0) + 1 if reused else serial,
            "created_at": f"2030-01-01T{serial // 60:02}:{serial % 60:02}:00Z",
            "status": "ready",
            "deleted": False,
            "token": f"token-of-{serial}",
            "credentials": {"kind": "key", "secret": f"secret-of-{serial}"},
        }
        return self.things[serial]

    def rest(self):
        """Lets time pass, until all work is done and no read is stale."""
        for _ in range(LOOKS + 1):
            self._tick()
        self._stale.clear()

    def __call__(self, request):
        with self._lock:
            self.requests.append(request)
            if not request.url.path.startswith("/v1/") or request.url.host == "elsewhere.test":
                return httpx.Response(404)
            if self.habits.throttle != "no" and len(self.requests) % 5 == 0:
                return httpx.Response(int(self.habits.throttle), headers={"Retry-After": "0"}, json={"message": "slow"})
            self._tick()
            return self.before(request) or self.after(request, self._answer(request))

    def _tick(self):
        for work in [] if self.frozen else [*self._work]:
            work[0] -= 1
            if work[0] < 0:
                self._work.remove(work)
                work[1]()

    def _answer(self, request):
        collection, _, key = request.url.path.removeprefix("/v1/").partition("/")
        body = json.loads(request.content or "null")
        if collection == "jobs":
            return self._job(self._jobs[key])
        if self.habits.strict and (refused := [key for key in body or () if key in READ_ONLY]):
            return httpx.Response(400, json={"message": f'json: unknown field "{refused[0]}"'})
        if not key:
            return self._create(body) if request.method == "POST" else self._list(request.url.params)
        if request.method == "GET":
            return self._read(key)
        serial = next((serial for serial, thing in self.live.items() if self._key(thing) == key), None)
        if serial is None:
            return httpx.Response(404, json={"message": "no such thing"})
        tag = request.headers.get("If-Match")
        if self.habits.etag and self.habits.read == "item" and tag != etag(self.things[serial]):
            return httpx.Response(412 if tag else 428)
        return self._delete(serial) if request.method == "DELETE" else self._update(serial, body)

    def _key(self, thing):
        return str(thing["name" if self.habits.named else "id"])

    def _taken(self, name):
        return self.habits.named and any(thing["name"] == name for thing in self.live.values())

    def _create(self, body):
        if self._taken(body["name"]):
            return httpx.Response(409, json={"message": "the name is taken"})

        def make():
            thing = self.add(body)
            self._lag(len(self.things), None)
            return thing

        if self.habits.jobs:
            return self._start(make, first=True)
        thing = make()
        self._warm_up(thing)
        if self.habits.create == "location":
            return httpx.Response(201, headers={"Location": f"things/{self._key(thing)}"})
        return self._reply(201, thing["id"] if self.habits.create == "bare" else self._shown(thing, first=True))

    def _update(self, serial, body):
        thing = self.things[serial]
        if body.get("name", thing["name"]) != thing["name"] and self._taken(body["name"]):
            return httpx.Response(409, json={"message": "the name is taken"})

        def change():
            self._lag(serial, thing)
            new = {"patch": thing | body, "merge": merged(thing, body)}.get(self.habits.update, body)
            kept = {key: thing[key] for key in READ_ONLY} | (
                {"name": thing["name"]} if self.habits.key == "name" else {}
            )
            new = filled({"password": thing["password"]} | new) | kept
            thing.clear()
            thing.update(new)
            return thing

        if self.habits.jobs:
            return self._start(change)
        self._warm_up(change())
        return self._reply(200, self._shown(thing)) if self.habits.create == "object" else httpx.Response(204)

    def _delete(self, serial):
        thing = self.things[serial]

        def remove():
            self._lag(serial, thing)
            thing["deleted"] = True
            return thing

        if self.habits.jobs:
            return self._start(remove)
        if self.habits.slow == "status":
            thing["status"] = "stopping"
            self._work.append([LOOKS, remove])
            return httpx.Response(202)
        remove()
        return httpx.Response(204)

    def _warm_up(self, thing):
        if self.habits.slow == "status":
            thing["status"] = "starting"
            self._work.append([LOOKS, lambda: thing.update(status="failed" if self.failing else "ready")])

    def _start(self, work, first=False):
        """Starts a job. Jobs are numbered as objects are, so a job's number is often that of some object."""
        number = len(self._jobs) + 1
        job = self._jobs[str(number)] = {"id": number, "status": "Running"}

        def finish():
            if self.failing:
                return job.update(status="Failed", error={"message": "out of capacity"})
            return job.update(status="Succeeded", thing=self._shown(work(), first))

        self._work.append([LOOKS, finish])
        if self.habits.slow == "job":
            return httpx.Response(200, json={"job": {"id": number}})
        header = "Location" if self.habits.slow == "location" else "Operation-Location"
        return httpx.Response(202, headers={header: f"/v1/jobs/{number}"}, json={"id": number})

    def _job(self, job):
        thing, progress = job.get("thing"), {key: it for key, it in job.items() if key in ("id", "status", "error")}
        if self.habits.slow == "job":
            return self._reply(200, progress | {"made": thing})
        if self.habits.slow == "operation":
            return self._reply(200, progress | {"response": thing})
        if job["status"] == "Succeeded":
            return self._reply(200, thing) if not thing.get("deleted") else httpx.Response(204)
        return httpx.Response(202) if job["status"] == "Running" else self._reply(200, progress)

    def _lag(self, serial, old):
        if self.habits.stale:
            self._stale[serial] = [LOOKS, copy.deepcopy(old)]

    def _visible(self, spend):
        """The objects as a read sees them."""
        found = [self._stale[serial][1] if serial in self._stale else it for serial, it in self.things.items()]
        for serial, entry in [*self._stale.items()] if spend else ():
            entry[0] -= 1
            if entry[0] < 0:
                del self._stale[serial]
        return [it for it in found if it and (self.habits.absence == "flag" or not it["deleted"])]

    def _read(self, key):
        if self.habits.read != "item":
            return httpx.Response(405)
        found = sorted((it for it in self._visible(True) if self._key(it) == key), key=lambda it: it["deleted"])
        if found:
            return self._reply(200, self._shown(found[0]), {"ETag": etag(found[0])} if self.habits.etag else {})
        if self.habits.absence == "null":
            return httpx.Response(200, content=b"null")
        return httpx.Response(403 if self.habits.absence == "403" else 404)

    def _list(self, query):
        start = (int(query.get("page", 1)) - 1) * PAGE + int(query.get("offset", 0))
        things = self._visible(not query)
        items = [self._shown(thing) for thing in things[start : start + PAGE]]
        following = start + PAGE if start + PAGE < len(things) else None
        if self.habits.read in ("item", "link"):
            link = f'</v1/things?offset={following}>; title="a, b"; rel="Next last"'
            return httpx.Response(200, json=items, headers={"Link": link} if following else {})
        more = {"cursor": following, "address": following and f"/v1/things?offset={following}"}.get(self.habits.read)
        items = items or (None if self.habits.nulls else [])
        return httpx.Response(200, json=self._trimmed({"things": items, "next": more}))

    def _shown(self, thing, first=False):
        shown = copy.deepcopy(thing)
        holders = [(it, "password") for it in (shown, *shown["users"])]
        for holder, key in holders + [(shown, "token"), (shown["credentials"], "secret")] * (not first):
            if holder.pop(key, None) and self.habits.secrets == "masked":
                holder[key] = MASK
        if self.habits.shuffles and len(self.requests) % 2:
            shown["users"].reverse()
        return self._trimmed(shown)

    def _trimmed(self, value):
        if isinstance(value, dict) and self.habits.terse:
            return {key: self._trimmed(it) for key, it in value.items() if it}
        return [self._trimmed(it) for it in value] if isinstance(value, list) else value

    def _reply(self, status, data, headers=None):
        return httpx.Response(status, json={"data": data} if self.habits.envelope else data, headers=headers)


def filled(body):
    """An object with the server's default for each value that `body` lacks."""

    def over(defaults, given):
        return defaults | {key: it for key, it in (given or {}).items() if it is not None}

    empty = {"title": "", "zone": "north", "size": 0, "enabled": False, "note": None, "tags": [], "password": None}
    thing = over(empty | {"tier": "basic", "color": "grey"}, copy.deepcopy(body))
    thing["net"] = over({"cidr": "", "address": "automatic", "mtu": 1500}, thing.get("net"))
    thing["users"] = [over({"admin": False, "quota": 1, "shell": "sh"}, it) for it in thing.get("users", [])]
    return thing


def merged(old, patch):
    if not (isinstance(old, dict) and isinstance(patch, dict)):
        return patch
    return old | {key: merged(old.get(key), it) for key, it in patch.items()}


def etag(thing):
    return f'"{hashlib.sha256(json.dumps(thing, sort_keys=True).encode()).hexdigest()[:8]}"'
