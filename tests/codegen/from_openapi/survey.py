"""Takes a real server's resource types through their whole life on the engine, all in one stack.

Run `python -m tests.codegen.from_openapi.survey gitea`, or `prefect`, and add `--edited` for the corrected plan.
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
from purvey_codegen.from_schema.names import camel
from tests.codegen.from_openapi import cases
from tests.support import api_servers, engine_tools
from tests.support.stack import Run, Stack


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
        if edited:
            edit_plan(folder, getattr(cases, f"edit_{name}"))
            convert(server.document, name, folder)
        self.plan = read_plan(str(folder / "plan.yaml"))
        self.cases = {type: it for type, it in getattr(cases, name)(server).items() if not only or type in only}
        self.failures = {}
        """By type, the first step that went wrong, and how."""

    def run(self):
        stack, every = self._stack(), list(self.cases)
        changing = [type for type, case in self.cases.items() if case.change]
        self._program(stack, changed=False)
        self._expect("create", self._deploy(stack, "up"), {type: ["create"] for type in every})
        self._expect("second plan", self._deploy(stack, "preview", "--refresh"), {})
        self._program(stack, changed=True)
        self._expect("update", self._deploy(stack, "up"), {type: ["update"] for type in changing})
        self._check("update", stack, self._is_changed)

        repairs = {type: [self._disturb(type, stack.stored()[type]["id"])] for type in self._standing()}
        self._expect("drift", self._deploy(stack, "up", "--refresh"), repairs)
        self._check("drift", stack, self._is_changed)

        ids, other = {type: it.get("id") for type, it in stack.stored().items()}, self._stack()
        self._program(other, changed=True, imports=ids)
        # What cannot be read back gets its first value in an update.
        first = {type: ["import"] + ["update"] * self._has_unread_inputs(type) for type in every}
        self._expect("import", self._deploy(other, "up"), first)
        self._expect("import", self._deploy(other, "preview"), {})

        self._expect("destroy", self._deploy(stack, "destroy"), {type: ["delete"] for type in every})
        for type in self._standing():
            if self._on_server(type, ids[type]) is not None:
                self.failures[type] = "destroy: it is still there"
        return self.failures

    def _standing(self):
        return [type for type in self.cases if type not in self.failures]

    def _stack(self):
        stack = self.new_stack()
        stack.install(self.name, self.folder / "__main__.py")
        for key, value in self.server.config.items():
            stack.env[f"{self.name}_{key.replace('Url', '_url')}".upper()] = value
        return stack

    def _program(self, stack, *, changed, imports=None):
        def declare(type):
            inputs = self.cases[type].inputs | (self.cases[type].change if changed else {})
            options = {"import": imports[type], "retainOnDelete": True} if imports else {}
            properties = {camel(key): value for key, value in inputs.items()}
            return {"type": f"{self.name}:index:{type}", "properties": properties, "options": options}

        stack.yaml({type: declare(type) for type in self._standing()})

    def _deploy(self, stack, command, *flags):
        log = stack.folder / "survey.jsonl"
        going = [] if command == "preview" else ["--yes", "--skip-preview", "--continue-on-error"]
        # Prefect on SQLite answers a second writer with a 503.
        going += ["--parallel", 1 if self.name == "prefect" else 4]
        text = stack.start(command, *going, *flags, "--event-log", log).communicate(timeout=600)[0]
        return Run(0, text, [json.loads(line) for line in log.read_bytes().splitlines()])

    def _expect(self, step, run, wanted):
        said = [it["diagnosticEvent"] for it in run.events if "diagnosticEvent" in it]
        for type in self._standing():
            own = (it for it in said if it.get("urn", "").endswith(f"::{type}"))
            complaints = [it["message"] for it in own if it["severity"] in ("error", "warning")]
            steps = [op for op, name in run.steps if name == type and op != "refresh"]
            if complaints or steps != wanted.get(type, []):
                problem = complaints[0] if complaints else f"planned {' and '.join(steps) or 'nothing'}"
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

    def _has_unread_inputs(self, type):
        resource, case = self.plan.resources[type], self.cases[type]
        return any("read" not in resource.fields[key].use and key not in resource.identity for key in case.inputs)

    def _parts(self, type, id):
        identity = self.plan.resources[type].identity
        return dict(zip(identity, map(unquote, id.split("/")) if identity[1:] else [id], strict=True))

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
            return found if isinstance(found, dict) else {}
        key = resource.identity[-1]
        place, wanted = resource.fields[key].read_from or resource.fields[key].api or key, self._parts(type, id)[key]
        return next((item for item in found if str(item[place]) == wanted), None)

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
    parser.add_argument("server", choices=["gitea", "prefect"])
    parser.add_argument("--edited", action="store_true", help="correct the plan first, as cases.py says")
    given = parser.parse_args()
    programs = [engine_tools.find(name) for name in ("pulumi", "pulumi-language-yaml")]
    with tempfile.TemporaryDirectory() as scratch, getattr(api_servers, given.server)() as server:

        def new_stack():
            return Stack(Path(tempfile.mkdtemp(dir=scratch)), programs)

        survey = Survey(given.server, server, Path(scratch, "provider"), new_stack, edited=given.edited)
        failures = survey.run()
    for type in survey.plan.resources:
        print(f"| {type} | {failures.get(type, 'passes') if type in survey.cases else 'not tried'} |")
    print(f"{len(survey.cases) - len(failures)} of {len(survey.cases)} tried, of {len(survey.plan.resources)} found")


if __name__ == "__main__":
    main()
