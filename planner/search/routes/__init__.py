"""Strategies for a DAG, whose targets and stalls are paths."""
