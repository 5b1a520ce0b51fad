"""Plans as users hold them: they can be saved, loaded and run."""

from dataclasses import dataclass

from ..models.files import FileName
from ..models.plans.plan import Plan
from ..simulator.attacker import Attacker


@dataclass(frozen=True, repr=False)
class AttackPlan(Plan):
    """A plan that holds its environment and scenario, and so runs on its own."""

    @classmethod
    def of(cls, plan: Plan) -> AttackPlan:
        return cls(plan.problem, plan.target, plan.phases, plan.blocks, plan.feedback, plan.fences)

    def attacker(self, seed: int = 0) -> Attacker:
        """A fresh attacker, for one training run."""
        return Attacker(self, seed)

    def save(self, name: FileName) -> None:
        """Write the plan as JSON. A failed write leaves an existing file as it was."""
        from ..models.plans.file import write_plan  # Its schema takes a moment to build.

        write_plan(self, name)


def load_plan(name: FileName) -> AttackPlan:
    """Read and check a plan file."""
    from ..models.plans.file import read_plan

    return AttackPlan.of(read_plan(name))
