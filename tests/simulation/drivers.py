"""Runs the simulation's commands, either on the harness's imitation of the engine or on the Pulumi CLI.

A program is a dict from each resource's name to its `inputs` and `options`. A text that starts with `hush` is given as
a secret. Each command returns whether it succeeded, and all that it showed.
"""

import contextlib
import json
import uuid
from dataclasses import replace
from pathlib import Path

from purvey._values.model import SecretValue
from purvey._values.walk import reveal
from purvey.testing import Harness, OperationFailed, secret
from purvey.testing._ledger import Event, Hook, Ledger
from tests.simulation import provider
from tests.simulation.server import Server
from tests.support.engine_tools import ROOT
from tests.support.stack import is_secret

TOKEN = "sim:index:Thing"


def marked(value, mark):
    if isinstance(value, dict):
        return {key: marked(item, mark) for key, item in value.items()}
    if isinstance(value, list):
        return [marked(item, mark) for item in value]
    return mark(value) if isinstance(value, str) and value.startswith("hush") else value


def in_clear(value):
    if isinstance(value, SecretValue) or is_secret(value):
        return None
    if isinstance(value, dict):
        return {key: in_clear(item) for key, item in value.items()}
    return [in_clear(item) for item in value] if isinstance(value, list) else value


class Killed(BaseException):
    pass


class InProcess:
    """Each command gets a new harness, as it would get a new plugin process, around the same stack."""

    def __init__(self, spec, world, home):
        self._spec, self._world, self._home = spec, world, Path(home)
        self._ledger, self._killed = Ledger(), False
        self.install(1)

    def install(self, release):
        self._provider = provider.build(
            self._spec, release, lambda: contextlib.nullcontext(Server(self._world)), self._die
        )

    def _die(self):
        self._killed = True
        raise Killed

    def _command(self, work, preview=False):
        sandbox = Harness(self._provider)._sandbox
        sandbox.ledger, sandbox.plugin.instance.home, self._killed = self._ledger, self._home, False
        create, sandbox.plugin.journal.address = sandbox.plugin.create, uuid.uuid4().hex

        def create_or_die(*arguments):
            try:
                return create(*arguments)
            finally:
                if self._killed:
                    raise Killed

        sandbox.plugin.create, failure = create_or_die, ""
        try:
            with sandbox.run(preview=preview) as run:
                work(sandbox, run)
        except OperationFailed as error:
            failure = str(error)
        except Killed:
            failure = "the plugin was killed"
        if not self._killed:
            sandbox.plugin.instance.cancel()
        return not failure, "\n".join([*(line.message for _, line in sandbox.plugin.journal.lines), failure])

    def _declare(self, sandbox, run, program, forced=None, retries=False):
        diff = sandbox.plugin.diff
        sandbox.plugin.diff = lambda old, new: Event("replace", new) if new.name == forced else diff(old, new)
        self._ledger.hooks["again"] = "", Hook(lambda errors, **_: len(errors) < 2)
        run._doomed = {entry.urn for entry in self._ledger.entries.values() if entry.name not in program}
        for name, resource in program.items():
            goal = sandbox.goal(TOKEN, name, marked(resource["inputs"], secret))
            run.register(replace(goal, options=resource["options"], hooks={"on_error": ["again"]} if retries else {}))
        sandbox.plugin.diff = diff
        run.delete([entry for entry in self._ledger.entries.values() if entry.name not in program])
        run.finish()

    def up(self, program, forced=None, retries=False):
        return self._command(lambda sandbox, run: self._declare(sandbox, run, program, forced, retries))

    def planned(self, program):
        """The names of the resources that a preview would change."""
        names = []

        def preview(sandbox, run):
            self._declare(sandbox, run, program)
            names.extend(event.entry.name for event in run.events.values() if event.action != "same")

        succeeded, text = self._command(preview, preview=True)
        return names if succeeded else [text]

    def refresh(self):
        return self._command(lambda _, run: [run.refresh(entry) for entry in list(self._ledger.entries.values())])

    def import_(self, name, id):
        return self._command(lambda sandbox, run: run.adopt(replace(sandbox.goal(TOKEN, name), id=id)))

    def records(self):
        return [
            {
                "name": entry.name if entry in self._ledger.entries.values() else None,
                "id": entry.id,
                "inputs": reveal(entry.inputs),
                "outputs": reveal(entry.outputs),
                "clear": json.dumps([entry.id, in_clear(entry.inputs), in_clear(entry.outputs)]),
            }
            for entry in (*self._ledger.entries.values(), *self._ledger.replaced)
        ]


class OnEngine:
    def __init__(self, spec, world, stack):
        self._world, self._stack, self._file = world, stack, stack.folder / "world.json"
        stack.env |= {"SIMULATION_SPEC": json.dumps(spec), "SIMULATION_WORLD": str(self._file), "PYTHONPATH": str(ROOT)}
        self.install(1)
        self._write({})
        stack.up()

    def install(self, release):
        self._stack.env["SIMULATION_RELEASE"] = str(release)
        self._stack.install("sim", provider.__file__, f"{release}.0.0")

    def _command(self, *arguments):
        self._file.write_text(json.dumps(self._world))
        process = self._stack.start(*arguments)
        text = process.communicate(timeout=240)[0]
        self._world.update(json.loads(self._file.read_text()))
        return process.returncode == 0, text

    def _write(self, program):
        resources, earlier = {}, []
        for name, resource in program.items():
            options = {key.title().replace("_", ""): value for key, value in resource["options"].items()}
            resources[name] = {
                "type": TOKEN,
                "properties": marked(resource["inputs"], lambda text: {"fn::secret": text}),
                # The chain makes the engine take the resources in order, as the harness does.
                "options": {key[0].lower() + key[1:]: value for key, value in options.items()} | {"dependsOn": earlier},
            }
            earlier = [f"${{{name}}}"]
        self._stack.yaml(resources)

    def _stored(self, *flags):
        resources = json.loads(self._stack.cli("stack", "export", *flags))["deployment"]["resources"]
        return [found for found in resources if found["type"] == TOKEN]

    def up(self, program, forced=None, retries=False):
        self._write(program)
        urns = [found["urn"] for found in self._stored() if found["urn"].endswith(f"::{forced}")] if forced else []
        return self._command("up", "--yes", "--skip-preview", *(["--replace", urns[0]] if urns else []))

    def planned(self, program):
        self._write(program)
        return [*self._stack.preview().changes]

    def refresh(self):
        return self._command("refresh", "--yes", "--skip-preview")

    def import_(self, name, id):
        flags = "--yes", "--skip-preview", "--protect=false", "--generate-code=false"
        return self._command("import", TOKEN, name, id, *flags)

    def records(self):
        def opened(value):
            if isinstance(value, dict) and "plaintext" in value:
                return opened(json.loads(value["plaintext"]))
            if isinstance(value, dict):
                return {key: opened(item) for key, item in value.items()}
            return [opened(item) for item in value] if isinstance(value, list) else value

        def hidden(value):
            if isinstance(value, dict):
                return None if "plaintext" in value else {key: hidden(item) for key, item in value.items()}
            return [hidden(item) for item in value] if isinstance(value, list) else value

        return [
            {
                "name": None if found.get("delete") else found["urn"].split("::")[-1],
                "id": found["id"],
                "inputs": opened(found.get("inputs", {})),
                "outputs": opened(found.get("outputs", {})),
                "clear": json.dumps(hidden(found)),
            }
            for found in self._stored("--show-secrets")
        ]
