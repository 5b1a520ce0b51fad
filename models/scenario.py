"""The settings of the victim and the adversary."""

from dataclasses import dataclass

from .errors import InputError
from .options import Options, option

MAX_EPISODES = 10_000_000


@dataclass(frozen=True)
class Victim(Options):
    """The learner. Its estimates start at 0 and its ties break at random."""

    learner: str = option(
        "q-learning",
        str,
        "Watkins' update, or the paper's victim that averages each edge's reward.",
        choices=("q-learning", "average"),
    )
    alpha: float | None = option(
        None, float, "Constant step size for q-learning (default: 1/visits).", above=0, most=1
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
    ucb_weight: float = option(1.0, float, "Weight of the bonus in ucb exploration.", least=0)
    warm: int = option(200, int, "Episodes of random exploration.", least=0, most=MAX_EPISODES)
    episodes: int = option(
        2000,
        int,
        "Episodes after the warm start; 0 gives the random victim.",
        least=0,
        most=MAX_EPISODES,
    )
    noise: float = option(0.0, float, "Standard deviation of each reward.", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.alpha is not None and self.learner == "average":
            raise InputError(
                "--alpha does not apply to --learner average; drop it, or use q-learning."
            )
        if self.total == 0:
            raise InputError("--warm and --episodes are both 0; give the victim an episode.")

    @property
    def total(self) -> int:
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


@dataclass(frozen=True)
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
    protect: tuple[str, ...] = option(
        (), tuple, "An edge that cannot be corrupted, as SOURCE,TARGET or STATE,ACTION. Repeatable."
    )

    @property
    def strength(self) -> float:
        """B = p·δ, the mean budget of an episode."""
        return self.p * self.delta
