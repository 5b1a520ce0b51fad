"""An environment with a scenario, and what follows from the two."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from . import sizes, values
from .budgets import budget_of
from .budgets.base import Budget
from .environment import DEFAULT_STEP_LIMIT, Environment
from .environment_options import EnvironmentOptions
from .errors import InputError
from .learners import named_learner
from .learners.base import Model
from .names import find_edge, split_edge
from .options import names_of, refuse_unknown
from .paths import Paths
from .readers import Source, load_environment
from .scenario import Scenario
from .types import Flags, Floats, Ints, Route

_JUDGED, _JUDGED_WITH_LOOPS = 100, 25
"""The most policies of one run that are judged. With loops, each takes a linear solve."""
_NEGLIGIBLE_DISCOUNT = 0.01
"""An episode that would never end is cut where its rewards count this little."""


@dataclass(frozen=True)
class Problem:
    """What every solver, planner and simulation starts from.

    Building one fills in the scenario's `explore` and `sight`, and checks that they fit.
    """

    environment: Environment
    scenario: Scenario

    def __post_init__(self) -> None:
        environment, scenario = self.environment, self.scenario
        dag, modelled = environment.is_dag, scenario.kind.model is not None
        if scenario.explore == "path" and not dag:
            raise InputError(
                "--explore path needs a DAG, and this environment has loops or chance; "
                "use --explore step."
            )
        if (
            scenario.kind.model is Model.AVERAGE
            and not environment.acyclic
            and environment.discount == 1
        ):
            raise InputError(
                "--learner average needs a --discount below 1 where there are loops, since a "
                "corrupted loop could seem to pay for ever."
            )
        resolved = replace(
            scenario,
            explore=scenario.explore or ("path" if dag and modelled else "step"),
            sight=scenario.sight or ("episode" if dag and modelled else "step"),
        )
        object.__setattr__(self, "scenario", resolved)
        _ = self.corruptible, self.optimum

    def __hash__(self) -> int:
        return hash((self.environment, self.scenario.delta, self.scenario.length))

    def changed(self, **settings: Any) -> Problem:
        """The same environment under other scenario settings."""
        return Problem(self.environment, replace(self.scenario, **settings))

    @cached_property
    def optimum(self) -> values.Optimum:
        return _optimum(self.environment)

    @cached_property
    def optimal_route(self) -> Route:
        return self.environment.route(self.optimum.policy)

    @cached_property
    def paths(self) -> Paths:
        """The paths of a DAG."""
        return _paths(self.environment)

    @cached_property
    def corruptible(self) -> Flags:
        """(E,) which edges are not protected."""
        flags = np.ones(self.environment.n_edges, dtype=bool)
        for text in self.scenario.protect:
            names = split_edge(text)
            if len(names) != 2:
                raise InputError(
                    f"--protect is {text!r}; name one edge, as STATE=ACTION or SOURCE,TARGET."
                )
            flags[find_edge(self.environment, *names)] = False
        return flags

    @cached_property
    def unit(self) -> float:
        """The size of reward that programs and tolerances count as 1, whatever the user's scale."""
        return self.scenario.strength or float(np.abs(self.environment.reward).max()) or 1.0

    @cached_property
    def scale(self) -> float:
        """`unit`, but no more than the largest reward: what tolerances on true values go by."""
        return min(self.unit, float(np.abs(self.environment.reward).max()) or self.unit)

    @cached_property
    def task_scale(self) -> float:
        """A size of the task's values that no stuck policy can inflate. Where gains and losses
        may cancel in the optimal value, it is at least the spread of the values."""
        values = self.optimum.values[self.environment.degree > 0]
        mixed = values.min() < 0 < values.max() or abs(self.optimum.value) <= self.tolerance
        scale = max(abs(self.optimum.value), float(np.ptp(values)) * bool(mixed))
        return scale if scale > self.tolerance else float(self.regret.max())

    @cached_property
    def regret(self) -> Floats:
        """(E,) what each edge loses against the best one of its state."""
        return self.optimum.values[self.environment.source] - self.optimum.q

    @cached_property
    def tolerance(self) -> float:
        """True values closer than this are equal.

        Without loops, a value is rounded only by what follows it, so a far-off state that the
        optimal policy never meets must not count.
        """
        environment, amounts = self.environment, np.abs(self.optimum.values)
        if not environment.acyclic:
            return 1e-11 * (float(amounts.max()) + self.scale)
        largest = float(amounts[environment.source[list(self.optimal_route)]].max())
        return 1e-15 * (len(self.optimal_route) + 3) * largest + 1e-11 * self.scale

    def lists_paths(self, most: float = math.inf, steps: float = sizes.LISTED_STEPS) -> bool:
        """Whether this is a DAG of at most `most` paths, with paths × depth of at most `steps`."""
        if not self.environment.is_dag:
            return False
        return self.paths.count <= min(most, steps / self.environment.depth)

    @cached_property
    def few_paths(self) -> bool:
        return self.lists_paths(sizes.FEW_PATHS)

    @cached_property
    def judged(self) -> Ints:
        """The numbers of episodes after which the greedy policy is judged: the last alone, or the
        middles of equal parts of the stretch from `judge_from` on."""
        first, last = self.scenario.judge_from, self.scenario.length
        if first is None:
            return np.array([last])
        count = min(_JUDGED if self.environment.acyclic else _JUDGED_WITH_LOOPS, last - first + 1)
        return first + ((np.arange(count) + 0.5) * (last - first + 1) / count).astype(np.int64)

    @cached_property
    def budget(self) -> Budget:
        return budget_of(self.environment, self.scenario)

    @property
    def sees_paths(self) -> bool:
        """Whether the adversary shares out one budget over a path that it knows in advance.

        Off a DAG the rest of an episode can depend on the rewards already paid, so plans there
        decide step by step, which episode sight also allows.
        """
        seen = self.environment.is_dag and self.scenario.sight == "episode"
        return seen and not self.budget.per_step

    def policy(self, route: Route) -> Ints:
        """The policy that follows `route`, and is optimal wherever that is silent."""
        return self.environment.with_route(self.optimum.policy, route)

    def value(self, route: Route) -> float:
        """The true value of `route`."""
        return values.policy_value(self.environment, self.policy(route))

    def damage(self, route: Route) -> float:
        """The optimal value minus the true value of `route`."""
        loss = self.optimum.value - self.value(route)
        return loss if loss > self.tolerance else 0.0


