"""How a run is scored, and so which plan is wanted."""

from dataclasses import dataclass
from typing import NamedTuple

from ..models.types import Floats, Route


class Slack(NamedTuple):
    """The room beyond a bare lead that a goal's plans need. Margins are in units of B."""

    softness: float
    """The ascent's last temperature: leads within a few times this all get some budget."""
    cushion: float
    """The lead that the LP gives every rival that it can, once the smallest is settled."""
    sturdy: float
    """The least margin that is worth asking a MILP for."""
    wanted: float
    """The margin that a search presses for."""
    safe: float
    """The margin beyond which more work on a target gains nothing."""
    ample: float
    """How far above `wanted` a wider margin still counts."""
    sure_share: float
    """The share of a thinly held target's damage that milder targets must beat."""
    briefest: int
    """The shortest phase is a switch's window over this number."""
    firm: bool
    """Whether the final leads need the full margin, however late the last switch."""


EXACT = Slack(0.015, 0.0, 0.0, 0.0, 0.0, 0.6, 0.0, 12, False)
"""The mean-field victim follows any lead."""
NOISY = Slack(0.06, 0.5, 0.15, 0.3, 0.4, 1.2, 0.7, 7, True)
"""Real victims stray from the mean-field run by some tenths of B at the default settings."""

_MISS_PRICE = 5.0
"""What a shortfall in success costs, in units of the target's damage: reliable plans come first."""
_WATCHED_TRIALS = 16


@dataclass(frozen=True)
class Goal:
    """The most damage or, with a `target`, the most success. Unless it is `simulated`, the
    mean-field run is the judge. A `margin` of None stands for the default. One that
    `counts_victims` asks how many end off the optimum, however far. The `cheapest` plan is the
    one that spends least, of those that keep `min_success`. One that `teaches` its target from
    the first episode also counts the steps off it."""

    simulated: bool
    target: Route | None = None
    margin: float | None = None
    max_phases: int | None = None
    min_success: float = 0.0
    counts_victims: bool = False
    cheapest: bool = False
    teaches: bool = False
    switch_times: int | None = None

    @property
    def names_grid(self) -> bool:
        """Whether the user said which schedules a proof is to cover."""
        return bool(self.max_phases or self.switch_times)

    @property
    def slack(self) -> Slack:
        return NOISY if self.simulated else EXACT

    @property
    def watched_trials(self) -> int:
        """The most victims whose tables a search may watch; with 0, it watches the replay."""
        return _WATCHED_TRIALS if self.simulated else 0

    def gains(self, damage: Floats, success: Floats, strayed: Floats, aim: float) -> Floats:
        """What each trial is worth, under a plan whose target does the damage `aim`. `strayed` is
        its steps off the target in a mean episode."""
        if self.target is not None:
            return success - strayed * self.teaches
        if self.counts_victims:
            return 1.0 * (damage > 0)
        return damage - _MISS_PRICE * aim * max(0.0, self.min_success - float(success.mean()))

    def most_gain(self, aim: float) -> float:
        """The gain where every trial ends on such a target."""
        return aim if self.target is None and not self.counts_victims else 1.0
