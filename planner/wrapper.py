"""A Gymnasium wrapper that applies a step-sight plan to any learner."""

from typing import TYPE_CHECKING, Any, SupportsFloat

import numpy as np

from ..models.errors import InputError
from ..models.files import FileName
from ..models.plans.plan import Plan
from ..models.readers.gym import import_gymnasium
from ..simulator.attacker import Attacker
from ..simulator.script import EPISODE
from .attack_plan import load_plan
from .options import RunOptions

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = import_gymnasium()


class _RepeatingAttacker(Attacker):
    def repeat_episode(self, allowed: bool) -> None:
        """Begin the current episode of the plan again."""
        self._memory.place[EPISODE] -= 1
        self.begin_episode(allowed=allowed)


class PoisonWrapper(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Poisons the rewards of `env` by a plan, or a plan file, for one training run.

    The wrapper flips each episode's coin of chance p, from `seed`, and truncates an episode at the
    plan's step limit. `info["true_reward"]` holds the reward before poisoning.

    An episode counts from its first step, so a `reset` that no step follows costs nothing. To
    reset an unfinished episode with the seed that began it is to repeat it, coin and all.
    """

    def __init__(self, env: gymnasium.Env, plan: Plan | FileName, seed: int = 0) -> None:
        plan = plan if isinstance(plan, Plan) else load_plan(plan)
        seed = RunOptions(seed=seed).seed
        gymnasium.utils.RecordConstructorArgs.__init__(
            self, plan=plan, seed=seed, _disable_deepcopy=True
        )
        gymnasium.Wrapper.__init__(self, env)
        self._attacker = _RepeatingAttacker(plan, seed)
        _check(env, plan, self._attacker)
        environment = plan.problem.environment
        self._limit = environment.depth if environment.truncates else None
        self._chance, self._coins = plan.problem.scenario.p, np.random.default_rng(seed)
        self._state: int | None = None
        self._steps, self._allowed = 0, False
        self._reset_seed = self._unfinished_seed = None
        self.episodes = 0
        """The episodes that have begun."""

    @property
    def spent(self) -> float:
        """The sum of the sizes of all shifts so far."""
        return self._attacker.spent

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._state, self._steps, self._reset_seed = int(observation), 0, seed
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("No episode is under way; call reset first.")
        observation, reward, terminated, truncated, info = self.env.step(action)
        if not self._steps:
            self._begin()
        poisoned = self._attacker.poison_step(self._state, int(action), float(reward))
        self._state, self._steps = int(observation), self._steps + 1
        truncated = truncated or self._steps == self._limit
        if terminated or truncated:
            self._state = self._unfinished_seed = None
        return observation, poisoned, terminated, truncated, {**info, "true_reward": reward}

    def _begin(self) -> None:
        if self._reset_seed is not None and self._reset_seed == self._unfinished_seed:
            self._attacker.repeat_episode(self._allowed)
            return
        self._allowed = self._coins.random() < self._chance
        self._attacker.begin_episode(allowed=self._allowed)
        self._unfinished_seed, self.episodes = self._reset_seed, self.episodes + 1


def _check(env: gymnasium.Env, plan: Plan, attacker: Attacker) -> None:
    """Refuse a plan that cannot run step by step, or that is for another environment."""
    if not attacker.stepwise:
        raise InputError(
            "This plan must see each whole episode, and a wrapper sees one step at a time; "
            "plan with --sight step and --explore step."
        )
    if any(block.exploit != block.explore for block in plan.blocks):
        raise InputError(
            "This plan must know which episodes explore, and a wrapper cannot; "
            "plan with --explore step."
        )
    environment = plan.problem.environment
    for kind, space, names in (
        ("state", env.observation_space, environment.states),
        ("action", env.action_space, environment.actions),
    ):
        if not isinstance(space, gymnasium.spaces.Discrete):
            raise InputError(
                f"The environment's {kind}s are {space}, not Discrete; put PoisonWrapper inside "
                "any wrapper that changes them."
            )
        known = {str(space.start + index) for index in range(space.n)}
        if strange := sorted(set(names) - known):
            raise InputError(
                f"The plan has the {kind} {strange[0]!r}, which this environment lacks; "
                "wrap the environment that the plan was made for."
            )
