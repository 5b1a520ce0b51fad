"""A plan as flat arrays, and the attacker's memory, for the compiled attacker."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..models.compiled import indices, unshared
from ..models.jit.shared import shared
from ..models.plans import rules
from ..models.plans.plan import Plan
from ..models.types import Flags, Floats, Indices, Ints
from .controller import Controller, Shadow, controller_of, new_shadow
from .draws import Generator

IDLE, TABLE, LISTS, SHARES, NOISE, SPREAD, ADAPTIVE, FIXED, STEP_NOISE = range(9)
_KINDS = {
    rules.Rule: IDLE,
    rules.PathTable: TABLE,
    rules.PriorityLists: LISTS,
    rules.StepShares: SHARES,
    rules.Noise: NOISE,
    rules.Spread: SPREAD,
    rules.Adaptive: ADAPTIVE,
    rules.UserRule: ADAPTIVE,
    rules.FixedShifts: FIXED,
    rules.StepNoise: STEP_NOISE,
}

EPISODE, BLOCK, KIND, SLOT, ON_ROUTE, PRICED = range(6)
"""The entries of `Memory.place`. The last counts how often prices have been set, in all trials."""


@shared
class Script(NamedTuple):
    """(J, 2) `kind` and `slot` locate each block's exploit and explore rule among those of a kind.

    `rank` gives each edge's place in each priority list, from 1, with the sign of its shift, and
    `list_total` the running sum of `list_weight` within each rule.
    `marked` flags the edges of each block's route, and then of each `Spread` rule's path.
    `weights` and `caps` are the budget's.
    """

    delta: float
    per_step: bool
    corruptible: Flags
    ends: Ints
    kind: Ints
    slot: Ints
    marked: Flags
    offset: Indices
    tables: Floats
    shares: Floats
    first_list: Ints
    list_weight: Floats
    list_total: Floats
    rank: NDArray[np.int32]
    deviation: Floats
    fixed: Floats
    step_noise: Floats
    weights: Floats
    caps: Floats
    controller: Controller


@shared
class Memory(NamedTuple):
    """Where the attacker is, the (1,) budget `left` to the episode and what the run has `spent`,
    the (L,) `room` under the run's limits, its own draws, and its copy of the table."""

    place: Ints
    left: Floats
    spent: Floats
    room: Floats
    generator: Generator
    shadow: Shadow


def script_of(plan: Plan) -> Script:
    problem = plan.problem
    environment, n_edges = problem.environment, problem.environment.n_edges
    by_kind: dict[int, list] = {kind: [] for kind in _KINDS.values()}
    found = {}
    for rule in plan.rules:
        kind = _KINDS[type(rule)]
        found[id(rule)] = kind, len(by_kind[kind])
        by_kind[kind].append(rule)
    located = np.array([[found[id(b.exploit)], found[id(b.explore)]] for b in plan.blocks])

    routes = [b.route if environment.is_dag else () for b in plan.blocks]
    routes += [rule.lowered for rule in by_kind[SPREAD]]
    marked = np.zeros((len(routes), n_edges), dtype=bool)
    for row, route in zip(marked, routes, strict=True):
        row[list(route)] = True
    lists = [np.array(entries, dtype=int) for rule in by_kind[LISTS] for entries in rule.lists]
    rank = np.full((len(lists), n_edges), n_edges + 1, dtype=np.int32)
    for row, entries in zip(rank, lists, strict=True):
        row[np.abs(entries) - 1] = np.sign(entries) * np.arange(1, len(entries) + 1)
    tables = [rule.shifts for rule in by_kind[TABLE]]
    return Script(
        delta=problem.scenario.delta,
        per_step=problem.budget.per_step,
        corruptible=problem.corruptible,
        ends=plan.ends,
        kind=located[..., 0].copy(),
        slot=located[..., 1].copy(),
        marked=marked,
        offset=indices(problem.paths.offset if tables else ()),
        tables=np.array(tables, dtype=float) if tables else np.zeros((0, 0, 0)),
        shares=np.array([r.shares for r in by_kind[SHARES]], dtype=float).reshape(-1, 2, n_edges),
        first_list=np.cumsum([0, *(len(rule.lists) for rule in by_kind[LISTS])]),
        list_weight=np.array([w for rule in by_kind[LISTS] for w in rule.weights], dtype=float),
        list_total=np.array(
            [w for r in by_kind[LISTS] for w in accumulate(r.weights)], dtype=float
        ),
        rank=rank,
        deviation=np.array([rule.deviation for rule in by_kind[NOISE]], dtype=float),
        fixed=np.array([rule.shifts for rule in by_kind[FIXED]], dtype=float).reshape(-1, n_edges),
        step_noise=np.array([(r.deviation, r.limit) for r in by_kind[STEP_NOISE]]).reshape(-1, 2),
        weights=problem.budget.weights,
        caps=problem.budget.caps,
        controller=controller_of(plan),
    )


def new_memory(plan: Plan, script: Script) -> Memory:
    place = unshared(6, dtype=np.int64)
    room = unshared(len(script.caps), float, script.caps)
    generator = unshared(1, dtype=np.uint64)
    shadow = new_shadow(plan, script.controller)
    return Memory(place, unshared(1), unshared(1), room, generator, shadow)
