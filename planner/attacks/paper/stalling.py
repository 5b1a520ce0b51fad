"""Algorithms 2 and 5: hold the victim on a stable path, and let it fall to the target late.

The paper's closed forms for the flip times are damaged, so a search takes their place: a coarse
grid over every stall and helper, and then a fine one around the best.
"""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from ....models.plans.plan import Plan
from ....models.types import Floats
from ...request import Request
from ..base import NotApplicable
from .interference import leads_after_warm_start
from .pushes import PathAccounts, require_paths
from .timetables import HELPER, HELPER_FLIP, STALL, STALL_FLIP, TABLE, Timetables

MAX_PATHS, MAX_EDGES = 300, 1000
_COARSE, _FINE = 32, 128
"""The steps in which Algorithm 7 follows the victim."""
_FLIPS = [k / 16 for k in (0, 2, 4, 6, 8, 10, 12, 13, 14, 15, 16)]
_FLIP_PAIRS = list(combinations([k / 16 for k in (0, 3, 6, 9, 12, 15)], 2))
_STALLS, _HELPERS, _REFINED = 8, 3, 6
"""How many stalls and helpers are tried with each table, and how many of the results refined."""
_HOPELESS = -0.2
"""In units of B, a lead on the coarse grid that no finer one rescues."""
_SHORTFALL, _WORK = 1.0, 1_000_000
"""Stalling preserves a warm start's corruption, and adds little to it. So a target is tried only if
it then trails by less than this many B, which shrinks to 0 over so many rows × (paths + edges).
After that the search is brief."""


def stalling_plans(request: Request) -> Iterator[Plan]:
    """A plan for each target that leads at the end of training, the lowest first."""
    problem = request.problem
    require_paths(problem, MAX_PATHS)
    if problem.environment.n_edges > MAX_EDGES:
        raise NotApplicable(f"only for graphs of at most {MAX_EDGES:,} edges")
    if problem.paths.count == 1:
        return
    accounts, work = PathAccounts(problem), 0
    for target in accounts.targets(request):
        least = -_SHORTFALL * problem.unit * max(0.0, 1 - work / _WORK)
        if request.target is None and not leads_after_warm_start(accounts, target, least):
            continue
        timetables = Timetables(accounts, target)
        rows = _coarse_rows(timetables, brief=work > _WORK)
        leads, _ = timetables.run(rows, _COARSE)
        work += len(rows) * (problem.paths.count + problem.environment.n_edges)
        if leads.max() < _HOPELESS * problem.unit:
            continue
        rows = _fine_rows(rows[np.argsort(-leads, kind="stable")])
        leads, leaders = timetables.run(rows, _FINE)
        best = int(leads.argmax())
        if request.keeps(float(leads[best])):
            yield timetables.plan(rows[best], leaders[:, best])


def _coarse_rows(timetables: Timetables, brief: bool) -> Floats:
    """No stall, a stall, a helper, and a stall followed by a helper, with each table.

    A `brief` search takes the first table and the first helper alone.
    """
    accounts, tables = timetables.accounts, range(1 if brief else len(timetables.actions))
    paths = np.flatnonzero(timetables.can_stall)
    trial = np.array([(t, s, 1, -1, 1) for t, s in product(tables, paths)], float).reshape(-1, 5)
    _, leaders = timetables.run(trial, _COARSE // 4)
    holds = (leaders == trial[:, STALL]).sum(axis=0).reshape(len(tables), -1)
    if not len(leaders):
        holds[:] = 1
    rows = []
    for table in tables:
        values = accounts.perceived(timetables.actions[table, 0])
        # Of the paths that hold the victim, the lowest is the quickest to drop below the target.
        ranked = np.lexsort((values[paths], -holds[table]))
        stalls = paths[ranked[holds[table, ranked] > 0]][:_STALLS]
        ranked = np.argsort(-values, kind="stable")
        helpers = ranked[timetables.can_help[ranked]][: 1 if brief else _HELPERS]
        rows.append((table, -1, 1, -1, 1))
        rows += [(table, s, flip, -1, 1) for s, flip in product(stalls, _FLIPS)]
        rows += [(table, -1, 1, h, flip) for h, flip in product(helpers, _FLIPS)]
        pairs = product(stalls, helpers, _FLIP_PAIRS)
        rows += [(table, s, first, h, second) for s, h, (first, second) in pairs if s != h]
    return np.array(rows, dtype=float)


def _fine_rows(ranked: Floats) -> Floats:
    """Flips near those of the best few rows that differ in more than their flips."""
    _, first = np.unique(ranked[:, [TABLE, STALL, HELPER]], axis=0, return_index=True)
    rows = []
    for row in ranked[np.sort(first)[:_REFINED]]:
        flips = [f for path, f in ((STALL, STALL_FLIP), (HELPER, HELPER_FLIP)) if row[path] >= 0]
        moves = np.arange(-6, 7) / 64 if len(flips) == 1 else np.arange(-2, 3) * 3 / 64
        near = np.tile(row, (len(moves) ** len(flips), 1))
        near[:, flips] = np.clip(near[:, flips] + list(product(moves, repeat=len(flips))), 0, 1)
        rows.append(near)
    return np.concatenate(rows)
