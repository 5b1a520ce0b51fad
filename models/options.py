"""Groups of options that check themselves, and from which the command line is built."""

import math
from collections.abc import Collection, Iterable
from dataclasses import Field, dataclass, field, fields
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, Self

from .errors import CHOICES, InputError
from .learners.base import LearnerName


@dataclass(frozen=True)
class Spec:
    """What an option accepts. `kind` is bool, int, float, str, tuple (of text) or list."""

    kind: type
    help: str
    least: float = -math.inf
    most: float = math.inf
    above: float | None = None
    choices: Collection[str] = ()

    def clean(self, name: str, value: Any) -> Any:
        """Return `value` in its plain type, or raise an error that names the option."""
        if self.kind in (tuple, list):
            several = isinstance(value, Iterable) and not isinstance(value, str)
            items = tuple(value if several else [value])
            return tuple(map(_text, items)) if self.kind is tuple else items
        if self.kind is bool:
            if not isinstance(value, bool):
                raise InputError(f"{flag(name)} is {value!r}; give true or false.")
            return value
        if self.kind is str:
            if isinstance(value, LearnerName):
                return value
            if not self.choices:
                return str(value)
            choice = str(value).strip().lower().replace("_", "-")
            if choice not in self.choices:
                raise InputError(
                    f"{flag(name)} is {value!r}; choose one of {', '.join(self.choices)}."
                )
            return choice
        if not self._admits(value):
            raise InputError(f"{flag(name)} is {value!r}; give {self._wanted()}.")
        return self.kind(value)

    def _admits(self, value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, Real):
            return False
        number: Any = int(value) if isinstance(value, Integral) else float(value)
        return (
            abs(number) < 1e100
            and self.least <= number <= self.most
            and (self.above is None or number > self.above)
            and (self.kind is float or number == int(number))
        )

    def _wanted(self) -> str:
        limits = []
        if self.above is not None:
            limits.append(f"above {self.above:g}")
        if self.least > -math.inf:
            limits.append(f"at least {self.least:,}")
        if self.most < math.inf:
            limits.append(f"at most {self.most:,}")
        noun = "a whole number" if self.kind is int else "a finite number (below 1e100)"
        return f"{noun} that is {' and '.join(limits)}" if limits else noun


def _text(item: Any) -> str:
    if isinstance(item, tuple | list):
        return ",".join(map(str, item))
    return str(item)


def flag(name: str) -> str:
    """The command-line spelling of a keyword."""
    return "--" + name.replace("_", "-")


def option(default: Any, kind: type, help: str, **limits: Any) -> Any:
    """Declare a field of an `Options` class."""
    CHOICES.update(limits.get("choices", ()))
    return field(default=default, metadata={"spec": Spec(kind, help, **limits)})


def spec_of(declared: Field[Any]) -> Spec:
    """The specification of a field that `option` declared."""
    return declared.metadata["spec"]


@dataclass(frozen=True)
class Options:
    """A frozen group of options. None stands for an option's default."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is None:
                value = declared.default
            else:
                value = spec_of(declared).clean(declared.name, value)
            object.__setattr__(self, declared.name, value)

    @classmethod
    def names(cls) -> list[str]:
        """The keywords of this group."""
        return [declared.name for declared in fields(cls)]

    @classmethod
    def take(cls, keywords: dict[str, Any]) -> Self:
        """Build this group from its keywords, and remove them from `keywords`."""
        return cls(**{name: keywords.pop(name) for name in cls.names() if name in keywords})


def names_of(*groups: type[Options]) -> list[str]:
    """The keywords of several groups."""
    return [name for group in groups for name in group.names()]


def refuse_unknown(keywords: Iterable[str], known: Iterable[str]) -> None:
    """Raise an error for the first of `keywords` that is not known."""
    known = list(known)
    for name in keywords:
        if name not in known:
            near = get_close_matches(name, known, n=1)
            remedy = f"did you mean {near[0]}?" if near else f"choose from {', '.join(known)}."
            raise InputError(f"{name} is not an option here; {remedy}")
