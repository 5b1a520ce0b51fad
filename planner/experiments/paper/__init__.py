"""The source paper's experiments."""
