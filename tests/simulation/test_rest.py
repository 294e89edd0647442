"""`RestResource` keeps the five guarantees against a server with any combination of habits, and seldom refuses."""

import pytest

from tests.simulation.rest_runs import Run, play
from tests.simulation.rest_server import HABITS

SEEDS = range(40)


def test_no_guarantee_is_broken_and_nearly_every_step_succeeds():
    tally = play(SEEDS)
    assert tally["succeeded"] >= 0.95 * tally["steps"]
    assert tally["succeeded"] < tally["steps"]


@pytest.mark.parametrize("seed", [371, 491, 644])
def test_a_reset_is_found_although_reads_lag_and_only_a_password_was_written(seed):
    run = Run(seed)
    assert (run.habits.update, run.habits.stale) == ("resetting patch", True)
    assert run.play()["succeeded"]


def test_a_reset_is_undone_although_the_update_broke_off():
    assert Run(932).play()["succeeded"]


def test_a_create_can_be_repeated_after_its_job_has_failed():
    assert Run(348).play()["succeeded"]


def test_the_seeds_draw_every_habit():
    drawn = [Run(seed).habits for seed in SEEDS]
    for name, options in HABITS.items():
        assert {getattr(habits, name) for habits in drawn} == set(options)
