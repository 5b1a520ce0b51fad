from .findings import Findings
from .request import Request


def milp_findings(request: Request, known: Findings) -> Findings:
    return Findings()
