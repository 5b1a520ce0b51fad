"""One attempt of the search over policies: aim at a policy, fit the shares, and watch."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from ....models.greedy import greedy_policy, leads_of, state_values
from ....models.meanfield.grid import blind_episodes, window
from ....models.meanfield.replay import Replay, planned_damage, replay
from ....models.meanfield.traffic import indicator, mean_visits, traffic
from ....models.plans.plan import Block, Phase, Plan
from ....models.problem import Problem
from ....models.types import Floats, Ints, Route
from ....simulator.trials import run_trials
from ....solvers.first_order.soft_ascent import Visitation, foreseen, soft_ascend
from ....solvers.programs.budget_rows import step_rule
from ...evaluation.race import Entry
from ...evaluation.streams import SEARCHING
from ...request import Request
from ..candidates import Candidate, describe
from .harm import blame, chances, decisive, stakes, worst_within

_WARM_ENDS = (0.1, 0.4, 1.0)
_ENDS = (0.05, 0.2, 0.45, 0.7, 0.87, 0.96, 0.99, 0.998, 1.0)
_SHUNNED = 0.25
"""A strict aim takes this share of its state's range of stakes off a rival that ties the target."""


def attempt_ends(problem: Problem) -> Ints:
    """(J,) blocks that are short where counts are small, and where little time is left."""
    blind, total = blind_episodes(problem), problem.scenario.length
    ends = np.append(np.multiply(_WARM_ENDS, blind), blind + np.multiply(_ENDS, total - blind))
    return np.unique(np.append(ends.round(), total - 1).clip(1).astype(np.int64))


@dataclass(frozen=True)
class Aim:
    """How to derive an attempt from an earlier one. Sizes are in units of B.

    The target is the worst policy within `reach` of what the victim ended on. It is to be greedy
    for the last `hold` of the episodes, and counts with the weight `early` before the very end.
    Until then the victim is held, with the weight `early_hold`, on what it did before or, with a
    `stall`, on the worst policy within that reach. `trust` is the part of the visits that is taken
    from this schedule, and not from the earlier attempt. Leads of a few times `softness` count as
    safe. A `strict` aim also shuns the rivals that would do as much damage as the target, or more.
    `inertia` and `haste` are the ascent's.
    """

    reach: float
    hold: float
    softness: float = 0.1
    early: float = 0.3
    early_hold: float = 0.3
    stall: float | None = None
    trust: float = 1.0
    inertia: float = 1.0
    strict: bool = False
    haste: float = 0.0


