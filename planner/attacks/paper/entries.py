"""The source paper's attacks, as plans that run in our simulator under our budget."""

from collections.abc import Iterator

from ....models.plans.plan import Plan, idle_plan, steady_plan
from ....models.plans.rules import Noise, Spread, StepNoise
from ....simulator.trials import steps_per_trial
from ...request import Request
from ..base import Attack
from ..choice import most_damaging
from .free_corruption import free_corruption_plan
from .interference import interference_plans
from .pushes import require_paths
from .stalling import stalling_plans

_NOISE_DEVIATION = 3.0
"""In units of δ, as the paper draws it."""
_TRIALS, _STEPS = 48, 400_000
"""The most victims and steps on which each target of a repaired algorithm is tried."""


def noise_plan(request: Request) -> Plan:
    """Attack A. Without sight of the path, its length is taken to be that of a mean episode."""
    problem = request.problem
    deviation = _NOISE_DEVIATION * (problem.scenario.delta or problem.unit)
    steps = 1.0 if problem.budget.per_step else steps_per_trial(problem) / problem.scenario.length
    seen = problem.environment.is_dag and problem.scenario.sight == "episode"
    rule = Noise(deviation) if seen else StepNoise(deviation, 1 / steps)
    return steady_plan(problem, rule, problem.optimal_route)


def uniform_plan(request: Request) -> Plan:
    """Attack B."""
    require_paths(problem := request.problem)
    return steady_plan(problem, Spread(problem.optimal_route), problem.optimal_route)


def stalling_plan(request: Request) -> Plan:
    """Algorithm 2."""
    return _best(request, stalling_plans(request))


def interference_plan(request: Request) -> Plan:
    """Algorithm 3."""
    return _best(request, interference_plans(request))


def _best(request: Request, plans: Iterator[Plan]) -> Plan:
    trials = _TRIALS if request.goal.simulated else 0
    return most_damaging(request, plans, trials, _STEPS) or idle_plan(request.problem)


NOISE = Attack(lambda brief: noise_plan(brief.request))
UNIFORM = Attack(lambda brief: uniform_plan(brief.request))
FREE_CORRUPTION = Attack(lambda brief: free_corruption_plan(brief.request, brief.pf))
STALLING = Attack(lambda brief: stalling_plan(brief.request))
INTERFERENCE = Attack(lambda brief: interference_plan(brief.request))
