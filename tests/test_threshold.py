"""The search over δ that the certified radius and the real break share."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from poisonplan.models.clock import Clock
from poisonplan.planner.evaluation.threshold import threshold


def searched(radii, allowed, guess, clock=None):
    asked = []

    def harm(draws, delta):
        for draw in draws:
            asked.append(draw)
            yield bool(delta > radii[draw])

    return threshold(harm, len(radii), allowed, guess, 0.01, clock or Clock()), len(asked)


@given(
    st.integers(0, 999),
    st.sampled_from([1, 7, 60, 1000]),
    st.sampled_from([0, 0.01, 1]),
    st.floats(0.01, 100),
)
def test_it_never_passes_the_order_statistic(seed, count, spread, guess):
    radii, allowed = np.random.default_rng(seed).lognormal(0, spread, count), count // 25
    (low, high), _ = searched(radii, allowed, guess)
    assert 0.99 * high <= low <= np.sort(radii)[allowed]


def test_it_nearly_always_encloses_that_statistic_in_about_one_pass():
    found = []
    for seed in range(40):
        radii = np.random.default_rng(seed).lognormal(0, seed % 2 or 0.002, 1000)
        (_, high), asked = searched(radii, 38, 0.5)
        found.append((high > np.sort(radii)[38], asked))
    enclosed, asked = np.mean(found, axis=0)
    assert enclosed == 1 and asked < 2000


def test_it_ends_where_all_draws_or_none_are_harmed_and_when_the_time_does():
    assert searched(np.zeros(60), 0, 1.0)[0].low == 0
    assert searched(np.full(60, math.inf), 0, 1.0)[0].high == math.inf
    assert searched(np.ones(60), 0, 0.5, Clock(0)) == ((0, math.inf), 0)