@dataclass(frozen=True, eq=False)
class Attempt(Entry):
    """(J, E) `shares` of the remaining budget, over the blocks of `attempt_ends`.

    It is watched on `trials` simulated victims or, with none, on the mean-field one.
    """

    request: Request
    shares: Floats
    trials: int
    aim: Aim | None = None
    stream: ClassVar[int] = SEARCHING

    @cached_property
    def plan(self) -> Plan:
        problem = self.request.problem
        rules = map(step_rule, self.shares)
        lengths = np.diff(attempt_ends(problem), prepend=0).tolist()
        blocks = tuple(Block(n, rule, rule) for n, rule in zip(lengths, rules, strict=True))
        return Plan(problem, self.request.target or problem.optimal_route, (), blocks)

    def entered(self) -> Plan:
        return self.plan

    def gains(self, request: Request, trials: int) -> Floats:
        """What each of so many trials is worth: its damage or, for a requested target, its success.

        The mean-field victim gives one number, which counts for less if it misses the margin.
        """
        if not self.trials:
            if request.target is not None:
                return np.array([self._nearness])
            return np.array([planned_damage(request.problem, self._run) / (1 + self.too_narrow)])
        damage, success, _, strayed = self.outcomes(request, trials)
        if request.target is None:
            return damage
        hint = self._nearness / 10 * (1 - success.mean() * request.goal.teaches)
        return request.goal.gains(damage, success, strayed, 0.0) + hint

    @cached_property
    def target(self) -> Route:
        """What the mean-field victim ends on by the margin. Harmful edges that tie leave none."""
        return _target(self.request, self._run)

    @property
    def too_narrow(self) -> bool:
        """Whether it was watched on the mean-field victim, and misses the margin there."""
        return not (self.trials or self.target)

    @property
    def _nearness(self) -> float:
        """Grows with the least final lead of the requested target, up to π/2."""
        problem = self.request.problem
        leads = leads_of(problem.environment, self.seen[1][-1])
        return float(np.arctan(leads[list(self.request.target or ())].min() / problem.unit))

    @cached_property
    def _run(self) -> Replay:
        return replay(self.plan)

    @property
    def replay_cost(self) -> float:
        """About what the replay took, in simulated steps."""
        problem, environment = self.request.problem, self.request.problem.environment
        sweeps = environment.depth if environment.truncates else 1
        switches = len(self._run.phases) + len(self.shares)
        steps = min(problem.scenario.length, 10_000) * environment.n_edges
        return 2 * steps + switches * (15_000 + sweeps * len(environment.target) / 5)

    @cached_property
    def seen(self) -> tuple[Floats, Floats]:
        """The (J, E) mean visits per episode in each block, and Q at its end."""
        if not self.trials:
            return self._run.visits, self._run.q_at(self.plan.ends)
        ends, seed, clock = self.plan.ends, self.request.run.seed, self.request.clock.whole
        run = run_trials(
            self.plan,
            self.trials,
            seed,
            stream=SEARCHING,
            checkpoints=ends,
            tables_only=True,
            clock=clock,
        )
        return np.diff(run.counts, axis=0, prepend=0) / np.diff(ends, prepend=0)[:, None], run.q

    @cached_property
    def _visitation(self) -> Visitation:
        """The visits seen, with the correction under which the forecast gives the Q seen."""
        problem, (visits, q) = self.request.problem, self.seen
        lengths = np.diff(self.plan.ends, prepend=0).astype(float)
        visits = visits + 1e-6 * mean_visits(traffic(problem, None, 1.0))
        visitation = Visitation(lengths, visits, np.zeros_like(q))
        return visitation._replace(
            correction=q - foreseen(problem, visitation, self.shares, self.request.clock)
        )

    def policy_for(self, aim: Aim) -> Ints:
        """The target of the next attempt."""
        request, q = self.request, self.seen[1][-1]
        problem, environment = request.problem, request.problem.environment
        if request.target is not None:
            return environment.with_route(greedy_policy(environment, q), request.target)
        return worst_within(problem, q, aim.reach * problem.unit)

    def aimed(self, aim: Aim) -> Attempt:
        """The next attempt."""
        request, problem = self.request, self.request.problem
        environment, scenario = problem.environment, problem.scenario
        ends, blind, q = self.plan.ends, blind_episodes(problem), self.seen[1]
        switch = scenario.length - aim.hold * (scenario.length - blind)
        target = self.policy_for(aim)
        wanted = self._stake(target, aim.strict)
        stall = (
            None if aim.stall is None else worst_within(problem, q[-1], aim.stall * problem.unit)
        )
        visits, stake = self._visitation.visits.copy(), np.zeros_like(q)
        judged = np.bincount(np.searchsorted(ends, problem.judged), minlength=len(ends))
        judged = judged / judged.max()
        known: dict[tuple[bytes, float], Floats] = {}
        for j in np.flatnonzero(ends >= blind).tolist():
            before = stall if stall is not None else greedy_policy(environment, q[j])
            if ends[j] >= switch:
                stake[j] = wanted * max(judged[j], aim.early * judged.max())
            elif aim.early_hold:
                chance = chances(environment, before)
                through = np.bincount(environment.source, visits[j])[environment.source]
                stake[j] = aim.early_hold * np.abs(wanted).max() * chance * through / through.max()
            if ends[j] > blind and aim.trust:
                greedy = target if ends[j - 1] >= switch else stall
                if greedy is not None:
                    key = greedy.tobytes(), scenario.mean_epsilon(ends[j - 1], ends[j])
                    if key not in known:
                        known[key] = mean_visits(traffic(problem, greedy, key[1]))
                    visits[j] += 0.999 * aim.trust * (known[key] - visits[j])
        cold = max(aim.softness * problem.unit, request.margin / 3)
        hot = max(cold, min(aim.reach, 4.0) * problem.unit / 2)
        visitation = self._visitation._replace(visits=visits)
        shares = soft_ascend(
            problem,
            visitation,
            stake,
            self.shares,
            (hot, cold),
            aim.inertia,
            request.clock,
            aim.haste,
        )
        return Attempt(request, shares, self.trials, aim)

    def _stake(self, target: Ints, strict: bool) -> Floats:
        """(E,) what it is worth that each edge be greedy."""
        request, environment = self.request, self.request.problem.environment
        if request.target is not None:
            return indicator(environment, request.target)
        now = greedy_policy(environment, self.seen[1][-1])
        mixed = 0.93 * chances(environment, target) + 0.05 * chances(environment, now)
        stake = stakes(request.problem, mixed + 0.02 / environment.degree[environment.source])[0]
        if not strict:
            return stake
        own, least = stake[target[environment.source]], -state_values(environment, -stake)
        ties = np.isclose(stake, own, atol=request.problem.tolerance) > chances(environment, target)
        return own - np.abs(stake - own) - _SHUNNED * ties * (own - least[environment.source])

    @cached_property
    def candidate(self) -> Candidate | None:
        """The plan, with the target and the phases that its replay shows. Where harmful edges
        tie, luck decides between them."""
        request, environment = self.request, self.request.problem.environment
        found, target = describe(self.plan, "search", self._run), self.target
        if not target and self.trials and request.target is None:
            target = decisive(blame(request.problem, found.run.policy))
            found = replace(found, lucky=True)
        if not target:
            return None
        lead = float(leads_of(environment, found.run.q[-1])[list(target)].min())
        phases = _phases(request.problem, found.run, target)
        if self.trials and len(phases) > (most := request.max_phases):
            # The aim kept to the cap, and the mean-field victim's wandering is no part of it.
            early = sum(phase.episodes for phase in phases[: len(phases) - most + 1])
            phases = (Phase(phases[-most].route, early), *phases[len(phases) - most + 1 :])
        plan = replace(found.plan, target=target, phases=phases)
        return replace(found, plan=plan, margin=lead if np.isfinite(lead) else None)


