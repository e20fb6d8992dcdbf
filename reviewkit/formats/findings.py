"""What reading has to tell the user: faults to put right, and assumptions to check."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from reviewkit.domain.errors import BadFile, Problem

LISTED_PER_FILE = 200


def refusal(message: str, file: str, row: int | None = None, column: str | None = None) -> BadFile:
    return BadFile([Problem(message, file, row, column)])


@dataclass
class Findings:
    notes: list[str] = field(default_factory=list)
    _listed: list[Problem] = field(default_factory=list)
    _counts: Counter[str | None] = field(default_factory=Counter)

    def add(self, *problems: Problem) -> None:
        for problem in problems:
            self._counts[problem.file] += 1
            if self._counts[problem.file] <= LISTED_PER_FILE:
                self._listed.append(problem)

    def add_rows(self, rows: pd.DataFrame, message: Callable[[Any], str], role: str = "column") -> None:
        """A problem for each row of a table of ratings. Its column `role` names the file's column."""
        for file, faulty in rows.groupby("file", sort=False):
            shown: Any = faulty.head(LISTED_PER_FILE).itertuples()
            self.add(*(Problem(message(r), r.file, int(r.row), getattr(r, role) or None) for r in shown))
            self._counts[str(file)] += max(0, len(faulty) - LISTED_PER_FILE)

    @property
    def problems(self) -> list[Problem]:
        unlisted = [
            Problem(f"{n - LISTED_PER_FILE:,} more problems are not listed.", file)
            for file, n in self._counts.items()
            if n > LISTED_PER_FILE
        ]
        return sorted(self._listed, key=lambda p: (p.file or "", p.row or 0)) + unlisted
