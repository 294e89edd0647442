"""Takes a real server's resource types through their whole life on the engine, all in one stack.

Run `python -m tests.codegen.from_openapi.survey gitea`, or name another server. Add `--edited` for the corrected plan.
"""

import argparse
import json
import tempfile
from pathlib import Path
from urllib.parse import quote, unquote

import yaml
from click.testing import CliRunner

from purvey._cli import main as purvey
from purvey_codegen.from_openapi.reader import read_plan
from purvey_codegen.from_schema.names import camel, snake
from tests.codegen.from_openapi import cases
from tests.support import api_servers, engine_tools
from tests.support.stack import Run, Stack, is_secret


def convert(document, name, folder, *options):
    result = CliRunner().invoke(purvey, ["from-openapi", str(document), "--name", name, "--out", str(folder), *options])
    assert result.exit_code == 0, (result.output, result.exception)
    return result.output


def edit_plan(folder, edit):
    plan = yaml.safe_load((folder / "plan.yaml").read_text())
    edit(plan["resources"])
    (folder / "plan.yaml").write_text(yaml.safe_dump(plan, sort_keys=False))


class Survey:
    def __init__(self, name, server, folder, new_stack, *, edited=False, only=None):
        self.name, self.server, self.folder, self.new_stack = name, server, folder, new_stack
        convert(server.document, name, folder)
        if edited and (edit := getattr(cases, f"edit_{name}", None)):
            edit_plan(folder, edit)
            convert(server.document, name, folder)
        self.plan = read_plan(str(folder / "plan.yaml"))
        self.cases = {type: it for type, it in getattr(cases, name)(server).items() if not only or type in only}
        self.failures = {type: "not tried" for type, case in self.cases.items() if not case}
        """By type, the first step that went wrong, and how."""
        self.failures |= {type: "not generated" for type in self.cases if type not in self.plan.resources}
        self.warnings = {}
        self.losses = []
        """The types whose object was deleted for an edit, or whose secret was lost or stored in clear."""

    def run(self):
        stack, every = self._stack(), self._standing()
        changing = [type for type in every if self.cases[type].change]
        self._program(stack, changed=False)
        self._expect("create", self._deploy(stack, "up"), {type: ["create"] for type in every})
        self._expect("second plan", self._deploy(stack, "preview", "--refresh"), {})
        self._program(stack, changed=True)
        self._expect("update", self._deploy(stack, "up"), {type: ["update"] for type in changing})
        self._check("update", stack, self._is_changed)
        self._expect("plan after the update", self._deploy(stack, "preview", "--refresh"), {})
        self._try_the_impossible(stack)
        for type, stored in stack.stored().items():
            if (
                type in every
                and (name := self.cases[type].secret)
                and not is_secret(stored["outputs"].get(camel(name)))
            ):
                self.losses.append(type)

        repairs = {type: [self._disturb(type, stack.stored()[type]["id"])] for type in self._standing()}
        self._expect("drift", self._deploy(stack, "up", "--refresh"), repairs)
        self._check("drift", stack, self._is_changed)

        ids, other = {type: it.get("id") for type, it in stack.stored().items()}, self._stack()
        self._program(other, changed=True, imports=ids)
        # What cannot be read back gets its first value in an update, and so does a secret its mark.
        first = {type: ["import"] + ["update"] * self._has_hidden_inputs(type) for type in every}
        self._expect("import", self._deploy(other, "up"), first)
        self._expect("import", self._deploy(other, "preview"), {})

        self._expect("destroy", self._deploy(stack, "destroy"), {type: ["delete"] for type in every})
        for type in self._standing():
            if self._on_server(type, ids[type]) is not None and not self.plan.resources[type].singleton:
                self.failures[type] = "destroy: it is still there"
        return self.failures | {type: f"LOSES DATA {self.failures.get(type, '')}" for type in self.losses}

    def _try_the_impossible(self, stack):
        """Edits an input that no request can update, in each type that has one. That must be refused."""
        edits = {}
        for type in self._standing():
            resource = self.plan.resources[type]
            for key, value in self.cases[type].inputs.items():
                field = resource.fields[key]
                if isinstance(value, str) and not (field.values or "update" in field.use or key in resource.identity):
                    edits[type] = {key: f"{value}x"}
        if edits:
            self._program(stack, changed=True, edits=edits)
            run = self._deploy(stack, "up")
            self.losses += {name for op, name in run.steps if ("replace" in op or "delete" in op) and name in edits}
            for type in edits.keys() - self._complaints(run).keys():
                self.failures[type] = "an edit that no request can make was accepted"
            self._program(stack, changed=True)

    def _standing(self):
        return [type for type in self.cases if type not in self.failures]

    def _stack(self):
        stack = self.new_stack()
        stack.install(self.name, self.folder / "__main__.py")
        for key, value in self.server.config.items():
            stack.env[f"{self.name}_{snake(key)}".upper()] = value
        return stack

    def _program(self, stack, *, changed, imports=None, edits=None):
        def declare(type):
            inputs = self.cases[type].inputs | (self.cases[type].change if changed else {})
            inputs |= (edits or {}).get(type, {})
            options = {"import": imports[type], "retainOnDelete": True} if imports else {}
            properties = {camel(key): value for key, value in inputs.items()}
            return {"type": f"{self.name}:index:{type}", "properties": properties, "options": options}

        stack.yaml({type: declare(type) for type in self._standing()})

    def _deploy(self, stack, command, *flags):
        log = stack.folder / "survey.jsonl"
        going = [] if command == "preview" else ["--yes", "--skip-preview", "--continue-on-error"]
        # On SQLite, these two answer a second writer with an error.
        going += ["--parallel", 1 if self.name in ("powerdns", "prefect") else 4]
        text = stack.start(command, *going, *flags, "--event-log", log).communicate(timeout=600)[0]
        return Run(0, text, [json.loads(line) for line in log.read_bytes().splitlines()])

    def _complaints(self, run, severity="error"):
        said = [it["diagnosticEvent"] for it in reversed(run.events) if "diagnosticEvent" in it]
        found = (it for it in said if it["severity"] == severity)
        return {it.get("urn", "").rpartition("::")[2]: it["message"] for it in found}

    def _expect(self, step, run, wanted):
        complaints = self._complaints(run)
        self.warnings |= self._complaints(run, "warning")
        for type in self._standing():
            steps = [op for op, name in run.steps if name == type and op != "refresh"]
            if type in complaints or steps != wanted.get(type, []):
                problem = complaints.get(type) or f"planned {' and '.join(steps) or 'nothing'}"
                self.failures[type] = f"{step}: {' '.join(problem.split())}"
        assert self._standing(), run.text

    def _check(self, step, stack, holds):
        for type in self._standing():
            if not holds(type, self._on_server(type, stack.stored()[type]["id"])):
                self.failures[type] = f"{step}: the server does not have it"

    def _is_changed(self, type, found):
        case = self.cases[type]
        if found is None or case.hidden:
            return found is not None
        return all(value in found.values() for value in case.change.values())

    def _has_hidden_inputs(self, type):
        resource, case = self.plan.resources[type], self.cases[type]
        fields = (resource.fields[key] for key in case.inputs if key not in resource.identity)
        return any("read" not in field.use or field.secret for field in fields)

    def _parts(self, type, id):
        identity = self.plan.resources[type].identity
        return dict(zip(identity, map(unquote, id.split("/")) if identity[1:] else [id], strict=bool(identity)))

    def _ask(self, type, id, route, **options):
        method, path = route.split()
        parts = {key: quote(value, safe="") for key, value in self._parts(type, id).items()}
        login = self.server.config.get("username"), self.server.config.get("password")
        return self.server.http.request(method, path.format(**parts), auth=login if all(login) else None, **options)

    def _on_server(self, type, id):
        """What the server has, asked with no provider in between."""
        resource = self.plan.resources[type]
        if not (resource.read or resource.collection):
            return {}
        reply = self._ask(type, id, resource.read or resource.collection)
        if reply.status_code == 404:
            return None
        found = reply.raise_for_status().json() if reply.content else {}
        if resource.read:
            found = found if isinstance(found, dict) else {}
            gone = found.get("is_deleted") or found.get("deleted_at") or found.get("metadata") == []
            return None if gone else found
        items = []
        while isinstance(found, dict):
            items += next((it for it in found.values() if isinstance(it, list)), [])
            found = self.server.http.get(found["next"]).json() if found.get("next") else []
        key = resource.identity[-1]
        place, wanted = resource.fields[key].read_from or resource.fields[key].api or key, self._parts(type, id)[key]
        objects = (it if isinstance(it, dict) else {place: it} for it in [*items, *found])
        return next((it for it in objects if str(it[place]) == wanted), None)

    def _disturb(self, type, id):
        """Undoes the update, or else deletes the object, and gives the step that should repair that."""
        resource, case = self.plan.resources[type], self.cases[type]
        if not case.change or case.hidden:
            self._ask(type, id, resource.delete).raise_for_status()
            return "create"
        sent = {key: it for key, it in resource.fields.items() if "update" in it.use}
        present = self._on_server(type, id) if resource.update_sends == "everything" else {}
        body = {key: present[key] for key in sent if present.get(key) is not None}
        body |= {sent[key].api or key: value for key, value in case.inputs.items() if key in sent}
        self._ask(type, id, resource.update, json=body).raise_for_status()
        return "update"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", choices=["django", "fastapi", "gitea", "powerdns", "prefect"])
    parser.add_argument("types", nargs="*", help="the types to try; the default is all")
    parser.add_argument("--edited", action="store_true", help="correct the plan first, as cases.py says")
    given = parser.parse_args()
    programs = [engine_tools.find(name) for name in ("pulumi", "pulumi-language-yaml")]
    with tempfile.TemporaryDirectory() as scratch, getattr(api_servers, given.server)() as server:

        def new_stack():
            return Stack(Path(tempfile.mkdtemp(dir=scratch)), programs)

        survey = Survey(
            given.server, server, Path(scratch, "provider"), new_stack, edited=given.edited, only=given.types
        )
        failures = survey.run()
    for type, failure in failures.items():
        print(f"{type}: {failure}")
    for type, warning in survey.warnings.items():
        print(f"{type} warns: {warning.strip()}")
    print("Generated and not expected:", *sorted(survey.plan.resources.keys() - survey.cases.keys()))
    print(f"{len(survey.cases) - len(failures)} of {len(survey.cases)} pass, and {len(survey.losses)} lose data")


if __name__ == "__main__":
    main()
