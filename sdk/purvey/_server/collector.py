"""Sets how often Python looks for cyclic garbage in a plugin. Like `stdout`, it is imported before anything else."""

import gc


def starting() -> None:
    """Importing makes many objects and little garbage."""
    gc.set_threshold(500_000)


def serving() -> None:
    """What exists by now lasts as long as the process, and most of what a request makes ends with it, in no cycle."""
    gc.freeze()
    gc.set_threshold(10_000)
