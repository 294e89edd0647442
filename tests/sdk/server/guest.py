"""A provider whose handlers use the process as any Python program might."""

import logging
import multiprocessing
import subprocess
import threading
import time
import warnings
from pathlib import Path

from purvey import Model, Provider, ProviderError, Resource, Secret

provider = Provider("guest", version="0.1.0")


class Auth(Model):
    user: str
    key: Secret[str]


@provider.config
class Config(Model):
    auth: Auth | None = None
    headers: Secret[dict[str, str]] | None = None


class Args(Model):
    habit: str
    password: Secret[str]
    owners: Secret[dict[str, int]] = {}


def print_it(args):
    print("printed ✓", args.password)


def warn(args):
    warnings.warn(f"warned {args.password}", stacklevel=1)


def fail_in_a_thread(args):
    thread = threading.Thread(target=int, args=[args.password])
    thread.start()
    thread.join()


def log_through_a_handler(args):
    library = logging.Logger("library")
    library.addHandler(logging.StreamHandler())
    library.warning("handled %s", args.password)


def log_later(args):
    threading.Timer(0.3, logging.warning, ["later %s", args.password]).start()


def read_stdin(args):
    subprocess.run(["sh", "-c", 'cat; echo "child $0"', args.password], check=True, timeout=60)


def use_a_pool(args):
    with multiprocessing.Pool(2) as pool:
        pool.apply(logging.warning, ["worker %s", args.password])
        pool.apply_async(time.sleep, [600])
        time.sleep(1)


def start_a_daemon(args):
    Path("daemon.pid").write_text(str(subprocess.Popen(["sleep", "600"], start_new_session=True).pid))


def name_a_key(args):
    raise ProviderError(f"nobody owns {next(iter(args.owners))}")


@provider.resource
class Job(Resource[Args]):
    def create(self, args):
        globals()[args.habit](args)
        return args.habit, args


if __name__ == "__main__":
    provider.main()
