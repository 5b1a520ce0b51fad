"""The errors that users are meant to read."""

import re
from typing import ClassVar

CHOICES: set[str] = set()
"""The words that some option takes, which a message can write after its flag."""
_QUOTED = r"(?<!\w)'[^']*'|`[^`]*`"
_FLAG = re.compile(rf"({_QUOTED})|(with |another )?(?<![^\s(])--([a-z][a-z-]*)(?: ([a-z][\w-]*))?")


class _Explained(Exception):
    """Its message is written with the command line's flags, and shown in the caller's spelling."""

    shows_flags: ClassVar[bool] = False

    def __str__(self) -> str:
        return super().__str__() if self.shows_flags else as_keywords(super().__str__())


def show_flags() -> None:
    """Have every error in this process name options as the command line does."""
    _Explained.shows_flags = True


def as_keywords(message: str) -> str:
    """`--time-limit` as `time_limit`, and `--sight step` as `sight="step"`, outside quotes."""
    return _FLAG.sub(_as_keyword, message)


def _as_keyword(found: re.Match[str]) -> str:
    quoted, lead, flag, word = found.groups(default="")
    if quoted:
        return quoted
    keyword = flag.replace("-", "_")
    if word in CHOICES:
        return f'{lead}{keyword}="{word}"'
    return f"{lead}{f'`{keyword}=`' if lead else keyword} {word}".rstrip()


class InputError(_Explained, ValueError):
    """A file or an option is wrong. The message names it and gives the remedy."""


class NoPlanError(_Explained):
    """No plan meets the request. `proved` says whether none can exist or none was found."""

    def __init__(self, message: str, proved: bool = False) -> None:
        super().__init__(message)
        self.proved = proved


class SolverError(_Explained, RuntimeError):
    """The solver broke down, which says nothing about whether a plan exists."""


class UserCodeError(InputError):
    """A user's learner or attack failed. The message holds its own traceback, as it is."""

    shows_flags = True


class OutOfTime(Exception):
    """The time ended inside a step that has no partial result."""
