"""Throwaway servers with an OpenAPI document, on loopback, from programs that are installed at first use."""

import contextlib
import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock

from tests.support.engine_tools import CACHE, ROOT, Unavailable

GITEA = "1.25"
PREFECT = "3"
FRAMEWORKS = ["django==5.*", "djangorestframework==3.*", "drf-spectacular==0.*", "fastapi==0.*", "uvicorn"]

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


def django():
    return _app("django", "/api/schema/", "Token")


def fastapi():
    return _app("fastapi", "/openapi.json", "Bearer")


@contextlib.contextmanager
def _app(name, document_path, scheme):
    python, port, token = find_frameworks(), _free_port(), secrets.token_hex(8)
    command = [python, ROOT / f"tests/codegen/from_openapi/apps/{name}_app.py", str(port), token]
    url, credential = f"http://127.0.0.1:{port}", f"{scheme} {token}"
    config = {"baseUrl": url} | ({"token": token} if scheme == "Bearer" else {"apiKey": credential})
    with (
        tempfile.TemporaryDirectory(prefix=f"purvey-{name}-") as folder,
        _serving(command, {"PATH": os.defpath}, Path(folder), url + document_path) as document,
        _client(url, {"Authorization": credential}) as http,
    ):
        yield Server(url, document, http, config)


@contextlib.contextmanager
def powerdns():
    root, port, key = find_powerdns(), _free_port(), secrets.token_hex(8)
    [modules] = root.glob("usr/lib/*/pdns")
    with tempfile.TemporaryDirectory(prefix="purvey-pdns-") as name:
        with contextlib.closing(sqlite3.connect(Path(name, "db"))) as database:
            database.executescript((root / "usr/share/pdns-backend-sqlite3/schema/schema.sqlite3.sql").read_text())
        settings = {
            "socket-dir": name,
            "module-dir": modules,
            "launch": "gsqlite3",
            "gsqlite3-database": "db",
            "gsqlite3-dnssec": "yes",
            "local-address": f"127.0.0.1:{_free_port()}",
            "query-local-address": "127.0.0.1",
            "webserver-address": "127.0.0.1",
            "webserver-port": port,
            "api": "yes",
            "api-key": key,
            # An empty suffix switches off the check for security updates.
            "security-poll-suffix": "",
        }
        command = [root / "usr/sbin/pdns_server", "--no-config", *(f"--{it}={to}" for it, to in settings.items())]
        env, host = {"LD_LIBRARY_PATH": str(modules.parent)}, f"http://127.0.0.1:{port}"
        headers = {"X-API-Key": key, "Accept": "application/json"}
        with (
            _serving(command, env, Path(name), f"{host}/api/docs", headers) as document,
            _client(f"{host}/api/v1", headers) as http,
        ):
            yield Server(f"{host}/api/v1", document, http, {"baseUrl": host, "apiKey": key})


def find_gitea():
    def install(folder):
        return [["micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", f"gitea={GITEA}"]]

    return _installed("gitea", GITEA, install) / "bin/gitea"


def find_prefect():
    return _installed("prefect", PREFECT, _with_uv(f"prefect=={PREFECT}.*")) / "bin/prefect"


def find_frameworks():
    return _installed("frameworks", "1", _with_uv(*FRAMEWORKS)) / "bin/python"


def find_powerdns():
    """Unpacks Debian's packages into a folder, since installing them would start a server for the whole machine."""
    script = """
        mkdir -p "$0/lists/partial" "$0/archives/partial"
        apt="apt-get -o Dir::State::Lists=$0/lists -o Dir::Cache=$0 -o Debug::NoLocking=1"
        $apt update
        $apt install --yes --download-only --reinstall --no-install-recommends pdns-server pdns-backend-sqlite3
        for package in "$0"/archives/*.deb; do dpkg --extract "$package" "$0"; done
        rm -rf "$0/lists" "$0/archives" "$0"/*.bin
    """
    return _installed("powerdns", "debian", lambda folder: [["apt-get", "--version"], ["sh", "-ec", script, folder]])


def _with_uv(*requirements):
    uv = [sys.executable, "-m", "uv"]
    return lambda folder: [
        [*uv, "venv", "--python", sys.executable, folder],
        [*uv, "pip", "install", "--python", folder / "bin/python", *requirements],
    ]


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
    return folder


@contextlib.contextmanager
def _serving(command, env, folder, document_url, headers=None):
    """Runs a server until the block ends, and gives the file that its document is saved in."""
    log, document = folder / "server.log", folder / "openapi.json"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=env, cwd=folder, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 600
        while not document.exists():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            try:
                reply = httpx.get(document_url, headers=headers, timeout=300, trust_env=False)
                document.write_bytes(reply.raise_for_status().content)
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
