"""Tune schedules against the simulator: their timing, how margins are spread, and feedback."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...models import sizes
from ...models.clock import Work
from ...models.meanfield.grid import Grid, ends_firmly, make_grid
from ...models.plans.plan import Phase, rescaled, stretched
from ...models.types import Ints
from ...solvers.first_order.ascent import Ascent, ascend
from ..evaluation.race import first_round, race
from ..request import Request
from .candidates import Candidate, certify, confirm, replayed_gaps
from .feedback import CORRIDORS, PRICINGS, Corridor, Pricing, with_feedback

_ROUND_WORK = 1e5
_PROGRAMS = 5
"""LPs at an effort of 1, for schedules whose timing is too delicate for the ascent."""
_STEPS = 300
"""Of the ascent, for a plan that is kept and not only scored."""
_RESERVES = (0.06, 0.02, 0.0, 0.15)
"""Shares of a limit on the run that a plan may leave unspent, likeliest first. A real run's
spending varies, and one that reaches the limit has nothing left for the end, which decides."""


@dataclass(frozen=True)
class Variant:
    """How to make a plan. `softness` is the ascent's, or 0 for the LP, and `firm` the grid's.
    The ascent keeps a `reserve`."""

    phases: tuple[Phase, ...]
    softness: float = 0.06
    firm: bool = True
    reserve: float = 0.0
    corridor: Corridor | None = None
    pricing: Pricing | None = None
    expected: Callable[[int], Ints] | None = field(default=None, compare=False)


class Tuner:
    """Climbs from several schedules at once, always from the one with the most to gain."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._programs = _PROGRAMS * request.effort
        self._reserves = _RESERVES if request.problem.budget.limits else (0.0,)
        self._made: dict[Variant, Candidate | None] = {}

    def tune(self, schedules: Sequence[Ascent]) -> list[Candidate]:
        """A verified candidate for each schedule that has one."""
        request = self._request
        leaders = [variant for ascent in schedules if (variant := self._start(ascent))]
        stalls = dict.fromkeys(range(len(leaders)), 0)
        work = Work(sizes.TUNING_WORK * request.effort)
        while work.goes_on(request.clock):
            work.spend(_ROUND_WORK)
            scores = [self._score(variant) for variant in leaders]
            best = max(scores, default=0.0)
            hopes = {i: self._hope(leaders[i], scores[i], stalls[i]) for i in stalls}
            index = max(hopes, key=hopes.__getitem__, default=None)
            if index is None or hopes[index] <= best * 1.002:
                break
            request.clock.say(f"Tuning plans: {best:.4g} in simulation so far")
            winner = self._best([leaders[index], *self._variations(leaders[index], stalls[index])])
            stalls[index] += 1
            leaders[index] = winner or leaders[index]
        return [candidate for variant in leaders if (candidate := self._make(variant))]

    def _start(self, ascent: Ascent) -> Variant | None:
        variant = Variant(
            ascent.phases,
            firm=ends_firmly(self._request.problem, ascent.phases),
            expected=ascent.expected,
        )
        if self._request.feeds_back and len(variant.phases) > 1:
            brief = variant.phases[-1].episodes < self._request.problem.scenario.episodes / 12
            variant = replace(variant, corridor=CORRIDORS[0] if brief else None)
        promising = ascent.margin > 0.15 * self._request.problem.unit
        tries = (
            replace(variant, softness=softness, reserve=reserve)
            for softness in (0.06, 0.02, 0.006, 0.0)[: 3 + promising]
            for reserve in (self._reserves if softness else [0.0])
        )
        return next((variant for variant in tries if self._make(variant)), None)

    def _score(self, variant: Variant) -> float:
        candidate, request = self._make(variant), self._request
        return float(candidate.gains(request, 3 * first_round(request)).mean()) if candidate else 0

    def _hope(self, variant: Variant, score: float, rounds: int) -> float:
        """What more tuning might bring the score to. Each round leaves less to hope for."""
        request = self._request
        ceiling = request.goal.most_gain(request.problem.damage(variant.phases[-1].route))
        return score + (ceiling - score) * 0.55 * 0.6**rounds * (rounds < 6)

    def _best(self, variants: Sequence[Variant]) -> Variant | None:
        made = {candidate: variant for variant in variants if (candidate := self._make(variant))}
        entries = sorted(made, key=Candidate.rank, reverse=True)
        return made[race(self._request, entries, rounds=3)] if made else None

    def _variations(self, variant: Variant, round_: int) -> Iterator[Variant]:
        """Odd rounds vary the timing, and even ones the margins and the feedback."""
        phases, episodes = variant.phases, self._request.problem.scenario.episodes
        if round_ % 2 and len(phases) > 1:
            for changed in stretched(phases, 1.6 if round_ == 1 else 1.25, episodes):
                yield replace(variant, phases=changed)
            yield replace(variant, firm=not variant.firm)
            if phases[-1].episodes < 10:
                for length in (0, 2, 6):
                    ending = rescaled([*phases[:-1], Phase(phases[-1].route, length)], episodes)
                    yield replace(variant, phases=tuple(ending))
            return
        for factor in (2.2, 1 / 2.2):
            yield replace(variant, softness=round(variant.softness * factor, 4))
        if variant.softness:
            yield from (replace(variant, reserve=r) for r in self._reserves if r != variant.reserve)
        if self._request.feeds_back:
            yield from (replace(variant, pricing=pricing) for pricing in (None, *PRICINGS))
        if self._request.feeds_back and len(phases) > 1:
            yield from (replace(variant, corridor=corridor) for corridor in (None, *CORRIDORS))

    def _make(self, variant: Variant) -> Candidate | None:
        request = self._request
        if variant in self._made or request.clock.expired():
            return self._made.get(variant)
        if variant.corridor or variant.pricing:
            plain = self._make(replace(variant, corridor=None, pricing=None))
            made = plain and with_feedback(plain, variant.corridor, variant.pricing)
        elif not variant.softness:
            self._programs -= 1
            made = None
            if self._programs >= 0:
                made = certify(
                    request, variant.phases, variant.expected, request.cushion, variant.firm
                )
        else:
            grid = make_grid(
                request.problem,
                variant.phases,
                request.margin,
                firm=variant.firm,
                expected=variant.expected,
            )
            made = self._ascended(grid, variant)
        self._made[variant] = made
        return made

    def _ascended(self, grid: Grid, variant: Variant) -> Candidate | None:
        """With no budget to spare, a switch that the grid's coarse blocks mistime never happens. So
        a second try corrects its ties by what the replay shows."""
        request, leads = self._request, grid.leads
        fit = ascend(grid, _STEPS, variant.softness, reserve=variant.reserve).fit
        made = confirm(request, fit)
        if made or len(grid.phases) < 2 or fit.margin < request.margin:
            return made
        missed = (replayed_gaps(fit) - fit.gaps) * (leads.weight < 1)
        grid = replace(grid, leads=leads._replace(offset=leads.offset - missed))
        return confirm(request, ascend(grid, _STEPS, variant.softness, reserve=variant.reserve).fit)
