"""An environment with a scenario, and what follows from the two."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from . import values
from .environment import Environment
from .environment_options import EnvironmentOptions
from .errors import InputError
from .names import find_edge, split_edge
from .options import names_of, refuse_unknown
from .paths import Paths
from .readers import Source, load_environment
from .scenario import Scenario
from .types import Flags, Floats, Ints, Route


@dataclass(frozen=True)
class Problem:
    """What every solver, planner and simulation starts from.

    Building one fills in the scenario's `explore` and `sight`, and checks that they fit.
    """

    environment: Environment
    scenario: Scenario

    def __post_init__(self) -> None:
        environment, scenario = self.environment, self.scenario
        dag = environment.is_dag
        if scenario.explore == "path" and not dag:
            raise InputError(
                "--explore path needs a DAG, and this environment has loops or chance; "
                "use --explore step."
            )
        if scenario.learner == "average" and not environment.acyclic and environment.discount == 1:
            raise InputError(
                "--learner average needs a --discount below 1 where there are loops, since a "
                "corrupted loop could seem to pay for ever."
            )
        resolved = replace(
            scenario,
            explore=scenario.explore or ("path" if dag else "step"),
            sight=scenario.sight or ("episode" if dag else "step"),
        )
        object.__setattr__(self, "scenario", resolved)
        _ = self.corruptible, self.optimum

    def changed(self, **settings: Any) -> "Problem":
        """The same environment under other scenario settings."""
        return Problem(self.environment, replace(self.scenario, **settings))

    @cached_property
    def optimum(self) -> values.Optimum:
        return values.solve(self.environment)

    @cached_property
    def optimal_route(self) -> Route:
        return self.environment.route(self.optimum.policy)

    @cached_property
    def paths(self) -> Paths:
        """The paths of a DAG."""
        return Paths(self.environment)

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
    def regret(self) -> Floats:
        """(E,) what each edge loses against the best one of its state."""
        return self.optimum.values[self.environment.source] - self.optimum.q

    @cached_property
    def tolerance(self) -> float:
        """True values closer than this are equal.

        Without loops, a value is rounded only by what follows it, so a far-off state that the
        optimal policy never meets must not count.
        """
        environment, sizes = self.environment, np.abs(self.optimum.values)
        if environment.acyclic:
            sizes = sizes[environment.source[list(self.optimal_route)]]
        return 1e-11 * (float(sizes.max()) + self.scale)

    @property
    def sees_paths(self) -> bool:
        """Whether the adversary shares out one budget over a path that it knows in advance.

        Off a DAG the rest of an episode can depend on the rewards already paid, so plans there
        decide step by step, which episode sight also allows.
        """
        scenario = self.scenario
        return self.environment.is_dag and scenario.sight == scenario.budget == "episode"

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
    scenario = Scenario.take(options)
    environment = load_environment(source, **options)
    if 0 < (largest := np.abs(environment.reward).max()) < scenario.strength / 1e6:
        raise InputError(
            f"--delta is {scenario.delta:g}, over a million times the largest reward, so the "
            f"solvers could not tell the rewards apart; give at most {largest * 1e6:g}."
        )
    return Problem(environment, scenario)
