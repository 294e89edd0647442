"""Throwaway Gitea and Prefect servers on loopback, with SQLite, from programs that are installed at first use."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock

from tests.support.engine_tools import CACHE, Unavailable

GITEA = "1.25"
PREFECT = "3"

_GITEA_SETTINGS = """\
RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
SSH_CREATE_AUTHORIZED_KEYS_FILE = false
SSH_ROOT_PATH = {folder}/ssh
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[migrations]
ALLOWED_DOMAINS = 127.0.0.1
ALLOW_LOCALNETWORKS = true
[log]
LEVEL = Warn
"""


@dataclass
class Server:
    url: str
    """The API's base URL."""
    document: Path
    """The OpenAPI document that it serves."""
    http: httpx.Client
    """For changing things behind a provider's back."""
    config: dict[str, str]
    """What a provider needs in order to reach it."""
    token: str = ""


@contextlib.contextmanager
def gitea():
    """Its administrator is `root`."""
    program = find_gitea()
    with tempfile.TemporaryDirectory(prefix="purvey-gitea-") as name:
        folder, port = Path(name), _free_port()
        (folder / "app.ini").write_text(_GITEA_SETTINGS.format(port=port, folder=folder))
        command = [program, "--work-path", folder, "--config", folder / "app.ini"]
        env = {"PATH": f"{program.parent}{os.pathsep}{os.defpath}", "HOME": name}

        def run(*arguments):
            done = subprocess.run([*command, *arguments], env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        run("migrate")
        password = secrets.token_hex(8)
        user = ["--username", "root", "--email", "root@example.com", "--password", password]
        run("admin", "user", "create", "--admin", *user)
        token = run("admin", "user", "generate-access-token", "-u", "root", "--scopes", "all", "--raw").split()[-1]
        with _serving([*command, "web"], env, folder, f"http://127.0.0.1:{port}/swagger.v1.json") as document:
            url = f"http://127.0.0.1:{port}/api/v1"
            with _client(url, {"Authorization": f"Bearer {token}"}) as http:
                yield Server(url, document, http, {"baseUrl": url, "username": "root", "password": password}, token)


@contextlib.contextmanager
def prefect():
    program = find_prefect()
    with tempfile.TemporaryDirectory(prefix="purvey-prefect-") as name:
        port = _free_port()
        env = {
            "PATH": os.defpath,
            "HOME": name,
            "PREFECT_HOME": name,
            "DO_NOT_TRACK": "1",
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
            "PREFECT_SERVER_UI_ENABLED": "false",
            "PREFECT_SERVER_DATABASE_TIMEOUT": "120",
        }
        command = [program, "server", "start", "--host=127.0.0.1", f"--port={port}", "--no-services", "--analytics-off"]
        url = f"http://127.0.0.1:{port}/api"
        with _serving(command, env, Path(name), f"{url}/openapi.json") as document, _client(url, {}) as http:
            yield Server(url, document, http, {"baseUrl": url})


def find_gitea():
    def install(folder):
        return [["micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", f"gitea={GITEA}"]]

    return _installed("gitea", GITEA, install)


def find_prefect():
    def install(folder):
        uv = [sys.executable, "-m", "uv"]
        return [
            [*uv, "venv", "--python", sys.executable, folder],
            [*uv, "pip", "install", "--python", folder / "bin/python", f"prefect=={PREFECT}.*"],
        ]

    return _installed("prefect", PREFECT, install)


def _installed(name, version, install):
    folder = CACHE / f"{name}-{version}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            for command in install(folder):
                if not shutil.which(command[0]):
                    raise Unavailable(f"install {command[0]}, so that the tests can install {name}")
                done = subprocess.run(command, capture_output=True, text=True)
                if done.returncode:
                    raise Unavailable(f"installing {name} failed:\n{done.stderr[-2000:]}")
            (folder / "installed").touch()
    return folder / "bin" / name


@contextlib.contextmanager
def _serving(command, env, folder, document_url):
    """Runs a server until the block ends, and gives the file that its document is saved in."""
    log, document = folder / "server.log", folder / "openapi.json"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=env, cwd=folder, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 600
        while not document.exists():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            try:
                document.write_bytes(httpx.get(document_url, timeout=300, trust_env=False).raise_for_status().content)
            except httpx.ConnectError:
                time.sleep(0.2)
        yield document
    finally:
        process.kill()
        process.wait()


def _client(url, headers):
    return httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
