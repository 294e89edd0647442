"""Judges the five guarantees from the server's objects and the stack's records. It imports nothing from purvey."""

from tests.simulation.server import DEFAULTS, Server

SCALARS = ("zone", "size", "note", "versioned", "host", "most", "encrypted")


class Broken(AssertionError):
    """A guarantee does not hold. `kind` is the same for all the seeds that show one fault."""

    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


class Oracle:
    def __init__(self, spec, world):
        self.spec, self.world = spec, world
        self.may_replace = set()
        """The resources for which something has happened that can justify a new object."""
        self.vanished = set()
        """The resources whose objects were deleted by hand, and that no refresh has dropped yet."""
        self.untold = set()
        """The objects whose once-shown values never reached the stack, as after an import or a kill."""
        self.abandoned = set()
        """The objects that a kill left outside the stack."""
        self.has_encrypted = set()
        """The objects on which the input that the second release adds has to be applied."""
        self._last = {}

    def object_of(self, record):
        zone = record["outputs"].get("zone") or record["inputs"].get("zone") or "north"
        id = record["outputs"].get("__id") or record["id"]
        return self.world["objects"].get(Server(self.world).address(id, zone))

    def after_any_command(self, text, records):
        for place, shown in (("a message", text), *(("the stack", record["clear"]) for record in records)):
            if "hush" in shown:
                raise Broken(f"Secret: a secret is in {place}", shown)
        recorded = {found["uid"] for found in map(self.object_of, records) if found}
        self.abandoned -= recorded
        for found in self.world["objects"].values():
            if found["uid"] not in recorded | self.abandoned:
                raise Broken("Kept: an object is in no record of the stack", found)
        for record in records:
            found = self.object_of(record)
            if found and record["name"] and found["uid"] not in self.untold and "__incomplete" not in record["outputs"]:
                self._check_shown_once(record, found, records)

    def _check_shown_once(self, record, found, records):
        outputs = record["outputs"]
        # Only the newest of several records of one address describes the object that is there now.
        if sum(self.object_of(other) is found for other in records) > 1:
            return
        if (outputs.get("login") or {}).get("key") != found["key"]:
            raise Broken("Kept: a value that the server showed once is lost", outputs)
        tokens = {rule["name"]: rule["token"] for rule in found["rules"] if not rule.get("untold")}
        for rule in outputs.get("rules") or ():
            if rule.get("token") != tokens.get(rule["name"], rule.get("token")):
                raise Broken("Kept: an element has lost its value, or has another element's", (outputs, tokens))

    def after_success(self, program, records):
        by_name = {record["name"]: record for record in records}
        if by_name.keys() != program.keys():
            raise Broken("Kept: the stack does not match the program", records)
        for name, resource in program.items():
            found = self.object_of(by_name[name])
            if found is None and name not in self.vanished:
                raise Broken("Owned: a live resource's object is gone", by_name[name])
            if found:
                self._check_applied(resource, found, by_name[name]["outputs"])
                self._check_steady(name, resource, found)
        self._last = {name: (dict(self.object_of(record) or {}), program[name]) for name, record in by_name.items()}
        self.may_replace.clear()

    def _wanted(self, inputs, found):
        fields = self.spec["fields"]
        wanted = {key: inputs.get(key, DEFAULTS.get(key)) for key in ("zone", "size", "note", "versioned", "tags")}
        wanted |= {"host": inputs.get("host", "h.test").lower(), "most": inputs.get("most", 2 * wanted["size"])}
        wanted |= {key: inputs[key] for key in ("name", "region", "tier", "password") if key in inputs}
        rules = [(rule["name"], rule.get("port", 80), rule.get("password")) for rule in inputs.get("rules", ())]
        wanted = {key: value for key, value in (wanted | {"rules": rules}).items() if key in fields}
        return wanted | ({"encrypted": inputs.get("encrypted", True)} if found["uid"] in self.has_encrypted else {})

    def _check_applied(self, resource, found, outputs):
        ignored = set(resource["options"].get("ignore_changes", ()))
        ignored |= {"most"} if "size" in ignored else set()
        if found["uid"] in self.untold and not self.spec["update"]:
            ignored |= {
                "password",
                "rules",
            }  # An imported object may have any password, so a first one is only recorded.
        for key, wanted in self._wanted(resource["inputs"], found).items():
            actual = found.get(key)
            if key == "tags":
                actual, wanted = ({tag: text for tag, text in it.items() if tag != "owner"} for it in (actual, wanted))
            if key == "rules":
                actual = [(rule["name"], rule["port"], rule.get("password")) for rule in actual]
                if self.spec["keyed"] or self.spec["habits"]["sorts"]:
                    actual, wanted = sorted(actual), sorted(wanted)
            # Drift is known once a refresh has run, or an update's reply has shown it.
            seen = found["uid"] in self.world["updated"] and key in SCALARS and wanted is not None and key != "most"
            if actual != wanted and key not in ignored and (key not in found["drifted"] or seen):
                raise Broken(f"Applied: {key} is not what the program says", (actual, wanted))
        if "most" in self.spec["fields"] and "most" not in found["drifted"] and outputs["most"] != found["most"]:
            raise Broken("Applied: the stack has an old value of a default that follows another", outputs)
        passwords = {rule["name"]: rule.get("password") for rule in resource["inputs"].get("rules", ())}
        for rule in outputs.get("rules") or ():
            if rule.get("password") not in (None, passwords.get(rule["name"])):
                raise Broken("Kept: an element has a password that is not its own", outputs)

    def _check_steady(self, name, resource, found):
        before, declared = self._last.get(name, ({}, None))
        if before and before["uid"] != found["uid"] and name not in self.may_replace:
            raise Broken("Steady: an object was replaced for no reason", (before, found))
        if before.get("uid") == found["uid"]:
            ignored = set(resource["options"].get("ignore_changes", ())) & set(
                declared["options"].get("ignore_changes", ())
            )
            alone = {"nonce", *ignored} | ({"tier"} - resource["inputs"].keys())
            for key in alone - set(found.get("touched", ())):
                if before.get(key) != found.get(key):
                    raise Broken(f"Steady: an update has reset {key}", (before, found))
        found["touched"] = found["drifted"].copy()
