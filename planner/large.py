from .findings import Findings
from .request import Request


def large_findings(request: Request, known: Findings) -> Findings:
    return Findings()
