"""A judge's disagreements with the experts, their themes, and worked examples made from them."""

from collections.abc import Sequence

import pandas as pd
from sqlalchemy import select

from reviewkit.db import tables as t
from reviewkit.domain import prompts
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.improve import Theme
from reviewkit.domain.judge import Example, JudgeSpec
from reviewkit.domain.permissions import Permission
from reviewkit.services import evidence, judges
from reviewkit.services.context import Context, needs
from reviewkit.services.evidence import Case, Selection
from reviewkit.services.judges import JudgeVersion
from reviewkit.services.memory import Memory, moment
from reviewkit.stats import themes
from reviewkit.stats.consensus import consensus

MAX_EXAMPLES = 20
_sides: Memory[pd.DataFrame] = Memory(4)
_themes: Memory[list[Theme]] = Memory(8)


@needs(Permission.READ)
def scored_judges(ctx: Context, selection: Selection) -> dict[str, JudgeVersion]:
    """By label, the versions that have judged some of the rated items under today's wording. Newest first."""
    ratings = rated_only(
        evidence.ratings(ctx, selection)[["subject", "kind", "earlier_wording", "source_id"]]
    )
    ids = set(ratings.loc[(ratings["kind"] == "judge") & ~ratings["earlier_wording"], "source_id"].unique())
    return {version.label: version for version in judges.list_versions(ctx) if version.id in ids}


@needs(Permission.READ)
def side_by_side(ctx: Context, selection: Selection, judge: JudgeVersion) -> pd.DataFrame:
    """As `stats.themes.side_by_side`. Shared between users, so never change it."""

    def compute() -> pd.DataFrame:
        require_scores(ctx, selection, judge)
        ratings = rated_only(evidence.ratings(ctx, selection))
        return themes.side_by_side(ratings, selection.measure.criterion.scale, judge.label)

    with ctx.db.read() as conn:
        now = moment(conn)
    return _sides.get((selection, judge.id), now, compute)


@needs(Permission.READ)
def require_scores(ctx: Context, selection: Selection, judge: JudgeVersion) -> None:
    if judge.label not in scored_judges(ctx, selection):
        raise NotFound(
            f"{judge.label} has scored nothing that the experts rated here. Run it on their sample."
        )


@needs(Permission.READ)
def find_themes(ctx: Context, selection: Selection, judge: JudgeVersion) -> list[Theme]:
    def compute() -> list[Theme]:
        both = side_by_side(ctx, selection, judge)  # which refuses a sealed sample
        rows = both[both["direction"] != ""]
        said = evidence.ratings(ctx, selection).filter(
            ["subject", "kind", "rater", "value", "row_id", "order"]
        )
        said = said[said["subject"].isin(rows.index)]
        human = said["kind"] == "human"
        # An expert who sided with the judge does not explain what it missed.
        telling = (human & (said["value"] != said["subject"].map(rows["judge"]))) | (
            ~human & (said["rater"] == judge.label)
        )
        with ctx.db.read() as conn:
            said = evidence.with_notes(conn, said[telling]).query("note != ''")
        notes, reasoning = (
            (own["note"] + "\n").groupby(own["subject"]).sum().reindex(rows.index, fill_value="")
            for own in (said[said["kind"] == kind] for kind in ("human", "judge"))
        )
        return themes.themes(rows.assign(notes=notes, reasoning=reasoning))

    with ctx.db.read() as conn:  # a note can change without a rating
        noted = select(*t.assignment.c["id", "noted_at"]).where(t.assignment.c.noted_at.is_not(None))
        now = moment(conn), hash(frozenset(conn.execute(noted)))
    return _themes.get((selection, judge.id), now, compute)


@needs(Permission.EDIT)
def add_examples(
    ctx: Context, selection: Selection, judge: JudgeVersion, subject_ids: Sequence[int]
) -> JudgeVersion:
    """The next version, which is shown these items with the experts' ratings and is not scored on them."""
    spec, measure = model_spec(judge), selection.measure
    kept = [x for x in spec.examples if x.measure_id != measure.id or x.subject_id not in subject_ids]
    count = sum(x.measure_id == measure.id for x in kept) + len(set(subject_ids))
    if not subject_ids or count > MAX_EXAMPLES:
        raise ReviewkitError(
            f"A judge takes from 1 to {MAX_EXAMPLES} examples on a criterion, and this makes {count}."
        )
    new = [_example(selection, case) for case in evidence.cases(ctx, selection, sorted(set(subject_ids)))]
    # Examples move the judge's levels, so a remap that was fitted without them no longer holds.
    remap = {key: levels for key, levels in spec.remap.items() if key != measure.id}
    return judges.save(ctx, judge.name, spec.changed(examples=(*kept, *new), remap=remap))


@needs(Permission.READ)
def references(ctx: Context, selection: Selection) -> dict[int, str]:
    """By rated subject, the name by which commands know it: `ITEM`, or with several systems `ITEM:SYSTEM`."""
    ratings = evidence.ratings(ctx, selection)
    rows = evidence.as_text(ratings[ratings["kind"] == "human"].drop_duplicates("subject")).set_index(
        "subject"
    )
    system = rows["system"] if "system" in rows else rows["system_a"] + "+" + rows["system_b"]
    names = rows["item_id"] + ":" + system if system.nunique() > 1 else rows["item_id"]
    return dict(zip(rows.index.tolist(), names.tolist(), strict=True))


def rated_only(ratings: pd.DataFrame) -> pd.DataFrame:
    return ratings[ratings["subject"].isin(ratings.loc[ratings["kind"] == "human", "subject"])]


def has_prompt(judge: JudgeVersion) -> bool:
    return judge.spec is not None and judge.kind != "baseline"


def model_spec(judge: JudgeVersion) -> JudgeSpec:
    if not has_prompt(judge):
        raise ReviewkitError(
            f"{judge.label} has no prompt in reviewkit to improve. Choose an LLM judge written here."
        )
    return judge.runnable()


def experts_note(case: Case, value: float) -> str:
    """What the experts who gave this level wrote."""
    agreeing = case.ratings[(case.ratings["kind"] == "human") & (case.ratings["value"] == value)]
    return "\n".join(dict.fromkeys(filter(None, agreeing["note"])))


def _example(selection: Selection, case: Case) -> Example:
    criterion, item = selection.measure.criterion, case.subject.item
    levels = consensus(case.ratings, criterion.scale)["value"].tolist()
    if len(levels) != 1:
        raise ReviewkitError(
            f"The experts have not settled on one level for “{item.id}”. Adjudicate it first."
        )
    if lacking := prompts.missing_evidence(criterion, item):
        raise ReviewkitError(f"“{item.id}” has {lacking.replace('_', ' ')}, so it cannot be an example.")
    return Example(
        measure_id=selection.measure.id,
        subject_id=case.subject.id,
        text=prompts.example_text(criterion, item),
        value=levels[0],
        note=experts_note(case, levels[0]),
    )
