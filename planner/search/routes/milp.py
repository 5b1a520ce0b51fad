"""Plans from the phase-scheduling MILP, whose schedules the victim's own LP refits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ....models import sizes
from ....models.errors import InputError
from ....models.plans.plan import Phase
from ....models.problem import Problem
from ....models.types import Route
from ....solvers.bounds.box import leading_edges
from ....solvers.bounds.schedule_tree import proves_schedules
from ....solvers.bounds.tightest import Bound, quick_bound
from ....solvers.programs.phase_milp import PhaseProgram, is_modelled
from ...evaluation.rates import needs_rates
from ...request import Request
from ...views import tidy
from ..candidates import Candidate, certify, idle_candidate
from ..findings import Findings, GridProof
from ..retiming import retimed
from . import q_proof

_GRIDS = ((1,), (2, 2, 1), (1, 1, 1, 1, 1))
"""The proportions of the blocks. Each grid refines the one before."""
_AMPLE_SECONDS, _AMPLE_EDGES = 30, 40
"""With this much time left, every grid is tried on this many edges."""
_AUTO_NODES = 30
"""The most nodes, beside the local search."""
_NODES, _WIDENING_NODES = 2**31 - 1, 400
_RETRIES = 3
_BETTER = 1e-5
"""The least gain in damage, in units of B, that the solver can tell from none."""


def refuse_unfit(problem: Problem) -> None:
    if not problem.environment.is_dag or needs_rates(problem):
        raise InputError(
            "--method milp schedules the paths of a DAG for an epsilon-greedy victim, which rules "
            "out loops, chance, a step limit, softmax and ucb; use --method auto."
        )
    if (size := problem.environment.n_edges) > sizes.MILP_EDGES[0]:
        raise InputError(
            f"--method milp takes up to {sizes.MILP_EDGES[0]:,} edges, and this graph has "
            f"{size:,}; use --method auto."
        )


def alone(request: Request, known: Findings) -> None:
    """The whole search, on ever finer grids."""
    if proves_schedules(request.problem):
        return q_proof.alone(request, known)
    run = _Run(request, known.reached, request.margin)
    edges = int(run.usable.sum())
    ample = request.clock.remaining >= _AMPLE_SECONDS and edges <= _AMPLE_EDGES
    grids = [
        grid for grid, most in zip(_GRIDS, sizes.MILP_EDGES, strict=True) if ample or edges <= most
    ]
    for proportions in grids[: 1 if request.max_phases == 1 else None]:
        request.clock.say(f"Solving the MILP on {len(proportions)} blocks")
        run.solve(proportions, _NODES)
        if not run.closed:
            break
    known.add(*run.found)
    known.grid = run.proof
    margin = request.goal.slack.sturdy * request.problem.unit
    if run.closed and request.target is None and request.margin < margin:
        reached = max(c.damage for c in (known.candidates[0], *run.wide(margin)))
        sturdy = _Run(request, reached, margin)
        sturdy.solve(grids[:2][-1], _NODES)
        known.add(*sturdy.found)


def grid_bound(request: Request, bound: Bound) -> GridProof | None:
    """The MILP's claim alone, within the `bound` on all schedules, or None where it makes none."""
    problem = request.problem
    listed = problem.lists_paths() and problem.environment.n_edges <= sizes.MILP_EDGES[0]
    averaged = listed and problem.scenario.strength > 0 and is_modelled(problem)
    if problem.scenario.judge_from is not None or not (proves_schedules(problem) or averaged):
        return None
    known = Findings([idle_candidate(problem)], bound=bound)
    alone(request, known)
    return known.grid


def beside(request: Request, known: Findings) -> None:
    """A short try at beating what is `known`, where that falls short of the bound."""
    problem, target = request.problem, request.target
    met = known.bound is None or known.reached >= known.bound.damage - problem.tolerance
    if met or not is_modelled(problem) or request.clock.expired():
        return
    run = _Run(request, known.reached, request.margin, known.bound and known.bound.damage)
    if target is not None:
        hit = any(candidate.run.route == target for candidate in known.candidates)
        if hit or problem.damage(target) > run.ceiling:
            return
    if run.usable.sum() <= sizes.MILP_BESIDE_EDGES:
        run.solve(_GRIDS[1], _AUTO_NODES)
    known.add(*run.found)
    if run.closed:
        known.grid = run.proof


