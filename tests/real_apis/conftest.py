from pathlib import Path

import pytest

from tests.real_apis import server


@pytest.fixture
def api():
    with server.serving() as served:
        yield served


@pytest.fixture
def plugin(stack, api):
    stack.env["WALLS_URL"] = api.url
    return stack.install("walls", Path(__file__).with_name("walls.py"))
