"""Random draws: SplitMix64, whose state is one word in a one-element array.

Each episode of each trial starts at its own place in the sequence. So results do not depend on
how trials are shared among threads, and two attacks meet the same luck episode by episode.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..models.compiled import inline

Generator = NDArray[np.uint64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_EPISODE = np.uint64(0xD1B54A32D192ED03)


@lru_cache(maxsize=64)
def stream_key(seed: int, *purpose: int) -> np.uint64:
    """The key of an independent stream, derived from the user's seed."""
    return np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0]


@inline
def mix(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inline
def derive(key: np.uint64, index: int) -> np.uint64:
    """The place, in the stream of `key`, where part `index` starts."""
    return key + np.uint64(index) * _EPISODE


@inline
def bits(generator: Generator) -> np.uint64:
    generator[0] += _GOLDEN
    return mix(generator[0])


@inline
def skip(generator: Generator, draws: int) -> None:
    generator[0] += np.uint64(draws) * _GOLDEN


@inline
def uniform(generator: Generator) -> float:
    """A draw from [0, 1)."""
    return _fraction(bits(generator))


@inline
def foreseen(place: np.uint64, before: int) -> float:
    """What `uniform` will draw from this `place`, after so many draws `before` it."""
    return _fraction(mix(place + np.uint64(before + 1) * _GOLDEN))


@inline
def _fraction(word: np.uint64) -> float:
    return float(np.int64(word >> np.uint64(11))) * 2.0**-53


@inline
def normal(generator: Generator) -> float:
    """A standard normal draw, by Leva's ratio of uniforms, which seldom needs a logarithm."""
    while True:
        u, v = 1.0 - uniform(generator), 1.7156 * (uniform(generator) - 0.5)
        x, y = u - 0.449871, abs(v) + 0.386595
        distance = x * x + y * (0.196 * y - 0.25472 * x)
        if distance < 0.27597 or (distance <= 0.27846 and v * v <= -4 * u * u * math.log(u)):
            return v / u


@inline
def truncated_normal(generator: Generator, deviation: float, limit: float) -> float:
    """A normal draw within ±`limit`, by rejection from whichever shape is narrower."""
    while True:
        if limit > deviation:
            draw = deviation * normal(generator)
            if abs(draw) <= limit:
                return draw
        else:
            draw = limit * (2 * uniform(generator) - 1)
            if uniform(generator) < math.exp(-0.5 * (draw / deviation) ** 2):
                return draw
