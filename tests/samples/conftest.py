import pytest

from tests.samples import rest_api
from tests.support import postgres
from tests.support.engine_tools import Unavailable


@pytest.fixture(scope="module")
def server():
    try:
        postgres.find_programs()
    except Unavailable as reason:
        pytest.skip(f"to test the postgres sample, {reason}")
    with postgres.running() as running:
        yield running


@pytest.fixture
def cloud():
    with rest_api.serving() as serving:
        yield serving
