"""Results as tables for a notebook or a paper."""
