"""A pretend service with the habits of real ones. Its whole state is JSON data, and it imports nothing from purvey."""

import copy

DEFAULTS = {"size": 1, "versioned": False, "tags": {}, "rules": [], "host": "h.test", "zone": "north"}


class Refused(Exception):
    pass


class Server:
    def __init__(self, data):
        self.data = data
        self.habits, self.objects = data["habits"], data["objects"]

    @staticmethod
    def blank(habits):
        return {"habits": habits, "objects": {}, "count": 0, "fault": None, "ignoring": None, "updated": []}

    def address(self, id, zone):
        return f"{zone}/{id}" if self.habits["ids"] == "zoned" else id

    def faulty(self, kind):
        """Whether the fault that the simulation has set strikes now. One that ends in `!` strikes every time."""
        fault = self.data["fault"] or ""
        if fault.rstrip("!") == kind:
            self.data["struck"], self.data["fault"] = True, fault if fault.endswith("!") else None
        return fault.rstrip("!") == kind

    def create(self, body):
        if self.faulty("create"):
            raise Refused(f"cannot create {body}")
        self.data["count"] += 1
        number = self.data["count"]
        id = str(number) if self.habits["ids"] == "number" else body["name"]
        made = copy.deepcopy(DEFAULTS) | {"uid": number, "id": id, "etag": 0, "tier": f"tier-{number}", "drifted": []}
        made |= {"region": "east", "encrypted": False, "key": f"hush-key-{number}", "unseen": self.faulty("slow")}
        made |= {key: body[key] for key in ("name", "zone", "region") if body.get(key)}
        self.objects[self.address(id, made["zone"])] = made
        self._write(made, body, merge=False)
        return self._view(made, new=True, tokens=[rule["name"] for rule in made["rules"]])

    def get(self, address):
        found = self.objects.get(address)
        return self._view(found) if found and not found["unseen"] else None

    def update(self, address, body, merge=False):
        found = self.objects.get(address)
        if found is None or found["unseen"] or self.faulty("update"):
            raise Refused(f"cannot write {body}")
        before = {rule["name"] for rule in found["rules"]}
        self._write(found, body, merge)
        self.data["updated"].append(found["uid"])
        return self._view(found, tokens=[rule["name"] for rule in found["rules"] if rule["name"] not in before])

    def delete(self, address):
        if self.faulty("delete"):
            raise Refused("it is in use")
        self.objects.pop(address, None)

    def _write(self, found, body, merge):
        found["etag"] += 1
        for key, value in copy.deepcopy(body).items():
            if key in ("name", "zone", "region", self.data["ignoring"]):
                continue
            if key == "tags" and merge and value is not None:
                value = {tag: text for tag, text in (found["tags"] | value).items() if text is not None}
            if key == "rules":
                tokens = {rule["name"]: rule["token"] for rule in found["rules"]}
                fresh = f"hush-token-{found['uid']}-{found['etag']}"
                value = [rule | {"token": tokens.get(rule["name"], f"{fresh}-{rule['name']}")} for rule in value or ()]
            if key == "tier" and value is None:
                value = "reset"
            found[key] = copy.deepcopy(DEFAULTS.get(key)) if value is None else value
        found["host"] = found["host"].lower()
        if self.habits["sorts"]:
            found["rules"].sort(key=lambda rule: rule["name"])
        if self.habits["adds_tag"]:
            found["tags"]["owner"] = "server"

    def _view(self, found, new=False, tokens=()):
        hidden = {"password": "********"} if self.habits["masks"] else {}
        view = {key: value for key, value in copy.deepcopy(found).items() if key not in ("password", "key")}
        view |= hidden if found.get("password") else {}
        view["rules"] = [
            {"name": rule["name"], "port": rule["port"]} | ({"token": rule["token"]} if rule["name"] in tokens else {})
            for rule in found["rules"]
        ]
        view["login"] = {"user": f"user-{found['uid']}"} | ({"key": found["key"]} if new else {})
        return view | {"url": f"https://h.test/{found.get('note')}"}
