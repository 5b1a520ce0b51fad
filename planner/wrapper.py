"""A Gymnasium wrapper that applies a step-sight plan to any learner."""

import inspect
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, SupportsFloat

import numpy as np

from ..models.errors import InputError
from ..models.files import FileName
from ..models.plans.file import parse_plan, plan_text
from ..models.plans.plan import Plan
from ..models.readers.gym import import_gymnasium, layers_of
from ..simulator.attacker import Attacker
from ..simulator.script import EPISODE
from .options import RunOptions
from .search.result import PlanResult, plan_of
from .wrapper_checks import check_wrappable

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = import_gymnasium()

_VECTOR_MODULES = ("gymnasium.vector.", "stable_baselines3.common.vec_env.")


class _SharedAttacker(Attacker):
    """One of several that may serve one run."""

    def share_limits(self, copies: int) -> None:
        self._memory.room[:] /= copies

    def repeat_episode(self, allowed: bool) -> None:
        """Begin the current episode of the plan again."""
        self._memory.place[EPISODE] -= 1
        self.begin_episode(allowed=allowed)


class PoisonWrapper(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Poisons the rewards of `env` by a plan, its result or its file, for one training run.

    The wrapper flips each episode's coin of chance p, from `seed`, and ends an episode at the
    plan's step limit and terminal states. `info["true_reward"]` holds the reward before poisoning.
    An episode counts from its first step, so a `reset` that no step follows costs nothing.

    Where one learner trains on several `copies` of the environment, each episode of one copy
    counts as that many. By default it is the size of the vector environment that steps it.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        plan: Plan | PlanResult | FileName | Mapping[str, Any],
        seed: int = 0,
        copies: int | None = None,
    ) -> None:
        if isinstance(plan, Mapping):
            plan = parse_plan(json.dumps(plan), "The spec's plan")
        plan = plan_of(plan)
        if copies is not None and not (isinstance(copies, int | np.integer) and copies > 0):
            raise InputError(f"copies is {copies!r}; give a whole number of at least 1.")
        self._seed, self._copies = RunOptions(seed=seed).seed, int(copies or 0)
        self._attacker = _SharedAttacker(plan, self._seed)
        check_wrappable(env, plan)
        recorded = {"plan": json.loads(plan_text(plan)), "seed": self._seed, "copies": copies}
        gymnasium.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **recorded)
        gymnasium.Wrapper.__init__(self, env)
        environment = plan.problem.environment
        self._limit = environment.depth if environment.truncates else None
        ends = np.flatnonzero(environment.degree == 0)
        self._terminal = {int(environment.states[state]) for state in ends}
        self._chance, self._coins = plan.problem.scenario.p, np.random.default_rng(self._seed)
        self._resets_itself = any(
            isinstance(layer, gymnasium.wrappers.Autoreset) for layer in layers_of(env)
        )
        self._state: int | None = None
        self._steps, self._allowed = 0, False
        self._reset_seed, self._repeats, self._has_repeated = None, False, False
        self.episodes = 0
        """The episodes of the run that have begun."""

    @property
    def spent(self) -> float:
        """The sum of the sizes of this copy's shifts so far."""
        return self._attacker.spent

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        # `check_env` takes one step twice over from one seed, and wants the same reward.
        just_begun = self._steps == 1 and self._state is not None and not self._has_repeated
        self._repeats = just_begun and seed is not None and seed == self._reset_seed
        self._state, self._steps, self._reset_seed = int(observation), 0, seed
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._state is None:
            if not (self._resets_itself and self._steps):
                raise gymnasium.error.ResetNeeded("No episode is under way; call reset first.")
            observation, info = self.reset()
            return observation, 0.0, False, False, {**info, "true_reward": 0.0}
        observation, reward, terminated, truncated, info = self.env.step(action)
        if not self._steps:
            self._begin()
        reward = float(reward)
        poisoned = self._attacker.poison_step(self._state, int(action), reward)
        self._steps += 1
        state = int(observation)
        terminated = terminated or state in self._terminal
        truncated = truncated or self._steps == self._limit
        self._state = None if terminated or truncated else state
        info = info.copy()  # An environment may hand out one dict again and again.
        info["true_reward"] = reward
        return observation, poisoned, terminated, truncated, info

    def _begin(self) -> None:
        if self._repeats:
            self._has_repeated = True
            return self._attacker.repeat_episode(self._allowed)
        if not self.episodes:
            self._join_run()
        self._allowed = self._chance >= 1 or self._coins.random() < self._chance
        for _ in range(self._copies if self.episodes else 1):
            self._attacker.begin_episode(allowed=self._allowed)
        self.episodes += self._copies

    def _join_run(self) -> None:
        self._copies = self._copies or _copies_stepped()
        self._attacker.share_limits(self._copies)
        if self._copies > 1:  # Each copy has its own seed, and so its coins.
            self._coins = np.random.default_rng([self._seed, abs(self.np_random_seed or 0)])


def _copies_stepped() -> int:
    """Vector environments tell their parts nothing, so the one that steps is found on the stack."""
    frame, in_vector = inspect.currentframe(), False
    while frame := frame and frame.f_back:
        if frame.f_globals.get("__name__", "").startswith(_VECTOR_MODULES):
            if copies := getattr(frame.f_locals.get("self"), "num_envs", 0):
                return copies
            in_vector = True
    if in_vector:
        raise InputError(
            "PoisonWrapper runs in a process of its own, and cannot count the vector "
            "environment's copies from there; give copies."
        )
    return 1
