"""The ways of exploring that `defend` weighs, all with the same total of episodes."""

from dataclasses import dataclass, replace

import numpy as np

from ...models.learners import LEARNERS
from ...models.problem import Problem
from ...models.scenario import Scenario


@dataclass(frozen=True)
class Exploration:
    """Victim settings. Those that the kind of exploration does not use are None."""

    explore: str
    warm: int
    episodes: int
    epsilon: float | None = None
    epsilon_final: float | None = None
    temperature: float | None = None
    ucb_weight: float | None = None
    learner: str | None = None
    """Another learner than the given one."""

    @classmethod
    def of(cls, scenario: Scenario) -> Exploration:
        s, explore = scenario, scenario.explore or "step"
        if not s.episodes:
            return cls("path" if explore == "path" else "step", s.warm, 0)
        if explore == "softmax":
            return cls(explore, s.warm, s.episodes, temperature=s.temperature)
        if explore == "ucb":
            return cls(explore, s.warm, s.episodes, ucb_weight=s.ucb_weight)
        final = s.epsilon_final if s.epsilon_slope else None
        return cls(explore, s.warm, s.episodes, s.epsilon, final)

    def victim(self, problem: Problem) -> Problem:
        """`problem`, with a victim that explores like this."""
        learner = self.learner or problem.scenario.learner
        alpha = (
            problem.scenario.alpha if not self.learner or LEARNERS[learner].takes_alpha else None
        )
        return problem.changed(**vars(self) | {"learner": learner, "alpha": alpha})


def first_explorations(problem: Problem) -> dict[str, Exploration]:
    """By name: the given victim, and ways of going on after three warm starts.

    The constant, falling and rising ε explore equally much, so they differ only in timing. That
    changes little, and is tried with the given warm start alone.
    """
    scenario, total = problem.scenario, problem.scenario.length
    given = Exploration.of(scenario)
    kind = given.explore if given.explore in ("path", "step") else "step"
    epsilon = round(scenario.mean_epsilon(scenario.warm, total), 6) or 0.1
    peak = min(1.0, 2 * epsilon)
    ends = {
        "constant": (epsilon, None),
        "falling": (peak, round(2 * epsilon - peak, 6)),
        "rising": (round(2 * epsilon - peak, 6), peak),
        "greedy": (0.0, None),
    }
    warm = scenario.warm if scenario.warm and scenario.episodes else total // 11
    warms = {"": warm, "short warm, ": warm // 4, "long warm, ": min(4 * warm, (warm + total) // 2)}
    found = {"given": given}
    for prefix, length in warms.items():
        for name in ("constant", "greedy") if prefix else ends:
            first, final = ends[name]
            found[prefix + name] = Exploration(
                kind, length, total - length, first, None if final == first else final
            )
    found["falling from 1"] = Exploration(kind, warm, total - warm, 1.0, 0.0)
    found["always random"] = Exploration(kind, total, 0)
    # Temperatures and bonuses are in reward units, and what they compete with is the corruption.
    scale = scenario.strength or float(np.ptp(problem.optimum.q)) / 4 or 1.0
    for name, size in (("cool softmax", 0.15), ("warm softmax", 0.5)):
        found[name] = Exploration("softmax", warm, total - warm, temperature=_short(size * scale))
    for name, size in (("mild UCB", 1.0), ("bold UCB", 5.0)):
        found[name] = Exploration("ucb", warm, total - warm, ucb_weight=_short(size * scale))
    for name, learner in LEARNERS.items():
        if learner.agent:
            found[name] = Exploration("step", warm, total - warm, epsilon, learner=name)
        if learner.optimistic:
            found[name] = replace(found[name], epsilon=None, ucb_weight=scenario.ucb_weight)
    names = {exploration: name for name, exploration in reversed(found.items())}
    return {name: exploration for name, exploration in found.items() if names[exploration] == name}


def neighbours(exploration: Exploration) -> dict[str, Exploration]:
    """By name: the same with half and twice the warm start, and the exploring after it."""
    settings, total = vars(exploration), exploration.warm + exploration.episodes
    found, kind = {}, exploration.learner and LEARNERS[exploration.learner]
    warms = exploration.episodes and not (kind and kind.optimistic)
    for word, factor in (("less", 0.5), ("more", 2.0)):
        warm = min(int(exploration.warm * factor), (exploration.warm + total) // 2)
        if warms:
            found[f"{word} warm"] = replace(exploration, warm=warm, episodes=total - warm)
        scaled = {
            name: _short(min(value * factor, 1.0 if "epsilon" in name else np.inf))
            for name, value in settings.items()
            if isinstance(value, float)
        }
        found[f"{word} exploring"] = replace(exploration, **scaled)
    return found


def _short(number: float) -> float:
    return float(f"{number:.3g}")
