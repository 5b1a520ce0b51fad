"""Victims that learn under a plan, and the attacker that executes it."""
