"""The pytest fixtures. Every pytest run imports this module, so the rest of the kit is loaded only on use."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import pytest

from purvey import testing


@pytest.fixture
def purvey_harness() -> Iterator[Callable[..., testing.Harness]]:
    """A function that makes a `purvey.testing.Harness`. Each harness is closed when the test ends."""
    with ExitStack() as opened:

        def make(*args: Any, **options: Any) -> testing.Harness:
            return opened.enter_context(testing.Harness(*args, **options))

        yield make


@pytest.fixture
def purvey_stack(tmp_path_factory: pytest.TempPathFactory) -> Iterator[testing.Stack]:
    """A `purvey.testing.Stack` that is destroyed when the test ends. Without the Pulumi CLI, the test is skipped."""
    if shutil.which("pulumi") is None:
        pytest.skip("the Pulumi CLI is not on PATH")
    with testing.Stack(tmp_path_factory.mktemp("stack")) as stack:
        yield stack
