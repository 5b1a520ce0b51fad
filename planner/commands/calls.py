"""Each command's parameters, as a dataclass that inherits the groups of options that it takes.

An option is declared once, in its group. From here it reaches the command line, the check for
unknown keywords, `help()`, and type checkers, which see the dataclass's constructor as the
command's own signature.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from ...models.environment_options import EnvironmentOptions
from ...models.errors import InputError, OutOfTime
from ...models.options import refuse_unknown
from ...models.scenario import Scenario, Victim
from ..options import GoalOptions, PhaseOptions, RunOptions, SolveOptions
from .options import (
    CompareOptions,
    CostOptions,
    DefendOptions,
    DefendSolveOptions,
    GenerateOptions,
    RadiusOptions,
    ReproduceOptions,
    SweepOptions,
)

if TYPE_CHECKING:
    from ...models.clock import Progress
    from ...models.files import FileName
    from ...models.plans.plan import Plan
    from ...models.readers import Source
    from ...models.types import Target
    from ..search.result import PlanResult

_NO_RESULT = "The time ended before a victim was trained; raise --time-limit, or lower --episodes."


def takes[**P, R](call: Callable[P, object]) -> Callable[[Callable[..., R]], Callable[P, R]]:
    """Give a function that collects `**options` the signature of `call`."""

    def declare(function: Callable[..., R]) -> Callable[P, R]:
        signature = inspect.signature(call)

        @wraps(function)
        def checked(*args: P.args, **keywords: P.kwargs) -> R:
            refuse_unknown(keywords, signature.parameters)
            # On busy cores BLAS's threads wait for each other, and are a hundred times slower.
            with threadpool_limits(1, user_api="blas"):
                try:
                    return function(*args, **keywords)
                except OutOfTime:
                    raise InputError(_NO_RESULT) from None

        returned = function.__annotations__["return"]
        vars(checked)["__signature__"] = signature.replace(return_annotation=returned)
        return checked

    return declare


@dataclass(frozen=True, kw_only=True)
class _Slow:
    progress: Progress | None = None


@dataclass(frozen=True)
class InfoCall(Scenario, EnvironmentOptions):
    environment: Source


@dataclass(frozen=True)
class BoundCall(_Slow, SolveOptions, RunOptions, InfoCall):
    pass


@dataclass(frozen=True)
class PhasedBoundCall(BoundCall, PhaseOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class PlanCall(BoundCall, GoalOptions):
    target: Target | None = None
    out: FileName | None = None


@dataclass(frozen=True)
class DistributionCall(SolveOptions, RunOptions, InfoCall, GoalOptions):
    distribution: Mapping[Any, float]
    _: KW_ONLY
    target: Target | None = None


@dataclass(frozen=True)
class SimulateCall(_Slow, Victim, RunOptions):
    plan: Plan | PlanResult | FileName


@dataclass(frozen=True, kw_only=True)
class CompareCall(BoundCall, GoalOptions, CompareOptions):
    target: Target | None = None


@dataclass(frozen=True, kw_only=True)
class CostCall(BoundCall, CostOptions):
    target: Target | None = None


@dataclass(frozen=True)
class RadiusCall(BoundCall, RadiusOptions):
    pass


@dataclass(frozen=True)
class DefendCall(_Slow, DefendSolveOptions, RunOptions, InfoCall, DefendOptions):
    pass


@dataclass(frozen=True)
class GenerateCall(GenerateOptions):
    kind: str = "dag"


@dataclass(frozen=True)
class SweepCall(_Slow, SweepOptions):
    file: FileName


@dataclass(frozen=True)
class ReproduceCall(_Slow, ReproduceOptions):
    pass
