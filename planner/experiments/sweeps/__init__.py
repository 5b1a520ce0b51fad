"""Resumable grids of experiments."""
