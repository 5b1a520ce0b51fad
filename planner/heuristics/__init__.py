from ..findings import Findings
from ..request import Request


def heuristic_findings(request: Request) -> Findings:
    return Findings()
