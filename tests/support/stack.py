"""A throwaway Pulumi stack, driven through the real CLI, with a local backend and no network."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

SECRET_KEY = "4dabf18193072939515e22adb298388d"
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


def is_secret(value):
    """Whether a value in stored state is encrypted."""
    return isinstance(value, dict) and SECRET_KEY in value and "ciphertext" in value


@dataclass
class Run:
    code: int
    text: str
    events: list

    def _steps(self, kind):
        found = (event[kind]["metadata"] for event in self.events if kind in event)
        return [step for step in found if not step["type"].startswith("pulumi:")]

    @property
    def steps(self):
        """Every step but `same`, in order, as (operation, resource name)."""
        return [(s["op"], s["urn"].split("::")[-1]) for s in self._steps("resourcePreEvent") if s["op"] != "same"]

    @property
    def changes(self):
        """By resource name, what happens to it, with a replacement as one `replace`."""
        return {name: op for op, name in self.steps if op not in ("create-replacement", "delete-replaced")}

    def diff(self, name):
        """The detailed diff of a resource, as kinds by path."""
        step = next(s for s in self._steps("resourcePreEvent") if s["urn"].endswith(f"::{name}") and s["detailedDiff"])
        return {path: entry["diffKind"] for path, entry in step["detailedDiff"].items()}

    def planned(self, name):
        """A resource's outputs after its step. In a preview, unknown ones are UNKNOWN."""
        steps = [s for s in self._steps("resOutputsEvent") if s["urn"].endswith(f"::{name}") and s["new"]]
        return {key: value for key, value in steps[-1]["new"]["outputs"].items() if not key.startswith("__")}

    def logs(self, name):
        """(severity, message) of what was logged against a resource."""
        found = (event["diagnosticEvent"] for event in self.events if "diagnosticEvent" in event)
        return [(d["severity"], d["message"].strip()) for d in found if d.get("urn", "").endswith(f"::{name}")]


class Stack:
    def __init__(self, folder, programs):
        """`programs` are the paths of `pulumi` and its companions."""
        self.folder = Path(folder)
        self.project = self.folder / "project"
        self.transcript = ""
        """Everything that the CLI has printed, short of exports with secrets shown."""
        self._pulumi = programs[0]
        self._host = None
        self._client = []
        self._created = False
        for name in ("project", "state", "home"):
            (self.folder / name).mkdir(parents=True)
        path = [*dict.fromkeys(str(program.parent) for program in programs), os.environ["PATH"]]
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("PULUMI_")} | {
            "PATH": os.pathsep.join(path),
            "PULUMI_HOME": str(self.folder / "home"),
            "PULUMI_BACKEND_URL": f"file://{self.folder / 'state'}",
            "PULUMI_CONFIG_PASSPHRASE": "test",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
            "PULUMI_DEBUG_COMMANDS": "true",
        }
        self.yaml({})

    def install(self, name, file, version="0.1.0", python=sys.executable):
        """Makes the Python file `file` the only installed version of the plugin `name`."""
        home = self.folder / "home"
        for old in [*home.glob(f"plugins/resource-{name}-v*/"), *home.glob("schemas/")]:
            shutil.rmtree(old)
        plugin = home / "plugins" / f"resource-{name}-v{version}" / f"pulumi-resource-{name}"
        plugin.parent.mkdir(parents=True)
        plugin.write_text(f'#!/bin/sh\nexec {shlex.join([str(python), str(file)])} "$@"\n')
        plugin.chmod(0o755)
        return plugin

    def yaml(self, resources, **sections):
        """Makes the program a YAML one."""
        self.close()
        program = {"name": "test", "runtime": "yaml", "resources": resources, **sections}
        (self.project / "Pulumi.yaml").write_text(json.dumps(program))

    def python(self, source, *sdks):
        """Makes the program a Python one, which the Automation API's inline host runs. `sdks` are install folders."""
        program = self.project / "program.py"
        program.write_text(textwrap.dedent(source))
        if self._host is None:
            self.yaml({})
            env = self.env | {"PYTHONPATH": os.pathsep.join(map(str, sdks))}
            command = [sys.executable, Path(__file__).with_name("inline_host.py"), program]
            self._host = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            self._client = [f"--client=127.0.0.1:{self._host.stdout.readline().strip()}"]

    def close(self):
        if self._host:
            self._host.kill()
            self._host.communicate()
        self._host, self._client = None, []

    def start(self, *arguments):
        if not self._created:
            self._created = True
            self.cli("stack", "init", "dev")
        command = [self._pulumi, "--non-interactive", "--color=never", *map(str, arguments)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=self.project, env=self.env, text=True, **streams)

    def finish(self, process, fails=False, timeout=240):
        try:
            text = process.communicate(timeout=timeout)[0]
        except subprocess.TimeoutExpired:
            process.kill()
            raise AssertionError(f"the CLI hung:\n{process.communicate()[0]}") from None
        assert (process.returncode != 0) == fails, f"the CLI exited with {process.returncode}:\n{text}"
        return text

    def cli(self, *arguments, fails=False):
        text = self.finish(self.start(*arguments), fails)
        self.transcript += "" if "--show-secrets" in arguments else text
        return text

    def _deploy(self, *arguments, fails):
        log = self.folder / "events.jsonl"
        log.write_text("")
        text = self.cli(*arguments, "--event-log", log, fails=fails)
        return Run(int(fails), text, [json.loads(line) for line in log.read_text().splitlines()])

    def preview(self, *flags, fails=False):
        return self._deploy("preview", *self._client, *flags, fails=fails)

    def up(self, *flags, fails=False):
        return self._deploy("up", "--yes", "--skip-preview", *self._client, *flags, fails=fails)

    def refresh(self, *flags, fails=False):
        return self._deploy("refresh", "--yes", "--skip-preview", *flags, fails=fails)

    def destroy(self, *flags, fails=False):
        return self._deploy("destroy", "--yes", "--skip-preview", *flags, fails=fails)

    def configure(self, key, value, *flags):
        self.cli("config", "set", *flags, "--", key, value)

    def stored(self):
        """By name, the resources as they are on disk, with secrets encrypted."""
        checkpoint = json.loads((self.folder / "state/.pulumi/stacks/test/dev.json").read_text())["checkpoint"]
        return {found["urn"].split("::")[-1]: found for found in checkpoint.get("latest", {}).get("resources", ())}

    def outputs(self):
        """The stack's outputs, with secrets shown."""
        return json.loads(self.cli("stack", "output", "--json", "--show-secrets"))

    def everything_stored(self):
        """The text of every state file, history and backups included."""
        return "".join(path.read_text() for path in (self.folder / "state").rglob("*.json"))
