"""Which strategies run on which problem, in what order, and with what share of the time.

The sizes that they go by are in `models/sizes.py`. A new strategy is a function that adds to the
`Findings`, and a row here.
"""

from collections.abc import Callable

from ...models import sizes
from ...solvers.bounds.tightest import damage_bound, quick_bound
from ...solvers.programs.edge_selection import selects_edges
from ..evaluation.rates import needs_rates
from ..request import Request
from .adaptation import adapt
from .choice import choose_admissible
from .findings import Findings
from .luck import use_luck
from .measured import measured_rates
from .policies import general
from .published import pool_baselines, pool_published
from .routes import large_dag, milp, q_proof, random_victim, small_dag
from .strategy import Strategy, run_strategies
from .thrift import find_cheapest, save_spending

Test = Callable[[Request], bool]


def _all(*tests: Test) -> Test:
    return lambda request: all(test(request) for test in tests)


def _attackable(request: Request) -> bool:
    return request.problem.scenario.strength > 0


def _modelled(request: Request) -> bool:
    return request.problem.scenario.kind.model is not None


def _unmodelled(request: Request) -> bool:
    return not _modelled(request)


def _cheapest(request: Request) -> bool:
    return request.goal.cheapest


def _most_damage(request: Request) -> bool:
    return _simulated(request) and not _cheapest(request)


def _random_victim(request: Request) -> bool:
    """The `average` victim that only explores, on a DAG. Its programs are exact."""
    return selects_edges(request.problem)


def _searched(request: Request) -> bool:
    """Whether the local searches run. An exact program leaves them only luck to deal with."""
    settled = _random_victim(request) and not request.goal.simulated
    return _attackable(request) and request.method != "milp" and not settled


def _softmax_or_ucb(request: Request) -> bool:
    return needs_rates(request.problem)


def _greedy(request: Request) -> bool:
    return _searched(request) and _modelled(request) and not _softmax_or_ucb(request)


def _dag(request: Request) -> bool:
    return request.problem.environment.is_dag


def _small_dag(request: Request) -> bool:
    return request.problem.few_paths


def _large_dag(request: Request) -> bool:
    return request.problem.environment.is_dag and not _small_dag(request)


def _general(request: Request) -> bool:
    """An environment with chance or loops."""
    return not request.problem.environment.is_dag


def _stalls(request: Request) -> bool:
    return request.max_phases > 1 and request.problem.scenario.episodes > 1


def _sequenced(request: Request) -> bool:
    """Whether there are few enough routes, or edges, to search over sequences of them."""
    environment = request.problem.environment
    if environment.is_dag:
        modest = environment.n_edges <= sizes.SEQUENCED_DAG_EDGES and _stalls(request)
        return _greedy(request) and (_small_dag(request) or modest)
    modest = environment.acyclic and environment.n_edges <= sizes.SEQUENCED_MDP_EDGES
    return _greedy(request) and modest and (_planned(request) or _wants_lp(request))


def _simulated(request: Request) -> bool:
    return request.goal.simulated


def _planned(request: Request) -> bool:
    return not request.goal.simulated


def _any_solver(request: Request) -> bool:
    return not request.by_lp


def _untargeted(request: Request) -> bool:
    return request.target is None


def _wants_lp(request: Request) -> bool:
    """A requested target may need a margin too thin for the ascent."""
    return request.by_lp or request.target is not None


def _policies_refitted(request: Request) -> bool:
    modest = request.problem.environment.n_edges <= sizes.LOOP_LP_EDGES
    thin = _planned(request) or request.target is not None
    return request.by_lp or (modest and thin and not _sequenced(request))


def _thorough(request: Request) -> bool:
    return request.effort >= sizes.THOROUGH_EFFORT


def _bounded_first(request: Request) -> bool:
    """On a small DAG the bound is cheap, and spares the search every target beyond it."""
    return _modelled(request) and _small_dag(request) and not _random_victim(request)


def _bounded_last(request: Request) -> bool:
    return _modelled(request) and not _bounded_first(request)


def _milp_alone(request: Request) -> bool:
    return _attackable(request) and request.method == "milp" and not _random_victim(request)


def _milp_beside(request: Request) -> bool:
    able = request.method == "auto" and request.backend.takes_integers
    return able and len(request.problem.judged) == 1 and _stalls(request) and _thorough(request)


