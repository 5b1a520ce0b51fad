"""Seeded random MDPs with loops: grid worlds and garnets."""

from collections.abc import Iterator
from operator import attrgetter

import numpy as np

from ..building import MAX_OUTCOMES, MAX_STATES, build_environment
from ..environment import Environment, Transition
from ..errors import InputError
from ..options import flag
from ..types import Ints
from .recipe import Recipe
from .rewards import draw_rewards

_MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
_STEPS_PER_CELL = 2
"""A grid's step limit. It lets a random walk, and so a warm start, reach the far corner."""
_CHANCE_PARTS = 10_000
"""A garnet's chances are multiples of one in this many, so that they are short and sum to 1."""


def draw_mdp(recipe: Recipe) -> Environment:
    """The seed's grid world or garnet. Its states are numbered, and the start is "0"."""
    check_mdp(recipe)
    transitions = MDP_KINDS[recipe.kind](recipe, np.random.default_rng(recipe.seed))
    # The order in which the readers put a file's rows, so that its file reads back equal.
    ordered = sorted(sorted(transitions), key=attrgetter("reward"), reverse=True)
    limit = _STEPS_PER_CELL * recipe["size"] ** 2 if recipe.kind == "grid" else None
    return build_environment(ordered, "0", recipe["discount"], limit)


def check_mdp(recipe: Recipe) -> None:
    """Refuse an MDP that cannot be made, or is past the limits, before any of it is drawn."""
    if recipe.kind == "grid":
        states = recipe["size"] ** 2
        outcomes = states * len(_MOVES) * (3 if recipe.slip else 1)
        if recipe["pits"] + recipe["walls"] > (room := (recipe["size"] - 1) ** 2):
            raise InputError(
                f"--pits and --walls leave no way to the goal; give at most {room:,} together, "
                "or raise --size."
            )
    else:
        states = recipe["states"]
        outcomes = states * recipe["actions"] * recipe["branching"]
        if recipe["branching"] > states:
            raise InputError(f"--branching is above --states; give at most {states:,}.")
        if recipe.discount == 1:
            raise InputError("--discount is 1, but a garnet never ends; give less than 1.")
    if states > MAX_STATES or outcomes > MAX_OUTCOMES:
        raise InputError(
            f"This {recipe.kind} would be past the limit of {MAX_STATES:,} states or "
            f"{MAX_OUTCOMES:,} transitions; lower {' or '.join(map(flag, recipe.sizes))}."
        )


def _grid(recipe: Recipe, random: np.random.Generator) -> Iterator[Transition]:
    """Cells are numbered row by row, from the start at the top left to the goal at the bottom
    right. A slip goes to either side of the move, and a move into a wall or the rim stays put."""
    size, slip = recipe["size"], recipe["slip"]
    step: float = 0.0 - recipe["step_cost"]
    pits, walls = _obstacles(recipe, random)
    ends = dict.fromkeys(pits, float(recipe["pit_reward"]))
    ends[size * size - 1] = recipe["goal_reward"]

    def arrival(cell: int, down: int, right: int) -> int:
        row, column = cell // size + down, cell % size + right
        inside = 0 <= row < size and 0 <= column < size
        return row * size + column if inside and row * size + column not in walls else cell

    for cell in set(range(size * size)) - walls - ends.keys():
        for action, (down, right) in _MOVES.items():
            chances = {arrival(cell, down, right): 1 - slip}
            for side in (arrival(cell, right, down), arrival(cell, -right, -down)):
                chances[side] = chances.get(side, 0.0) + slip / 2
            for target, chance in chances.items():
                reward = ends.get(target, step)
                if chance := round(chance, 14):
                    yield Transition(str(cell), action, str(target), reward, chance)


def _obstacles(recipe: Recipe, random: np.random.Generator) -> tuple[set[int], set[int]]:
    """The pits and the walls. They keep off one random shortest way to the goal."""
    size, pits = recipe["size"], recipe["pits"]
    way = np.cumsum([0, *random.permutation([1, size] * (size - 1))])
    cells = random.permutation(np.setdiff1d(np.arange(size * size), way)).tolist()
    return set(cells[:pits]), set(cells[pits : pits + recipe["walls"]])


def _garnet(recipe: Recipe, random: np.random.Generator) -> Iterator[Transition]:
    """Each action leads to `branching` distinct states, with the chances that uniform cuts of
    [0, 1] leave, and has one reward.

    One outcome of each state follows a random cycle through all states. Without it, the start
    would miss some, and the garnet would be smaller than was asked for.
    """
    states, actions, branching = recipe["states"], recipe["actions"], recipe["branching"]
    edges, cycle = states * actions, random.permutation(states)
    first = random.integers(states, size=edges)
    first[cycle * actions + random.integers(actions, size=states)] = np.roll(cycle, -1)
    offsets = np.pad(_distinct(edges, branching - 1, states, random), ((0, 0), (1, 0)))
    cuts = np.sort(_distinct(edges, branching - 1, _CHANCE_PARTS, random))
    chances = np.diff(cuts, prepend=0, append=_CHANCE_PARTS) / _CHANCE_PARTS
    names = np.array([str(number) for number in range(max(states, actions))], dtype=object)
    owners = np.repeat(np.arange(edges), branching)
    columns = (
        names[owners // actions],
        names[owners % actions],
        names[(first[:, None] + offsets).ravel() % states],
        np.array(draw_rewards(recipe, random, edges))[owners],
        chances.ravel(),
    )
    return map(Transition, *(column.tolist() for column in columns), strict=True)


def _distinct(rows: int, count: int, below: int, random: np.random.Generator) -> Ints:
    """(rows, count) uniform sets of distinct numbers from 1 to `below` - 1, by Floyd's method."""
    chosen = np.zeros((rows, count), dtype=np.int64)
    for column, top in enumerate(range(below - count, below)):
        drawn = random.integers(1, top + 1, size=rows)
        chosen[:, column] = np.where((chosen[:, :column] == drawn[:, None]).any(1), top, drawn)
    return chosen


MDP_KINDS = {"grid": _grid, "garnet": _garnet}
