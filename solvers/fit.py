"""A solved schedule, and the plan that carries it out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..models.meanfield.grid import Grid
from ..models.plans.plan import Block, Plan
from ..models.plans.rules import PathTable, Rule, StepShares
from ..models.types import Floats
from .programs.budget_rows import Rules


@dataclass(frozen=True, eq=False)
class Fit:
    """Rules for each block of a grid, and the `gaps` that the solver expects in its leads.

    `margin` is the smallest margin, less a penalty if a switch cannot be timed. Only an LP gives a
    `ceiling` on the objective of every other fit.
    """

    grid: Grid
    rules: Sequence[Rules]
    gaps: Floats
    margin: float
    ceiling: float = math.inf

    @property
    def by_lp(self) -> bool:
        return self.ceiling < math.inf

    @cached_property
    def plan(self) -> Plan:
        grid = self.grid
        blocks = tuple(
            Block(int(length), self._exploit_rule(j), self.rules[j][1], grid.route(j))
            for j, length in enumerate(grid.lengths)
        )
        phases = grid.phases if grid.problem.scenario.episodes else ()
        return Plan(grid.problem, grid.target, phases, blocks)

    def _exploit_rule(self, block: int) -> Rule:
        """Say also what to do when the victim exploits a path that the schedule did not expect.

        The path of a neighbouring block is early or late, and is treated as in that block. Any
        other is pushed down where it is least visited.
        """
        grid, rule = self.grid, self.rules[block][0]
        problem, route = grid.problem, grid.route(block)
        if problem.scenario.explore != "path" or not route:
            return rule
        stray = problem.corruptible.copy()
        stray[list(route)] = False
        nearby = [j for j in (block - 1, block + 1) if 0 <= j < len(self.rules) and grid.route(j)]
        if isinstance(rule, StepShares) and not problem.budget.per_step:
            shares = np.array([0.0 * stray, np.where(stray, -1.0, rule.shares[1])])
            for j in nearby:
                if isinstance(other := self.rules[j][0], StepShares):
                    edges = [edge for edge in grid.route(j) if stray[edge]]
                    shares[:, edges] = other.shares[1, edges]
            return StepShares(shares)
        if not isinstance(rule, PathTable):
            return rule
        steps = problem.paths.steps
        counts = np.where(stray, grid.lengths[: block + 1] @ grid.visits[: block + 1], np.inf)
        along = np.append(counts, np.inf)[steps]
        shifts = np.zeros(steps.shape)
        shifts[np.arange(len(steps)), along.argmin(axis=1)] = -1.0 * np.isfinite(along.min(axis=1))
        for j in (*nearby, block):
            if isinstance(table := self.rules[j][0], PathTable):
                row = problem.paths.index(grid.route(j))
                shifts[row] = table.shifts[row]
        return PathTable(shifts)
