"""Names for the array types."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
"""float64; numpy's stubs lose that through most operations."""
Ints = NDArray[np.int64]
Indices = NDArray[np.uint32]
Flags = NDArray[np.bool_]

Route = tuple[int, ...]
"""Edge ids, at most one for each state: a path on a DAG, and a partial policy elsewhere."""

Target = str | Sequence[Any] | Mapping[Any, Any]
"""A route as users give it: text, a path's states, or states to actions."""
