"""Plans for an environment with chance or loops, where targets and phases are policies."""

from .candidates import Candidate
from .findings import Findings
from .policy_search import PolicySearch
from .request import Request

_POOL, _MOST_REPLAYS = 3, 12


def policy_findings(request: Request) -> Findings:
    search = PolicySearch(request.part(0.7))
    search.run()
    found: list[Candidate] = []
    for attempt in [a for a in search.best() if a.aim][:_MOST_REPLAYS]:
        if len(found) == _POOL or (found and request.clock.expired()):
            break
        candidate = attempt.candidate()
        if candidate and len(candidate.plan.phases) <= request.max_phases:
            found.append(candidate)
    return Findings(tuple(found))
