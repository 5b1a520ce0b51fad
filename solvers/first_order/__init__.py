"""Quick approximate solvers of the schedule LP. They give plans, and rank schedules."""
