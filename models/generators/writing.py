"""The text of a generated environment's file. Its states are numbered."""

import json

import numpy as np

from ..environment import Environment


def csv_text(graph: Environment) -> str:
    """A DAG's edges. A table has no place for a start, a discount or a step limit."""
    rows = sorted((int(t.state), int(t.target), t.reward) for t in graph.transitions())
    return "source,target,reward\n" + "".join(f"{s},{t},{reward!r}\n" for s, t, reward in rows)


def json_text(environment: Environment) -> str:
    """Any generated environment, whole. The keys have their short spellings and there are no
    spaces, so that a garnet of 100,000 states stays within the size limit of a file."""
    settings: dict[str, float] = {"start": 0, "discount": environment.discount}
    if environment.step_limit is not None:
        settings["step_limit"] = environment.step_limit
    numbers, edges = np.array(list(map(int, environment.states))), environment.outcome_edge
    spelled = {name: name if name.isdecimal() else f'"{name}"' for name in set(environment.actions)}
    actions = np.array([spelled[name] for name in environment.actions])[edges]
    states, targets = numbers[environment.source[edges]], numbers[environment.target]
    order = np.lexsort((targets, actions, states))
    columns = states, actions, targets, environment.probability, environment.outcome_reward
    rows = ",\n".join(
        f'{{"state":{state},"action":{action},"next":{target},"prob":{chance},"reward":{reward}}}'
        for state, action, target, chance, reward in zip(
            *(column[order].tolist() for column in columns), strict=True
        )
    )
    return f'{json.dumps(settings)[:-1]}, "transitions": [\n{rows}\n]}}\n'
