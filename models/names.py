"""Translate between edge ids and the names that users see and type."""

import csv
import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from .environment import Environment
from .errors import InputError
from .types import Route


def split_names(text: str) -> list[str]:
    """The names in `a,b,c`. A name that holds a comma is quoted, as in a CSV file."""
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), [])]


def split_edge(text: str) -> list[str]:
    """The names in `state=action` or in `state,action`. Anything else gives more or fewer."""
    names = split_names(text)
    return [name.strip() for name in names[0].rsplit("=", 1)] if len(names) == 1 else names


def find_state(environment: Environment, name: object) -> int:
    state = environment.state_ids.get(str(name))
    if state is None:
        raise InputError(
            f"There is no state {str(name)!r} that can be reached from the start; "
            f"use names such as {environment.states[0]!r}."
        )
    return state


def find_edge(environment: Environment, state: object, choice: object) -> int:
    """The edge of `state` whose action, or else whose one target, is named `choice`."""
    edges, choice = environment.edges_of(find_state(environment, state)), str(choice)
    found = [edge for edge in edges if environment.actions[edge] == choice]
    if not found and environment.deterministic:
        found = [e for e in edges if environment.states[environment.target[e]] == choice]
    if len(found) != 1:
        actions = ", ".join(repr(environment.actions[edge]) for edge in edges[:8]) or "none"
        trouble = "several edges to" if found else "no edge to, and no action named,"
        raise InputError(f"State {str(state)!r} has {trouble} {choice!r}; its actions: {actions}.")
    return found[0]


def find_route(environment: Environment, target: str | Sequence[str] | Mapping[str, str]) -> Route:
    """The edges of `s,a,t` (a path), or of `s=action,...` or a mapping (a policy)."""
    if isinstance(target, str):
        target = split_names(target)
    if not isinstance(target, Mapping):
        names = [str(name) for name in target]
        if names and all("=" in name and name not in environment.state_ids for name in names):
            pairs = (name.rsplit("=", 1) for name in names)
            target = {state.strip(): action.strip() for state, action in pairs}
        else:
            target = {a: _action_to(environment, a, b) for a, b in itertools.pairwise(names)}
    edges = {find_edge(environment, *pair) for pair in target.items()}
    if edges and environment.is_dag:
        edges.update(_path_through(environment, edges))
    return check_route(environment, sorted(edges))


def _action_to(environment: Environment, state: str, following: str) -> str:
    """The action that is sure to lead on to `following`, or else that name itself."""
    if not environment.deterministic or state not in environment.state_ids:
        return following
    edges = environment.edges_of(environment.state_ids[state])
    ways = [e for e in edges if environment.states[environment.target[e]] == following]
    return environment.actions[ways[0]] if len(ways) == 1 else following


def _path_through(environment: Environment, edges: set[int]) -> Route:
    """The path that `edges` set, as far as it goes on through states that offer no choice."""
    only = np.where(environment.degree == 1, environment.first_edge[:-1], -1)
    return environment.route(environment.with_route(only, tuple(edges)))


def check_route(environment: Environment, edges: Sequence[int]) -> Route:
    """`edges` as a route: a whole path on a DAG, and one edge for some states elsewhere."""
    if not edges:
        raise InputError("The route is empty; give a path as s,a,t or a policy as s=action,...")
    if max(edges) >= environment.n_edges:
        raise InputError(f"There is no edge {max(edges)}; they end at {environment.n_edges - 1}.")
    sources = environment.source[list(edges)].tolist()
    if len(set(sources)) < len(sources):
        raise InputError("The route takes two edges from one state; keep one.")
    stops = [0, *environment.onward[list(edges)].tolist()]
    if environment.is_dag and stops != [*sources, environment.n_states]:
        raise InputError(
            f"The route is not a whole path; go from {environment.states[0]!r} to a state with "
            "no outgoing edge."
        )
    return tuple(edges)


def edge_name(environment: Environment, edge: int) -> tuple[str, str]:
    """(state, action). In a graph, the action is the name of the edge's target."""
    return environment.states[environment.source[edge]], environment.actions[edge]


def edge_text(state: str, action: str) -> str:
    """An edge as every table, plot and message writes it, and as `--target` takes it."""
    text = f"{state}={action}"
    return '"' + text.replace('"', '""') + '"' if "," in text or text.startswith('"') else text


def path_names(environment: Environment, route: Route) -> tuple[str, ...] | None:
    """The states along `route`, or None where it is not a single path to an end."""
    starts = environment.start.nonzero()[0]
    if not environment.deterministic or len(starts) > 1:
        return None
    remaining = {int(environment.source[edge]): edge for edge in route}
    states = [int(starts[0])]
    while (edge := remaining.pop(states[-1], None)) is not None:
        states.append(int(environment.target[edge]))
        if environment.terminated[edge]:
            return tuple(environment.states[state] for state in states)
    return None


def route_text(environment: Environment, route: Route) -> str:
    """A route as `--target` takes it."""
    names = path_names(environment, route)
    return ",".join(names or [edge_text(*edge_name(environment, edge)) for edge in route])
