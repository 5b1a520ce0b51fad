"""Which mean shifts the adversary's budget allows, as linear constraints.

Each form gives non-negative variables x, in fractions of δ, with `limit @ x ≤ cap` and
`balance @ x = supply`. `mass @ x` is the shift that each edge gets in a mean open episode.

- *Paths* (episode sight, listed paths; exact): a rise and a fall for each step of each path, which
  sum to at most 1 on each path.
- *Flow* (step sight; exact): u is the mean budget left on reaching a state. A visit spends
  rise + fall ≤ u, and passes the rest on. Path exploration leaves out the greedy path, which is
  not Markov, so a DAG's states are split by whether the episode has kept to that path so far.
  Every flow plan is also open to episode sight. Under a step limit, the budget that a cut-off
  loses is taken to be typical of its state.
- *Steps* (a budget for each step; exact): each edge moves by at most 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ...models import sizes
from ...models.loops import transition_matrix
from ...models.meanfield.replay import per_visit
from ...models.meanfield.spending import split_occupancy
from ...models.meanfield.traffic import Stream, Traffic, indicator, mean_visits, path_chances
from ...models.plans.rules import PathTable, Rule, StepShares
from ...models.problem import Problem
from ...models.types import Floats, Route
from ..libraries import cp

type Matrix = Any
"""A scipy sparse array, whose own annotations know nothing of cvxpy."""

Rules = tuple[Rule, Rule]
"""A block's rule for exploiting episodes, and that for exploring ones."""


@dataclass(frozen=True, eq=False)
class Piece:
    """One block's budget. `mass` is (E, n), and `decode` turns a solution into rules."""

    mass: Matrix
    limit: Matrix
    cap: Floats
    balance: Matrix
    supply: Floats
    decode: Callable[[Floats], Rules]


class BudgetRows:
    """The budgets of several blocks in cvxpy. `shift` is the (J·E,) mean shift per visit, and
    `spent` the total spending, both in units of B."""

    def __init__(self, pieces: Sequence[Piece], visits: Floats) -> None:
        self._pieces = pieces
        self._x = cp.Variable(sum(piece.mass.shape[1] for piece in pieces), bounds=[0, 1])
        mass: Matrix = sparse.block_diag([piece.mass for piece in pieces], format="csr")
        self.shift = (scaling(per_visit(np.ones(visits.size), visits.ravel())) @ mass) @ self._x
        self._mass, self._visits = mass, visits
        self.spent = abs(mass).sum(axis=0) @ self._x
        limit: Matrix = sparse.block_diag([piece.limit for piece in pieces], format="csr")
        balance: Matrix = sparse.block_diag([piece.balance for piece in pieces], format="csr")
        self.constraints: list[Any] = []
        if limit.shape[0]:
            self.constraints.append(limit @ self._x <= np.concatenate([p.cap for p in pieces]))
        if balance.shape[0]:
            self.constraints.append(balance @ self._x == np.concatenate([p.supply for p in pieces]))

    @property
    def rise(self) -> cp.Expression:
        """The part of `shift` that is upward."""
        each = per_visit(np.ones(self._visits.size), self._visits.ravel())
        return (scaling(each) @ self._mass.maximum(0)) @ self._x

    def rules(self) -> list[Rules]:
        """The solution, block by block."""
        cuts = np.cumsum([piece.mass.shape[1] for piece in self._pieces])[:-1]
        parts = np.split(np.asarray(self._x.value), cuts)
        return [piece.decode(part) for piece, part in zip(self._pieces, parts, strict=True)]


def scaling(factors: Floats) -> Matrix:
    """A diagonal matrix."""
    return sparse.csr_array(sparse.diags_array(np.ravel(factors)))


def tabulates(problem: Problem) -> bool:
    """Whether each path gets its own variables."""
    return problem.sees_paths and problem.lists_paths(steps=sizes.TABLE_STEPS)


def is_exact(problem: Problem) -> bool:
    """Whether `piece_for` allows every mean shift that the adversary could bring about."""
    scenario = problem.scenario
    stepwise = scenario.sight == "step" and not problem.environment.truncates
    return tabulates(problem) or stepwise or problem.budget.per_step


