"""Draws a provider, a server and a history from a seed, plays the history, and has the oracle judge each step."""

import copy
import random

from tests.simulation.oracle import Broken, Oracle
from tests.simulation.server import Server

OPTIONAL = (
    "zone",
    "region",
    "size",
    "note",
    "versioned",
    "host",
    "tags",
    "rules",
    "password",
    "tier",
    "force",
    "nonce",
)
REFUSALS = ("a run that was killed", "has changed outside Pulumi, and only")
"""Failures that keep a guarantee where nothing else could. Any other failure needs a fault to explain it."""


def draw(chance):
    def flip(odds=0.5):
        return chance.random() < odds

    ids = chance.choice(["number", "number", "name", "template", "zoned"])
    share = chance.choice([0.2, 0.6, 0.9])
    fields = [name for name in OPTIONAL if flip(share)] or ["region"]
    fields += ["name"] * (ids != "number" or flip()) + ["zone"] * (ids == "zoned")
    fields += ["most"] * ("size" in fields and flip(0.3))
    # An object that is found by its zone too cannot be read from a checkpoint that has no state.
    creates = ["whole", "whole", "args", "state", "args" if ids == "zoned" else "bare"]
    update = chance.choice([None, "put", "put", "changed", "changed", "patch", "patch"])
    return {
        "habits": {"ids": ids, "sorts": flip(), "masks": flip(0.3), "adds_tag": flip(0.2)},
        "fields": sorted(set(fields)),
        "read": flip(0.85),
        "update": update,
        "create": chance.choice(creates) if update else "whole",
        "own_id": ids != "template" and flip(0.3),
        "renames": "size" in fields and flip(),
        **{option: flip() for option in ("keyed", "autoname", "compares", "inherits", "checkpoints", "adds_input")},
    }


