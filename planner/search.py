"""Send a request to the searches that suit its problem, and pool what they find."""

from ..models.problem import Problem
from ..solvers import selection
from ..solvers.bounds import damage_bound
from .candidates import idle_candidate
from .findings import Findings
from .heuristics import heuristic_findings
from .large import large_findings
from .measured import measured_findings
from .milp import milp_findings
from .policies import policy_findings
from .random_victim import random_victim_findings
from .request import Request
from .stalling import stalling_findings

MAX_SEARCHED_PATHS = 300
"""Up to this many paths, the search considers every one as a target and as a stall."""


def search(request: Request) -> Findings:
    """Verified plans for the request, beginning with the one that does nothing, and a bound."""
    problem, clock = request.problem, request.clock
    findings = Findings((idle_candidate(problem),))
    if problem.scenario.strength > 0:
        findings += _attacks(request.part(0.7))
    if findings.bound is None:
        clock.say("Bounding the damage")
        backend = request.backend.part(0.5 if request.simulates else 0.9)
        findings += Findings(bound=damage_bound(problem, backend, findings.reached))
    return findings


def _attacks(request: Request) -> Findings:
    problem = request.problem
    request.clock.say("Searching for plans")
    if request.goal.method == "milp" and not selection.applies(problem):
        return milp_findings(request, Findings())
    findings = Findings()
    if selection.applies(problem):
        findings += random_victim_findings(request.part(0.6 if request.simulates else 1.0))
        if not request.simulates:
            return findings
    findings += heuristic_findings(request.part(0.2))
    if problem.scenario.explore in ("softmax", "ucb"):
        return findings + measured_findings(request)
    if not problem.environment.is_dag:
        return findings + policy_findings(request)
    if not _is_small(problem):
        return findings + large_findings(request, findings)
    return findings + stalling_findings(request, problem.paths.routes, float("inf"))


def _is_small(problem: Problem) -> bool:
    return problem.paths.count <= MAX_SEARCHED_PATHS and problem.paths.listable
