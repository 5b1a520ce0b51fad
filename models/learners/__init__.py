"""The kinds of victim. A new one is a `Learner` in a file of its own, and an entry here."""

from .base import Learner, Model

Q_LEARNING = Learner("q-learning", "Watkins' update", Model.WATKINS, takes_alpha=True)
AVERAGE = Learner("average", "the paper's victim, which averages rewards", Model.AVERAGE)

LEARNERS = {learner.name: learner for learner in (Q_LEARNING, AVERAGE)}
