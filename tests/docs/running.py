import inspect
import sys
import types

import purvey
from tests.support import sdks


def run(code, tmp_path, monkeypatch):
    """Runs `code` as a module, derives the schema of each of its providers, and calls the tests that it defines."""
    file = tmp_path / "example.py"
    file.write_text(code)
    module = types.ModuleType("docs_example")
    module.__file__ = str(file)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.chdir(tmp_path)
    exec(compile(code, file, "exec"), vars(module))

    providers = [value for value in vars(module).values() if isinstance(value, purvey.Provider)]
    assert all(provider.schema()["name"] == provider.name for provider in providers)
    for name, test in list(vars(module).items()):
        if name.startswith("test_") and set(parameters := inspect.signature(test).parameters) <= {"tmp_path"}:
            (tmp_path / name).mkdir()
            test(**dict.fromkeys(parameters, tmp_path / name))


def use_inline(stack, gensdk, folder, provider, program):
    """Has the stack run a Python program over the provider's generated SDK, which needs no language host."""
    schema = sdks.schema_of(provider)
    stack.install(schema["name"], provider, schema["version"])
    stack.python(program, sdks.install_python(gensdk, folder, schema))
