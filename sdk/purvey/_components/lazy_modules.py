"""Makes the lazily loaded modules of generated SDKs, such as `pulumi_aws.s3`, safe to reach from many threads.

Pulumi marks such a module as loaded before it runs it, so a second component would find it empty.
"""

import threading
from types import ModuleType
from typing import Any

from purvey._components import internals

_LOCK = threading.RLock()


class _Loading(ModuleType):
    def __getattr__(self, name: str) -> Any:
        with _LOCK:
            return ModuleType.__getattribute__(self, name)


def _load(module: ModuleType, lazy: type[ModuleType]) -> None:
    with _LOCK:
        if type(module) is lazy:
            module.__class__ = _Loading
            try:
                vars(module)["__spec__"].loader.exec_module(module)
            finally:
                module.__class__ = ModuleType


def make_thread_safe() -> None:
    internals.load_lazy_modules_with(_load)
