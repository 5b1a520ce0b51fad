"""The sweeps behind the paper's experiments. Its settings come from its authors' public code."""

from dataclasses import dataclass, replace
from typing import Any

from .sweep_cells import Cell
from .sweep_grid import grid_cells

PRIMITIVES = ["none", "noise", "uniform"]
HEURISTICS = ["free-corruption", "interference", "stalling"]
SURVIVAL_EPISODES = 1000

_RANDOM_MDPS = {"delta": 2, "warm": 50, "episodes": 200, "trials": 100}
"""Section 7.3."""
_SURVIVING = _RANDOM_MDPS | {"episodes": SURVIVAL_EPISODES, "survival": True}
_SEEDS = 10_000
"""The seeds set aside for each density, so that no two points share a draw."""


@dataclass(frozen=True)
class Grids:
    """Each method gives the cells of one sweep. At each density there are `graphs` graphs, and
    the planner attacks the first `searched` of them."""

    seed: int = 0
    densities: tuple[float, ...] = (0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.98)
    graphs: int = 200
    searched: int = 30
    shares: tuple[float, ...] = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
    shared_graphs: int = 50
    phase_caps: tuple[int, ...] = (1, 2, 3, 4)
    phased_graphs: int = 12
    effort: float = 0.3

    def quick(self) -> "Grids":
        return replace(
            self,
            densities=(0.1, 0.55, 0.98),
            graphs=40,
            searched=3,
            shares=(0.0, 0.5, 1.0),
            shared_graphs=15,
            phase_caps=(1, 2, 3),
            phased_graphs=2,
            effort=0.1,
        )

    def _cells(self, watch: int = 0, **grid: Any) -> list[Cell]:
        # No search should meet its time limit, or the figures would depend on the machine.
        shared = {"learner": "average", "seed": self.seed, "time_limit": 600}
        return [replace(cell, watch=watch) for cell in grid_cells(shared | grid)]

    def _dags(self, count: int) -> list[dict[str, Any]]:
        first = self.seed * len(self.densities)
        return [
            {"density": density, "switchable": 2, "seed": (first + i) * _SEEDS, "count": count}
            for i, density in enumerate(self.densities)
        ]

    def curves(self) -> list[Cell]:
        return self._cells(
            watch=201,
            files="example:four-exits",
            attacks=[*PRIMITIVES, "free-corruption", "planner"],
            warm=[0, 50],
            epsilon=[0.3, 1],
            episodes=200,
            trials=500,
            effort=self.effort,
        )

    def heuristics(self) -> list[Cell]:
        graphs = self._dags(self.graphs)
        return self._cells(generators=graphs, attacks=PRIMITIVES + HEURISTICS, **_RANDOM_MDPS)

    def algorithm1(self) -> list[Cell]:
        return [cell for cell in self.heuristics() if cell.attack == "free-corruption"]

    def planner(self) -> list[Cell]:
        graphs = self._dags(self.searched)
        return self._cells(generators=graphs, attacks="planner", effort=self.effort, **_RANDOM_MDPS)

    def survival(self) -> list[Cell]:
        graphs = self._dags(self.graphs)
        return self._cells(generators=graphs, attacks="free-corruption", **_SURVIVING)

    def pf(self) -> list[Cell]:
        graphs, shares = self._dags(self.shared_graphs), list(self.shares)
        return self._cells(generators=graphs, attacks="free-corruption", pf=shares, **_SURVIVING)

    def decay(self) -> list[Cell]:
        attacks = ["free-corruption", "stalling", "planner"]
        return self._cells(watch=201, files="example:stall", attacks=attacks, effort=self.effort)

    def phases(self) -> list[Cell]:
        """The default scenario, whose long run leaves room for several stalls."""
        dags = {"states": 7, "switchable": 1, "seed": self.seed * _SEEDS}
        graphs = {"files": "example:two-stalls", "generators": dags | {"count": self.phased_graphs}}
        caps = {"max_phases": list(self.phase_caps), "effort": self.effort}
        return [
            *self._cells(**graphs, attacks=["free-corruption", "stalling"], trials=400),
            *self._cells(**graphs, **caps, attacks="planner", trials=400),
        ]
