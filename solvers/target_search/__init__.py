"""The worst target against the random victim, where paths are too many for the MILP."""
