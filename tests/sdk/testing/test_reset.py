"""`explore` against a server that keeps something of each deleted object."""

import pytest

from purvey import Model, Provider, Resource
from purvey.testing import explore


class Args(Model):
    name: str


@pytest.mark.filterwarnings("ignore:explore")
def test_reset_clears_the_leftovers_of_each_sequence():
    provider, live, made = Provider("acme", version="1.0.0"), {}, []

    @provider.resource
    class Note(Resource[Args]):
        def create(self, args):
            assert len(made) < 8, "the quota counts deleted notes too"
            made.append(id := str(len(made)))
            live[id] = args
            return id, args

        def read(self, id, state):
            return live.get(id)

        def update(self, id, args, state):
            live[id] = args
            return args

        def delete(self, id, state):
            live.pop(id, None)

    explore(provider, Note, examples=15, reset=made.clear)
    assert made == []
    with pytest.raises(AssertionError, match="quota"):
        explore(provider, Note, examples=15)
    with pytest.raises(TypeError, match="reset must be"):
        explore(provider, Note, reset=made)