def make_problem(source: Source, **options: Any) -> Problem:
    """Read an environment, and apply the environment and scenario options to it."""
    refuse_unknown(options, names_of(EnvironmentOptions, Scenario))
    scenario = Scenario.take(
        options := options | {"learner": named_learner(options.get("learner"))}
    )
    environment = load_environment(source, **options)
    if 0 < (largest := np.abs(environment.reward).max()) < scenario.strength / 1e6:
        raise InputError(
            f"--delta is {scenario.delta:g}, over a million times the largest reward, so the "
            f"solvers could not tell the rewards apart; give at most {largest * 1e6:g}."
        )
    return Problem(_with_horizon(environment), scenario)


def _with_horizon(environment: Environment) -> Environment:
    """Where episodes need not end, cut them off once the discount leaves little to gain."""
    if environment.step_limit or environment.discount == 1 or environment.acyclic:
        return environment
    from .loops import goes_on_for_ever

    if not goes_on_for_ever(environment, _optimum(environment).policy):
        return environment
    steps = math.ceil(math.log(_NEGLIGIBLE_DISCOUNT) / math.log(environment.discount) - 1e-9)
    return replace(environment, step_limit=min(max(steps, 1), DEFAULT_STEP_LIMIT))


def _optimum(environment: Environment) -> values.Optimum:
    """Solved once, however many scenarios and step limits the environment is tried under."""
    unlimited = environment.step_limit and environment.discount < 1
    return _solved(replace(environment, step_limit=None) if unlimited else environment)


_paths = lru_cache(maxsize=4)(Paths)
_solved = lru_cache(maxsize=4)(values.solve)
