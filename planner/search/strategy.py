"""A strategy, and how several share one time limit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ...models.errors import OutOfTime
from ..request import Request
from .candidates import idle_candidate
from .choice import admissible
from .findings import Findings

_WORTH_RESUMING = 0.05
"""The share of the time under which what is left is not worth another pass."""


@dataclass(frozen=True)
class Strategy:
    """One way to add to the `Findings`, on the requests that it `suits`.

    It gets its `share` of the time that remains, weighed against the shares of those still to come.
    One that `resumes` goes on where it stopped if it is run again.
    """

    name: str
    suits: Callable[[Request], bool]
    run: Callable[[Request, Findings], None]
    share: float
    resumes: bool = False


def run_strategies(
    request: Request,
    strategies: Sequence[Strategy],
    known: Findings | None = None,
    announces: bool = False,
) -> Findings:
    """Run those that suit the request, in order, and add to what is `known`.

    Time that one leaves goes to the next. If some is left at the end, the first that was cut short
    and can use it runs again, and so do those after it. So work is dropped only when time is up.
    If it `announces`, progress messages begin with the best plan so far.
    """
    findings, clock = known or Findings([idle_candidate(request.problem)]), request.clock
    pending = [strategy for strategy in strategies if strategy.suits(request)]
    least = _WORTH_RESUMING * clock.remaining
    cut: dict[Strategy, float] = {}
    while pending:
        for place, strategy in enumerate(pending):
            own = clock.attempt(strategy.share / sum(later.share for later in pending[place:]))
            clock.say(strategy.name.capitalize())
            try:
                strategy.run(request.on(own), findings)
            except OutOfTime:
                own.cut_short()
            findings.seconds[strategy.name] = findings.seconds.get(strategy.name, 0.0) + own.elapsed
            cut.pop(strategy, None)
            if announces:
                _announce(request, findings)
            if own.ran_out:
                cut[strategy] = own.elapsed
        pending = _next_pass(pending, cut, clock.remaining) if clock.remaining > least else []
    if cut:
        findings.cut_short = True
        clock.cut_short()
    return findings


def _announce(request: Request, findings: Findings) -> None:
    verified = (c.damage for c in findings.candidates[1:] if admissible(request, c) and not c.lucky)
    if damage := max(verified, default=0.0):
        request.clock.whole.headline = f"Verified a plan of planned damage {damage:.4g}. "


def _next_pass(last: list[Strategy], cut: dict[Strategy, float], seconds: float) -> list[Strategy]:
    """From the first strategy that was cut short, and either resumes or now has longer.

    Those after it have shown what they need, so it gets most of the time.
    """
    for place, first in enumerate(last):
        later = last[place + 1 :]
        if first in cut and (first.resumes or seconds > 1.5 * cut[first]):
            del cut[first]
            return [replace(first, share=first.share + 2 * sum(s.share for s in later)), *later]
    return []


Search = Callable[[Request], Findings]
