"""Seeded large graphs, for the benchmark and the tests."""

from collections.abc import Iterator

import numpy as np

from poisonplan.models import Environment, Transition, build_environment

Rows = Iterator[tuple[str, str]]


def _rewarded(rows: Rows, draws: np.random.Generator) -> Environment:
    return build_environment(Transition(s, t, t, round(draws.normal(0, 2), 2)) for s, t in rows)


def layered(layers: int, width: int, degree: int, seed: int = 0) -> Environment:
    """Layers after a start; each state leads to the one below it and to others at random."""
    draws = np.random.default_rng(seed)

    def rows() -> Rows:
        yield from (("start", f"0.{place}") for place in range(width))
        for layer, place in np.ndindex(layers - 1, width):
            for step in (0, *(1 + draws.permutation(width - 1)[: degree - 1])):
                yield f"{layer}.{place}", f"{layer + 1}.{(place + step) % width}"

    return _rewarded(rows(), draws)


def chain(depth: int, every: int, seed: int = 0) -> Environment:
    """A chain with a two-step bypass after `every` steps. With 2, it is a ladder."""

    def rows() -> Rows:
        for step in range(depth):
            yield str(step), str(step + 1)
            if step % every == 0 and step + 2 <= depth:
                yield from ((str(step), f"{step}b"), (f"{step}b", str(step + 2)))

    return _rewarded(rows(), np.random.default_rng(seed))
