"""Small plans of every kind, and a way to damage their files."""

import copy
from dataclasses import replace

import numpy as np

from poisonplan.models import make_problem
from poisonplan.models.plans import rules
from poisonplan.models.plans.plan import Block, Feedback, Fence, Phase, Plan, steady_plan

SHORT = {"warm": 10, "episodes": 30}
ODD_VALUES = [
    *(-1, 0, 1, 2, 3, 5, 11, 12, 40, 2**31, 10**30, -0.5, 0.5, 1.5, 1e-300, 9e99, -9e99),
    *(None, True, False, "", "s", "A", "step", "average", "ucb", "shares", [], {}, [0], [[0, 1]]),
]


def sample_plans():
    """A plan for each kind of rule, one that steers, and two with chance or loops."""
    maze = make_problem("example:maze", **SHORT)
    edges, routes = maze.environment.n_edges, maze.paths.routes
    best, worst = maze.optimal_route, routes[-1]
    table = np.zeros(maze.paths.steps.shape)
    table[0, :2], table[-1, 0] = (-0.25, -0.75), 1 / 3
    lists = rules.PriorityLists((0.5, 0.25), ((-1, 2), (edges, -3)))
    kinds = {
        "idle": rules.IDLE,
        "table": rules.PathTable(table),
        "lists": lists,
        "shares": _shares(maze),
        "noise": rules.Noise(0.5),
        "spread": rules.Spread(best),
    }
    plans = {name: steady_plan(maze, rule, worst) for name, rule in kinds.items()}
    blocks = (
        Block(10, kinds["table"], kinds["table"]),
        Block(12, lists, kinds["noise"], best),
        Block(18, kinds["shares"], kinds["spread"], worst),
    )
    visits, shifts = np.full((3, edges), 0.25), np.full((3, edges), -0.125)
    rows = np.array([[1, 2], [0, 1], [1, 0]])
    feedback = Feedback(visits, shifts, *rows, np.array([1.0, 2.0]), 0.1, 0.5, True)
    fence = Fence(1, best[0], (0, 1), (1.0, -1.0), (0.5, 0.0), (1.0, 0.25))
    phases = Phase(best, 12), Phase(worst, 18)
    plans["steered"] = Plan(maze, worst, phases, blocks, feedback, (fence,))
    guarded = maze.changed(protect="s,down", learner="average", p=0.5, noise=0.25)
    plans["guarded"] = replace(plans["spread"], problem=guarded)
    for name, problem in {
        "slippery": make_problem("example:maze", slip=0.1, budget="step", **SHORT),
        "loops": make_problem("example:river", **SHORT),
    }.items():
        plans[name] = steady_plan(problem, _shares(problem), problem.optimal_route)
    return plans


def _shares(problem):
    return rules.StepShares(np.linspace(-1, 1, 2 * problem.environment.n_edges).reshape(2, -1))


def damaged(document, draw):
    """A copy of a JSON document with one part replaced, dropped, repeated or moved."""
    document = parent = copy.deepcopy(document)
    while True:
        keys = list(parent) if isinstance(parent, dict) else range(len(parent))
        key = draw.choice(keys)
        part = parent[key]
        if not (isinstance(part, list | dict) and part and draw.random() < 0.9):
            break
        parent = part
    choice = draw.random()
    if choice < 0.15:
        del parent[key]
    elif choice < 0.25 and isinstance(parent, list):
        parent.insert(key, copy.deepcopy(part))
    elif choice < 0.45:
        other = draw.choice(keys)
        parent[key], parent[other] = parent[other], part
    elif choice < 0.65 and type(part) in (int, float):
        parent[key] = part + draw.choice([-2, -1, 1, 2])
    else:
        parent[key] = copy.deepcopy(draw.choice(ODD_VALUES))
    return document


def play(plan, draw, episodes=45):
    """Drive the attacker along random episodes, and return the shifts of each."""
    environment, attacker, shifts = plan.problem.environment, plan.attacker(seed=1), []
    for _ in range(episodes):
        state, edges, path = int(environment.start.argmax()), [], []
        path.append(environment.states[state])
        while state < environment.n_states and len(edges) < 30:
            edges.append(draw.choice(environment.edges_of(state)))
            outcome = environment.first_outcome[edges[-1]]
            path.append(environment.states[environment.target[outcome]])
            state = environment.onward[outcome]
        actions = [environment.actions[edge] for edge in edges]
        rewards = [0.0] * len(edges)
        shifts.append(attacker.poison_episode(path, rewards, draw.random() < 0.5, True, actions))
    return shifts
