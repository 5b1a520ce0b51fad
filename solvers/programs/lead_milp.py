"""The MILP that asks whether given edges can lead a Q-learner at a given moment of a `Course`.

Its variables, for each block and in units of B, are the mean shifts c, which `budget_rows` limits,
the course's x and u, and a binary z for each edge, which is 1 on the maximiser of its state. With
the ranges M of `lead_ranges`, and for edges a and b of one state,

    u ≥ g[a] + x[a],        u ≤ g[a] + x[a] + Σ z[b]·M[b, a],        Σ z = 1,

so u is the maximum exactly. The course's leaders and the edges in question have z = 1. The MILP is
exact on its blocks, with a budget that is wider by an allowance for their error.

With z fractional, those rows let u rise for nothing. So let x⁺ ≥ max(x, 0) follow the same
dynamics from the upward shifts alone, and let H = g + h, where h is the most that x can be. Then

    u ≤ Σ H[b]·y[b],        y ≤ z,        h·y ≤ x⁺,

over the edges with H > 0, and that sum is what x⁺ bootstraps from.

The objective is the *handicap*: how much could be taken off the edges in question, in every lead
that is asked for, with those leads still kept. The answer is no if it must be negative. Unlike the
last lead, it is not capped by the tie at a switch, so its prices show where to branch.

`lead_dual` refutes most questions before the program is even built. The others differ only in
bounds and in two columns. So it is kept alive in HiGHS, and branching on z starts each relaxation
from the last basis. Only a bound that `checked_lp` has worked out closes a branch.
"""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...models.clock import Work
from ...models.greedy import greedy_policy, state_values
from ...models.meanfield.course import Course
from ...models.meanfield.traffic import indicator
from ...models.types import Flags, Floats, Ints, Route
from ..backend import Backend
from ..bounds.lead_dual import Question, least_bound
from ..bounds.lead_ranges import lead_ranges, path_budget
from ..libraries import cp
from .budget_rows import Matrix, budget_over, scaling
from .checked_lp import CheckedLp, Relaxed
from .schedule_lp import Response, pick, response

TIE = 1e-6
"""In units of B: an edge that trails by less counts as leading. It is far above any rounding."""
_LACK_PRICE = 100.0
"""For each step of depth, what it costs to break the caps on u. It is above all that doing so can
gain where the course can be kept, and makes every relaxation feasible, so that it has a bound."""
_LEAST_PRICE = 1e-7
"""An excess that costs nothing is still branched on, last."""
_DIVE_EVERY = 12
"""Nodes between two tries of the maximisers that the relaxation suggests."""
_QUESTION_WORK, _RANGES_WORK, _BUILD_WORK, _PIVOT_WORK, _SOLVE_PIVOTS = 200, 300, 2e4, 0.95, 15
"""The work of posing a question, of the ranges for each block, of compiling, and of a pivot for
each √rows; and the pivots that a solve costs to set up."""
_STEP_WORK = 0.003
"""That of a step of `lead_dual`, for each block and each step of a path."""


class Verdict(Enum):
    POSSIBLE = "possible"
    IMPOSSIBLE = "impossible"
    OPEN = "open"


@dataclass(frozen=True, eq=False)
class Answer:
    """Where it is possible, `policies` holds the (J, S) maximisers of an example at the block
    `ends`, and `handicap` that which it bears, in units of B."""

    verdict: Verdict
    ends: Ints | None = None
    policies: Ints | None = None
    handicap: float = 0.0

    def expected(self, episode: int) -> Ints:
        """The example's policy at the block end nearest to `episode`."""
        assert self.ends is not None and self.policies is not None
        return self.policies[np.abs(self.ends - episode).argmin()]


class _Model(NamedTuple):
    """The relaxation, its variables' columns, the first of the rows u ≥ g + x, and which
    rows cap each u."""

    lp: CheckedLp
    x: Ints
    u: Ints
    z: Ints
    handicap: int
    one: int
    waivers: Ints
    floors: int
    caps: Matrix


