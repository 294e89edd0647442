"""`Stack`, which runs the real Pulumi CLI for a test."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeAlias

from purvey._provider import Provider
from purvey.testing._launchers import write_launcher
from purvey.testing._parameters import checked
from purvey.testing._run import Run

StrPath: TypeAlias = str | os.PathLike[str]

__tracebackhide__ = True


class Stack:
    """A throwaway stack that the real Pulumi CLI runs, with a local backend and a plugin cache of its own.

    The pytest fixture `purvey_stack` gives a test a `Stack` in a temporary folder:

    ```python
    def test_a_program(purvey_stack):
        purvey_stack.install(provider, "provider.py")
        note = {"type": "acme:Note", "properties": {"topic": "tea", "text": "one"}}
        purvey_stack.yaml({"note": note}, outputs={"text": "${note.text}"})

        assert purvey_stack.up().changes == {"note": "create"}
        assert purvey_stack.outputs() == {"text": "one"}
    ```

    If you make a `Stack` yourself, use it in a `with` block or call `close`.

    A command that fails raises `AssertionError` with the CLI's output. Pass `fails=True` when you expect a command to
    fail. The method then raises `AssertionError` if the command succeeds.

    Args:
        folder: An empty folder for the program, the backend and the plugin cache.
        pulumi: The name or path of the Pulumi CLI.
    """

    project: Path
    """The program's folder, in which the CLI runs."""
    env: dict[str, str]
    """The environment variables of the CLI, which the provider inherits. You can change them between commands."""
    transcript: str
    """Everything that the CLI has printed so far, except for commands that ran with `--show-secrets`."""

    def __init__(self, folder: StrPath, *, pulumi: StrPath = "pulumi") -> None:
        found = shutil.which(os.fspath(pulumi))
        if found is None:
            raise FileNotFoundError(
                f"cannot find the Pulumi CLI as {os.fspath(pulumi)!r}; put it on PATH, or pass its path as pulumi="
            )
        self._pulumi = Path(found).absolute()
        self._folder = Path(folder).absolute()
        self._host: subprocess.Popen[str] | None = None
        self._client: list[str] = []
        self._hosted: object = None
        self._created = False
        self._timeout: float | None = None
        self.project = self._folder / "project"
        self.transcript = ""
        for name in ("project", "state", "home"):
            (self._folder / name).mkdir(parents=True)
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("PULUMI_")} | {
            "PATH": os.pathsep.join([str(self._pulumi.parent), *os.get_exec_path()]),
            "PULUMI_HOME": str(self._folder / "home"),
            "PULUMI_BACKEND_URL": f"file://{(self._folder / 'state').as_posix()}",
            "PULUMI_CONFIG_PASSPHRASE": "test",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
            "PULUMI_DEBUG_COMMANDS": "true",  # For --event-log.
        }
        self.yaml({})

    def install(self, provider: Provider, file: StrPath, *, parameters: Sequence[str] | None = None) -> None:
        """Installs the provider as a plugin, in place of any version that this stack installed before.

        Args:
            provider: The provider, which gives the plugin its name and version.
            file: The Python file that calls `provider.main()`.
            parameters: The arguments of `pulumi package add`, for a parameterized plugin. `install` runs that command
                in the program's folder, after which a YAML program can use the package.
        """
        words = None if parameters is None else checked(parameters)
        if not Path(file).is_file():
            raise FileNotFoundError(f"{file} is not a file; give the one that calls provider.main()")
        plugin = self._install(provider.name, provider.version, [sys.executable, Path(file).absolute()])
        if words:
            self.cli("package", "add", "--", plugin, *words)

    def _install(self, name: str, version: str, command: Sequence[StrPath]) -> Path:
        home = self._folder / "home"
        for old in [*home.glob(f"plugins/resource-{name}-v[0-9]*/"), *home.glob("schemas/")]:
            shutil.rmtree(old)
        plugin = home / "plugins" / f"resource-{name}-v{version}" / f"pulumi-resource-{name}"
        plugin.parent.mkdir(parents=True)
        return write_launcher(plugin, command)

    def yaml(self, resources: Mapping[str, Any], **sections: Any) -> None:
        """Sets the stack's program to a YAML program.

        Args:
            resources: The program's `resources` section.
            **sections: Any other sections of the program, such as `outputs`.
        """
        self._stop_host()
        program = {"name": "test", "runtime": "yaml", "resources": resources, **sections}
        (self.project / "Pulumi.yaml").write_text(json.dumps(program), encoding="utf-8")

    def python(self, source: str, *sdks: StrPath) -> None:
        """Sets the stack's program to a Python program, which can also call methods.

        Args:
            source: The program's code. It may be indented.
            *sdks: Folders that the program imports from, such as a generated SDK. They replace `PYTHONPATH`.
        """
        program = self.project / "program.py"
        program.write_text(textwrap.dedent(source), encoding="utf-8")
        command = [sys.executable, "-P", Path(__file__).with_name("_inline_host.py"), program]
        wanted = command, os.pathsep.join(map(str, sdks))
        # The host reads the program anew for each run, and takes a second to start.
        if self._hosted is None or (sdks and self._hosted != wanted):
            self._serve(command, self.env | {"PYTHONPATH": wanted[1]})
            self._hosted = wanted

    def _serve(self, command: Sequence[Any], env: Mapping[str, str]) -> None:
        """`command` serves a program as a language host would, and prints its port."""
        self.yaml({})
        self._host = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self._host.stdout is not None
        port = self._host.stdout.readline().strip()
        if not port.isdecimal():
            self._stop_host()
            raise RuntimeError("the program's host did not start; its errors are on stderr")
        self._client = [f"--client=127.0.0.1:{port}"]

    def _stop_host(self) -> None:
        if self._host:
            self._host.kill()
            self._host.communicate()
        self._host, self._hosted, self._client = None, None, []

    def _start(self, *arguments: object) -> "subprocess.Popen[str]":
        if not self._created:
            self._created = True
            self.cli("stack", "init", "dev")
        return subprocess.Popen(
            [str(self._pulumi), "--non-interactive", "--color=never", *map(str, arguments)],
            cwd=self.project,
            env=self.env,
            encoding="utf-8",
            errors="replace",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def _finish(self, process: "subprocess.Popen[str]", fails: bool, timeout: float | None) -> str:
        try:
            text = process.communicate(timeout=timeout)[0]
        except subprocess.TimeoutExpired:
            process.kill()
            raise AssertionError(f"the CLI hung:\n{process.communicate()[0]}") from None
        if (process.returncode != 0) != fails:
            raise AssertionError(f"the CLI exited with {process.returncode}:\n{text}")
        return text

    def cli(self, *arguments: StrPath, fails: bool = False) -> str:
        """Runs any `pulumi` command and returns its output, as in `stack.cli("config", "set", "region", "eu")`."""
        text = self._finish(self._start(*arguments), fails, self._timeout)
        self.transcript += "" if "--show-secrets" in arguments else text
        return text

    def _deploy(self, *arguments: str, fails: bool) -> Run:
        log = self._folder / "events.jsonl"
        log.write_bytes(b"")
        text = self.cli(*arguments, "--event-log", log, fails=fails)
        return Run(text, [json.loads(line) for line in log.read_bytes().splitlines()])

    def preview(self, *flags: str, fails: bool = False) -> Run:
        """Runs `pulumi preview` with any further `flags`."""
        return self._deploy("preview", *self._client, *flags, fails=fails)

    def up(self, *flags: str, fails: bool = False) -> Run:
        """Runs `pulumi up` with any further `flags`, and skips its preview."""
        return self._deploy("up", "--yes", "--skip-preview", *self._client, *flags, fails=fails)

    def refresh(self, *flags: str, fails: bool = False) -> Run:
        """Runs `pulumi refresh` with any further `flags`, and skips its preview."""
        return self._deploy("refresh", "--yes", "--skip-preview", *flags, fails=fails)

    def destroy(self, *flags: str, fails: bool = False) -> Run:
        """Runs `pulumi destroy` with any further `flags`, and skips its preview."""
        return self._deploy("destroy", "--yes", "--skip-preview", *flags, fails=fails)

    def outputs(self) -> dict[str, Any]:
        """Returns the stack's outputs, with secrets in clear."""
        return dict(json.loads(self.cli("stack", "output", "--json", "--show-secrets")))

    def _stored(self) -> list[dict[str, Any]]:
        files = (self._folder / "state").glob(".pulumi/stacks/*/dev.json")
        latest = [json.loads(file.read_bytes())["checkpoint"].get("latest", {}) for file in files]
        return [resource for found in latest for resource in found.get("resources", ())]

    def close(self) -> None:
        """Destroys the resources that the stack still has. Leaving a `with` block calls `close`."""
        self._stop_host()
        if self._stored():
            self.destroy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
