"""How well each judge agrees with the experts, and the items behind the figures."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from sqlalchemy import func, select

from reviewkit.db import tables as t
from reviewkit.domain.agreement import Agreement
from reviewkit.domain.figures import Figure
from reviewkit.domain.judge import judge_label
from reviewkit.domain.permissions import Permission
from reviewkit.domain.scale import Scale
from reviewkit.services import evidence, ledger
from reviewkit.services.context import Context, add, audit, needs
from reviewkit.services.evidence import Selection
from reviewkit.services.memory import Memory, moment
from reviewkit.stats.agreement import agreement, agreement_in
from reviewkit.stats.consensus import consensus_in
from reviewkit.stats.panel import Panel
from reviewkit.stats.remap import apply_cutoffs

MAX_SLICES = 20


@dataclass(frozen=True)
class Calibration:
    ratings: pd.DataFrame
    scale: Scale
    agreement: Agreement
    reference: pd.DataFrame
    """The experts' consensus."""

    @property
    def judges(self) -> list[str]:
        """The closest to the experts first."""

        def closeness(name: str) -> tuple[bool, float]:
            kappa = self.agreement.judges[name].headline_kappa
            return kappa.low is not None, -2 if kappa.value is None else kappa.value

        return sorted(self.agreement.judges, key=closeness, reverse=True)

    @property
    def earlier_wording(self) -> int:
        """How many of the people's ratings were given before a clarification."""
        return int((self.ratings["earlier_wording"] & (self.ratings["kind"] == "human")).sum())

    def only(self, judge: str) -> pd.DataFrame:
        """The ratings of the people and of this judge."""
        return self.ratings[(self.ratings["kind"] == "human") | (self.ratings["rater"] == judge)]

    def side_by_side(self, judge: str) -> pd.DataFrame:
        """Columns subject, human and judge, the widest gaps first. A split item has a row for each level."""
        judged = (self.ratings["kind"] == "judge") & (self.ratings["rater"] == judge)
        own = self.ratings.loc[judged, ["subject", "value"]]
        people = self.reference[["subject", "value"]].rename(columns={"value": "human"})
        both = people.merge(own.rename(columns={"value": "judge"}).dropna())
        gap = (both["human"] - both["judge"]).abs()
        return both.loc[
            (gap if self.scale.ordered else gap > 0).sort_values(ascending=False, kind="stable").index
        ]

    def items_in(self, judge: str, cell: tuple[float, float] | None) -> list[int]:
        """The subjects with this (experts' level, judge's level), or without a cell every disagreement."""
        both = self.side_by_side(judge)
        if cell:
            both = both[(both["human"] == cell[0]) & (both["judge"] == cell[1])]
        else:
            both = both[~both["subject"].isin(both.loc[both["human"] == both["judge"], "subject"])]
        return both["subject"].drop_duplicates().tolist()

    def with_cutoffs(self, judge: str, cutoffs: Sequence[float]) -> "Calibration":
        return _calibration(apply_cutoffs(self.only(judge), self.scale, judge, cutoffs), self.scale)

    def by_slice(self, judge: str, values: "pd.Series[str]") -> dict[str, Figure]:
        """The headline kappa for each value of a field, or for the most rated values if there are many."""
        ratings = self.only(judge)
        value = ratings["subject"].map(values).astype(str)
        rated = value[ratings["kind"] == "human"].value_counts().head(MAX_SLICES)
        results = {name: agreement(ratings[value == name], self.scale).judges for name in sorted(rated.index)}
        return {name: judges[judge].headline_kappa for name, judges in results.items() if judge in judges}


_calibrations: Memory[Calibration] = Memory(2)


@needs(Permission.READ)
def calibrate(ctx: Context, selection: Selection) -> Calibration:
    with ctx.db.read() as conn:
        now = moment(conn)
    scale = selection.measure.criterion.scale
    return _calibrations.get(selection, now, lambda: _calibration(evidence.ratings(ctx, selection), scale))


@needs(Permission.EDIT)
def save_cutoffs(ctx: Context, selection: Selection, judge: str, cutoffs: Sequence[float]) -> str:
    """Keep this judge's scores, turned into levels, as a judge of their own. Returns its label."""
    measure = selection.measure
    name = f"{judge} with cut-offs"
    with ctx.db.write() as conn:
        scores = evidence.load_ratings(conn, Selection(selection.dataset_id, measure, ()), notes=True)
        scores = apply_cutoffs(scores[scores["rater"] == judge], measure.criterion.scale, judge, cutoffs)
        number = (conn.scalar(select(func.max(t.judge_version.c.number)).filter_by(name=name)) or 0) + 1
        definition = {"judge": judge, "cutoffs": list(cutoffs)}
        version_id = add(
            conn,
            t.judge_version,
            name=name,
            number=number,
            kind="imported",
            definition=definition,
            author_id=ctx.person_id,
        )
        sample_id = selection.sample_ids[0]
        run_id = add(
            conn,
            t.run,
            sample_id=sample_id,
            rubric_version_id=measure.version.id,
            judge_version_id=version_id,
            status="done",
            author_id=ctx.person_id,
        )
        ledger.store_scores(
            conn, run_id, scores.assign(subject_id=scores["subject"], criterion_id=measure.criterion_id)
        )
        audit(conn, ctx, "judge.cutoffs", judge_label(name, number), **definition)
    return judge_label(name, number)


def _calibration(ratings: pd.DataFrame, scale: Scale) -> Calibration:
    panel = Panel.of(ratings, scale)
    return Calibration(ratings, scale, agreement_in(panel), consensus_in(panel))
