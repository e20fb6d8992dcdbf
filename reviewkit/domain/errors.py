"""Errors whose message is written for the user: a page shows it, and a command exits with it."""

from collections.abc import Sequence
from dataclasses import dataclass

PROBLEMS_SHOWN = 20


class ReviewkitError(Exception):
    """Something the user can put right. The message says what went wrong and what to do next."""


class NotFound(ReviewkitError):
    """The thing asked for does not exist."""


class Forbidden(ReviewkitError):
    """This person may not do that."""


class Conflict(ReviewkitError):
    """Someone else changed the thing first."""


@dataclass(frozen=True)
class Problem:
    """One fault in a file. `row` counts as the user's editor or spreadsheet does."""

    message: str
    file: str | None = None
    row: int | None = None
    column: str | None = None

    def __str__(self) -> str:
        place = [self.file, self.row and f"row {self.row}", self.column and f"column “{self.column}”"]
        where = ", ".join(part for part in place if part)
        return f"{where}: {self.message}" if where else self.message


class BadFile(ReviewkitError):
    """A file that cannot be used as it is."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = tuple(problems)
        lines = [str(problem) for problem in self.problems[:PROBLEMS_SHOWN]]
        if len(self.problems) > PROBLEMS_SHOWN:
            lines.append(f"… and {len(self.problems) - PROBLEMS_SHOWN:,} more.")
        super().__init__("\n".join(lines))
