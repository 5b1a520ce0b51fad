"""cvxpy, which loads on first use. That takes longer than finding a first plan does."""

from importlib import import_module
from typing import TYPE_CHECKING, Any


class _Cvxpy:
    """Unlike importlib's lazy module it is not in `sys.modules`, where a scan would load it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("cvxpy"), name)


cp = _Cvxpy()
if TYPE_CHECKING:
    import cvxpy as cp  # noqa: F401
