"""`--total`: a cap on all the shifts of a run together, in L1."""

import numpy as np

from ..environment import Environment
from ..scenario import Scenario
from .base import Limit


def total_limit(environment: Environment, scenario: Scenario) -> Limit | None:
    return None if scenario.total is None else Limit(np.ones(environment.n_edges), scenario.total)
