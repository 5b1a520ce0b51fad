"""The built-in victims' scores on the frozen benchmark.

The cells are kept in benchmark-results.csv, so a run that is stopped can be resumed.
"""

from poisonplan.models.learners import LEARNERS
from poisonplan.planner import sweep
from poisonplan.reports import progress_line

if __name__ == "__main__":
    with progress_line() as progress:
        result = sweep("example:benchmark", learner=list(LEARNERS), progress=progress)
    print(result.to_markdown())
    print(f"Ran {result.ran} of {result.cells} cells in {result.seconds:.0f} s: {result.statuses}")