def piece_for(problem: Problem, streams: Traffic, route: Route) -> Piece:
    """The budget of a block with these episodes, in which `route` is greedy."""
    if problem.budget.per_step:
        return _steps(problem, streams)
    return _paths(problem, streams) if tabulates(problem) else _flow(problem, streams, route)


def _matrix(values: Floats, rows: object, columns: object, shape: tuple[int, int]) -> Matrix:
    return sparse.coo_array((values, (rows, columns)), shape=shape)


def _none(columns: int) -> tuple[Matrix, Floats]:
    return sparse.coo_array((0, columns)), np.zeros(0)


def _strength(problem: Problem) -> Floats:
    """(E,) 1 where a shift has any effect."""
    return problem.corruptible * float(problem.scenario.strength > 0)


def mixed_chances(problem: Problem, streams: Traffic) -> Floats:
    """(K,) the chance of each path over all of a block's episodes."""
    return sum((stream.share * path_chances(problem, stream) for stream in streams), np.zeros(1))


def _paths(problem: Problem, streams: Traffic) -> Piece:
    # Exploiting and exploring episodes never share a path, so one table serves both.
    steps, chances = problem.paths.steps, mixed_chances(problem, streams)
    path, step = np.nonzero(steps >= 0)
    edge = steps[path, step]
    weight = chances[path] * _strength(problem)[edge]
    n, columns = len(edge), np.arange(2 * len(edge))

    def decode(x: Floats) -> Rules:
        shifts = np.zeros(steps.shape)
        shifts[path, step] = (x[:n] - x[n:]) * (weight > 0)
        return table_rules(shifts[None])[0]

    shape = (problem.environment.n_edges, 2 * n)
    mass = _matrix(np.r_[weight, -weight], np.tile(edge, 2), columns, shape)
    limit = _matrix(np.ones(2 * n), np.tile(path, 2), columns, (len(steps), 2 * n))
    return Piece(mass, limit, np.ones(len(steps)), *_none(2 * n), decode)


def table_rules(shifts: Floats) -> list[Rules]:
    """Those of J blocks with (J, K, depth) `shifts`, rid of a solver's rounding."""
    shifts = np.where(np.abs(shifts) < 1e-11, 0.0, shifts)
    tables = shifts / np.maximum(np.abs(shifts).sum(axis=2, keepdims=True), 1.0)
    return [for_all(PathTable(table)) for table in tables]


def _steps(problem: Problem, streams: Traffic) -> Piece:
    n = problem.environment.n_edges
    weight = mean_visits(streams) * _strength(problem)
    mass = _matrix(np.r_[weight, -weight], np.tile(np.arange(n), 2), np.arange(2 * n), (n, 2 * n))

    def decode(x: Floats) -> Rules:
        return for_all(step_rule((x[:n] - x[n:]) * (weight > 0)))

    return Piece(mass, *_none(2 * n), *_none(2 * n), decode)


def step_rule(shifts: Floats) -> StepShares:
    """Shift each edge by the (E,) fraction of its own budget."""
    return StepShares(np.tile(np.clip(shifts, -1, 1), (2, 1)))


