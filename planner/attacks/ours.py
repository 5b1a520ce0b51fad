"""No attack, and the planner's."""

from ...models.plans.plan import idle_plan
from .base import Attack

NONE = Attack(lambda brief: idle_plan(brief.request.problem))
ONE_PHASE = Attack(lambda brief: brief.searched(1))
PLANNER = Attack(lambda brief: brief.searched(None))
