"""Starts a plugin that `purvey build` wrote."""

import os
import sys
import threading
from collections.abc import Callable
from importlib import import_module, util
from pathlib import Path
from typing import Any

from purvey import _shipped
from purvey._errors import ProviderError
from purvey._server import launch


def main() -> None:
    """Starts an executable plugin, whose launcher calls this. If an engine is waiting, it listens before it loads."""
    launch.begin()
    from purvey._server.process import Process

    shipped = _shipped.current()
    assert shipped is not None
    process = Process.early = Process(sys.argv[1:], shipped.home.glob("replies/*"))
    pid = os.getpid()
    if process.engine:
        process.catch_signals()
        process.listen()
        threading.Thread(target=process.exit_if_stopped_early, name="purvey-stop", daemon=True).start()
    try:
        load()
    except BaseException as error:
        if not process.engine or os.getpid() != pid:
            raise
        process.catch_signals()
        process.service.fail(_refusal(error, process.engine))
        process.run()


def _refusal(error: BaseException, engine: str) -> Callable[[Any], Any]:
    """A function that fails a gRPC call with the reason why the provider did not load.

    A reason that is too long for a gRPC status is also sent whole to the engine's log, once. The engine would hide it
    if it went to stderr.
    """
    import logging

    from purvey._runtime.tracebacks import describe
    from purvey._server import status
    from purvey._server.engine import EngineLog

    said = error.code if isinstance(error, SystemExit) else None
    text = "the provider failed to load: " + (
        said.removeprefix("error: ") if isinstance(said, str) else describe(error)
    )
    refusal, first = status.rejection(ProviderError(text), str), threading.Lock()

    def refuse(context: Any) -> None:
        if refusal.message != text and first.acquire(blocking=False):
            EngineLog(engine).log(logging.ERROR, text, "")
        context.abort(refusal.code, refusal.message)

    return refuse


def load() -> None:
    """Runs the author's code, which serves the provider and so never returns."""
    from purvey._provider import Provider

    shipped = _shipped.current()
    assert shipped is not None
    sys.path[:0] = map(str, shipped.roots)
    if not shipped.entry.endswith(".py"):
        name, attribute = shipped.entry.split(":")
        getattr(import_module(name), attribute).main()

    file = sys.argv[0] = str(shipped.folder / shipped.entry)
    spec = util.spec_from_file_location("__main__", file)
    assert spec is not None and spec.loader is not None
    module = sys.modules["__main__"] = util.module_from_spec(spec)
    # Without a spec, as under `python FILE`, a worker of `multiprocessing` imports this file by its path.
    module.__spec__ = None
    # The `purvey` command imports the file under its own name, so the author's other modules may import it that way.
    sys.modules.setdefault(Path(file).stem, module)
    spec.loader.exec_module(module)
    # The file did not call `provider.main()` itself.
    next(value for value in vars(module).values() if isinstance(value, Provider)).main()
