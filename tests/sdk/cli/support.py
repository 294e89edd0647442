"""Runs the command line as a user does, in a process of its own."""

import functools
import http.server
import os
import queue
import subprocess
import tarfile
import textwrap
import threading
from contextlib import contextmanager

from tests.support.sdks import BIN

TINY = """
from purvey import Model, Provider, Resource

provider = Provider("tiny", version="1.2.0")


class ThingArgs(Model):
    size: int
    \"""How big it is.\"""


@provider.resource
class Thing(Resource[ThingArgs]):
    def create(self, args: ThingArgs) -> tuple[str, ThingArgs]:
        return "it", args
"""
MAIN = '\nif __name__ == "__main__":\n    provider.main()\n'


def activated(env=os.environ):
    """`env` as it is with the tests' virtual environment active."""
    return {**env, "PATH": f"{BIN}{os.pathsep}{env['PATH']}", "VIRTUAL_ENV": str(BIN.parent)}


def _run(command, cwd, env, status):
    done = subprocess.run(
        command, cwd=cwd, env=env or activated(), stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == status, f"{command} exited with {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done


def purvey(*arguments, cwd, env=None, status=0):
    return _run([BIN / "purvey", *arguments], cwd, env, status)


def refusal(*arguments, cwd, env=None):
    done = purvey(*arguments, cwd=cwd, env=env, status=2)
    assert "Traceback" not in done.stderr
    assert done.stdout == ""
    return done.stderr


def shell(lines, cwd, env=None):
    """What these commands print, run one after another in one shell."""
    done = _run(["sh", "-ec", "exec 2>&1\n" + "\n".join(lines)], cwd, env, 0)
    return done.stdout


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text), "utf-8")
    return folder


def members(archive):
    """The names of an archive's files. Pulumi before 3.247 unpacks nothing but files and folders."""
    with tarfile.open(archive) as tar:
        assert all(member.isfile() or member.isdir() for member in tar)
        return {member.name for member in tar if member.isfile()}


@contextmanager
def serving(folder):
    """The address of a web server on loopback that has the folder's files."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Dev:
    """A running `purvey dev`, and its terminal."""

    def __init__(self, command, cwd, env=None):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen(command, cwd=cwd, env=env or activated(), text=True, **streams)
        self.shown = ""
        self._unread = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()
        self.wait_for("PULUMI_DEBUG_PROVIDERS=")
        self.setting = self.wait_for("\n").strip()

    def _read(self):
        while letter := self.process.stdout.read(1):
            self._unread.put(letter)
        self._unread.put(None)

    def wait_for(self, text):
        """What it shows from here up to `text`."""
        start = len(self.shown)
        while not self.shown.endswith(text, start):
            try:
                letter = self._unread.get(timeout=240)
            except queue.Empty:
                letter = None
            assert letter is not None, f"{text!r} never came:\n{self.shown}"
            self.shown += letter
        return self.shown[start:]

    def type(self, line):
        self.process.stdin.write(f"{line}\n")
        self.process.stdin.flush()

    def stop(self, signal):
        """Its exit status. Afterwards `shown` is complete."""
        self.process.send_signal(signal)
        self.shown += "".join(iter(lambda: self._unread.get(timeout=240), None))
        return self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
