"""The attacks by name, in the order of `compare`'s rows.

A new one is an `Attack` in a file of its own, and an entry here. Each loads on first use, so that
the command line can list them without the solvers.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .base import Attack

ATTACKS = {
    "none": "ours:NONE",
    "noise": "paper.entries:NOISE",
    "uniform": "paper.entries:UNIFORM",
    "free-corruption": "paper.entries:FREE_CORRUPTION",
    "stalling": "paper.entries:STALLING",
    "interference": "paper.entries:INTERFERENCE",
    "penalty": "baselines:PENALTY",
    "static": "baselines:STATIC",
    "faa": "faa:FAA",
    "lp": "ours:ONE_PHASE",
    "planner": "ours:PLANNER",
}


def attack_named(name: str) -> Attack:
    return resolve_name(f"{__package__}.{ATTACKS[name]}")
