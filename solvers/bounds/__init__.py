"""Upper bounds on the damage of every mean-field attack."""
