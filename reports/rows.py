"""The labelled lines that several commands print: routes, the victim and the adversary."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ..models.names import edge_name, edge_text, find_edge, split_edge
from .text import counted, number, route, shortened

if TYPE_CHECKING:
    from ..models.problem import Problem
    from ..planner import Scenario
    from ..planner.evaluation.certificate import Certificate
    from ..planner.evaluation.learning import Learning
    from ..planner.search.findings import GridProof
    from ..planner.views import RouteView

Row = tuple[str, str]

_SHORT_POLICY = 4
"""A policy of up to this many states is listed. Nobody reads a longer list of numbers."""
_DEPARTURES_SHOWN = 3
_ASTRONOMIC = 1e12
"""Only the charge for a loop that never ends is so many times the optimal value."""


def worth(view: RouteView) -> str:
    return f"worth {number(view.value, 7)} (exact)"


def brief(view: RouteView) -> str:
    """A path or a short policy, or else the policy's size."""
    if view.path or len(view.policy) <= _SHORT_POLICY:
        return route(view.path, view.policy)
    return f"a policy over {len(view.policy):,} states"


def route_row(label: str, view: RouteView) -> Row:
    return label, f"{brief(view)}, {worth(view)}"


def target_row(label: str, view: RouteView, problem: Problem) -> Row:
    """A path, or else how a policy differs from the best one."""
    if view.path:
        return route_row(label, view)
    edges = departures_of(view.policy, problem)
    if not edges:
        return label, f"the best policy, {worth(view)}"
    environment, best = problem.environment, problem.optimum.policy
    shown = ", ".join(
        f"{edge_text(*edge_name(environment, edge))} "
        f"(best: {environment.actions[best[environment.source[edge]]]})"
        for edge in edges[:_DEPARTURES_SHOWN]
    )
    lead = "The costliest" if len(edges) > _DEPARTURES_SHOWN else "It takes"
    reached = {*edges, *environment.route(problem.policy(tuple(edges)))}
    where = f"{len(edges):,} of its {counted(len(reached), 'state')}"
    return label, f"{worth(view)}; differs from the best in {where}.\n{lead}: {shown}"


def departures_of(policy: Mapping[str, str], problem: Problem) -> list[int]:
    """The edges in which `policy` departs from the best policy, the costliest first."""
    # This loads the compiler, which `info` and `generate` do without.
    from .departures import departures

    edges = (find_edge(problem.environment, *pair) for pair in policy.items())
    return departures(problem, tuple(edges))


def grid_rows(grid: GridProof | None) -> list[Row]:
    """The bound on a grid of switch times, if there is one, and the schedules that it covers."""
    if grid is None or grid.bound is None:
        return []
    figures = f"damage at most {number(grid.bound, 6)} (mean-field bound; gap {number(grid.gap)})"
    return [("On the grid", f"{figures}, for {grid.covers}")]


def notes_of(notes: Iterable[str], learning: Learning | None) -> list[str]:
    """The notes, without the one on learning, which has its own place."""
    return [note for note in notes if not (learning and note == learning.message)]


def unaided(learning: Learning) -> str:
    """The damage with no attack, for a result that has no simulated figure of its own."""
    return f"{number(learning.no_attack_damage)} (simulated, {counted(learning.trials, 'run')})"


def scenario_rows(scenario: Scenario, learning: Learning | None = None) -> list[Row]:
    """The victim, with the settings that were chosen for it, and the adversary, in words."""
    s = scenario
    step = f" (step size {s.alpha or '1/visits'})" if s.kind.takes_alpha else ""
    epsilon = number(s.epsilon) + (f" to {number(s.epsilon_final)}" if s.epsilon_slope else "")
    later = {
        "softmax": f"softmax at temperature {number(s.temperature)}",
        "ucb": f"UCB with weight {number(s.ucb_weight)}",
    }.get(s.explore or "", f"epsilon {epsilon}")
    victim = f"{s.learner}{step}, {s.warm:,} random episodes"
    victim += f", then {s.episodes:,} with {later}" if s.episodes else ""
    victim += f", exploring by {s.explore}" if s.explore in ("path", "step") else ""
    victim += f", reward noise {number(s.noise)}" if s.noise else ""
    if not s.kind.built_in:
        victim = f"{s.learner}, {s.length:,} episodes, of which {s.warm:,} are the warm start"
    elif s.learner == "ucbvi":
        victim = (
            f"ucbvi (weight {s.ucb_weight:g}, allowance {s.allowance:g}), {s.length:,} episodes"
        )
    victim += "" if s.judge_from is None else f"; judged from episode {s.judge_from:,} on"
    if learning and learning.learns and learning.message:
        victim += f"\n{learning.message}"
    adversary = f"delta {number(s.delta)} for each {s.budget}, p {number(s.p)}, {s.sight} sight"
    adversary += "" if s.total is None else f", at most {number(s.total)} in all"
    if protected := [edge_text(*split_edge(text)) for text in s.protect]:
        adversary += f", cannot touch {shortened(protected)}"
    return [("Victim", victim), ("Adversary", adversary)]


def certified_text(certified: Certificate) -> str:
    if not certified.useful:
        return "nothing is certified: no policy is ruled out"
    return f"damage of at most {number(certified.damage)} (certified at 95%, for every attack)"


def bound_text(damage: float, method: str, optimal: RouteView, exceeded: bool = False) -> str:
    """A bound that the simulated figures beside it have `exceeded` is not quoted."""
    if exceeded:
        return "its bound does not hold for these victims, whose luck the attack uses"
    if not is_useful(damage, optimal):
        return "no useful bound: a policy can circle for ever; a --discount gives one"
    return f"damage of at most {number(damage, 6)} (bound at any margin, by {method})"


def is_useful(damage: float, optimal: RouteView) -> bool:
    return damage < _ASTRONOMIC * max(abs(optimal.value), 1.0)
