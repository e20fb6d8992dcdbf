"""What goes into the one import path, and what comes out of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd

from reviewkit.domain.errors import BadFile, Problem
from reviewkit.domain.items import Item
from reviewkit.domain.scale import Scale
from reviewkit.formats.limits import MAX_FILE_BYTES, TOO_LARGE

NO_JUDGES = "none"
"""In `ReadOptions.judges`: every rater whose kind the file leaves open is a person."""
EVERY_METRIC = ""
"""The key of `ReadOptions.cutoffs` for metrics that have no entry of their own."""

ROLES = {
    "id": "Item id",
    "prompt": "Question",
    "answer": "Answer",
    "system": "System that answered",
    "model": "Model that answered",
    "passages": "Retrieved passages",
    "citations": "Citations",
    "tool_calls": "Tool calls",
    "references": "Reference answer",
    "reference_contexts": "Reference passages",
    "history": "Earlier turns",
    "group": "Group of related items",
    "metadata": "Metadata",
    "ignore": "Ignore",
    "human": "One person's scores",
    "judge": "One judge's scores",
    "criterion": "Scores for one criterion",
    "metric": "Criterion's name",
    "rater": "Rater's name",
    "kind": "Person or judge",
    "score": "Score",
    "note": "Rater's note or reasoning",
    "answer_a": "Answer A of a pair",
    "answer_b": "Answer B of a pair",
    "system_a": "System behind answer A",
    "system_b": "System behind answer B",
    "history_a": "Earlier turns of answer A",
    "history_b": "Earlier turns of answer B",
    "winner": "Winner of a pair",
    "order": "Order shown (AB or BA)",
    "outcome": "Outcome (scored, skipped …)",
    "reason": "Why a score is missing",
    "adjudicator": "Marks an adjudicator's ruling",
    "stratum": "Sampling stratum",
    "inclusion_probability": "Inclusion probability",
    "scale": "Scale, as reviewkit exports it",
    "response_metadata": "Metadata of the answer",
    "retrieve_only": "Marks a system that only retrieves",
}
"""What a column can hold, with the label that people see."""


@dataclass(frozen=True)
class File:
    name: str
    data: bytes = field(repr=False)

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """Load a path, or raise BadFile if it is unreadable or too large."""
        path = Path(path)
        try:
            if path.stat().st_size <= MAX_FILE_BYTES:
                with path.open("rb") as stream:  # a pipe has no size, so the read is bounded too
                    return cls(path.name, stream.read(MAX_FILE_BYTES + 1))
            message = TOO_LARGE
        except OSError as error:
            message = f"The file cannot be opened ({error.strerror}). Check the path."
        raise BadFile([Problem(message, str(path))])


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about the files. Names are matched without regard to case."""

    scale: str | None = None
    """Such as `1-5`, `0,0.5,1` or `poor,fair,good`, for every metric that `scales` leaves out."""
    scales: Mapping[str, Scale] = field(default_factory=dict)
    pass_from: str | float | None = None
    """The worst level that passes, by value or label."""
    lower_is_better: bool = False
    adjudicators: Sequence[str] = ()
    judges: Sequence[str] = ()
    """The raters or columns that are judges, where the file does not say. The others are people."""
    cutoffs: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """For each metric, the judge scores at which the second, third … level begins."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """A role from ROLES for each column that was guessed wrongly."""
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Source:
    """How one file was read, for the preview."""

    name: str
    format: str
    columns: dict[str, str]
    """The role of each column, in the file's order."""
    examples: dict[str, str]
    """The start of each column's first value."""
    rows: int
    sheets: tuple[str, ...] = ()
    sheet: str | None = None


@dataclass(frozen=True, eq=False)
class Batch:
    """Everything that could be read. Nothing may be stored or computed from it while it has problems."""

    format: str
    items: list[Item]
    ratings: pd.DataFrame
    verdicts: pd.DataFrame
    scales: dict[str, Scale]
    notes: list[str]
    problems: list[Problem]
    sources: list[Source]
    guessed_kinds: dict[str, str]
    """`human` or `judge` for each rater whose kind the files leave open; `ReadOptions.judges` settles it."""

    def check(self) -> Self:
        if self.problems:
            raise BadFile(self.problems)
        return self
