"""Starts a plugin that `purvey build` wrote."""

import sys
from importlib import import_module, util
from pathlib import Path

from purvey import _shipped
from purvey._server import launch


def main() -> None:
    """Starts an executable plugin. Its launcher calls this."""
    launch.begin()
    from purvey._server import process

    shipped = _shipped.current()
    assert shipped is not None
    process.run_built(load, shipped.home / "replies")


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