class Simulation:
    def __init__(self, seed, driver, *, steps=14, hooks=True):
        """`driver(spec, world)` makes what runs the commands. A YAML program cannot have `hooks`."""
        self.chance = random.Random(seed)
        self.spec = draw(self.chance)
        self.world = Server.blank(self.spec["habits"])
        self.driver, self.oracle = driver(self.spec, self.world), Oracle(self.spec, self.world)
        self.program, self.release, self.count = {}, 1, 0
        self.steps, self.hooks = steps, hooks
        self.history, self.outcomes = [], []
        self.settled = True
        self.records = []

    def play(self):
        """Raises Broken. Returns, for each command, whether it succeeded and what the server held afterwards."""
        moves = {self.edit: 10, self.add: 1, self.remove: 1, self.rename: 1, self.set_option: 2, self.force: 1}
        moves |= {self.drift: 3, self.vanish: 0.5, self.refresh: 3, self.import_: 1, self.upgrade: 1, self.fault: 5}
        moves |= {self.ignore: 1.5}
        try:
            self.add()
            for _ in range(self.steps):
                (self.chance.choices([*moves], [*moves.values()])[0] if self.program else self.add)()
            self.refresh()
            self.up()
            self.program = {}
            self.up()
        except Stuck:
            pass
        except Broken as broken:
            broken.add_note("\n".join(map(str, [self.spec, *self.history])))
            raise
        return self.outcomes

    def pick(self):
        return self.chance.choice(sorted(self.program))

    def live(self, name):
        return next((self.oracle.object_of(record) for record in self.records if record["name"] == name), None)

    def value(self, field, name):
        choose, self.count = self.chance.choice, self.count + 1
        if field == "rules":
            names = self.chance.sample(["web", "ssh", "dns"], self.chance.randint(0, 3))
            # Without a Key, a new order that a sorting server undoes looks just like a write that had no effect.
            names = sorted(names, reverse=True) if self.spec["habits"]["sorts"] and not self.spec["keyed"] else names
            more = ({}, {"port": choose([22, 443])}, {"password": f"hush-rule-{self.count}"})
            return [{"name": rule, **choose(more)} for rule in names]
        return choose(
            {
                "name": [f"{name[0]}-1", f"{name[0]}-2"] * 8
                + [f"hush-name-{name[0]}"] * (self.spec["habits"]["ids"] == "template"),
                "zone": ["north", "south"],
                "region": ["east", "west"],
                "size": [1, 2, 3],
                "most": [5, 9],
                "note": ["a", "b", f"hush-note-{self.count}"],
                "host": ["A.test", "a.test", "B.test"],
                "tags": [{}, {"a": "1"}, {"a": "2", "b": "1"}, {"b": f"hush-tag-{self.count}"}],
                "password": [f"hush-password-{self.count}"],
                "tier": ["gold", "silver"],
            }.get(field, [True, False])
        )

    def settable(self):
        added = ["encrypted"] * (self.release > 1 and self.spec["adds_input"])
        return [field for field in self.spec["fields"] if field != "nonce"] + added

    def add(self):
        name = next((letter for letter in "abc" if not any(n[0] == letter for n in self.names_in_use())), None)
        if name:
            given = [field for field in self.settable() if self.chance.random() < 0.5 or self.is_required(field)]
            self.program[name] = {"inputs": {field: self.value(field, name) for field in given}, "options": {}}
            self.oracle.may_replace.add(name)
            (self.up if self.chance.random() < 0.7 else self.fail)()

    def names_in_use(self):
        return [*self.program, *(record["name"] for record in self.records if record["name"])]

    def is_required(self, field):
        return field == "name" and not self.spec["autoname"]

    def change(self, field=None):
        if not self.settable():
            return
        name = self.pick()
        resource, field = self.program[name], field or self.chance.choice(self.settable())
        owner = {"owner": "server"} if field == "tags" and "owner" in resource["inputs"].get("tags", ()) else {}
        if owner:  # An import has put the server's own tag into the program, and the server would not remove it.
            resource["inputs"]["tags"] = self.value(field, name) | owner
        elif field in resource["inputs"] and self.chance.random() < 0.3 and not self.is_required(field):
            del resource["inputs"][field]
        else:
            resource["inputs"][field] = self.value(field, name)
        self.note_change(name, field)

    def note_change(self, name, field):
        forced = self.program[name]["options"].get("replace_on_changes", ())
        if field in ("name", "zone", "region", *forced) or not self.spec["update"]:
            self.oracle.may_replace.add(name)

    def edit(self):
        for _ in range(self.chance.randint(1, 3)):
            self.change()
        self.up()

    def remove(self):
        if self.settled:
            del self.program[self.pick()]
            self.up()

    def rename(self, name=None):
        name, self.count = name or self.pick(), self.count + 1
        if self.settled:
            self.program = {f"{key[0]}{self.count}" if key == name else key: it for key, it in self.program.items()}
            self.up()

    def set_option(self):
        name, sized = self.pick(), "size" in self.spec["fields"]
        options = [{}, {"delete_before_replace": True}, *[{"ignore_changes": ["size"]}] * 2 * sized]
        options += [{"replace_on_changes": ["note"]}] * ("note" in self.spec["fields"])
        self.program[name]["options"] = self.chance.choice(options)
        self.note_change(name, "note")
        self.up()

    def force(self):
        self.oracle.may_replace.add(name := self.pick())
        self.up(forced=name)

    def drift(self):
        name = self.pick()
        found, changes = self.live(name), {"size": 7, "note": "theirs", "host": "theirs.test", "tier": "theirs"}
        finished = any(record["name"] == name and "__incomplete" not in record["outputs"] for record in self.records)
        if found is None or found["unseen"]:
            return
        changes |= {"versioned": not found["versioned"], "tags": found["tags"] | {"a": "theirs"}}
        changes |= {"rules": [rule | {"port": 9} for rule in found["rules"][1:]]}
        changes |= {"zone": "west"} if self.spec["habits"]["ids"] != "zoned" else {}
        # While a create is unfinished, a value that the program omits, or that was never recorded, is the server's.
        known = [] if self.spec["create"] != "args" or found["uid"] in self.oracle.untold else ["zone"]
        fields = [key for key in changes if key in self.spec["fields"] and (finished or key in ("size", *known))]
        if fields:
            field = self.chance.choice(fields)
            found[field] = changes[field]
            found["drifted"].append(field)
            found.setdefault("touched", []).append(field)
            self.note_change(name, field)
            self.history.append(("drift", name, field))

    def vanish(self):
        name = self.pick()
        if self.settled and self.spec["read"] and (found := self.live(name)):
            self.world["objects"] = {key: it for key, it in self.world["objects"].items() if it is not found}
            self.oracle.may_replace.add(name)
            self.history.append(("vanish", name))
            self.refresh()

    def refresh(self):
        succeeded, text = self.command("refresh", self.driver.refresh)
        if not succeeded:
            raise Broken("a refresh failed", text)
        for name in self.program if self.spec["read"] else ():
            if (found := self.live(name)) and not found["unseen"]:
                for field in found["drifted"]:
                    self.note_change(name, field)
                found["drifted"] = []
                if self.release > 1 and self.spec["adds_input"] and self.spec["update"]:
                    self.oracle.has_encrypted.add(found["uid"])

    def import_(self):
        """Imports a resource's object under a new name, and gives the program the values that the import found."""
        name = self.pick()
        found, inputs = self.live(name), self.program[name]["inputs"]
        if not (self.settled and self.spec["read"] and found and not found["drifted"] and found["zone"] == "north"):
            return
        if "hush" in str([found.get("note"), found["tags"]]):  # An import cannot know that these are secret.
            return
        if {rule["name"] for rule in inputs.get("rules", ())} - {rule["name"] for rule in found.get("rules") or ()}:
            return
        self.count += 1
        self.oracle.untold.add(found["uid"])
        succeeded, text = self.command(
            ("import", name), lambda: self.driver.import_(f"{name[0]}{self.count}", found["id"])
        )
        if not succeeded:
            raise Broken("an import failed", text)
        inputs |= {key: copy.deepcopy(found[key]) for key in ("tags", "region") if key in self.spec["fields"]}
        if "rules" in inputs and not self.spec["keyed"]:
            inputs["rules"].sort(key=lambda rule: [it["name"] for it in found["rules"]].index(rule["name"]))
        self.count -= 1
        self.rename(name)

    def upgrade(self):
        if self.release == 1 and self.settled:
            self.release = 2
            self.history.append("upgrade")
            self.driver.install(2)
            self.chance.choice([self.up, self.refresh, self.edit])()

    def fault(self):
        if self.chance.random() < 0.3:
            self.add()
        self.change()
        self.fail()

    def fail(self):
        faults = ["create", "update", "update!", "late", "delete!"]
        if self.spec["create"] != "whole" or self.spec["checkpoints"]:
            faults += ["wait", "wait", "kill", "kill", "slow"]
        self.world["fault"] = self.chance.choice(faults)
        self.up(retries=self.hooks and self.chance.random() < 0.3 and self.world["fault"] != "kill")
        if self.chance.random() < 0.2 and not self.oracle.abandoned:
            self.chance.choice([self.refresh, self.drift])()
        for found in self.world["objects"].values():
            found["unseen"] = False
        if self.oracle.abandoned or self.chance.random() < 0.6:
            self.up()

    def ignore(self):
        """The server ignores one field for a while."""
        fields = [field for field in ("size", "note", "versioned", "tags") if field in self.spec["fields"]]
        # A value that has drifted unseen looks like the server's own spelling of the value that it then ignores.
        if fields and self.settled and not any(found["drifted"] for found in self.world["objects"].values()):
            self.world["ignoring"] = field = self.chance.choice(fields)
            self.change(field)
            self.up()
            self.chance.choice([self.refresh, self.up])()
            self.world["ignoring"] = None
            self.up()

    def spelt(self):
        """The program as the installed release spells it."""
        program = copy.deepcopy(self.program)
        for resource in program.values() if self.release > 1 and self.spec["renames"] else ():
            resource["inputs"] = {key.replace("size", "capacity"): it for key, it in resource["inputs"].items()}
            if "ignore_changes" in resource["options"]:
                resource["options"]["ignore_changes"] = ["capacity"]
        return program

    def command(self, label, run):
        known, fault = {found["uid"] for found in self.world["objects"].values()}, self.world["fault"]
        self.world |= {"updated": [], "struck": False}
        succeeded, text = run()
        self.history.append((label, fault, self.world["ignoring"], succeeded, text[-400:]))
        made = {found["uid"] for found in self.world["objects"].values()} - known
        if self.world["struck"] and fault == "kill":
            self.oracle.abandoned |= made
        # A handler that fails before it has handed a value to purvey has lost that value itself.
        if (not succeeded or self.world["struck"]) and (fault == "kill" or self.spec["create"] in ("args", "bare")):
            self.oracle.untold |= made
        if self.release > 1 and self.spec["adds_input"]:
            self.oracle.has_encrypted |= made
        self.records = self.driver.records()
        self.oracle.after_any_command(text, self.records)
        held = [
            (it["uid"], it["size"], it["zone"], it.get("note"), it["tags"]) for it in self.world["objects"].values()
        ]
        self.outcomes.append((succeeded, copy.deepcopy(sorted(held)), len(self.records)))
        return succeeded, text

    def up(self, **options):
        program, left = self.spelt(), set(self.oracle.abandoned)
        succeeded, text = self.command((copy.deepcopy(program), options), lambda: self.driver.up(program, **options))
        self.world["fault"], self.settled = None, succeeded
        if succeeded:
            self.oracle.after_success(self.program, self.records)
            if left & self.oracle.abandoned:
                raise Broken("Kept: the run after a kill neither finished the object nor named it", left)
            if planned := self.driver.planned(program):
                raise Broken("Steady: a second up would change something", planned)
            return
        # Without an `update`, or a state to start from, only a replacement can finish an incomplete resource.
        self.oracle.may_replace |= {it["name"] for it in self.records if "__incomplete" in it["outputs"]}
        for found in self.world["objects"].values():
            found.setdefault("touched", []).append("tier")
        if "cannot be a secret" in text:
            for resource in self.program.values():
                if resource["inputs"].get("name", "").startswith("hush"):
                    resource["inputs"]["name"] = f"{resource['inputs']['name'][-1]}-3"
        elif "nothing shows whether" in text or "has not taken it over" in text or "newer than the object" in text:
            raise Stuck  # Only a person can go on from here.
        elif "has changed outside Pulumi, and only" in text and not self.spec["read"]:
            raise Stuck
        elif not (self.world["struck"] or self.world["ignoring"] or any(said in text for said in REFUSALS)):
            raise Broken("ordinary work was refused", text)


class Stuck(Exception):
    pass
