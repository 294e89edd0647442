"""The five guarantees hold over drawn providers and histories. `python -m tests.simulation 0 5000` plays more seeds."""

import pytest

from tests.simulation.drivers import InProcess, OnEngine
from tests.simulation.oracle import Broken
from tests.simulation.run import Simulation


def in_process(home):
    return lambda spec, world: InProcess(spec, world, home)


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_no_guarantee_is_broken_and_most_commands_succeed(tmp_path, first):
    outcomes = [
        succeeded
        for seed in range(first, first + 20)
        for succeeded, _, _ in Simulation(seed, in_process(tmp_path / str(seed))).play()
    ]
    assert sum(outcomes) > 0.8 * len(outcomes) > 200


def test_the_oracle_notices_a_delete_of_a_live_object(tmp_path, monkeypatch):
    monkeypatch.setattr("purvey._operations.delete.is_held", lambda *arguments: False)
    with pytest.raises(Broken, match="Owned"):
        for seed in range(20):
            Simulation(seed, in_process(tmp_path / str(seed))).play()


@pytest.mark.engine
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_engine_agrees_with_the_harness(stack, tmp_path, seed):
    on_engine = Simulation(seed, lambda spec, world: OnEngine(spec, world, stack), steps=5, hooks=False)
    imitated = Simulation(seed, in_process(tmp_path), steps=5, hooks=False)
    assert on_engine.play() == imitated.play()
