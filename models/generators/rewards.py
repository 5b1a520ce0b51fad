"""The rewards of a random environment."""

import numpy as np

from .recipe import Recipe


def draw_rewards(recipe: Recipe, random: np.random.Generator, count: int) -> list[float]:
    """`count` rewards, uniform in the recipe's range and then rounded."""
    drawn = random.uniform(recipe["reward_min"], recipe["reward_max"], count).tolist()
    decimals: int = recipe["decimals"]
    return [round(reward, decimals) + 0.0 for reward in drawn]
