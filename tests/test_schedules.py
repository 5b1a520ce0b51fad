"""The schedule LP, the ascent and the replay agree with one another."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import small_graphs

from poisonplan.models import InputError, make_problem
from poisonplan.models.clock import Clock
from poisonplan.models.meanfield.grid import make_grid
from poisonplan.models.meanfield.replay import replay
from poisonplan.models.names import find_route
from poisonplan.models.plans.plan import Phase
from poisonplan.solvers.backend import Backend, Status
from poisonplan.solvers.first_order.ascent import ascend
from poisonplan.solvers.programs.schedule_lp import fit_schedule

ADVERSARIES = [
    {},
    {"sight": "step"},
    {"budget": "step"},
    {"explore": "step"},
    {"p": 0.5, "delta": 2},
]
LEARNING = [{"learner": "average"}, {}, {"alpha": 0.05}]


def stall_grid(**options):
    problem = make_problem("example:stall", **options)
    phases = [Phase(find_route(problem.environment, path), 1000) for path in ("A,B,E", "A,B,F")]
    return make_grid(problem, phases, 0.01, fine=True, firm=True)


@pytest.mark.parametrize("adversary", ADVERSARIES)
def test_the_average_victim_keeps_to_the_lp_to_the_episode(adversary):
    fit = fit_schedule(grid := stall_grid(learner="average", **adversary), Backend())
    run = replay(fit.plan)
    assert fit.margin > 0.1
    assert run.phases == grid.phases
    assert (grid.leads.gaps(run.q_at(grid.ends)) >= fit.gaps - 1e-6).all()


@given(small_graphs, st.sampled_from(ADVERSARIES), st.sampled_from(LEARNING), st.integers(0, 99))
def test_the_lp_predicts_the_leads_of_its_plan(environment, adversary, learning, pick):
    problem = make_problem(environment, epsilon_final=0.3, **adversary, **learning)
    routes = problem.paths.routes
    phases = [Phase(routes[(pick + k) % len(routes)], 1000) for k in range(2)]
    grid = make_grid(problem, phases, fine=True)
    fit = fit_schedule(grid, Backend())
    gaps = grid.leads.gaps(replay(fit.plan, behaviour=grid.kept_traffic).q_at(grid.ends))
    error = np.maximum(fit.gaps - gaps, 0)
    assert error.max() < 1e-6 if learning.get("learner") else error.mean() < 0.05


@given(small_graphs, st.sampled_from(ADVERSARIES), st.integers(0, 99))
def test_the_ascent_comes_close_to_the_lp_from_below(environment, adversary, pick):
    problem = make_problem(environment, learner="average", **adversary)
    routes = problem.paths.routes
    grid = make_grid(problem, [Phase(routes[pick % len(routes)], 2000)])
    exact = fit_schedule(grid, Backend()).margin
    # Where the route does not lead, the LP values its edges by it and the ascent by the best one.
    assert exact - 0.06 <= ascend(grid, 1000).margin <= max(exact, 0) + 1e-4


def knapsack():
    draw = np.random.default_rng(0)
    taken = cp.Variable(60, boolean=True)
    worth, sizes = draw.uniform(1, 2, 60), draw.uniform(1, 2, (20, 60))
    return cp.Problem(cp.Maximize(100 + worth @ taken), [sizes @ taken <= 40])


def test_a_stopped_milp_gives_its_bound_in_the_objectives_terms():
    outcome = Backend().solve(knapsack(), mip_max_nodes=1)
    assert outcome.status is Status.STOPPED
    assert 100 < outcome.value < outcome.bound < outcome.value + 5


def test_no_time_gives_no_solution_and_no_verdict():
    backend = Backend(clock=Clock(0))
    outcome = backend.solve(knapsack())
    assert (outcome.status, outcome.value, backend.clock.ran_out) == (Status.EMPTY, None, True)


def test_infeasible_is_told_apart():
    x = cp.Variable()
    assert Backend().solve(cp.Problem(cp.Minimize(x), [x >= 1, x <= 0])).status is Status.INFEASIBLE


def test_a_missing_solver_says_how_to_install_it():
    with pytest.raises(InputError, match="pip install"):
        Backend("no-such-solver")
