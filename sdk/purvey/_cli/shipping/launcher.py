"""Starts a built plugin. PyInstaller freezes this file as the main program, and nothing imports it."""

import os
import sys
from functools import partial
from importlib import import_module, util
from pathlib import Path


def restore_environment() -> None:
    """Undoes the bootloader's changes, so that a child process does not load the plugin's shared libraries."""
    if sys.platform == "linux":
        os.environ.pop("LD_LIBRARY_PATH", None)
        if "LD_LIBRARY_PATH_ORIG" in os.environ:
            os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG")
    elif sys.platform == "win32":
        import ctypes

        # The bootloader called SetDllDirectory, which child processes inherit. They do not inherit `add_dll_directory`.
        os.add_dll_directory(vars(sys)["_MEIPASS"])
        ctypes.windll.kernel32.SetDllDirectoryW(None)
    for name in [name for name in os.environ if name.startswith("_PYI_")]:
        del os.environ[name]


def main() -> None:
    if {"-c", "-m", "--multiprocessing-fork"} & set(sys.argv[1:]):
        # The caller expects a Python interpreter, and would wait for ever if the plugin started serving.
        sys.exit(f"error: {sys.executable} is a Pulumi plugin, and cannot be run as a Python interpreter")
    restore_environment()
    from purvey._server import launch

    launch.begin()
    from purvey._server import process

    home = Path(vars(sys)["_MEIPASS"], "purvey-plugin")
    process.run_built(partial(load, home), home / "replies")


def load(home: Path) -> None:
    """Runs the author's code, which serves the provider and so never returns."""
    import json

    from purvey import Provider

    entry = json.loads((home / "entry.json").read_bytes())
    sys.path.insert(0, str(home / "provider"))
    if not entry.endswith(".py"):
        name, attribute = entry.split(":")
        getattr(import_module(name), attribute).main()

    spec = util.spec_from_file_location("__main__", home / "provider" / entry)
    assert spec is not None and spec.loader is not None
    module = sys.modules["__main__"] = util.module_from_spec(spec)
    # The `purvey` command imports the file under its own name, so the author's other modules may import it that way.
    sys.modules.setdefault(Path(entry).stem, module)
    spec.loader.exec_module(module)
    # The file did not call `provider.main()` itself.
    next(value for value in vars(module).values() if isinstance(value, Provider)).main()


if __name__ == "__main__":
    main()
