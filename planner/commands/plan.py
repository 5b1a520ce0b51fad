"""The `plan` command: search, choose, and validate on fresh draws."""

from os import PathLike
from pathlib import Path
from typing import Any

from ...models.clock import Progress
from ...models.errors import InputError
from ...models.files import FileName, check_writable
from ...models.readers import Source
from ...models.types import Target
from ..intake import make_request
from ..search.answer import plan_for
from ..search.result import PlanResult
from .calls import PlanCall, takes


@takes(PlanCall)
def plan(
    environment: Source,
    *,
    target: Target | None = None,
    out: FileName | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> PlanResult:
    """Find the most damaging plan, or one for `target`, and save it to `out` if given.

    `options` are those of the command line, as keywords. Raises `NoPlanError` if a target has no
    plan. Ctrl-C ends the search, and the best verified plan so far is returned.
    """
    if out is not None:
        check_writable(out)
        if (
            isinstance(environment, str | PathLike)
            and Path(out).resolve() == Path(environment).resolve()
        ):
            raise InputError(f"--out {out} is the environment itself; give another name.")
    request = make_request(environment, options, target, progress)
    result = plan_for(request)
    if out is not None:
        result.save(out)
    return result
