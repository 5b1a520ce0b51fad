"""The kinds of victim. A new one is a class in a file of its own, and an entry here."""

from functools import partial
from pkgutil import resolve_name
from typing import Any

from ..user_code import check_methods, load_class, split_class_name
from .base import Learner, LearnerName, Model


def _written(name: str, summary: str, place: str, **traits: Any) -> Learner:
    """A victim that is written in the users' own protocol. It loads on first use."""
    return Learner(name, summary, agent=partial(resolve_name, f"{__name__}.{place}"), **traits)


Q_LEARNING = Learner("q-learning", "Watkins' update", Model.WATKINS, takes_alpha=True)
AVERAGE = Learner("average", "the paper's victim, which averages rewards", Model.AVERAGE)
_WRITTEN = (
    _written("sarsa", "bootstraps from its next action", "sarsa:Sarsa", takes_alpha=True),
    _written("ucbvi", "plans optimistically on its own model", "ucbvi:Ucbvi", optimistic=True),
    _written("trimmed", "Q-learning on trimmed means", "trimmed:Trimmed", takes_alpha=True),
)

LEARNERS = {learner.name: learner for learner in (Q_LEARNING, AVERAGE, *_WRITTEN)}


def named_learner(given: Any) -> Any:
    """A class, or `FILE.py:NAME`, as a `LearnerName`. Any other name stays as it is.

    Only what a user passes in comes through here, so no saved file makes code run.
    """
    if given is None or (isinstance(given, str) and not split_class_name(given)):
        return given
    if isinstance(given, LearnerName) and given.kind.agent:
        return given
    agent = load_class(given) if isinstance(given, str) else given
    check_methods(agent, "learner", ("act", "update", "policy"))
    return LearnerName.of(given if isinstance(given, str) else agent.__name__, agent)
