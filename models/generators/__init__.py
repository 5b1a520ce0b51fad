"""Seeded random environments."""
