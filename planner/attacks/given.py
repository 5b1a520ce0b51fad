"""The attacks that a user names: ours by name, a class, `FILE.py:NAME`, or a plan or its file."""

import itertools
import os
from collections.abc import Sequence
from functools import partial
from os import PathLike
from typing import Any

from ...models.errors import InputError
from ...models.names import split_names
from ...models.plans.plan import Plan, steady_plan, transferred
from ...models.plans.rules import Adaptive, UserRule
from ...models.user_code import check_methods, load_class, split_class_name
from ..attack_plan import load_plan
from .base import Attack, Brief, NotApplicable
from .registry import ATTACKS, attack_named


def attack_for(given: Any) -> tuple[str, Attack]:
    """An attack's row name, and the attack."""
    if isinstance(given, PathLike):
        given = os.fspath(given)
    if isinstance(given, str) and not split_class_name(given):
        name = given.strip().lower().replace("_", "-")
        if name in ATTACKS:
            return name, attack_named(name)
        if not (given.lower().endswith(".json") or os.path.isfile(given)):
            raise InputError(
                f"--attacks is {given!r}; choose from {', '.join(ATTACKS)}, or give a plan file or "
                "a class as FILE.py:NAME."
            )
        return given, _saved(load_plan(given), given)
    if isinstance(plan := getattr(given, "plan", given), Plan):
        return "plan", _saved(plan, "The plan")
    written = load_class(given) if isinstance(given, str) else given
    check_methods(written, "attack", ("shift",))
    return written.__name__, Attack(partial(_written, written))


def attacks_for(given: Sequence[Any]) -> dict[str, Attack]:
    """By row name: ours in their usual order, and then the user's own. Text may hold commas."""
    parts = (_split(item) if isinstance(item, str) else [item] for item in given)
    ours, others = {}, {}
    for name, attack in map(attack_for, itertools.chain.from_iterable(parts)):
        if name in ATTACKS and attack is attack_named(name):
            ours[name] = attack
        else:
            others[unused_name(name, [*others, *ATTACKS])] = attack
    return {name: ours[name] for name in ATTACKS if name in ours} | others


def unused_name(name: str, taken: Sequence[str]) -> str:
    """`name`, or else the first of `name (2)`, `name (3)` and so on that is not `taken`."""
    names = itertools.chain([name], (f"{name} ({n})" for n in itertools.count(2)))
    return next(n for n in names if n not in taken)


def _split(text: str) -> list[str]:
    return [text] if os.path.isfile(text) else split_names(text)


def _written(attack: Any, brief: Brief) -> Plan:
    problem = brief.request.problem
    return steady_plan(problem, UserRule(attack), brief.request.target or problem.optimal_route)


def _saved(plan: Plan, name: str) -> Attack:
    return Attack(
        partial(_transferred, plan, name), any(isinstance(r, Adaptive) for r in plan.rules)
    )


def _transferred(plan: Plan, name: str, brief: Brief) -> Plan:
    """A saved plan against this victim, under this budget. It keeps its own sight."""
    problem = brief.request.problem
    if plan.problem.environment != problem.environment:
        raise InputError(f"{name} is for another environment; compare it on that one.")
    try:
        return transferred(plan, problem.changed(sight=plan.problem.scenario.sight))
    except InputError as error:
        raise NotApplicable(f"not within this budget: {str(error).rstrip('.')}") from error
