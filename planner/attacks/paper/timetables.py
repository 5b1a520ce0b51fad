"""Algorithm 7: follow the paper's victim through many timed variants of one attack at once.

A *timetable* is a row (table, stall, stall flip, helper, helper flip). Until its flip, the stall
path raises its own edge, and the helper an edge that it shares with the target; from then on each
lowers its own. Every other path follows the table. A path of -1 is absent, and flips are fractions
of the episodes after the warm start.
"""

from itertools import groupby, pairwise

import numpy as np

from ....models.meanfield.grid import blind_episodes
from ....models.plans.plan import Block, Phase, Plan
from ....models.plans.rules import PathTable
from ....models.types import Floats, Ints
from .interference import cleared, suppressed
from .pushes import PathAccounts, lead

TABLE, STALL, STALL_FLIP, HELPER, HELPER_FLIP = range(5)
_KEEP, _RAISE, _HELP, _LOWER = range(4)
_ROLES = ((STALL, STALL_FLIP, _RAISE), (HELPER, HELPER_FLIP, _HELP))


class Timetables:
    """The timetables for one target."""

    def __init__(self, accounts: PathAccounts, target: int) -> None:
        self.accounts, self.target = accounts, target
        tables = [make(accounts, target) for make in (cleared, suppressed, PathAccounts.swapping)]
        distinct = np.array(list({(table + 0.0).tobytes(): table for table in tables}.values()))
        lowering = accounts.lowering(target)
        helping = accounts.pushes(
            accounts.on(target) * (1 - accounts.on(accounts.best)), most_shared=True
        )
        self.can_stall, self.can_help = np.count_nonzero([lowering, helping], axis=2) > 0
        self.can_help[target] = False
        changed = [accounts.overlaid(change, distinct) for change in (-lowering, helping, lowering)]
        self.actions = np.stack([distinct, *changed], axis=1)
        """(tables, 4, K, depth) what each path can do."""
        self._masses = accounts.problem.scenario.strength * accounts.by_edge(self.actions)

    def run(self, rows: Floats, steps: int) -> tuple[Floats, Ints]:
        """The target's (M,) final leads and the (steps, M) greedy paths, for (M, 5) `rows`.

        The victim averages each edge's rewards, and picks its greedy path once in each step.
        """
        accounts, scenario = self.accounts, self.accounts.problem.scenario
        masses, count = self._masses, len(accounts.steps)
        ends = self._ends(steps)
        tables, everyone = rows[:, TABLE].astype(int), np.arange(len(rows))
        modes = np.full((len(rows), count), _KEEP)
        total = masses[:, _KEEP].sum(axis=1)[tables]

        def change(who: Ints, column: int, mode: int) -> None:
            table, path = tables[who], rows[who, column].astype(int)
            total[who] += masses[table, mode, path] - masses[table, modes[who, path], path]
            modes[who, path] = mode

        flips: list[list[tuple[Ints, int]]] = [[] for _ in ends]
        for column, flip, mode in _ROLES:
            who = np.flatnonzero(rows[:, column] >= 0)
            change(who, column, mode)
            due = np.rint(rows[who, flip] * (len(ends) - 1)).astype(int)
            for step in np.unique(due):
                flips[step].append((who[due == step], column))

        each = blind_episodes(accounts.problem) / count
        visits, mass = np.tile(each * accounts.sharing, (len(rows), 1)), each * total
        leaders = np.empty((len(ends) - 1, len(rows)), dtype=np.int64)
        for step, (begin, end) in enumerate(pairwise(ends)):
            for who, column in flips[step]:
                change(who, column, _LOWER)
            leaders[step] = greedy = accounts.values(mass / visits).argmax(axis=1)
            epsilon = scenario.mean_epsilon(scenario.warm + begin, scenario.warm + end)
            each = (end - begin) * epsilon / (count - 1)
            extra = (end - begin) * (1 - epsilon) - each
            visits += (each * accounts.sharing + extra * accounts.members).take(greedy, axis=0)
            mass += each * total
            mass += extra * masses[tables, modes[everyone, greedy], greedy]
        return lead(accounts.values(mass / visits), self.target), leaders

    def _ends(self, steps: int) -> list[int]:
        """0, and the episode after the warm start at which each step ends."""
        episodes = self.accounts.problem.scenario.episodes
        return np.linspace(0, episodes, min(steps, episodes) + 1).round().astype(int).tolist()

    def plan(self, row: Floats, leaders: Ints) -> Plan:
        """One timetable as a plan, with the (steps,) greedy paths that `run` found for it."""
        problem, routes = self.accounts.problem, self.accounts.paths.routes
        ends, actions = self._ends(len(leaders)), self.actions[int(row[TABLE])]
        roles = [
            (int(row[column]), ends[int(np.rint(row[flip] * len(leaders)))], mode)
            for column, flip, mode in _ROLES
            if row[column] >= 0
        ]
        blocks = []
        cuts = {-problem.scenario.warm, 0, ends[-1], *(flip for _, flip, _ in roles)}
        for begin, end in pairwise(sorted(cuts)):
            table = actions[_KEEP].copy()
            for path, flip, mode in roles:
                table[path] = actions[mode if begin < flip else _LOWER, path]
            rule = PathTable(table)
            blocks.append(Block(end - begin, rule, rule))
        phases = tuple(
            Phase(routes[path], int(sum(length for _, length in group)))
            for path, group in groupby(zip(leaders, np.diff(ends), strict=True), lambda x: x[0])
        )
        return Plan(problem, routes[self.target], phases, tuple(blocks))
