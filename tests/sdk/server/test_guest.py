"""purvey shares its process with the author's code, and with whatever else imports it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.stack import is_secret

HABITS = "print_it warn fail_in_a_thread log_through_a_handler log_later read_stdin use_a_pool start_a_daemon"


@pytest.mark.engine
def test_ordinary_habits_neither_hang_the_engine_nor_leak(stack):
    def job(habit, **more):
        properties = {"habit": habit, "password": f"MARKER-{habit}", **more}
        return {"type": "guest:Job", "properties": properties, "options": {"provider": "${explicit}"}}

    stack.install("guest", Path(__file__).with_name("guest.py"))
    stack.env["PYTHONIOENCODING"] = "cp1252"
    config = {"auth": {"user": "ann", "key": "MARKER-key"}, "headers": {"token": "MARKER-header"}}
    resources = {habit: job(habit) for habit in HABITS.split()}
    resources["refused"] = job("name_a_key", owners={"MARKER-owner": 1})
    stack.yaml({"explicit": {"type": "pulumi:providers:guest", "properties": config}, **resources})
    try:
        text = stack.up("--diff", "--debug", "--continue-on-error", fails=True).text
    finally:
        os.kill(int((stack.project / "daemon.pid").read_text()), signal.SIGKILL)

    assert set(HABITS.split()) <= stack.stored().keys()
    for shown in ("printed ✓", "warned", "handled", "later", "child", "worker", "nobody owns"):
        assert f"{shown} [secret]" in text
    assert "invalid literal for int() with base 10: '[secret]'" in text
    assert "MARKER" not in text + stack.everything_stored()
    auth = stack.stored()["explicit"]["inputs"]["auth"]
    assert auth["user"] == "ann" and is_secret(auth["key"])


@pytest.mark.parametrize("argument", ["localhost:8080", "127.0.0.1:8080"])
def test_importing_it_changes_nothing_in_a_script_that_takes_an_address(tmp_path, argument):
    (tmp_path / "script.py").write_text(
        "import gc, logging, os, signal, sys, threading\n"
        "look = lambda: (gc.get_threshold(), sys.stdout, os.fstat(1).st_ino, signal.getsignal(signal.SIGTERM),"
        " list(logging.root.handlers), threading.active_count(), 'google.protobuf' in sys.modules)\n"
        "before = look()\n"
        "from purvey import Model, Provider, Resource\n"
        "print(look() == before)"
    )
    command = [sys.executable, tmp_path / "script.py", argument]
    assert subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True) == "True\n"


def test_an_unrelated_pytest_run_loads_none_of_its_dependencies(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test():\n"
        "    assert 'purvey' in sys.modules and not {'grpc', 'google.protobuf', 'pydantic'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout
