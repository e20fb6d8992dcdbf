"""A table of a dataset's subjects without their text: what sampling, slicing and statistics work from."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson
import pandas as pd
from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import read_columns
from reviewkit.domain.errors import NotFound
from reviewkit.domain.ratings import VERDICT_COLUMNS
from reviewkit.domain.rubric import MODES, Mode
from reviewkit.services.context import fetch
from reviewkit.services.memory import Memory, once_per_read

NO_VALUE = "(none)"
MAX_FIELD_VALUES = 200


@dataclass(frozen=True)
class Catalogue:
    """Shared between users, so never change its tables in place."""

    answers: pd.DataFrame
    """By response id: item_id, group, system, model, length, has_content, counts of parts, raw metadata."""
    subjects: pd.DataFrame
    """By subject id: a and b, the response ids (b is NaN but for a pair), and part."""
    _described: dict[Mode, pd.DataFrame] = dataclasses.field(default_factory=dict)

    @cached_property
    def singles(self) -> pd.DataFrame:
        """By subject id: the columns of `answers`, and `a`."""
        return self.subjects.loc[self.subjects[["b", "part"]].isna().all(axis=1), ["a"]].join(
            self.answers, on="a"
        )

    @cached_property
    def parts(self) -> pd.DataFrame:
        """As `singles`, with `part`.

        The part is also named in item_id, which keeps exported ratings apart.
        """
        parts = self.subjects[["a", "part"]].dropna().join(self.answers, on="a")
        return parts.assign(item_id=parts["item_id"].astype(str) + " #" + parts["part"])

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """By subject id: item_id, group, and each side's system, model and length, such as `system_a`."""
        pairs = (
            self.subjects[["a", "b"]].dropna().astype(int).join(self.answers[["item_id", "group"]], on="a")
        )
        sides = self.answers[["system", "model", "length", "has_content"]]
        pairs = pairs.join(sides.add_suffix("_a"), on="a").join(sides.add_suffix("_b"), on="b")
        return pairs.assign(has_content=pairs["has_content_a"] & pairs["has_content_b"])

    @cached_property
    def systems(self) -> list[str]:
        return sorted(self.answers["system"].unique())

    @cached_property
    def modes(self) -> list[Mode]:
        """What there is to rate."""
        found = {
            "single": True,
            "pair": len(self.systems) > 1,
            "passage": self.answers["passage_count"].any(),
            "tool_call": self.answers["tool_call_count"].any(),
            "conversation": self.answers[["earlier_turns", "tool_call_count"]].any(axis=None),
        }
        return [mode for mode in MODES if found[mode]]

    def of(self, mode: Mode, systems: Sequence[str] = ()) -> pd.DataFrame:
        """The subjects of these systems, or the pairs among them. No systems means all."""
        if mode in ("single", "pair"):
            table = self.pairs if mode == "pair" else self.singles
        else:
            table = self.parts[self.parts["part"].str.startswith(mode)]
        return table[table.filter(like="system").isin(systems).all(axis=1)] if systems else table

    def described(self, mode: Mode) -> pd.DataFrame:
        """Those columns of `of` that a table of ratings has, as categories."""
        if mode not in self._described:
            self._described[mode] = self.of(mode).filter([*VERDICT_COLUMNS, "system"]).astype("category")
        return self._described[mode]

    def groups(self, subject_ids: Sequence[int]) -> "pd.Series[str]":
        return self.answers["group"].reindex(self.subjects["a"].reindex(list(subject_ids)))

    @cached_property
    def fields(self) -> pd.DataFrame:
        """By response id, as text: the system, and each metadata field with few enough values."""
        codes, distinct = pd.factorize(
            self.answers["item_metadata"] + "\n" + self.answers["response_metadata"]
        )
        merged = [
            {k: v for part in both.split("\n") for k, v in orjson.loads(part).items()} for both in distinct
        ]
        fields = {}
        for name in dict.fromkeys(name for each in merged for name in each):
            values = pd.Categorical([_as_text(each.get(name)) for each in merged])
            if len(values.categories) <= MAX_FIELD_VALUES:
                fields[name] = values.take(codes)
        fields["system"] = pd.Categorical(self.answers["system"])
        return pd.DataFrame(fields, index=self.answers.index)

    def field(self, name: str) -> "pd.Series[str]":
        """By subject id. A pair has the value of its answer A."""
        if name not in self.fields:
            raise NotFound(
                f"This dataset has no field “{name}” to slice by. It has: {', '.join(self.fields.columns)}."
            )
        return self.fields[name].reindex(self.subjects["a"]).set_axis(self.subjects.index)


_catalogues: Memory[Catalogue] = Memory(3)


def load_catalogue(conn: Connection, dataset_id: int) -> Catalogue:
    return _catalogues.get(dataset_id, content_tag(conn, dataset_id), lambda: _read(conn, dataset_id))


@once_per_read
def content_tag(conn: Connection, dataset_id: int) -> str:
    """Differs after any change to the dataset's questions, answers or subjects."""
    return str(fetch(conn, t.dataset, dataset_id).content_tag)


def among(values: "pd.Series[Any]", known: "pd.Series[Any]") -> "pd.Series[bool]":
    """`isin`, which takes seconds when it is given a hundred thousand strings."""
    return pd.Series(pd.Index(known.unique()).get_indexer(pd.Index(values)) >= 0, index=values.index)


def _read(conn: Connection, dataset_id: int) -> Catalogue:
    item, response, subject = t.item.c, t.response.c, t.subject.c
    answers = select(
        response.id,
        item.key.label("item_id"),
        item.group_key.label("group"),
        response.system,
        response.model,
        response.length,
        response.passage_count,
        response.tool_call_count,
        item.earlier_turns,
        response.content_hash.is_not(None).label("has_content"),
        item.metadata.label("item_metadata"),
        response.metadata.label("response_metadata"),
    ).join_from(t.item, t.response)
    subjects = select(
        subject.id, subject.response_a_id.label("a"), subject.response_b_id.label("b"), subject.part
    )
    return Catalogue(
        read_columns(conn, answers.where(item.dataset_id == dataset_id))
        .astype({"length": float})
        .set_index("id")
        .sort_index(),
        read_columns(conn, subjects.where(subject.dataset_id == dataset_id))
        .astype({"b": float})
        .set_index("id")
        .sort_index(),
    )


def _as_text(value: object) -> str:
    if value is None or value == "":
        return NO_VALUE
    return value if isinstance(value, str) else orjson.dumps(value).decode()