@dataclass
class _Run:
    """Solves on one grid after another, each time for more damage than has been `reached`."""

    request: Request
    reached: float
    margin: float
    bound: float | None = None
    found: list[Candidate] = field(default_factory=list)
    proof: GridProof | None = None
    closed: bool = True

    def __post_init__(self) -> None:
        problem = self.request.problem
        self.usable, self._exact = leading_edges(problem), is_modelled(problem)
        self._gain = _BETTER * problem.unit
        most = quick_bound(problem).damage if self.bound is None else self.bound
        self.ceiling = most + self._gain / 2

    def wide(self, margin: float) -> list[Candidate]:
        return [c for c in self.found if c.margin is None or c.margin >= margin]

    def solve(self, proportions: Sequence[int], nodes: int) -> None:
        request, problem = self.request, self.request.problem
        done = self.found if request.target else self.reached + self._gain > self.ceiling
        if (done and not (request.target and request.goal.slack.sturdy)) or request.clock.expired():
            return
        ends = np.cumsum(proportions) * problem.scenario.episodes // sum(proportions)
        blocks = tuple(filter(None, np.diff(ends, prepend=0).tolist())) or (0,)
        program = PhaseProgram(problem, blocks, self.usable, request.max_phases)
        if request.target is not None:
            best = program.widest(request.target, self.margin, request.backend.part(0.7), nodes)
            self._refit(best.phases)
            self.closed = best.closed
            return
        failed: list[Route] = []
        bound = None
        for _ in range(_RETRIES):
            damages = (self.reached + self._gain, self.ceiling)
            best = program.lowest(self.margin, request.backend.part(0.75), damages, failed, nodes)
            target = best.phases[-1].route if best.phases else None
            if not failed:
                top = problem.damage(target) if target else self.reached
                bound, self.closed = top if best.closed else best.bound, best.closed
            if target is None:
                break
            backend = request.backend.part(0.4)
            wider = program.widest(target, self.margin, backend, min(nodes, _WIDENING_NODES))
            if any(map(self._refit, dict.fromkeys([wider.phases, best.phases]))):
                break
            failed.append(target)
        self._record(blocks, bound)

    def _record(self, blocks: tuple[int, ...], bound: float | None) -> None:
        """Keep the finest grid's claim, unless it is open and an earlier one still is complete."""
        bound = tidy(self.ceiling - self._gain / 2 if bound is None else bound)
        damage, earlier = tidy(self.reached), self.proof
        gap = tidy(round(max(bound - damage, 0.0) / self._gain) * self._gain)
        stands = earlier and earlier.gap == 0 and earlier.damage == damage
        if self._exact and (gap == 0 or not stands):
            phases = min(len(blocks), self.request.max_phases)
            covers = (
                f"schedules of up to {phases} phases, which switch only between blocks of "
                f"{', '.join(map(str, blocks))} episodes, and keep a margin of {self.margin:.4g}"
            )
            self.proof = GridProof(blocks, damage, bound, gap, phases, covers)

    def _refit(self, phases: Sequence[Phase]) -> bool:
        found = _refitted(self.request, tuple(phases)) if phases else []
        self.found += found
        self.reached = max([self.reached, *(candidate.damage for candidate in found)])
        return bool(found)


def _refitted(request: Request, phases: tuple[Phase, ...]) -> list[Candidate]:
    """Fit the schedule on the victim's own finer grid, as it is and with its lengths retuned."""
    firm = request.goal.slack.firm
    found = [certify(request, phases, None, request.cushion, firm)]
    if found[0] is None or (firm and len(phases) > 1):
        found.append(retimed(request, [(phases, None)], math.inf))
    return [replace(candidate, source="milp") for candidate in found if candidate]
