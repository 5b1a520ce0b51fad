from .findings import Findings
from .request import Request


def measured_findings(request: Request) -> Findings:
    return Findings()
