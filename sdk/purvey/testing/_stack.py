"""`Stack`."""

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
    """A throwaway stack in the empty `folder`, run by the real Pulumi CLI with a backend and plugins of its own.

    `pulumi` is the CLI's name or path. Use it in a `with`, or call `close`.
    """

    project: Path
    """The program's folder, where the CLI runs."""
    env: dict[str, str]
    """The environment of the CLI, and so of the provider."""
    transcript: str
    """Everything that the CLI has printed, except under `--show-secrets`."""

    def __init__(self, folder: StrPath, *, pulumi: StrPath = "pulumi") -> None:
        found = shutil.which(os.fspath(pulumi))
        if found is None:
            raise FileNotFoundError(f"cannot find the Pulumi CLI as {os.fspath(pulumi)!r}")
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
        """Makes the Python file that calls `provider.main()` the only installed version of that plugin.

        With `parameters` it also runs `pulumi package add` with them, in the program's folder.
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
        """Makes the program a YAML one, with these `resources` and any other sections, such as `outputs`."""
        self._stop_host()
        program = {"name": "test", "runtime": "yaml", "resources": resources, **sections}
        (self.project / "Pulumi.yaml").write_text(json.dumps(program), encoding="utf-8")

    def python(self, source: str, *sdks: StrPath) -> None:
        """Makes the program a Python one. `sdks` are folders to import from, in place of PYTHONPATH."""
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
        """Runs any `pulumi` command, and returns its output. Raises AssertionError unless it ends as `fails` says."""
        text = self._finish(self._start(*arguments), fails, self._timeout)
        self.transcript += "" if "--show-secrets" in arguments else text
        return text

    def _deploy(self, *arguments: str, fails: bool) -> Run:
        log = self._folder / "events.jsonl"
        log.write_bytes(b"")
        text = self.cli(*arguments, "--event-log", log, fails=fails)
        return Run(text, [json.loads(line) for line in log.read_bytes().splitlines()])

    def preview(self, *flags: str, fails: bool = False) -> Run:
        """`pulumi preview`."""
        return self._deploy("preview", *self._client, *flags, fails=fails)

    def up(self, *flags: str, fails: bool = False) -> Run:
        """`pulumi up`, with no preview."""
        return self._deploy("up", "--yes", "--skip-preview", *self._client, *flags, fails=fails)

    def refresh(self, *flags: str, fails: bool = False) -> Run:
        """`pulumi refresh`, with no preview."""
        return self._deploy("refresh", "--yes", "--skip-preview", *flags, fails=fails)

    def destroy(self, *flags: str, fails: bool = False) -> Run:
        """`pulumi destroy`, with no preview."""
        return self._deploy("destroy", "--yes", "--skip-preview", *flags, fails=fails)

    def outputs(self) -> dict[str, Any]:
        """The stack's outputs, with secrets in clear."""
        return dict(json.loads(self.cli("stack", "output", "--json", "--show-secrets")))

    def _stored(self) -> list[dict[str, Any]]:
        files = (self._folder / "state").glob(".pulumi/stacks/*/dev.json")
        latest = [json.loads(file.read_bytes())["checkpoint"].get("latest", {}) for file in files]
        return [resource for found in latest for resource in found.get("resources", ())]

    def close(self) -> None:
        """Destroys whatever the stack still holds."""
        self._stop_host()
        if self._stored():
            self.destroy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
