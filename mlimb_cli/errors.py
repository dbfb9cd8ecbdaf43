"""The errors that users see. `cli/group.py` turns them into a message and an exit status."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self


class MlimbError(Exception):
    """Bad input or usage. For bad data or options it is also a ValueError.

    Parameters
    ----------
    problem : What is wrong.
    remedy : What to do about it.
    file, line : Where it was found.

    Examples
    --------
    >>> print(MlimbError("a quote is never closed", "Close it.", "a.arff", 7))
    a.arff, line 7: a quote is never closed. Close it.
    """

    status = 1

    def __init__(
        self, problem: str, remedy: str = "", file: str | None = None, line: int | None = None
    ) -> None:
        super().__init__(problem)
        self.problem = problem
        self.remedy = remedy
        self.file = file
        self.line = line

    def at(self, file: str, line: int | None = None) -> Self:
        """Fill in the place, unless code nearer to the fault already did."""
        if self.file is None:
            self.file = file
            self.line = self.line or line
        return self

    def __str__(self) -> str:
        place = ", ".join(filter(None, [self.file, f"line {self.line}" if self.line else None]))
        return f"{place}{': ' if place else ''}{self.problem}. {self.remedy}".rstrip()


class InputError(MlimbError, ValueError):
    """A file or an array cannot be used as it is."""

    others: Sequence["InputError"] = ()  # Further faults, for a caller that lists them.


class OutputError(MlimbError):
    """An output cannot be written, or writing it would destroy something."""


class UsageError(MlimbError, ValueError):
    """The options make no sense, whatever the data."""

    status = 2


class RequirementError(MlimbError):
    """A `--require` condition does not hold."""

    status = 3


def with_others(faults: Sequence[InputError]) -> InputError:
    """The first fault, carrying the rest."""
    faults[0].others = faults[1:]
    return faults[0]


def missing_extra(feature: str, extra: str) -> MlimbError:
    return MlimbError(
        f"{feature} needs the `{extra}` extra",
        f'In a clone of mlimb, run: pip install ".[{extra}]"',
    )


def cannot_store() -> UsageError:
    return UsageError(
        "a model file holds only arrays and runs no code, so it cannot store an outside classifier",
        "Use it in `mlimb compare` or `evaluate --cv`, and fit it in Python to keep it.",
    )


def shown(text: str, width: int = 60) -> str:
    """Quote users' text for a message, cut to a readable length."""
    return f"'{text}'" if len(text) <= width else f"'{text[: width - 3]}...'"


def listed(names: Iterable[str], most: int = 6) -> str:
    """Quote the first few names for a message and count the rest."""
    names = list(names)
    text = ", ".join(map(shown, names[:most]))
    return text if len(names) <= most else f"{text} and {len(names) - most:,} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def reading_of(file: str) -> Iterator[None]:
    """Bad input inside the block is said to be in that file."""
    try:
        yield
    except InputError as error:
        raise error.at(file) from None
