"""Builds the provider that a seed has drawn. Its handlers report what the server tells them, and nothing else."""

import contextlib
import json
import os
import signal
import uuid
from pathlib import Path
from typing import Annotated

from pydantic import Field, create_model

import purvey
from purvey import AutoName, Compare, Computed, DependsOn, Key, Model, Private, RecordOnly, Replace, Secret, Unreadable
from tests.simulation.server import Refused, Server

Hidden = Annotated[Secret[str] | None, Unreadable()]


class Rule(Model):
    name: str
    port: int = 80
    password: Hidden = None


class RuleState(Rule):
    token: Hidden = None


class Login(Model):
    user: str
    key: Hidden = None


def models(spec, release):
    def rules(item):
        return (Annotated[list[item], Key("name")] if spec["keyed"] else list[item], [])

    size = "capacity" if release > 1 and spec["renames"] else "size"
    every = {
        "name": (Annotated[str, AutoName(), Replace()] if spec["autoname"] else Annotated[str, Replace()], ...),
        "zone": (Annotated[str, Replace()], "north"),
        "region": (Annotated[str | None, Replace()], None),
        "size": (Annotated[int, purvey.Remote("size")], 1),
        "most": (int, Field(default_factory=lambda data: data[size] * 2)),
        "note": (str | None, None),
        "versioned": (bool, False),
        "host": (Annotated[str, Compare(str.lower)] if spec["compares"] else str, "h.test"),
        "tags": (dict[str, str], {}),
        "rules": rules(Rule),
        "password": (Hidden, None),
        "tier": (Annotated[str | None, Computed()], None),
        "force": (Annotated[bool, RecordOnly()], False),
        "nonce": (str, Field(default_factory=lambda: uuid.uuid4().hex)),
    }
    inputs = {size if name == "size" else name: field for name, field in every.items() if name in spec["fields"]}
    if release > 1 and spec["adds_input"]:
        inputs["encrypted"] = (bool, True)
    outputs = {"login": (Login, ...), "etag": (Annotated[int, Private()], ...)}
    outputs |= {"rules": rules(RuleState)} if "rules" in inputs else {}
    outputs |= {"url": (Annotated[str, DependsOn("note")], ...)} if "note" in inputs else {}
    outputs |= {"id": (Annotated[str, purvey.Remote("uid")], ...)} if spec["own_id"] else {}
    args = create_model("Args", __base__=Model, **inputs)
    if spec["inherits"]:
        return args, create_model("State", __base__=args, **outputs)
    plain = {"name": str, "zone": str, "region": str | None, "host": str, "tier": str | None, "force": bool}
    unmarked = {name: (plain.get(name, annotation), default) for name, (annotation, default) in inputs.items()}
    return args, create_model("State", __base__=Model, **unmarked | outputs)


def to_capacity(values):
    if "size" in values:
        values["capacity"] = values.pop("size")


def build(spec, release, session, die):
    """`session()` gives the server for one request, and `die()` kills the plugin."""
    args_class, state_class = models(spec, release)

    def ask(request, *arguments):
        with session() as server:
            try:
                return getattr(server, request)(*arguments)
            except Refused as refusal:
                failure = purvey.ProviderError(str(refusal))
        raise failure

    def address(id, values):
        return ask("address", id, getattr(values, "zone", None) or "north")

    def create(self, args):
        body, stages = args.to_remote(), spec["create"] != "whole"
        reply = ask("create", {key: body.get(key) for key in ("name", "zone", "region")} if stages else body)
        id, state = reply["id"], state_class.from_remote(reply)
        if stages or spec["checkpoints"]:
            self.context.checkpoint(id, {"args": args, "bare": None}.get(spec["create"], state))
            if ask("faulty", "kill"):
                die()
            if ask("faulty", "wait") or reply["unseen"]:
                raise purvey.ProviderError(f"{body} did not come up")
        if stages:
            state = update(self, id, args, state).model_copy(update={"login": state.login})
        return id, state

    def read(self, id, state):
        reply = ask("get", address(id, state))
        return reply and state_class.from_remote(reply)

    def update(self, id, args, state):
        body = args.to_remote()
        names = {name: "size" if name == "capacity" else name for name in args_class.model_fields if name != "force"}
        if spec["update"] == "patch":
            body = self.context.patch()
        else:
            wanted = [key for name, key in names.items() if spec["update"] == "put" or self.context.changed(name)]
            body = {key: body.get(key) for key in wanted if key != "tier" or args.tier}
        found = state_class.from_remote(ask("update", address(id, args), body, spec["update"] == "patch"))
        if ask("faulty", "late"):
            self.context.checkpoint(id, found)
            raise purvey.ProviderError(f"{body} was written, and did not settle")
        return found

    def delete(self, id, state):
        ask("delete", address(id, state))

    class Base(purvey.Resource[args_class, state_class]): ...

    handlers = {"create": create, "delete": delete, "read": spec["read"] and read, "update": spec["update"] and update}
    options = {"id": "{name}"} if spec["habits"]["ids"] == "template" else {}
    if release > 1 and spec["renames"]:
        options["migrations"] = [purvey.Migration(2, state=to_capacity, inputs=to_capacity)]
    provider = purvey.Provider("sim", version=f"{release}.0.0")
    provider.resource(**options)(type("Thing", (Base,), {name: it for name, it in handlers.items() if it}))
    return provider


@contextlib.contextmanager
def shared_server(file):
    """The server whose state is in `file`, which several processes use in turn."""
    from filelock import FileLock

    with FileLock(f"{file}.lock"):
        data = json.loads(file.read_text())
        yield Server(data)
        file.write_text(json.dumps(data))


if __name__ == "__main__":
    world, drawn = Path(os.environ["SIMULATION_WORLD"]), json.loads(os.environ["SIMULATION_SPEC"])
    release = int(os.environ["SIMULATION_RELEASE"])
    build(drawn, release, lambda: shared_server(world), lambda: os.kill(os.getpid(), signal.SIGKILL)).main()
