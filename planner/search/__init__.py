"""How a request becomes a plan. Begin with `strategies`."""
