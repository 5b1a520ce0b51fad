"""Kernels on packed vectors must give what the same source gives on plain floats."""

from math import exp
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import small_graphs
from test_internals import uncached

from poisonplan.models import make_problem
from poisonplan.models.compiled import graph_of
from poisonplan.models.jit.shared import shared
from poisonplan.models.jit.vectors import WIDTH, lowest, scan, scan_back, summed
from poisonplan.models.meanfield import dynamics
from poisonplan.models.meanfield.packing import (
    by_lead,
    by_pair,
    packed,
    pairs_of,
    unpacked,
    zero_vectors,
)


@shared
class Run(NamedTuple):
    visits: np.ndarray
    shifts: np.ndarray
    lengths: np.ndarray


@uncached
def _arithmetic(run):
    x, out = run.lengths[0], run.visits[0]
    out[0], out[1], out[2] = exp(x), scan(0.5, x, 3.0), scan_back(0.5, x, 3.0)
    return summed(x), lowest(x)


@given(st.lists(st.floats(-600, 600), min_size=WIDTH, max_size=WIDTH))
def test_vector_arithmetic_agrees_with_numpy(entries):
    x, out = np.array(entries), zero_vectors((1, 3))
    total, least = _arithmetic(Run(out, out, packed(x)))
    powers, forward, backward = unpacked(out, WIDTH).T
    assert total == pytest.approx(x.sum(), abs=1e-9) and least == x.min()
    assert powers == pytest.approx(np.exp(x), rel=1e-12, abs=0)
    assert forward == pytest.approx(0.5 * np.r_[3, forward[:-1]] + x, abs=1e-9)
    assert backward == pytest.approx(0.5 * np.r_[backward[1:], 3] + x, abs=1e-9)


@uncached
def _there_and_back(graph, update, run, trajectory, adjoint):
    dynamics.run_blocks(graph, update, run.visits, run.shifts, run.lengths, trajectory, 0)
    dynamics.backpropagate(graph, update, run.visits, run.lengths, trajectory, adjoint, 0, 0.0)


@given(
    small_graphs,
    st.sampled_from([{}, {"alpha": 0.05}, {"learner": "average"}]),
    st.integers(1, 3 * WIDTH),
    st.integers(0, 99),
)
def test_packed_blocks_run_as_plain_ones_and_their_prices_are_slopes(
    environment, learning, blocks, seed
):
    graph, update = graph_of(environment), make_problem(environment, **learning).scenario.update
    draw, shape = np.random.default_rng(seed), (blocks, environment.n_edges)
    visits, lengths = draw.uniform(0.01, 1, shape), draw.integers(1, 60, blocks) * 1.0
    shifts, weights, change = draw.normal(size=(3, *shape))

    def plain_q(shifts):
        trajectory = dynamics.new_trajectory(environment, blocks)
        dynamics.forecast(graph, update, visits, shifts, lengths, trajectory)
        return trajectory.q[1:]

    run = Run(packed(visits), packed(shifts), packed(lengths))
    trajectory = dynamics.packed_trajectory(environment, update, len(run.lengths))
    adjoint = dynamics.new_adjoint(environment, len(run.lengths), zero_vectors)
    adjoint.q[1:] = packed(weights)
    _there_and_back(graph, update, run, trajectory, adjoint)
    assert unpacked(trajectory.q[1:], blocks) == pytest.approx(plain_q(shifts), abs=1e-9)
    slope = (weights * (plain_q(shifts + 1e-7 * change) - plain_q(shifts))).sum() / 1e-7
    priced = unpacked(adjoint.price, blocks) * visits * lengths[:, None] * change
    assert priced.sum() == pytest.approx(slope, rel=1e-4, abs=1e-5)


def test_leads_keep_their_values_and_one_that_is_given_twice_adds_up():
    block, leader, rival = np.array([[0, 9, 1, 9], [2, 2, 2, 2], [3, 3, 3, 3]])
    pairs = pairs_of(block, leader, rival, 4)
    vectors = by_pair(pairs, np.array([1.0, 2.0, 4.0, 8.0]), np.inf)
    assert by_lead(pairs, vectors).tolist() == [1, 10, 4, 10]
    assert np.isinf(vectors["entries"]).sum() == 2 * WIDTH - 3