class Network:
    """A stream as a Markov chain over N nodes, with A arcs that are visited.

    A node is a state and a `side`, 1 while the episode has kept to the route. A node's mean budget
    on arrival is `fresh + inflow @ (what each arc leaves over)`.
    """

    def __init__(self, problem: Problem, stream: Stream, route: Route) -> None:
        environment = self._environment = problem.environment
        n_edges, n_states = environment.n_edges, environment.n_states
        self._problem, self.stream = problem, stream
        visits, kept = np.append(stream.visits, np.zeros(n_edges)), np.zeros(n_edges)
        if environment.is_dag:
            kept = indicator(environment, route)
            on, off = split_occupancy(environment, stream.chance, route, np.ones((2, n_edges)))
            visits = np.append(off, on - stream.avoided * kept) / (1 - stream.avoided)
        arcs = np.flatnonzero(visits > 1e-13 * np.tile(stream.visits, 2))
        self.side, self.edge = np.divmod(arcs, n_edges)
        self.visits = visits[arcs]
        places = self.side * n_states + environment.source[self.edge]
        nodes, self.node = np.unique(places, return_inverse=True)
        moves = transition_matrix(environment)[self.edge].tocoo()
        stays = (self.side * kept[self.edge]).astype(int)
        into, amounts = moves.col + n_states * stays[moves.row], moves.data * self.visits[moves.row]
        inflow = _matrix(amounts, into, moves.row, (2 * n_states, len(arcs))).tocsr()[nodes]
        start = np.roll(
            np.append(environment.start, np.zeros(n_states)), n_states * environment.is_dag
        )
        arriving = np.maximum(start[nodes] + inflow.sum(axis=1), 1e-300)
        self.fresh, self.inflow = start[nodes] / arriving, scaling(1 / arriving) @ inflow

    @cached_property
    def at(self) -> Matrix:
        """(A, N) the node that each arc leaves."""
        arcs = len(self.edge)
        return _matrix(np.ones(arcs), np.arange(arcs), self.node, (arcs, len(self.fresh)))

    @cached_property
    def carried(self) -> Matrix:
        """(N, N) such that `carried @ u = fresh - inflow @ spending`."""
        return sparse.csr_array(sparse.eye_array(len(self.fresh)) - self.inflow @ self.at)

    def rule(self, spending: Floats) -> StepShares:
        """The rule whose (A,) signed mean spending per visit is `spending`."""
        spending = spending * _strength(self._problem)[self.edge]
        left = sparse.linalg.spsolve(
            self.carried.tocsc(), self.fresh - self.inflow @ np.abs(spending)
        )
        left = np.maximum(np.atleast_1d(np.asarray(left))[self.node], 1e-9)
        shares = np.zeros((2, self._environment.n_edges))
        shares[self.side, self.edge] = np.clip(spending / left, -1, 1) * (abs(spending) > 1e-11)
        # Off a DAG there is one side, but an episode's first step still counts as on the route.
        return StepShares(shares if self._environment.is_dag else shares[[0, 0]])


def for_all(rule: Rule) -> Rules:
    return rule, rule


def by_mode(streams: Traffic, rules: Sequence[Rule]) -> Rules:
    """Each stream's rule in its place. Where all episodes are of one kind, its rule has both."""
    return rules[0], rules[len(streams) - 1]


def _flow(problem: Problem, streams: Traffic, route: Route) -> Piece:
    networks = [Network(problem, stream, route) for stream in streams]
    masses: list[Matrix] = []
    limits, balances = [], []
    for net in networks:
        arcs, same = len(net.edge), sparse.eye_array(len(net.edge))
        weight = net.stream.share * net.visits * _strength(problem)[net.edge]
        mass: Matrix = _matrix(
            weight, net.edge, np.arange(arcs), (problem.environment.n_edges, arcs)
        )
        masses += [mass, -mass, sparse.coo_array((mass.shape[0], len(net.fresh)))]
        limits.append(sparse.hstack([same, same, -net.at]))
        balances.append(sparse.hstack([net.inflow, net.inflow, net.carried]))

    def decode(x: Floats) -> Rules:
        parts = np.split(x, np.cumsum([mass.shape[1] for mass in masses]))
        rules = [net.rule(parts[3 * i] - parts[3 * i + 1]) for i, net in enumerate(networks)]
        return by_mode(streams, rules)

    limit: Matrix = sparse.block_diag(limits)
    return Piece(
        sparse.coo_array(sparse.hstack(masses)),
        limit,
        np.zeros(limit.shape[0]),
        sparse.coo_array(sparse.block_diag(balances)),
        np.concatenate([net.fresh for net in networks]),
        decode,
    )


def budget_over(
    problem: Problem, traffic: Sequence[Traffic], routes: Sequence[Route], visits: Floats
) -> BudgetRows:
    """The budget of blocks with this `traffic` and these greedy `routes`."""
    keys = [(id(streams), route) for streams, route in zip(traffic, routes, strict=True)]
    distinct = dict(zip(keys, traffic, strict=True))
    pieces = {key: piece_for(problem, streams, key[1]) for key, streams in distinct.items()}
    return BudgetRows([pieces[key] for key in keys], visits)
