"""The certificates for a request, with its seed, its time and its share of work."""

from ...models import sizes
from ..request import Request
from .certificate import Certificate, certify_damage, certify_radius


def certificate_for(request: Request) -> Certificate | None:
    """None for a learner that the enclosure was not proved for."""
    if request.problem.scenario.kind.model is None:
        return None
    request.clock.say("Certifying real victims")
    work = sizes.CERTIFICATE_WORK * max(request.effort, 1.0)
    return certify_damage(request.problem, request.run.seed, request.clock, work)


def certified_radius(request: Request, guess: float, known: float = 0.0) -> float:
    """A certified δ. One that is `known`, from a victim with fewer protected edges, still holds."""
    request.clock.say("Certifying how much is safe")
    problem, guess = request.problem, guess or request.problem.unit
    work = sizes.RADIUS_WORK / (1 + 2 * bool(known))
    return max(known, certify_radius(problem, guess, request.run.seed, request.clock, work))
