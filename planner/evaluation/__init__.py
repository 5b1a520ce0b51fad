"""Judge plans in simulation."""
