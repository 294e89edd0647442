"""The pretend cloud's provider, with a wait that notes an interrupt but never ends."""

import os
import runpy
import threading
import time
from pathlib import Path

from purvey import Context


def never(context, *_, **__):
    while not context.cancelled:
        time.sleep(0.02)
    Path(os.environ["CLOUD_FOLDER"], "cancelled").touch()
    threading.Event().wait()


Context.poll = never
runpy.run_path(str(Path(__file__).parents[1] / "operations/cloud.py"), run_name="__main__")
