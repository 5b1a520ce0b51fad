"""Plans against softmax and UCB victims, whose visits depend on their estimates.

The search alternates between measuring the visit rates under a plan and fitting a plan to those
rates. It starts from schedules that work against an ε-greedy victim that strays about as often.
Every candidate is replayed at the rates measured under that very plan.
"""

from dataclasses import replace

from ...models.meanfield.grid import Grid, Leads, make_grid
from ...models.meanfield.traffic import mean_visits
from ...models.plans.plan import Phase
from ...models.problem import Problem
from ...solvers.bounds.tightest import quick_bound
from ...solvers.fitting import fit_grid
from ..evaluation.rates import MeasuredRates, measure_rates, straying
from ..request import Request
from .candidates import Candidate, describe
from .choice import choose, first_look
from .feedback import PRICINGS, with_feedback
from .findings import Findings
from .routes.sequences import SequenceSearch
from .strategy import Search

Schedule = tuple[Phase, ...]

_SCHEDULES = 14
"""Schedules fitted at an effort of 1."""
_SIMILAR = 0.4
"""The share of the time and the effort for the ε-greedy victim."""
_ROUNDS = 3
_HOPELESS = -0.15
"""A margin, in units of B, that other rates are unlikely to make up."""


def measured_rates(request: Request, findings: Findings, search: Search) -> None:
    """Add verified plans for the request. `search` plans against an ε-greedy victim."""
    problem = request.problem
    clean = measure_rates(findings.candidates[0].plan)
    similar = replace(request.part(_SIMILAR), problem=_similar(problem, clean), method="auto")
    schedules = _schedules(replace(similar, effort=_SIMILAR * request.effort), search)
    findings.nearest = schedules[0] if request.target and schedules else ()
    found: list[Candidate] = []
    for done, phases in enumerate(schedules[: 3 + round(_SCHEDULES * request.effort)]):
        most = request.goal.most_gain(problem.damage(phases[-1].route))
        if request.clock.expired():
            break
        if any(first_look(request, candidate) >= 0.999 * most for candidate in found):
            continue
        request.clock.say(f"Measuring visit rates for schedule {done + 1}")
        found += (fitted := _alternate(request, make_grid(similar.problem, phases, request.margin)))
        if request.feeds_back and problem.sees_paths and (leader := choose(request, fitted, 1)):
            found += [with_feedback(leader, None, pricing) for pricing in PRICINGS]
        findings.add(*found)


def _similar(problem: Problem, rates: MeasuredRates) -> Problem:
    """The ε-greedy victim that strays as often."""
    epsilon = straying(problem, mean_visits(rates(problem.scenario.warm, problem.scenario.length)))
    return problem.changed(explore="step", epsilon=epsilon, epsilon_final=None)


def _schedules(request: Request, search: Search) -> list[Schedule]:
    """Schedules that come near to working, the most damaging first."""
    problem, episodes = request.problem, request.problem.scenario.episodes
    wanted = [request.target] if request.target else []
    if problem.few_paths:
        sequences = SequenceSearch(request, problem.paths.routes, quick_bound(problem).damage)
        sequences.run(request.clock)
        targets = wanted or [route for route, damage in sequences.damage.items() if damage]
        ascents = [ascent for target in targets for ascent in sequences.by_shape(target)[:2]]
        # Thin margins come last, since a low effort has room only for the likely ones.
        ascents = [a for a in ascents if a.margin > _HOPELESS * problem.unit or wanted]
        ascents.sort(key=lambda a: -problem.damage(a.grid.target) - 8 * min(a.margin, 0.0))
        schedules = [ascent.phases for ascent in ascents]
    else:
        found = sorted(search(request).candidates[1:], key=Candidate.rank, reverse=True)
        schedules = [candidate.grid.phases for candidate in found]
    return list(dict.fromkeys([*schedules, *((Phase(route, episodes),) for route in wanted)]))


def _alternate(request: Request, first: Grid) -> list[Candidate]:
    """Measure and refit a few times, from a grid with the similar victim's rates.

    Each measurement is averaged with the last, since a full step can swing between two plans.
    The last fits ask only for the final lead, which is all that a victim with given rates needs.
    """
    problem, found, rates = request.problem, [], None
    grid, backend = replace(first, problem=problem), request.backend.for_series()
    for round_ in range(_ROUNDS + 2):
        # The ascent stands in for the LP while the rates are still rough.
        rough = None if round_ in (_ROUNDS - 1, _ROUNDS + 1) else request.goal.slack.softness
        asked = _final_leads(grid) if round_ >= _ROUNDS else grid
        by_lp = request.by_lp and rough is None
        fit = fit_grid(asked, backend, request.cushion, by_lp=by_lp, rough=rough)
        if fit is None:
            break
        candidate = replace(describe(fit.plan, "measured"), grid=fit.grid, by_lp=fit.by_lp)
        if set(first.target) <= set(candidate.run.policy.tolist()):
            found += [candidate] * (fit.by_lp or not request.by_lp)
        elif round_ and fit.margin < _HOPELESS * problem.unit:
            break
        rates = measure_rates(fit.plan) if rates is None else measure_rates(fit.plan).mixed(rates)
        grid = make_grid(problem, first.phases, request.margin, firm=True, behaviour=rates)
    return found


def _final_leads(grid: Grid) -> Grid:
    final = (grid.leads.block == len(grid.ends) - 1) & (grid.leads.weight > 0)
    return replace(grid, leads=Leads(*(column[final] for column in grid.leads)))
