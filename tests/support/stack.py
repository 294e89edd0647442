"""`purvey.testing.Stack`, with the closer look at the engine that our own tests take."""

import os
import sys

from purvey import testing

SECRET_KEY = "4dabf18193072939515e22adb298388d"
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


def is_secret(value):
    """Whether a value in stored state is encrypted."""
    return isinstance(value, dict) and SECRET_KEY in value and "ciphertext" in value


class Run(testing.Run):
    def __init__(self, code, text, events):
        super().__init__(text, events)
        self.code = code

    @property
    def steps(self):
        """Every step but `same`, in order, as (operation, resource name)."""
        return [(s["op"], s["urn"].split("::")[-1]) for s in self._steps() if s["op"] != "same"]

    def planned(self, name):
        """A resource's outputs after its step. In a preview, unknown ones are UNKNOWN."""
        steps = [s for s in self._steps("resOutputsEvent") if s["urn"].endswith(f"::{name}") and s["new"]]
        return {key: value for key, value in steps[-1]["new"]["outputs"].items() if not key.startswith("__")}


class Stack(testing.Stack):
    def __init__(self, folder, programs):
        """`programs` are the paths of `pulumi` and its companions."""
        super().__init__(folder, pulumi=programs[0])
        self.folder = self._folder
        self._timeout = 240
        path = [*dict.fromkeys(str(program.parent) for program in programs), os.environ["PATH"]]
        self.env["PATH"] = os.pathsep.join(path)

    def install(self, name, file, version="0.1.0", python=sys.executable):
        """Makes the Python file `file` the only installed version of the plugin `name`."""
        return self._install(name, version, [python, file])

    def host(self, command):
        """Makes the program the one that `command` serves, after printing its port."""
        self._serve(command, self.env)

    def close(self):
        """Spares the destroy: our tests' resources live in temporary folders and servers."""
        self._stop_host()

    def start(self, *arguments):
        return self._start(*arguments)

    def finish(self, process, fails=False, timeout=240):
        return self._finish(process, fails, timeout)

    def _deploy(self, *arguments, fails):
        run = super()._deploy(*arguments, fails=fails)
        return Run(int(fails), run.text, run.events)

    def configure(self, key, value, *flags):
        self.cli("config", "set", *flags, "--", key, value)

    def stored(self):
        """By name, the resources as they are on disk, with secrets encrypted."""
        return {found["urn"].split("::")[-1]: found for found in self._stored()}

    def everything_stored(self):
        """The text of every state file, history and backups included."""
        return "".join(path.read_text() for path in (self.folder / "state").rglob("*.json"))
