"""A provider whose objects are files in the folder STORE. The variable TROUBLE makes a create go wrong."""

import multiprocessing
import os
import signal
import time
from pathlib import Path
from typing import Annotated

from purvey import AutoName, Model, Provider, ProviderError, Replace, Resource

provider = Provider("store", version=os.environ.get("STORE_VERSION", "0.1.0"))
FOLDER = Path(os.environ["STORE"])


def square(number):
    return number * number


class Args(Model):
    name: Annotated[str, AutoName(), Replace()]
    zone: Annotated[str | None, Replace()] = None


@provider.resource
class File(Resource[Args]):
    def create(self, args):
        if args.zone == "nowhere":
            raise ProviderError("there is no such zone")
        (FOLDER / args.name).write_text("new")
        self.context.checkpoint(args.name)
        match os.environ.get("TROUBLE"):
            case "provider":
                os.kill(os.getpid(), signal.SIGKILL)
            case "cli":
                os.kill(os.getppid(), signal.SIGKILL)
                self.context.poll(lambda: None, timeout=60)
            case "interrupts":
                for _ in range(2):
                    os.kill(os.getppid(), signal.SIGINT)
                    time.sleep(1)
                time.sleep(60)
        return args.name, self.update(args.name, args, args)

    def read(self, id, state):
        file = FOLDER / id
        return Args(name=id, zone=file.read_text().partition(" ")[2] or None) if file.exists() else None

    def update(self, id, args, state):
        if os.environ.get("TROUBLE") == "update":
            raise ProviderError("it does not come up")
        (FOLDER / id).write_text(f"ready {args.zone or ''}")
        return args

    def delete(self, id, state):
        (FOLDER / id).unlink()


class Placed(Model):
    zone: Annotated[str | None, Replace()] = None


@provider.resource(lookup=Placed)
class Key(Resource[Placed]):
    def create(self, args):
        with multiprocessing.Pool(2) as pool:
            return str(sum(pool.map(square, range(4)))), Placed(zone="north")

    def read(self, id, state):
        return Placed(zone="north") if state or self.context.lookup == {"zone": "north"} else None


provider.main()
