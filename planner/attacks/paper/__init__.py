"""The source paper's heuristics."""
