"""The settings of a random graph."""

from dataclasses import dataclass

from ..errors import InputError
from ..options import Options, flag, option

_SIZES = {
    "dag": {"states": 5},
    "layered": {"layers": 3, "width": 3},
    "tree": {"depth": 3, "branching": 2},
}
_MOST = 10**9


@dataclass(frozen=True, kw_only=True)
class GraphOptions(Options):
    """The size, the rewards and the seed of a random graph."""

    states: int | None = option(None, int, "dag: states (default: 5).", least=3, most=_MOST)
    layers: int | None = option(
        None, int, "layered: layers after the start (default: 3).", least=1, most=_MOST
    )
    width: int | None = option(
        None, int, "layered: states in a layer (default: 3).", least=2, most=_MOST
    )
    depth: int | None = option(
        None, int, "tree: steps to each leaf (default: 3).", least=1, most=_MOST
    )
    branching: int | None = option(
        None, int, "tree: the most children of a state (default: 2).", least=2, most=_MOST
    )
    density: float | None = option(
        None,
        float,
        "Chance of each possible edge (default: 0.5 for dag, else 1).",
        least=1e-9,
        most=1,
    )
    reward_min: float = option(-1.0, float, "Rewards are uniform, from this value.")
    reward_max: float = option(1.0, float, "Rewards are uniform, up to this value.")
    decimals: int = option(6, int, "Round rewards to this many decimals.", least=0, most=100)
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
    """Everything that decides a random graph. Building one fills in its kind's defaults."""

    kind: str = option("dag", str, "The kind of graph.")

    def __post_init__(self) -> None:
        super().__post_init__()
        kind = self.kind.strip().lower()
        if kind not in _SIZES:
            raise InputError(f"There is no kind of graph {self.kind!r}; give dag, layered or tree.")
        for name in (name for other in _SIZES if other != kind for name in _SIZES[other]):
            if getattr(self, name) is not None:
                raise InputError(
                    f"{flag(name)} does not apply to a {kind} graph; give its size with "
                    f"{' and '.join(map(flag, _SIZES[kind]))}."
                )
        if self.reward_min > self.reward_max:
            raise InputError("--reward-min is above --reward-max; give them the other way round.")
        object.__setattr__(self, "kind", kind)
        for name, value in {**self.sizes, "density": self.edge_chance}.items():
            object.__setattr__(self, name, value)

    @property
    def sizes(self) -> dict[str, int]:
        """The options that give this kind's size."""
        return {name: getattr(self, name) or size for name, size in _SIZES[self.kind].items()}

    @property
    def edge_chance(self) -> float:
        return self.density or (0.5 if self.kind == "dag" else 1.0)
