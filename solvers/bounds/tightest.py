"""Upper bounds on the planned damage of every mean-field attack. The docs argue each."""

from dataclasses import dataclass

from ...models import sizes
from ...models.clock import Clock
from ...models.meanfield.replay import planned_damage, replay
from ...models.meanfield.traffic import traffic
from ...models.plans.plan import idle_plan
from ...models.problem import Problem
from ..backend import Backend
from ..programs.budget_rows import is_exact
from ..programs.edge_selection import is_searched, select_target, selects_edges
from ..target_search.enumeration import TargetSearch
from .box import average_box, q_box
from .ranges import least_warm_visits
from .reachability import reachability_applies, reachability_bound
from .schedule_tree import random_q_bound
from .worst_policy import most_damage


@dataclass(frozen=True)
class Bound:
    """No mean-field attack on this victim does more `damage`. `method` names the argument."""

    damage: float
    method: str


def quick_bound(problem: Problem) -> Bound:
    """A bound that needs no solver."""
    return _box_bound(problem, 40, Clock())


def damage_bound(
    problem: Problem, backend: Backend, reached: float = 0.0, effort: float = 1.0
) -> Bound:
    """The tightest bound that the time allows. `reached` is a damage that a plan is known to do,
    and an `effort` above 1 lets the reachability bound work for longer."""
    box = _box_bound(problem, 400, backend.clock)
    if box.damage <= reached + problem.tolerance or box.method == "no attack":
        return box
    damage, method = random_victim_bound(problem, backend), "edge selection"
    if damage is None and reachability_applies(problem):
        damage, method = reachability_bound(problem, backend, reached), "reachability"
        if effort > 1 and damage > reached + problem.tolerance:  # If cut short, it may be looser.
            damage = min(damage, reachability_bound(problem, backend, reached, effort))
    if damage is None and not backend.clock.expired():
        damage, method = random_q_bound(problem, backend, box.damage), "weighted leads"
    if damage is None:
        damage, method = _short_run_bound(problem, backend), "edge selection with a wider budget"
    if damage is None or damage >= box.damage - problem.tolerance:
        return box
    return _named(problem, damage, method)


def _short_run_bound(problem: Problem, backend: Backend) -> float | None:
    """After a long warm start, the later episodes of `average` can only add a little budget."""
    scenario, visits = problem.scenario, least_warm_visits(problem)
    if problem.budget.limits or not 0 < scenario.episodes <= visits or problem.budget.per_step:
        return None
    delta = scenario.delta * (1 + scenario.episodes / visits)
    return random_victim_bound(problem.changed(episodes=0, delta=delta), backend)


def _box_bound(problem: Problem, blocks: int, clock: Clock) -> Bound:
    scenario = problem.scenario
    averages = scenario.update.averages
    powerless = not (
        scenario.strength and (problem.corruptible * problem.budget.largest_shifts).any()
    )
    if powerless and scenario.explore in ("path", "step"):
        return Bound(planned_damage(problem, replay(idle_plan(problem))), "no attack")
    if averages:
        return _named(problem, average_box(problem, clock), "box")
    if (damage := q_box(problem, blocks, clock)) is not None:
        return _named(problem, damage, "Q ranges")
    return _named(problem, most_damage(problem), "worst policy")


def _named(problem: Problem, damage: float, method: str) -> Bound:
    return Bound(float(damage) if damage > problem.tolerance else 0.0, method)


def random_victim_bound(problem: Problem, backend: Backend) -> float | None:
    """The most damage that any attack does with a margin of 0, or None for another victim.

    It is exact on small graphs, and on large ones wherever a few seconds' work can close the gap.
    """
    if not selects_edges(problem):
        return None
    if is_searched(problem):
        search = TargetSearch(problem, backend, 0.0)
        search.run(sizes.BOUND_WORK)
        return search.bound
    if not is_exact(problem):
        return None
    selection = select_target(problem, traffic(problem, None, 1.0), 0.0, backend)
    if selection.bound is None:
        return None
    if selection.proved and selection.target is not None:
        return problem.damage(selection.target)
    return max(selection.bound, 0.0)