class LeadProgram:
    """The MILP of one course, for an adversary with (1 + `allowance`)·B."""

    def __init__(self, course: Course, allowance: float, backend: Backend, work: Work) -> None:
        self.course, self._strength = course, 1 + allowance
        self._backend, self._work = backend, work
        self._environment = environment = course.problem.environment
        # No estimate departs by more than the budget of each step to come.
        self._far = self._strength * environment.depth + 1
        self._budget = path_budget(course, self._strength)
        self._ranges = lead_ranges(course, self._budget)
        work.spend(_RANGES_WORK * len(course.ends))
        place = np.arange(self._ranges.leads.shape[2])
        self._siblings = environment.first_edge[environment.source][:, None] + place
        self._rivals = (place < environment.degree[environment.source][:, None]) & (
            self._siblings != np.arange(environment.n_edges)[:, None]
        )
        self._widest = np.where(self._rivals, self._ranges.leads, np.inf).min(axis=2)
        self._contends = self._widest >= -TIE
        self._refutations: list[list[Floats]] = [[] for _ in course.ends]

    def ask(
        self, moment: int, edges: Route, margin: float, nodes: float, handicap: float = 0.0
    ) -> Answer:
        """Whether `edges` can all lead by `margin`·B at `moment`, the course being kept until then.

        The answer is open if it takes more than `nodes` relaxations, or the work or time ends. A
        `handicap` asks for more than the proof needs.
        """
        self._work.spend(_QUESTION_WORK)
        block, source = self.course.block_at(moment), self._environment.source
        leaders = self.course.leaders.copy()
        leaders[block:] = -1
        leaders[block, source[list(edges)]] = edges
        allowed = self._only(self._contends, leaders)
        rows, states = np.nonzero(leaders >= 0)
        held = self._contends[rows, leaders[rows, states]].all()
        if not held or (self._widest[block, list(edges)] < margin - TIE).any():
            return Answer(Verdict.IMPOSSIBLE)
        if not self._work.goes_on(self._backend.clock):
            return Answer(Verdict.OPEN)
        question = Question(leaders[: block + 1], allowed[: block + 1], self.course.gaps, margin)
        if not handicap and self._refutes_at_once(question):
            return Answer(Verdict.IMPOSSIBLE)
        if not nodes:
            return Answer(Verdict.OPEN)
        self._pose(leaders, block, edges, margin)
        model = self._model
        model.lp.cap(model.z, allowed.ravel() * 1.0)
        # The ranges after this moment suppose that the course went on, so they must not bind.
        model.lp.cap(model.waivers, 4 * self._far * (np.arange(len(leaders)) > block))
        earlier = () if handicap else self._refutations[block]
        if any(model.lp.bound(prices, model.handicap) < -TIE for prices in earlier):
            return Answer(Verdict.IMPOSSIBLE)
        return self._branch(allowed, block, handicap - TIE, nodes)

    def _refutes_at_once(self, question: Question) -> bool:
        least, steps = least_bound(self.course, self._ranges, self._budget, question, -TIE)
        size = len(question.allowed) * (self._budget.steps.size + 3 * self._environment.n_edges)
        self._work.spend(_STEP_WORK * steps * size)
        return least < -TIE

    def _pose(self, leaders: Ints, block: int, edges: Route, margin: float) -> None:
        """Put the handicap and the margin into the rows u ≥ g + x."""
        model, environment = self._model, self._environment
        asked, leader = indicator(environment, edges), leaders[:, environment.source]
        handicap = np.where(leader >= 0, asked[leader] - asked, 0.0)
        final = margin * handicap * (np.arange(len(leaders)) == block)[:, None]
        for column, entries in ((model.handicap, handicap), (model.one, final)):
            coefficients = np.zeros(model.lp.n_rows)
            coefficients[model.floors : model.floors + entries.size] = entries.ravel()
            model.lp.enter(column, coefficients)

    def _only(self, allowed: Flags, chosen: Ints) -> Flags:
        """The (J, E) `allowed` maximisers, less the rivals of the (J, S) `chosen` ones."""
        wanted = chosen[:, self._environment.source]
        return allowed & ((wanted < 0) | (wanted == np.arange(allowed.shape[1])))

    def _branch(self, root: Flags, block: int, wanted: float, nodes: float) -> Answer:
        """Depth first, on the state whose value most exceeds its maximum, weighed by its price."""
        pending, count, failed = [root], 0, False
        while pending:
            if count >= nodes or not self._work.goes_on(self._backend.clock):
                return Answer(Verdict.OPEN)
            allowed, count = pending.pop(), count + 1
            if (found := self._relax(allowed, wanted)).bound < wanted:
                if count == 1:
                    self._refutations[block].append(found.prices)
                continue
            if found.values is None:
                failed = True
                continue
            q, worth = self._read(found, allowed)
            worth[block + 1 :] = 0.0
            policies = np.array([greedy_policy(self._environment, row) for row in q])
            if worth.any() and count % _DIVE_EVERY == 1:
                guess = np.where(np.arange(len(q))[:, None] <= block, policies, -1)
                dive = self._relax(self._only(allowed, guess), wanted)
                if dive.values is not None and dive.bound >= wanted:
                    return Answer(Verdict.POSSIBLE, self.course.ends, policies, dive.bound)
            if not worth.any():
                return Answer(Verdict.POSSIBLE, self.course.ends, policies, found.bound)
            j, state = np.unravel_index(worth.argmax(), worth.shape)
            edges = [edge for edge in self._environment.edges_of(int(state)) if allowed[j, edge]]
            for edge in sorted(edges, key=q[j].__getitem__):
                pending.append(child := allowed.copy())
                child[j, edges] = np.array(edges) == edge
        return Answer(Verdict.OPEN if failed else Verdict.IMPOSSIBLE)

    def _read(self, found: Relaxed, allowed: Flags) -> tuple[Floats, Floats]:
        """The (J, E) Q of the allowed maximisers, and the (J, S) worth of deciding each state."""
        model, environment = self._model, self._environment
        assert found.values is not None
        q = self.course.gaps + found.values[model.x].reshape(allowed.shape)
        q, value = np.where(allowed, q, -np.inf), found.values[model.u].reshape(len(q), -1)
        excess = value - np.array([state_values(environment, row) for row in q])
        price = (model.caps @ found.prices).reshape(value.shape)
        undecided = allowed @ np.eye(environment.n_states)[environment.source] > 1
        return q, np.where(undecided & (excess > TIE), excess * (price + _LEAST_PRICE), 0.0)

    def _relax(self, allowed: Flags, wanted: float) -> Relaxed:
        lp = self._model.lp
        lp.cap(self._model.z, allowed.ravel() * 1.0)
        found = lp.solve(self._backend, wanted)
        self._work.spend(_PIVOT_WORK * (found.pivots + _SOLVE_PIVOTS) * lp.n_rows**0.5)
        return found

    @cached_property
    def _model(self) -> _Model:
        course, environment = self.course, self._environment
        self._work.spend(_BUILD_WORK)
        routes = [course.route_in(begin) for begin in [0, *course.ends[:-1].tolist()]]
        budget = budget_over(course.problem, course.traffic, routes, course.visits)
        learner = response(environment, course.trajectory)
        (blocks, n_edges), size = course.visits.shape, course.visits.size
        acting = np.tile(environment.degree > 0, blocks)
        far = self._far
        x, z = cp.Variable(size, bounds=[-far, far]), cp.Variable(size, boolean=True)
        u = cp.Variable(len(acting), bounds=[-far * acting, far * acting])
        handicap, lack = cp.Variable(bounds=[-far, far]), cp.Variable(bounds=[0, 4 * far])
        one, waivers = cp.Variable(bounds=[1, 1]), cp.Variable(blocks, bounds=[0, 4 * far])
        slack = lack + pick(np.arange(u.size) // environment.n_states, blocks) @ waivers
        state = (np.arange(blocks)[:, None] * environment.n_states + environment.source).ravel()
        owner, capped = pick(state, u.size), np.flatnonzero(self._contends)
        j, b, i = np.nonzero(self._contends[:, :, None] & self._rivals)
        places = j * n_edges + self._siblings[b, i], j * n_edges + b
        room = sparse.csr_array((self._ranges.leads[j, b, i], places), shape=(size, size))
        counts = (np.diff(course.ends, prepend=0)[:, None] * course.visits).ravel()
        summed = pick(np.arange(size) % n_edges, n_edges).T @ scaling(counts)
        spent = summed @ (2 * budget.rise - budget.shift)
        trail, gaps = owner @ u - x, course.gaps.ravel()
        rows: list[Any] = [
            learner.change @ x - learner.bootstrap @ u
            == cp.multiply(self._strength * learner.gain, budget.shift),
            sparse.csr_array(owner.T)[np.flatnonzero(acting)] @ z == 1,
            *budget.constraints,
            *course.problem.budget.rows(spent, course.problem.unit),
            *self._paid_rows(learner, budget.rise, u, z, slack),
            gaps <= trail,
            trail[capped] - room[capped] @ z <= gaps[capped] + slack[state[capped]],
        ]
        lp = CheckedLp(cp.Problem(cp.Maximize(handicap - _LACK_PRICE * far * lack + 0 * one), rows))
        at, floors = lp.columns_of, lp.n_rows - len(capped) - size
        single = int(at(handicap)[0]), int(at(one)[0])
        return _Model(lp, at(x), at(u), at(z), *single, at(waivers), floors, lp.capping(at(u)))

    def _paid_rows(
        self, learner: Response, rise: cp.Expression, u: cp.Variable, z: cp.Variable, slack: Any
    ) -> list[Any]:
        """The rows by which a value rises only as far as some edge's rise has been paid for."""
        environment, (blocks, n_edges) = self._environment, self._contends.shape
        inner = np.tile(environment.source > 0, blocks)  # Nothing bootstraps from the start.
        highest = (self.course.gaps + self._ranges.rises).ravel()
        edges = np.flatnonzero(inner & self._contends.ravel() & (highest > 0))
        if not len(edges):
            return []
        kept = np.flatnonzero(inner)
        risen = cp.Variable(len(kept), bounds=[0, self._far])
        y = cp.Variable(len(edges), bounds=[0, 1])
        state = edges // n_edges * environment.n_states + environment.source[edges % n_edges]
        lifts = sparse.csr_array(pick(state, u.size).T @ scaling(highest[edges]))
        states = np.unique(state)
        return [
            learner.change[kept][:, kept] @ risen - (learner.bootstrap[kept] @ lifts) @ y
            == cp.multiply(self._strength * learner.gain[kept], rise[kept]),
            y <= z[edges],
            cp.multiply(self._ranges.rises.ravel()[edges], y)
            <= risen[np.searchsorted(kept, edges)],
            u[states] <= lifts[states] @ y + slack[states],
        ]
