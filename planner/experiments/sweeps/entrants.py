"""The learners and attacks that a sweep names, each with a digest of what the user wrote.

They are loaded before any cell runs, so a later edit cannot reach a cell.
"""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ....models.environment import Environment
from ....models.errors import InputError
from ....models.learners import LEARNERS, named_learner
from ....models.learners.base import LearnerName
from ....models.scenario import Victim
from ....models.user_code import load_class, split_class_name
from ...attack_plan import load_plan
from ...attacks.base import Attack
from ...attacks.given import attack_for, unused_name
from ...attacks.registry import ATTACKS
from .fingerprint import fingerprint


class SweptLearner(LearnerName):
    """A user's learner, whose `digest` stands for it in a cell's key."""

    digest: str


@dataclass(frozen=True)
class OwnAttack:
    """A user's class, or a saved plan and the environment that it was `made_for`."""

    digest: str
    attack: Attack = field(compare=False)
    made_for: Environment | None = field(default=None, compare=False)


def read_learners(given: Sequence[Any], folder: Path) -> list[str]:
    """Built-in names, classes, and `FILE.py:NAME` relative to `folder`."""
    learners: list[str] = []
    for item in given:
        if isinstance(item, str) and split_class_name(item):
            label, (agent, digest) = item, _loaded(item, folder)
        elif isinstance(item, str):
            learners.append(Victim(learner=item).learner)
            continue
        else:
            label, agent, digest = named_learner(item), item, fingerprint(item)
        named_learner(agent)  # It refuses a class that is no learner.
        learner: Any = SweptLearner.of(unused_name(str(label), [*learners, *LEARNERS]), agent)
        learner.digest = digest
        learners.append(learner)
    return learners


def read_attacks(given: Sequence[Any], folder: Path) -> dict[str, OwnAttack | None]:
    """By row name. Ours are None: their name says it all."""
    attacks: dict[str, OwnAttack | None] = {}
    for item in given:
        text = item if isinstance(item, str) and "\0" not in item else ""
        if (name := text.strip().lower().replace("_", "-")) in ATTACKS:
            attacks[name] = None
            continue
        if split_class_name(text):
            written, digest = _loaded(text, folder)
            name, attack = attack_for(written)
            own = OwnAttack(digest, attack)
        elif os.path.isfile(file := folder / os.path.expanduser(text)):
            name, plan = text, load_plan(file)
            own = OwnAttack(_file_digest(file), attack_for(plan)[1], plan.problem.environment)
        else:
            raise InputError(
                f"attacks holds {item!r}; choose one of {', '.join(ATTACKS)}, or give a plan file "
                "or a class as FILE.py:NAME, from the sweep file's own folder."
            )
        if own not in attacks.values():
            attacks[unused_name(name, [*attacks, *ATTACKS])] = own
    return attacks


def _loaded(text: str, folder: Path) -> tuple[Any, str]:
    """The class of `FILE.py:NAME`, and a digest of it and of its file."""
    file, name = split_class_name(text) or (Path(), "")
    written = load_class(f"{folder / file}:{name}")
    if not isinstance(written, type):
        raise InputError(f"{text} is not a class; name one as FILE.py:NAME.")
    return written, f"{_file_digest(folder / file)} {name} {fingerprint(written)}"


def _file_digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
