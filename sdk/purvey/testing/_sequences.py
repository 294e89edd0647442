"""Generates sequences of inputs with Hypothesis. Only `explore` imports this module, and only when it is called."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any

import hypothesis
from hypothesis import strategies as st

from purvey._codec.fitting import may_replace
from purvey._definitions.model import CustomResource
from purvey._types.shapes import Field
from purvey.testing._shrinking import Steps
from purvey.testing._strategies import Inputs, without_none

_MOST_CHANGES = 3


def sequences(resource: CustomResource, inputs: Inputs, reads: Sequence[str]) -> st.SearchStrategy[Steps]:
    """A strategy for sequences in which each set of inputs is an edit of the set before.

    Most edits change only inputs that cause no replacement. Otherwise `update` would hardly ever run. `reads` are the
    steps that may come between two sets of inputs.
    """
    fields = [*inputs.fields]
    mutable = [field for field in fields if not may_replace(field.shape) and field not in resource.id_inputs]

    def values(chosen: Collection[Field], *, omit: bool) -> st.SearchStrategy[dict[str, Any]]:
        return st.fixed_dictionaries(
            {
                field.name: st.none() | inputs.fields[field]
                if omit and inputs.may_omit(field)
                else inputs.fields[field]
                for field in chosen
            }
        )

    def one_of(chosen: Collection[Field]) -> st.SearchStrategy[dict[str, Any]]:
        return st.one_of([values([field], omit=True) for field in chosen]) if chosen else st.just({})

    cleared: dict[str, Any] = {field.name: None for field in mutable if inputs.may_omit(field)}
    kinds = [one_of(mutable), st.just(cleared), values(mutable, omit=False), one_of(fields), values(fields, omit=True)]
    change = st.tuples(st.sampled_from(["", "", *reads]), st.sampled_from(kinds).flatmap(lambda kind: kind))

    def applied(first: dict[str, Any], changes: list[tuple[str, dict[str, Any]]]) -> Steps:
        steps: Steps = [current := without_none(first)]
        for read, edits in changes:
            if (edited := without_none(current | edits)) != current or read:
                steps += [read, current := edited] if read else [current := edited]
        return steps

    first = values(fields, omit=True) | values(fields, omit=False)
    changes = st.tuples(*[change] * _MOST_CHANGES).map(list)
    return st.builds(applied, first, changes)


def generate(
    strategy: st.SearchStrategy[Steps], usable: Callable[[Steps], Steps], examples: int, seed: int
) -> list[Steps]:
    """Draws up to `examples` sequences. `usable` trims each, and a sequence that it empties does not count."""
    found: list[Steps] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def collect(proposed: Steps) -> None:
        hypothesis.assume(steps := usable(proposed))
        found.append(steps)

    with suppress(hypothesis.errors.Unsatisfiable):
        collect()
    return found
