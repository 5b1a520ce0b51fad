"""The errors that users are meant to read."""


class InputError(ValueError):
    """A file or an option is wrong. The message names it and gives the remedy."""


class NoPlanError(Exception):
    """No plan meets the request. `proved` says whether none can exist or none was found."""

    def __init__(self, message: str, proved: bool = False) -> None:
        super().__init__(message)
        self.proved = proved


class SolverError(RuntimeError):
    """The solver broke down, which says nothing about whether a plan exists."""
