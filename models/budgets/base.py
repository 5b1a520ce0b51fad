"""What the adversary may spend: δ in each episode or step, and any limits on a whole run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..types import Floats

_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Limit:
    """Over a whole run, the sizes of all shifts times their edges' (E,) `weights` sum to at most
    `cap`."""

    weights: Floats
    cap: float


@dataclass(frozen=True, eq=False)
class Budget:
    """`delta` caps the shifts of an episode in L1 or, if `per_step`, each shift alone."""

    delta: float
    per_step: bool
    n_edges: int
    limits: tuple[Limit, ...] = ()

    @cached_property
    def weights(self) -> Floats:
        """(L, E) those of the limits."""
        return np.array([limit.weights for limit in self.limits], float).reshape(-1, self.n_edges)

    @cached_property
    def caps(self) -> Floats:
        """(L,) those of the limits."""
        return np.array([limit.cap for limit in self.limits], float)

    @cached_property
    def most_spent(self) -> Floats:
        """(E,) the most that a run can spend on each edge."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.fmin.reduce(self.caps[:, None] / self.weights, axis=0, initial=np.inf)

    @property
    def largest_shifts(self) -> Floats:
        """(E,) the most that one reward can ever move."""
        return np.minimum(self.most_spent, self.delta)

    def less(self, reserve: float) -> Budget:
        """With the share `reserve` of each limit kept back."""
        limits = (replace(limit, cap=(1 - reserve) * limit.cap) for limit in self.limits)
        return replace(self, limits=tuple(limits))

    def size(self, shifts: Floats) -> Floats:
        """What δ caps, for (..., steps) shifts of whole episodes."""
        amounts = np.abs(shifts)
        return amounts.max(axis=-1, initial=0.0) if self.per_step else amounts.sum(axis=-1)

    def rows(self, spent: Any, unit: float = 1.0) -> list[Any]:
        """A program's rows for the limits, given the (E,) spending of a whole run in `unit`s."""
        return [self.weights @ spent <= self.caps / unit] if self.limits else []

    def affordable(self, spent: Floats, before: Floats | None = None) -> float:
        """The share of the (E,) spending `spent` that the limits allow, after that `before`."""
        left = self.caps if before is None else np.maximum(self.caps - self.weights @ before, 0.0)
        used = self.weights @ spent
        return float(np.min(left[used > left] / used[used > left], initial=1.0))

    def rationed(self, each: Floats, before: Floats, episodes: int) -> tuple[Floats, int]:
        """Up to `episodes` would spend the (E,) `each`, after that `before`. Return the (E,) share
        of it that they can, and for how many episodes that holds."""
        spent = self.weights @ before >= self.caps * (1 - _ROUNDING)
        open_ = np.where(self.weights[spent].any(axis=0), 0.0, 1.0)
        lasting = episodes * self.affordable(episodes * each * open_, before) * (1 + _ROUNDING)
        return open_ * min(lasting, 1.0), min(max(int(lasting), 1), episodes)

    def allows(self, run: Iterable[tuple[Sequence[int], Sequence[float]]]) -> bool:
        """Whether a real run kept to the budget, given each episode's edges and their shifts."""
        spent = np.zeros(self.n_edges)
        for edges, shifts in run:
            if self.size(np.array(shifts, float)) > self.delta * (1 + _ROUNDING):
                return False
            np.add.at(spent, list(edges), np.abs(shifts))
        return self.affordable(spent) >= 1 - _ROUNDING
