import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import sdks

PROVIDERS = Path(__file__).with_name("providers")


@pytest.fixture(scope="session")
def packages(gensdk, tmp_path_factory):
    """The schemas of `kit` and `other`, and the folder in which their Python SDKs are installed."""
    folder = tmp_path_factory.mktemp("sdks")
    other = sdks.schema_of(PROVIDERS / "other.py")
    site = sdks.install_python(gensdk, folder, other)
    kit = sdks.schema_of(PROVIDERS / "kit.py", env=os.environ | {"PYTHONPATH": str(site)})
    sdks.install_python(gensdk, folder, kit, other)
    return SimpleNamespace(kit=kit, other=other, site=site)


@pytest.fixture(scope="module")
def kit_stack(new_stack, packages):
    """Makes stacks that have both plugins, and a Python program if one is given."""

    def make(program=None):
        stack = new_stack()
        stack.env["PYTHONPATH"] = str(packages.site)
        for name in ("kit", "other"):
            stack.install(name, PROVIDERS / f"{name}.py")
        if program:
            stack.python(program, packages.site)
        return stack

    return make
