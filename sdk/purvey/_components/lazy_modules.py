"""Makes the lazily loaded modules of generated SDKs, such as `pulumi_aws.s3`, safe to reach from many threads.

Pulumi marks such a module as loaded before it runs the module's code, so a second component would find it empty. Here
the code runs under the lock that an ordinary import of the module would take. No other lock will do, because Python
detects deadlocks only among its import locks.
"""

import inspect
import threading
import traceback
from importlib import import_module
from types import ModuleType
from typing import Any

_IMPORTS = import_module("importlib._bootstrap")
_claiming = threading.Lock()


class _Loading(ModuleType):
    """The class of a module while its code runs. A look-up of a missing name waits until the module is loaded."""

    def __getattr__(self, name: str) -> Any:
        if not _importing_part_of(self.__name__):
            _IMPORTS._lock_unlock_module(self.__name__)
        return ModuleType.__getattribute__(self, name)


def _importing_part_of(package: str) -> bool:
    """Whether this thread is importing a submodule of `package`.

    Such a thread must not wait for the package, because the package will wait for that submodule to be complete.
    """
    return any(
        frame.f_code.co_name == "<module>" and str(frame.f_globals.get("__name__")).startswith(f"{package}.")
        for frame, _ in traceback.walk_stack(inspect.currentframe())
    )


def load(module: ModuleType, lazy: type[ModuleType]) -> None:
    """Runs a lazy module's code, unless another thread has begun to. `lazy` is the class of a module not yet loaded."""
    with _claiming:
        if type(module) is not lazy:
            return
        lock = _IMPORTS._get_module_lock(module.__name__)
        lock.acquire()
        module.__class__ = _Loading
    try:
        assigned = {name: value for name, value in vars(module).items() if not name.startswith("__")}
        vars(module)["__spec__"].loader.exec_module(module)
        vars(module).update(assigned)
    finally:
        # An SDK's `config` module gives itself a class, whose properties are the settings.
        if type(module) is _Loading:
            module.__class__ = ModuleType  # type: ignore[assignment]
        lock.release()
