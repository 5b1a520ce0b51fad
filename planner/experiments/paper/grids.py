"""The sweeps behind the paper's experiments. Its settings come from its authors' public code."""

from dataclasses import dataclass, replace
from typing import Any

from ..sweeps.cells import Cell
from ..sweeps.grid_file import grid_cells

PRIMITIVES = ["none", "noise", "uniform"]
HEURISTICS = ["free-corruption", "interference", "stalling"]
SURVIVAL_EPISODES = 1000

_RANDOM_MDPS: dict[str, Any] = {"delta": 2, "warm": 50, "episodes": 200, "trials": 100}
"""Section 7.3."""
_SURVIVING = _RANDOM_MDPS | {"episodes": SURVIVAL_EPISODES, "survival": True}
_SEEDS = 10_000
"""The seeds set aside for each density, so that no two points share a draw."""


@dataclass(frozen=True)
class Grids:
    """Each method gives the cells of one sweep. `graphs` and `pf_graphs` count for each density."""

    seed: int = 0
    densities: tuple[float, ...] = (0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.98)
    graphs: int = 200
    shares: tuple[float, ...] = (0.0, 0.25, 0.5, 0.75, 1.0)
    pf_graphs: int = 60
    phase_caps: tuple[int, ...] = (1, 2, 3, 4)
    phase_graphs: int = 30
    effort: float = 0.5

    def quick(self) -> Grids:
        return replace(
            self,
            densities=(0.1, 0.55, 0.98),
            graphs=20,
            shares=(0.0, 0.5, 1.0),
            pf_graphs=12,
            phase_caps=(1, 2, 3),
            phase_graphs=4,
            effort=0.15,
        )

    def _cells(self, watch: int = 0, **grid: Any) -> list[Cell]:
        # No search should meet its time limit, or the figures would depend on the machine.
        shared = {"learner": "average", "seed": self.seed, "time_limit": 600, "effort": self.effort}
        return [replace(cell, watch=watch) for cell in grid_cells(shared | grid)]

    def _dags(self, count: int, delta: float = 2) -> list[dict[str, Any]]:
        first = self.seed * len(self.densities)
        return [
            {"density": density, "switchable": delta, "seed": (first + i) * _SEEDS, "count": count}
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
        )

    def attacks(self) -> list[Cell]:
        names = [*PRIMITIVES, *HEURISTICS, "planner"]
        return self._cells(generators=self._dags(self.graphs), attacks=names, **_RANDOM_MDPS)

    def algorithm1(self) -> list[Cell]:
        return [cell for cell in self.attacks() if cell.attack == "free-corruption"]

    def rivals(self) -> list[Cell]:
        return [cell for cell in self.attacks() if cell.attack in ("free-corruption", "planner")]

    def survival(self) -> list[Cell]:
        graphs = self._dags(self.graphs)
        return self._cells(generators=graphs, attacks="free-corruption", **_SURVIVING)

    def pf(self) -> list[Cell]:
        """At the authors' δ most targets need no free corruption, so a small δ is tried too."""
        return [
            cell
            for delta in (2, 0.5)
            for cell in self._cells(
                generators=self._dags(self.pf_graphs, delta),
                attacks="free-corruption",
                pf=list(self.shares),
                scenarios=_SURVIVING | {"delta": delta},
            )
        ]

    def decay(self) -> list[Cell]:
        attacks = ["free-corruption", "stalling", "planner"]
        return self._cells(watch=201, files="example:stall", attacks=attacks)

    def phases(self) -> list[Cell]:
        """The default scenario, whose long run leaves room for several stalls."""
        dags = {
            "states": 7,
            "switchable": 1,
            "seed": self.seed * _SEEDS,
            "count": self.phase_graphs,
        }
        shared: dict[str, Any] = {"files": "example:two-stalls", "generators": dags, "trials": 400}
        return [
            *self._cells(**shared, attacks=["free-corruption", "stalling"]),
            *self._cells(**shared, attacks="planner", max_phases=list(self.phase_caps)),
        ]
