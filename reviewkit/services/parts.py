"""Pairs, passages, tool calls and conversations become subjects only when first wanted for rating."""

from collections.abc import Sequence

import pandas as pd
from sqlalchemy import Connection

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.rubric import MODES, Mode
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.subjects import ensure_parts, ensure_subjects

MAX_SUBJECTS = 1_000_000


def add_subjects(conn: Connection, dataset_id: int, mode: Mode, systems: Sequence[str]) -> None:
    answers = load_catalogue(conn, dataset_id).answers
    answers = answers[answers["system"].isin(systems) & answers["has_content"]]
    if mode == "pair":
        _pair_up(conn, dataset_id, answers, systems)
    else:
        ensure_parts(conn, dataset_id, list_parts(answers, mode))


def list_parts(answers: pd.DataFrame, mode: Mode) -> list[tuple[int, str]]:
    """Each part of this kind in these rows of the catalogue, with the index of its row."""
    if mode == "conversation":
        return [(row, mode) for row in drawable(answers, mode).index.tolist()]
    counts = answers[f"{mode}_count"]
    _refuse_too_many(int(counts.sum()), mode)
    numbered = zip(counts.index.tolist(), counts.tolist(), strict=True)
    return [(row, f"{mode} {n + 1}") for row, count in numbered for n in range(count)]


def drawable(rows: pd.DataFrame, mode: Mode) -> pd.DataFrame:
    """Of a conversation, only its last turn, which carries all of it. A later import may have added that."""
    if mode != "conversation":
        return rows
    return rows[rows["earlier_turns"] == rows.groupby(["group", "system"])["earlier_turns"].transform("max")]


def _pair_up(conn: Connection, dataset_id: int, answers: pd.DataFrame, systems: Sequence[str]) -> None:
    if len(set(systems)) < 2:
        raise ReviewkitError(f"A pair needs two systems, but there is only “{''.join(systems[:1])}”.")
    per_item = answers["item_id"].value_counts()
    pairs = int((per_item * (per_item - 1)).sum()) // 2
    if not pairs:
        raise ReviewkitError(f"No question was answered by two of these systems: {', '.join(systems)}.")
    _refuse_too_many(pairs, "pair")
    sides = answers[["item_id", "system"]].reset_index()
    both = sides.merge(sides, on="item_id", suffixes=("_a", "_b"))
    both = both[both["system_a"] < both["system_b"]]
    ensure_subjects(conn, dataset_id, zip(both["id_a"].tolist(), both["id_b"].tolist(), strict=True))


def _refuse_too_many(count: int, mode: Mode) -> None:
    if count > MAX_SUBJECTS:
        raise ReviewkitError(
            f"That makes {count:,} {MODES[mode]}; the limit is {MAX_SUBJECTS:,}. Choose fewer systems."
        )
