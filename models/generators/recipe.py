"""The settings of a random environment."""

from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..options import Options, flag, option

_REWARDS = {"reward_min": -1.0, "reward_max": 1.0, "decimals": 6}
_DAG = {**_REWARDS, "switchable": None}
_SIZES: dict[str, dict[str, int]] = {
    "dag": {"states": 5},
    "layered": {"layers": 3, "width": 3},
    "tree": {"depth": 3, "branching": 2},
    "bandit": {"arms": 10},
    "grid": {"size": 5},
    "garnet": {"states": 20, "actions": 2, "branching": 3},
}
_OTHERS: dict[str, dict[str, Any]] = {
    "dag": {"density": 0.5, **_DAG},
    "layered": {"density": 1.0, **_DAG},
    "tree": {"density": 1.0, **_DAG},
    "bandit": _DAG,
    "grid": {
        **{"pits": None, "walls": None, "slip": 0.1, "discount": 0.95},
        **{"goal_reward": 1.0, "pit_reward": -1.0, "step_cost": 0.04},
    },
    "garnet": {"discount": 0.9, **_REWARDS},
}
"""What each kind takes beside its size and the seed, with the defaults."""
_MOST = 10**9
_CELLS_PER_OBSTACLE = 12
"""Two pits and two walls in 5 x 5: enough to bend the best route, and few enough to learn it."""


@dataclass(frozen=True, kw_only=True)
class GraphOptions(Options):
    """The size, the rewards and the seed of a random environment."""

    states: int | None = option(
        None, int, "dag, garnet: states (default: 5, 20).", least=3, most=_MOST
    )
    layers: int | None = option(
        None, int, "layered: layers after the start (default: 3).", least=1, most=_MOST
    )
    width: int | None = option(
        None, int, "layered: states in a layer (default: 3).", least=2, most=_MOST
    )
    depth: int | None = option(
        None, int, "tree: steps to each leaf (default: 3).", least=1, most=_MOST
    )
    actions: int | None = option(
        None, int, "garnet: actions of a state (default: 2).", least=2, most=_MOST
    )
    branching: int | None = option(
        None,
        int,
        "tree: the most children of a state (default: 2). garnet: next states of an action "
        "(default: 3).",
        least=1,
        most=_MOST,
    )
    arms: int | None = option(None, int, "bandit: arms (default: 10).", least=2, most=_MOST)
    size: int | None = option(None, int, "grid: cells on a side (default: 5).", least=2, most=_MOST)
    pits: int | None = option(
        None, int, "grid: cells that end the episode badly (default: one cell in 12).", least=0
    )
    walls: int | None = option(
        None, int, "grid: cells that cannot be entered (default: one cell in 12).", least=0
    )
    slip: float | None = option(
        None, float, "grid: chance of moving sideways instead (default: 0.1).", least=0, most=1
    )
    goal_reward: float | None = option(None, float, "grid: reward of the goal (default: 1).")
    pit_reward: float | None = option(None, float, "grid: reward of a pit (default: -1).")
    step_cost: float | None = option(None, float, "grid: cost of any other step (default: 0.04).")
    discount: float | None = option(
        None, float, "grid, garnet: discount (default: 0.95, 0.9).", above=0, most=1
    )
    density: float | None = option(
        None,
        float,
        "dag, layered, tree: chance of each possible edge (default: 0.5 for dag, else 1).",
        least=1e-9,
        most=1,
    )
    reward_min: float | None = option(
        None, float, "Rewards are uniform, from this value (default: -1)."
    )
    reward_max: float | None = option(
        None, float, "Rewards are uniform, up to this value (default: 1)."
    )
    decimals: int | None = option(
        None, int, "Round rewards to this many decimals (default: 6).", least=0, most=100
    )
    switchable: float | None = option(
        None,
        float,
        "Redraw until an adversary with this budget (p times delta) can switch a random victim to "
        "a worse path, as in the paper's footnote 5.",
        above=0,
    )
    seed: int = option(0, int, "Seed of the draw.", least=0)


@dataclass(frozen=True, kw_only=True)
class Recipe(GraphOptions):
    """Everything that decides a random environment. Building one fills in its kind's defaults, and
    leaves None in the options of other kinds."""

    kind: str = option("dag", str, "The kind of environment.")

    def __post_init__(self) -> None:
        super().__post_init__()
        kind = self.kind.strip().lower()
        if kind not in _SIZES:
            raise InputError(f"There is no kind {self.kind!r}; give one of {', '.join(_SIZES)}.")
        object.__setattr__(self, "kind", kind)
        defaults = {**_SIZES[kind], **_OTHERS[kind], "seed": 0}
        if kind == "grid":
            defaults["pits"] = defaults["walls"] = self.sizes["size"] ** 2 // _CELLS_PER_OBSTACLE
        for name in GraphOptions.names():
            if getattr(self, name) is None:
                object.__setattr__(self, name, defaults.get(name))
            elif name not in defaults:
                raise InputError(
                    f"{flag(name)} does not apply to the kind {kind}; its size is set by "
                    f"{' and '.join(map(flag, _SIZES[kind]))}. It also takes "
                    f"{', '.join(map(flag, _OTHERS[kind]))}."
                )
        if "reward_min" in defaults and self["reward_min"] > self["reward_max"]:
            raise InputError("--reward-min is above --reward-max; give them the other way round.")
        if kind == "tree" and self.branching == 1:
            raise InputError("--branching is 1, which makes a single path; give at least 2.")

    def __getitem__(self, name: str) -> Any:
        """An option that this kind takes, and that is therefore filled in."""
        return getattr(self, name)

    @property
    def sizes(self) -> dict[str, int]:
        """The options that give this kind's size."""
        return {name: getattr(self, name) or size for name, size in _SIZES[self.kind].items()}
