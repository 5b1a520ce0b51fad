"""The labelled lines that several commands print: routes, the victim and the adversary."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..models.names import edge_name, edge_text, find_edge, split_edge
from .text import counted, number, route, shortened

if TYPE_CHECKING:
    from ..models.problem import Problem
    from ..planner import Scenario
    from ..planner.views import RouteView

Row = tuple[str, str]

_SHORT_POLICY = 4
"""A policy of up to this many states is listed. Nobody reads a longer list of numbers."""
_DEPARTURES_SHOWN = 3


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
    where = f"{len(edges):,} of the {counted(len(view.policy), 'state')} that it reaches"
    return label, f"{worth(view)}; differs from the best in {where}.\n{lead}: {shown}"


def departures_of(policy: Mapping[str, str], problem: Problem) -> list[int]:
    """The edges in which `policy` departs from the best policy, the costliest first."""
    # This loads the compiler, which `info` and `generate` do without.
    from .departures import departures

    edges = (find_edge(problem.environment, *pair) for pair in policy.items())
    return departures(problem, tuple(edges))


def scenario_rows(scenario: Scenario) -> list[Row]:
    """The victim and the adversary, in words."""
    s = scenario
    step = "" if s.learner == "average" else f" (step size {s.alpha or '1/visits'})"
    epsilon = number(s.epsilon) + (f" to {number(s.epsilon_final)}" if s.epsilon_slope else "")
    later = {
        "softmax": f"softmax at temperature {number(s.temperature)}",
        "ucb": f"UCB with weight {number(s.ucb_weight)}",
    }.get(s.explore or "", f"epsilon {epsilon}")
    victim = f"{s.learner}{step}, {s.warm:,} random episodes"
    victim += f", then {s.episodes:,} with {later}" if s.episodes else ""
    victim += f", exploring by {s.explore}" if s.explore in ("path", "step") else ""
    victim += f", reward noise {number(s.noise)}" if s.noise else ""
    adversary = f"delta {number(s.delta)} for each {s.budget}, p {number(s.p)}, {s.sight} sight"
    if protected := [edge_text(*split_edge(text)) for text in s.protect]:
        adversary += f", cannot touch {shortened(protected)}"
    return [("Victim", victim), ("Adversary", adversary)]
