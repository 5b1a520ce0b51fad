"""Send a request to the searches that suit its problem, and pool what they find."""

from ..solvers import selection
from ..solvers.bounds import damage_bound, quick_bound
from .candidates import idle_candidate
from .findings import Findings
from .heuristics import heuristic_findings
from .large import large_findings
from .measured import measured_findings
from .milp import milp_findings
from .policies import policy_findings
from .random_victim import random_victim_findings
from .rates import needs_rates
from .request import Request
from .stalling import stalling_findings

_THOROUGH = 0.5
"""The effort below which the slow bounds and the MILP are left out."""


def search(request: Request) -> Findings:
    """Verified plans for the request, beginning with the one that does nothing, and a bound."""
    problem = request.problem
    # The random victim's own search bounds the damage as it goes.
    findings = find_plans(request.part(0.95 if selection.applies(problem) else 0.7))
    if request.effort < _THOROUGH:
        return findings + Findings(bound=quick_bound(problem))
    if findings.bound is None:
        request.clock.say("Bounding the damage")
        bound = damage_bound(problem, request.backend.part(0.9), findings.reached)
        findings += Findings(bound=bound)
    if _milp_may_help(request, findings):
        findings += milp_findings(request, findings)
    return findings


def find_plans(request: Request) -> Findings:
    """Verified plans for the request, beginning with the one that does nothing."""
    problem = request.problem
    findings = Findings((idle_candidate(problem),))
    if not problem.scenario.strength:
        return findings
    request.clock.say("Searching for plans")
    if selection.applies(problem):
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
    return stalling_findings(request, problem.paths.routes, quick_bound(problem).damage)


def _milp_may_help(request: Request, findings: Findings) -> bool:
    problem, bound = request.problem, findings.bound
    scheduled = problem.scenario.episodes > 0 and problem.scenario.explore in ("path", "step")
    open_ = bound is not None and findings.reached < bound.damage - problem.tolerance
    auto = request.goal.method == "auto" and request.backend.takes_integers
    return auto and open_ and scheduled and problem.environment.is_dag and problem.paths.few
