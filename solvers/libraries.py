"""cvxpy, which loads on first use. That takes longer than finding a first plan does."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    import cvxpy as cp
else:
    cp = lazy_loader.load("cvxpy")

__all__ = ["cp"]
