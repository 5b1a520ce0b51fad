"""The `defend` command: which way of exploring best resists an attacker who knows it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...models.clock import Progress
from ...models.errors import InputError, OutOfTime
from ...models.plans.plan import idle_plan
from ...models.readers import Source
from ...models.scenario import Scenario
from ...simulator.trials import run_trials
from ..defence.explorations import Exploration, first_explorations, neighbours
from ..defence.fresh_attack import FreshAttack, fresh_attack
from ..evaluation.certificate import Certificate
from ..evaluation.certifying import certificate_for
from ..evaluation.intervals import mean_interval
from ..evaluation.learning import Learning
from ..evaluation.measures import regrets_of
from ..evaluation.streams import REPORTING
from ..evaluation.validation import LUCK_NOTE, exceeds
from ..intake import make_request
from ..lanes import in_lanes
from ..request import Request
from ..views import Interval, Result, RouteView, tidy, view_route
from .calls import DefendCall, takes
from .options import DefendOptions, DefendSolveOptions

RECHECK = 10
"""How many times the effort the second attack gets."""

_NEIGHBOURS = 4
_SURVEY_THRIFT, _LEAST_SURVEY_TRIALS = 4, 200
_COST_SLACK = 1.05
_WORTHWHILE = 0.05
"""The share of the damage that a change must remove to count as help."""


@dataclass(frozen=True)
class Defence:
    """One candidate, and how it fares.

    `cost` is the true reward that a mean episode of clean training earns less than the optimal
    policy would; it and `no_attack_damage` are simulated. `recheck` is a second attack, with ten
    times the effort and fresh draws. `damage` is the worse of the simulated damages. A candidate
    that is rechecked is also `certified`.
    """

    name: str
    settings: Exploration
    cost: float
    cost_interval: Interval
    no_attack_damage: float
    damage: float
    damage_interval: Interval
    bound: float | None
    attack: FreshAttack
    recheck: FreshAttack | None = None
    certified: Certificate | None = None


@dataclass(frozen=True)
class DefendResult(Result, command="defend"):
    """The `candidates`, of which the first is the `given` victim.

    `recommended` is the one to use at a cost of at most `max_cost`, or None if all cost more.
    `helps` says whether it clearly suffers less than the given victim after both were rechecked.
    The gain is certified if no attack on it can do as much as the one found on the given victim.
    The rechecks are simulated `trials` times, and all else `first_trials` times.
    """

    helps: bool
    gain_certified: bool
    verdict: str
    recommended: Defence | None
    given: Defence
    candidates: tuple[Defence, ...]
    max_cost: float
    effort: float
    optimal: RouteView
    learning: Learning | None
    notes: tuple[str, ...]
    scenario: Scenario
    seed: int
    trials: int
    first_trials: int
    seconds: float


@takes(DefendCall)
def defend(
    environment: Source, *, progress: Progress | None = None, **options: Any
) -> DefendResult:
    """Attack each candidate afresh and with equal effort, and recommend one within a cost.

    `options` are those of the command line, as keywords. `time_limit` covers all the attacks
    together, and is 100 s by default.
    """
    own, solve = DefendOptions.take(options), DefendSolveOptions.take(options)
    request = make_request(environment, options | vars(solve), progress=progress, modelled=True)
    if not request.run.trials:
        raise InputError("--trials is 0, but defend compares simulated damage; give at least 1.")
    with request.clock.catching_interrupt():
        return _defend(replace(request, effort=own.effort), own.max_cost)


def _defend(request: Request, max_cost: float | None) -> DefendResult:
    problem, clock = request.problem, request.clock
    first = first_explorations(problem)
    survey = _Survey(request, len(first) + _NEIGHBOURS)
    survey.add(first)
    if max_cost is None:
        cost = survey.found[0].cost
        max_cost = tidy(max(cost, cost * _COST_SLACK))
    start = _leader(survey.found, max_cost) or min(survey.found, key=lambda d: d.cost)
    survey.add({f"{start.name}, {name}": e for name, e in neighbours(start.settings).items()})

    found, leader = survey.found, _leader(survey.found, max_cost)
    # The given victim is rechecked too, or a strong attack would be compared with a weak one.
    places = list(dict.fromkeys([found.index(leader), 0])) if leader else []
    rechecks = in_lanes(request, [partial(_rechecked, found[place]) for place in places], 1.0)
    for place, defence in zip(places, rechecks, strict=True):
        found[place] = defence
    given, leader = found[0], found[places[0]] if leader else None
    helps = bool(leader and leader.recheck and given.recheck and _beats(leader, given))
    ceiling = leader.certified.damage if helps and leader and leader.certified else None
    certain = ceiling is not None and ceiling < given.damage_interval[0]
    recommended = given if not helps and given.cost <= max_cost else leader
    return DefendResult(
        helps=helps,
        gain_certified=certain,
        verdict=_verdict(found, recommended, helps, max_cost),
        recommended=recommended,
        given=given,
        candidates=tuple(found),
        max_cost=max_cost,
        effort=request.effort,
        optimal=view_route(problem, problem.optimal_route),
        learning=request.learning,
        notes=tuple(_notes(request, survey, helps, certain)),
        scenario=problem.scenario,
        seed=request.run.seed,
        trials=request.run.trials,
        first_trials=survey_trials(request.run.trials),
        seconds=round(clock.elapsed, 3),
    )


class _Survey:
    """Assesses up to `count` candidates, each with the same effort and draws."""

    def __init__(self, request: Request, count: int) -> None:
        run = replace(request.run, trials=survey_trials(request.run.trials))
        self._request, self._count = replace(request.part(0.7), run=run), count
        self._met: list[Exploration] = []
        self.found: list[Defence] = []

    @property
    def skipped(self) -> int:
        return len(self._met) - len(self.found)

    def add(self, explorations: dict[str, Exploration]) -> None:
        jobs, to_come = [], self._count - len(self._met)
        for name, settings in explorations.items():
            if settings not in self._met:
                self._met.append(settings)
                jobs.append(partial(self._assessed, name, settings, len(self._met)))
        request = self._request.part(len(jobs) / max(to_come, len(jobs), 1))
        self.found += filter(None, in_lanes(request, jobs, 1.0))

    def _assessed(
        self, name: str, settings: Exploration, number: int, request: Request
    ) -> Defence | None:
        if number > 1 and request.clock.expired():
            return None
        request.clock.say(f"Attacking candidate {number} of up to {self._count}: {name}")
        victim = settings.victim(request.problem)
        try:
            return _assess(replace(request, problem=victim), name, settings)
        except OutOfTime:
            if number == 1:  # With no given victim, there is nothing to compare with.
                raise
            return None


def survey_trials(trials: int) -> int:
    """Those of each first attack. It only ranks the candidates; the rechecks get them all."""
    return max(trials // _SURVEY_THRIFT, min(trials, _LEAST_SURVEY_TRIALS))


def _assess(request: Request, name: str, settings: Exploration) -> Defence:
    problem, run = request.problem, request.run
    idle, clock = idle_plan(problem), request.clock.part(0.2)
    clean = run_trials(idle, run.trials, run.seed, stream=REPORTING, clock=clock)
    costs = regrets_of(problem, clean) / problem.scenario.length
    attack = fresh_attack(request, tight=False)
    damage, interval = _worst([attack])
    cost = tidy(costs.mean())
    low, high = mean_interval(costs, min(0.0, costs.min()), costs.max())
    no_attack = tidy(clean.damage.mean())
    return Defence(
        name, settings, cost, (low, high), no_attack, damage, interval, attack.bound, attack
    )


def _rechecked(defence: Defence, request: Request) -> Defence:
    if request.clock.expired():
        return defence
    request.clock.say(f"Attacking again with {RECHECK} times the effort: {defence.name}")
    again = replace(
        request,
        problem=defence.settings.victim(request.problem),
        run=replace(request.run, seed=request.run.seed + 1),
        effort=RECHECK * request.effort,
    )
    certified = certificate_for(again.on(again.clock.attempt(0.2)))
    try:
        recheck = fresh_attack(again, tight=True)
    except OutOfTime:
        return defence
    damage, interval = _worst([defence.attack, recheck])
    bound = defence.bound and min(defence.bound, recheck.bound or 0.0)
    checked = replace(defence, damage=damage, damage_interval=interval, bound=bound)
    return replace(checked, recheck=recheck, certified=certified)


def _worst(attacks: list[FreshAttack]) -> tuple[float, Interval]:
    return max((a.damage or 0.0, a.damage_interval or (0.0, 0.0)) for a in attacks)


def _leader(found: list[Defence], max_cost: float) -> Defence | None:
    """Within the cost: the cheapest of those whose damage is level with the least."""
    within = [defence for defence in found if defence.cost <= max_cost]
    if not within:
        return None
    least = min(within, key=lambda defence: defence.damage)
    level = [defence for defence in within if defence.damage <= least.damage_interval[1]]
    return min(level, key=lambda defence: defence.cost)


def _beats(defence: Defence, other: Defence) -> bool:
    apart = defence.damage_interval[1] < other.damage_interval[0]
    return apart and defence.damage < (1 - _WORTHWHILE) * other.damage


def _verdict(found: list[Defence], chosen: Defence | None, helps: bool, max_cost: float) -> str:
    given, within = found[0], f"a cost of {max_cost:.3g} an episode"
    if chosen is None:
        cheapest = min(defence.cost for defence in found)
        return f"No schedule that was tried is within {within}; the cheapest costs {cheapest:.3g}."
    if helps:
        return (
            f"Within {within}, {chosen.name!r} lowers the worst damage found from "
            f"{given.damage:.3g} to {chosen.damage:.3g}, and costs {chosen.cost:.3g} where the "
            f"given victim costs {given.cost:.3g}."
        )
    if chosen is given:
        return (
            f"No schedule helps: within {within}, none that was tried suffers clearly less than "
            f"the given victim's {given.damage:.3g}. Keep it."
        )
    return (
        f"No schedule helps within {within}, which the given victim exceeds. There {chosen.name!r} "
        f"suffers least: {chosen.damage:.3g}, against the given victim's {given.damage:.3g}."
    )


def _notes(request: Request, survey: _Survey, helps: bool, certain: bool) -> list[str]:
    notes = request.notes()
    if certain:
        notes.append(
            "The gain is certified: at 95% confidence, no attack on the recommended victim does as "
            "much as the one found on the given victim."
        )
    elif helps:
        notes.append(
            "The gain is measured against the attacks that were found. It is not certified: a "
            "stronger attack is not ruled out."
        )
    if request.clock.ran_out:
        cause = "An interrupt" if request.clock.interrupted else "--time-limit"
        notes.append(f"{cause} cut some attacks short, so their damage may be too low.")
    if survey.skipped:
        notes.append(f"{survey.skipped} candidates were left out for lack of time.")
    if any(defence.settings.explore in ("softmax", "ucb") for defence in survey.found):
        notes.append("Planned damage for softmax and UCB rests on rates measured in simulation.")
    if any(
        exceeds(request.problem, d.damage_interval, d.bound)
        for d in survey.found
        if d.bound is not None
    ):
        notes.append(f"Some simulated damage is above its mean-field bound. {LUCK_NOTE}")
    return notes
