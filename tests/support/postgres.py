"""A throwaway PostgreSQL server on loopback, from programs that are found or else installed."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
from filelock import FileLock

from tests.support.engine_tools import CACHE, Unavailable

AS_ROOT = sys.platform != "win32" and os.geteuid() == 0
# Root runs the server as another user, to whom root's own cache is closed, and conda's build cannot be moved.
CONDA = (Path("/var/cache/purvey") if AS_ROOT else CACHE) / "postgresql"
OLDEST = 15


class Postgres:
    def __init__(self, port, password, log):
        self.port = port
        self.password = password
        self.log = log
        """The server's log, which has every statement that changes a definition."""
        self.config = {"host": "127.0.0.1", "port": port, "user": "postgres", "password": password}
        self.env = {f"PG{key.upper()}": str(value) for key, value in self.config.items()}

    def connect(self, database="postgres", **login):
        return psycopg.connect(**self.config | login, dbname=database, autocommit=True, client_encoding="utf8")

    def sql(self, statement, *parameters, database="postgres"):
        """Runs a statement as the superuser, and gives its rows."""
        with self.connect(database) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else []


@contextlib.contextmanager
def running():
    programs = find_programs()
    # Not pytest's folder, which only its owner can enter.
    with tempfile.TemporaryDirectory(prefix="purvey-postgres-") as name:
        folder, password = Path(name), f"super '{secrets.token_hex(8)}"
        (folder / "password").write_text(password)
        account = {}
        if AS_ROOT:  # PostgreSQL refuses to run as root.
            import pwd

            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

        def run(program, *arguments):
            env = {"PATH": os.defpath, "PGDATA": str(folder / "data")}
            command = [programs / program, *arguments]
            done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, **account)
            logged = "".join(log.read_text() for log in folder.glob("log"))
            assert done.returncode == 0, f"{program} failed:\n{done.stdout}{done.stderr}{logged}"

        run("initdb", "-U", "postgres", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N")
        port = _free_port()
        settings = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off -c log_statement=ddl"
        run("pg_ctl", "start", "--timeout=240", "--log=log", "-o", settings)
        try:
            yield Postgres(port, password, folder / "log")
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def find_programs():
    """The folder of `initdb` and `pg_ctl`."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "postgresql.lock"):
        output = ""
        # Debian's package comes last, since it also sets up a server for the whole machine.
        for install in (_with_micromamba, _with_apt):
            if not _installed():
                output += install()
        if found := _installed():
            return found
    raise Unavailable(f"put initdb of PostgreSQL {OLDEST} or later on PATH, or install micromamba\n{output[-2000:]}")


def _installed():
    candidates = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb"), CONDA / "bin/initdb"]
    for folder in (Path(initdb).resolve().parent for initdb in candidates if initdb):
        # Packages of the client alone may have initdb and no server.
        if (folder / "postgres").exists():
            version = subprocess.check_output([folder / "postgres", "--version"], text=True).split()[2]
            if float(version[:2]) >= OLDEST:
                return folder
    return None


def _with_apt():
    if not AS_ROOT or not shutil.which("apt-get"):
        return ""
    return _output("apt-get", "update") + _output("apt-get", "install", "-y", "--no-install-recommends", "postgresql")


def _with_micromamba():
    if not shutil.which("micromamba"):
        return ""
    return _output("micromamba", "create", "-y", "-p", CONDA, "-c", "conda-forge", f"postgresql>={OLDEST}")


def _output(*command):
    env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    return subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
