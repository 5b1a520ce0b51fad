"""The strategy for chance and loops, whose targets and stalls are policies."""
