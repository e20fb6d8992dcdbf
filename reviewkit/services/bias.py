"""What sways a judge of single answers or of pairs, as figures and as plain findings with remedies."""

from dataclasses import dataclass, replace

import pandas as pd
from sqlalchemy import ColumnElement, Connection, func, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import read_frame
from reviewkit.domain.bias import Bias, Finding, Topic
from reviewkit.domain.errors import NotFound
from reviewkit.domain.pairwise import JudgePairwise
from reviewkit.domain.permissions import Permission
from reviewkit.domain.runs import Plan
from reviewkit.domain.scale import Scale
from reviewkit.reports.bias import findings
from reviewkit.services import evidence
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, needs
from reviewkit.services.evidence import Selection
from reviewkit.services.judges import JudgeVersion, load_judge
from reviewkit.stats.bias import single_bias
from reviewkit.stats.bias_probes import noise, padding
from reviewkit.stats.pairwise import Pairs

REPEATS = 3
_CALL = t.judge_call.c


@dataclass(frozen=True)
class Checked:
    bias: Bias
    pairs: JudgePairwise | None = None
    """For a judge of pairs."""
    probes: dict[Topic, Plan] | None = None
    """The runs that would measure padding and noise, if reviewkit can run this judge."""

    @classmethod
    def of(
        cls, ratings: pd.DataFrame, scale: Scale, answers: pd.DataFrame, judge: str, model: str
    ) -> "Checked":
        """From either table. `model` is the judge's model id or, failing that, its name."""
        _own_rows(ratings, judge)
        ratings = ratings[(ratings["kind"] == "human") | (ratings["rater"] == judge)]
        if "order" not in ratings:
            return cls(single_bias(ratings, scale, answers, judge, model))
        result = Pairs(ratings, scale, answers).report({judge: model}).judges[judge]
        return cls(result.bias, result)

    @property
    def findings(self) -> list[Finding]:
        return findings(self.bias, self.pairs)


@needs(Permission.READ)
def check(ctx: Context, selection: Selection, judge: str) -> Checked:
    """`judge` is named as in the selection's ratings."""
    ratings = evidence.ratings(ctx, selection)
    with ctx.db.read() as conn:
        return load_check(conn, selection, ratings, judge)


def load_check(conn: Connection, selection: Selection, ratings: pd.DataFrame, judge: str) -> Checked:
    """From the selection's `ratings`. It gives aggregates only, so it may serve a sealed sample."""
    criterion, own = selection.measure.criterion, _own_rows(ratings, judge)
    version = load_judge(conn, int(own["source_id"].iloc[0]))
    answers = load_catalogue(conn, selection.dataset_id).of(criterion.mode)
    checked = Checked.of(
        ratings, criterion.scale, answers, judge, version.spec.model if version.spec else judge
    )
    if own["earlier_wording"].any():
        return checked
    padded = _calls(conn, selection, version, own, t.run.c.purpose == "padding", _CALL.repeat == 0)
    repeated = select(func.max(_CALL.run_id)).select_from(t.sample.join(t.run).join(t.judge_call))
    repeated = repeated.where(*_of(selection, version), t.run.c.purpose == "judge", _CALL.repeat > 0)
    repeats = _calls(conn, selection, version, own, t.run.c.id == (conn.scalar(repeated) or 0))
    bias = replace(
        checked.bias,
        padding=padding(own, padded, criterion.scale) if len(padded) else None,
        noise=noise(repeats, criterion.scale) if len(repeats) else None,
    )
    return replace(checked, bias=bias, probes=_probes(conn, selection, version) if version.spec else None)


def _own_rows(ratings: pd.DataFrame, judge: str) -> pd.DataFrame:
    judged = ratings[ratings["kind"] == "judge"]
    if (own := judged[judged["rater"] == judge]).empty:
        known = ", ".join(sorted(judged["rater"].unique())) or "none"
        raise NotFound(f"There are no scores by a judge called “{judge}”. Judges with scores: {known}.")
    return own


def _of(selection: Selection, version: JudgeVersion) -> tuple[ColumnElement[bool], ...]:
    """This judge's finished calls on the dataset, under today's wording of the criterion."""
    wording = select(t.criterion.c.wording).filter_by(id=selection.measure.criterion_id).scalar_subquery()
    criteria = select(t.criterion.c.id).filter_by(measure_id=selection.measure.id, wording=wording)
    return (
        t.sample.c.dataset_id == selection.dataset_id,
        t.run.c.judge_version_id == version.id,
        _CALL.criterion_id.in_(criteria),
        _CALL.outcome.is_not(None),
    )


def _calls(
    conn: Connection,
    selection: Selection,
    version: JudgeVersion,
    own: pd.DataFrame,
    *which: ColumnElement[bool],
) -> pd.DataFrame:
    """The latest attempts on the subjects of `own`, as rows like its own with a `rater` for each repeat."""
    query = select(_CALL.subject_id.label("subject"), _CALL.shown.label("order"), _CALL.repeat.label("rater"))
    query = query.add_columns(*_CALL["outcome", "value", "reason"]).select_from(
        t.sample.join(t.run).join(t.judge_call)
    )
    calls = read_frame(conn, query.where(*_of(selection, version), *which).order_by(_CALL.id))
    calls = calls.drop_duplicates(["subject", "order", "rater"], keep="last")
    calls = calls.astype({"subject": int, "rater": "str", "value": float})
    if "order" not in own:
        remap = version.spec.remap.get(selection.measure.id, {}) if version.spec else {}
        calls = calls.assign(value=calls["value"].map(remap).fillna(calls["value"])).drop(columns="order")
    return calls.merge(own.drop(columns=calls.columns.drop("subject")).drop_duplicates("subject"))


def _probes(conn: Connection, selection: Selection, version: JudgeVersion) -> dict[Topic, Plan]:
    """On the experts' sample, which is seldom large, or else on whatever the judge saw last."""
    measure = selection.measure
    last = select(t.run.c.sample_id).select_from(t.sample.join(t.run).join(t.judge_call))
    last = last.where(*_of(selection, version)).order_by(t.run.c.id.desc()).limit(1)
    plan = Plan(
        dataset_id=selection.dataset_id,
        judge_version_id=version.id,
        rubric_version_id=measure.version.id,
        sample_id=selection.sample_ids[0] if selection.sample_ids else conn.scalar(last),
        mode=measure.criterion.mode,
        criteria=(measure.criterion.name,),
    )
    probes: dict[Topic, Plan] = {"noise": plan.changed(repeats=REPEATS)}
    if measure.criterion.scale.ordered and "answer" in measure.criterion.evidence:
        probes["padding"] = plan.changed(purpose="padding")
    return probes
