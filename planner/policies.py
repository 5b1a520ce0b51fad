from .findings import Findings
from .request import Request


def policy_findings(request: Request) -> Findings:
    return Findings()
