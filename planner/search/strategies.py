"""Send a request to the searches that suit its problem, and pool what they find."""

from ...solvers.bounds.tightest import Bound, damage_bound, quick_bound
from ...solvers.programs import edge_selection
from ..attacks.registry import heuristic_findings
from ..evaluation.rates import needs_rates
from ..request import Request
from .candidates import idle_candidate
from .findings import Findings
from .measured import measured_findings
from .policies.general import policy_findings
from .routes.large_dag import large_findings
from .routes.milp import milp_findings
from .routes.random_victim import random_victim_findings
from .routes.small_dag import stalling_findings

_THOROUGH = 0.5
"""The effort below which the slow bounds and the MILP are left out."""


def search(request: Request) -> Findings:
    """Verified plans for the request, beginning with the one that does nothing, and a bound."""
    problem, random_victim = request.problem, edge_selection.applies(request.problem)
    if request.effort < _THOROUGH:
        return find_plans(request) + Findings(bound=quick_bound(problem))
    if problem.environment.is_dag and problem.paths.few and not random_victim:
        # Here the bound is cheap, and spares the search every target beyond it.
        findings = find_plans(request.part(0.95), _bound(request.part(0.3), 0.0))
    else:
        # The random victim's own search bounds the damage as it goes.
        findings = find_plans(request.part(0.95 if random_victim else 0.8))
    if findings.bound is None:
        findings += Findings(bound=_bound(request.part(0.9), findings.reached))
    if _milp_may_help(request, findings):
        findings += milp_findings(request, findings)
    return findings


def _bound(request: Request, reached: float) -> Bound:
    request.clock.say("Bounding the damage")
    return damage_bound(request.problem, request.backend, reached)


def find_plans(request: Request, bound: Bound | None = None) -> Findings:
    """Verified plans for the request, beginning with the one that does nothing."""
    problem = request.problem
    findings = Findings((idle_candidate(problem),), bound=bound)
    if not problem.scenario.strength:
        return findings
    request.clock.say("Searching for plans")
    if edge_selection.applies(problem):
        findings += random_victim_findings(request.part(0.6 if request.simulates else 1.0))
        if not request.simulates:
            return findings
    elif request.goal.method == "milp":
        return findings + milp_findings(request, findings)
    findings += heuristic_findings(request.part(0.2))
    if needs_rates(problem):
        return findings + measured_findings(request, _epsilon_greedy)
    return findings + _epsilon_greedy(request, findings)


def _epsilon_greedy(request: Request, known: Findings | None = None) -> Findings:
    problem = request.problem
    if not problem.environment.is_dag:
        return policy_findings(request)
    if not problem.paths.few:
        return large_findings(request, known or Findings((idle_candidate(problem),)))
    bound = (known and known.bound) or quick_bound(problem)
    return stalling_findings(request, problem.paths.routes, bound.damage)


def _milp_may_help(request: Request, findings: Findings) -> bool:
    problem, bound = request.problem, findings.bound
    scheduled = problem.scenario.episodes > 0 and problem.scenario.explore in ("path", "step")
    open_ = bound is not None and findings.reached < bound.damage - problem.tolerance
    auto = request.goal.method == "auto" and request.backend.takes_integers
    return auto and open_ and scheduled and problem.environment.is_dag and problem.paths.few