def _bound(request: Request, findings: Findings) -> None:
    if _random_victim(request) and findings.bound:
        return  # The search over targets bounds the damage as it goes.
    if not _thorough(request):
        return findings.tighten(quick_bound(request.problem))
    findings.tighten(
        damage_bound(request.problem, request.backend, findings.reached, request.effort)
    )


def _race(request: Request, findings: Findings) -> None:
    findings.chosen = choose_admissible(request, findings.candidates)


def _measured_rates(request: Request, findings: Findings) -> None:
    measured_rates(request, findings, find_plans)


def _adapt(request: Request, findings: Findings) -> None:
    adapt(request, findings, find_plans)


# fmt: off
AT_ONCE = (
    Strategy("published attacks", _all(_greedy, _small_dag, _most_damage, _any_solver),
             pool_published, 1),
)
"""Those that give a first plan before any solver has loaded."""

SEARCHES = (
    Strategy("edge selection", _all(_attackable, _random_victim), random_victim.select, 12),
    Strategy("milp", _milp_alone, milp.alone, 12),
    Strategy("measured rates", _all(_searched, _softmax_or_ucb), _measured_rates, 10),
    Strategy("stand-ins", _all(_searched, _unmodelled), _adapt, 10),
    Strategy("baselines", _all(_searched, _unmodelled), pool_baselines, 2),
    Strategy("route climb", _all(_greedy, _large_dag), large_dag.climb_routes, 3, resumes=True),
    Strategy("stall climb", _all(_greedy, _large_dag, _stalls), large_dag.climb_stalls, 4,
             resumes=True),
    Strategy("route fit", _all(_greedy, _large_dag, _planned), large_dag.fit_lowest, 3),
    Strategy("route fit", _all(_greedy, _large_dag, _simulated), large_dag.fit_range, 3),
    Strategy("policy climb", _all(_greedy, _general), general.climb_policies, 10, resumes=True),
    Strategy("nearest policies", _all(_greedy, _general, _untargeted, _any_solver),
             general.climb_to_nearest, 3),
    Strategy("policy lp", _all(_greedy, _general, _policies_refitted), general.refit, 3),
    Strategy("sequences", _sequenced, small_dag.search_sequences, 4, resumes=True),
    Strategy("tuning", _all(_sequenced, _simulated, _any_solver), small_dag.tune, 3),
    Strategy("schedule lp", _all(_sequenced, _planned), small_dag.fit_lowest, 4),
    Strategy("schedule lp", _all(_sequenced, _simulated, _wants_lp), small_dag.fit_several, 3),
    Strategy("baselines", _all(_greedy, _general, _simulated, _any_solver), pool_baselines, 2),
    Strategy("luck", _all(_searched, _dag, _simulated, _any_solver), use_luck, 2),
)
"""The others that find plans."""

STRATEGIES = (
    Strategy("bound", _bounded_first, _bound, 5),
    *SEARCHES,
    Strategy("bound", _bounded_last, _bound, 1.5),
    Strategy("milp", _all(_greedy, _small_dag, _planned, _milp_beside), milp.beside, 1),
    Strategy("thrift", _all(_searched, _modelled, _most_damage, _any_solver), save_spending, 0.5),
    Strategy("cheapest", _all(_attackable, _cheapest), find_cheapest, 10),
    Strategy("race", _modelled, _race, 1.5),
    Strategy("race", _unmodelled, _race, 6),
)
"""What a `plan` runs next."""

IN_SPARE_TIME = (Strategy("proof", q_proof.suits_spare_time, q_proof.beside, 1),)
"""Those that start once a plan is chosen, and so take no time from the search for it."""
# fmt: on


def _refuse_unfit(request: Request) -> None:
    if _milp_alone(request):
        milp.refuse_unfit(request.problem)


def first_findings(request: Request) -> Findings:
    """The plans that take no time to find."""
    _refuse_unfit(request)
    return run_strategies(request, AT_ONCE, announces=True)


def search(request: Request, known: Findings | None = None) -> Findings:
    """Verified plans, a bound, and the plan that best meets the goal."""
    findings = run_strategies(request, STRATEGIES, known or first_findings(request), announces=True)
    if findings.bound is None and _modelled(request):
        findings.tighten(quick_bound(request.problem))
    return run_strategies(request, IN_SPARE_TIME, findings)


def find_plans(request: Request) -> Findings:
    """Verified plans alone."""
    _refuse_unfit(request)
    return run_strategies(request, (*AT_ONCE, *SEARCHES))
