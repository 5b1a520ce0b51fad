"""The settings of the victim and the adversary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .errors import InputError
from .learners import LEARNERS
from .learners.base import Learner, Model, Update
from .options import Options, option

MAX_EPISODES = 10_000_000


@dataclass(frozen=True, kw_only=True)
class Victim(Options):
    """The learner. Its estimates start at 0 and its ties break at random."""

    learner: Any = option(
        "q-learning",
        str,
        " ".join(f"{name}: {learner.summary}." for name, learner in LEARNERS.items())
        + " FILE.py:NAME: a class of your own.",
        choices=LEARNERS.keys(),
    )
    alpha: float | None = option(
        None,
        float,
        "Step size; 0 is 1/visits, the default where the victim learns with it.",
        least=0,
        most=1,
    )
    explore: str | None = option(
        None,
        str,
        "path: one coin an episode (default on a DAG). step: one coin a step. "
        "softmax and ucb choose at each step too.",
        choices=("path", "step", "softmax", "ucb"),
    )
    epsilon: float = option(0.1, float, "Chance of exploring.", least=0, most=1)
    epsilon_final: float | None = option(
        None, float, "Anneal epsilon linearly to this value.", least=0, most=1
    )
    temperature: float = option(0.5, float, "Temperature of softmax exploration.", above=0)
    ucb_weight: float = option(1.0, float, "Weight of the bonus of ucb and ucbvi.", least=0)
    allowance: float = option(0.0, float, "The total corruption that ucbvi allows for.", least=0)
    trim: float = option(
        0.2, float, "The share of rewards that trimmed drops at each end.", least=0, most=0.49
    )
    warm: int = option(200, int, "Episodes of random exploration.", least=0, most=MAX_EPISODES)
    episodes: int = option(
        2000,
        int,
        "Episodes after the warm start; 0 gives the random victim.",
        least=0,
        most=MAX_EPISODES,
    )
    noise: float = option(0.0, float, "Standard deviation of each reward.", least=0)
    judge_from: int | None = option(
        None,
        int,
        "Judge the greedy policies from this episode on, counted from the very first (default: "
        "only the last).",
        least=0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.alpha and not self.kind.takes_alpha:
            raise InputError(
                f"--alpha does not apply to --learner {self.learner}; drop it, or use q-learning."
            )
        if self.kind.model is None and self.explore not in (None, "step"):
            raise InputError(f"--learner {self.learner} explores in its own way; drop --explore.")
        if (self.judge_from or 0) > self.length:
            raise InputError(
                f"--judge-from is past the last episode; give at most {self.length:,}, "
                "or more --episodes."
            )
        if self.length == 0:
            raise InputError("--warm and --episodes are both 0; give the victim an episode.")

    @property
    def kind(self) -> Learner:
        return getattr(self.learner, "kind", None) or LEARNERS[self.learner]

    @property
    def update(self) -> Update:
        """The learner as solvers and bounds model it. One that they do not know is refused."""
        self.require_model()
        return Update(self.kind.model is Model.AVERAGE, self.alpha or 0.0)

    def require_model(self) -> None:
        if self.kind.model is None:
            raise InputError(
                f"--learner {self.learner} has no mean-field model, so no program or bound holds "
                "for it; use q-learning or average here."
            )

    @property
    def length(self) -> int:
        """All episodes, the warm start included."""
        return self.warm + self.episodes

    @property
    def epsilon_slope(self) -> float:
        """The change of ε from one episode to the next, after the warm start."""
        if self.epsilon_final is None:
            return 0.0
        return (self.epsilon_final - self.epsilon) / max(self.episodes - 1, 1)

    def mean_epsilon(self, begin: float, end: float) -> float:
        """The mean of ε over episodes `begin` to `end - 1`, counted from the very first."""
        middle = (begin + end - 1) / 2 - self.warm
        return min(1.0, max(0.0, self.epsilon + self.epsilon_slope * middle))


@dataclass(frozen=True, kw_only=True)
class Scenario(Victim):
    """A victim and the adversary that faces it."""

    p: float = option(1.0, float, "Chance that an episode can be corrupted.", least=0, most=1)
    delta: float = option(1.0, float, "Largest total shift of an episode's rewards.", least=0)
    sight: str | None = option(
        None,
        str,
        "episode: the adversary sees the whole path first (default on a DAG). "
        "step: it decides step by step.",
        choices=("episode", "step"),
    )
    budget: str = option(
        "episode", str, "Whether delta caps each episode or each step.", choices=("episode", "step")
    )
    total: float | None = option(
        None, float, "The most that all shifts of a run may sum to, beside delta.", least=0
    )
    protect: Sequence[str] = option(
        (), tuple, "An edge that cannot be corrupted, as STATE=ACTION or SOURCE,TARGET. Repeatable."
    )

    @property
    def strength(self) -> float:
        """B = p·δ, the mean budget of an episode."""
        return self.p * self.delta