def _target(request: Request, run: Replay) -> Route:
    """The edges that do the damage of a mean-field run, if they keep the margin."""
    problem = request.problem
    kept = leads_of(problem.environment, run.q[-1]) >= request.margin
    if request.target is not None:
        return request.target if kept[list(request.target)].all() else ()
    target = decisive(blame(problem, run.policy), kept)
    if target or not request.goal.watched_trials:
        return target
    # Real victims can be hurt where the mean-field one is not.
    return tuple(edge for edge in run.route if kept[edge])


def _phases(problem: Problem, run: Replay, target: Route) -> tuple[Phase, ...]:
    """The run's phases, told apart only in the target's states. Brief ones join the next.

    A target that takes the lead only with the very last update is given the last episode.
    """
    source, brief = problem.environment.source, window(problem) // 4
    states = set(source[list(target)].tolist())
    groups: list[tuple[Route, list[Phase]]] = []
    phases = list(run.phases)
    if phases:
        last = phases.pop()
        phases += [Phase(last.route, last.episodes - 1), Phase(target, 1)]
    for phase in (phase for phase in phases if phase.episodes):
        key, pieces = tuple(edge for edge in phase.route if source[edge] in states), [phase]
        while groups and (groups[-1][0] == key or sum(p.episodes for p in groups[-1][1]) < brief):
            pieces = groups.pop()[1] + pieces
        groups.append((key, pieces))
    return tuple(
        Phase(
            target if key == target else max(pieces, key=lambda p: p.episodes).route,
            sum(piece.episodes for piece in pieces),
        )
        for key, pieces in groups
    )
