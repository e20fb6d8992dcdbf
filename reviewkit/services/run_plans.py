"""What a run would cover and cost, and the subjects on which to try a judge first. Nothing here writes."""

from dataclasses import replace
from itertools import product

import pandas as pd
from sqlalchemy import ColumnElement, Connection, FromClause, exists, func, select, true

from reviewkit.db import tables as t
from reviewkit.domain import prompts
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.items import Subject, check_systems, focused
from reviewkit.domain.permissions import Permission
from reviewkit.domain.rubric import MODES, Mode
from reviewkit.domain.runs import Estimate, Plan
from reviewkit.providers import baseline
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, fetch, needs
from reviewkit.services.judges import load_judge
from reviewkit.services.judging import ORDERS, as_shown
from reviewkit.services.parts import list_parts
from reviewkit.services.rubrics import PublishedCriterion, usable_criteria
from reviewkit.services.samples import member_ids
from reviewkit.services.subjects import load_subjects

REPLY_TOKENS = 150
_MEASURED = 40


@needs(Permission.READ)
def trial_subject(ctx: Context, dataset_id: int, mode: Mode, item_id: str = "") -> Subject:
    """That item's first answer, or its first two as a pair. By default, the first item that has them."""
    with ctx.db.read() as conn:
        answers = _answers(conn, dataset_id, mode)
        if item_id.strip():
            answers = answers[answers["item_id"] == item_id.strip()]
        if answers.empty:
            wanted = "two answers" if mode == "pair" else "an answer"
            raise NotFound(f"This dataset has no item “{item_id}” with {wanted}.")
        if mode not in ("single", "pair"):
            return _parts(conn, answers, mode)[1][0]
        return _subjects(conn, answers, answers["item_id"].head(1), mode)[0]


def resolved(conn: Connection, plan: Plan) -> Plan:
    """The plan with the mode of its sample."""
    if plan.only_new and (plan.sample_id is None or plan.purpose != "judge" or plan.repeats > 1):
        raise ReviewkitError("Only an ordinary run on a sample can leave out what is already scored.")
    if plan.sample_id is None:
        return plan
    sample = fetch(conn, t.sample, plan.sample_id)
    if sample.dataset_id != plan.dataset_id or plan.systems:
        raise ReviewkitError("Choose a sample of this dataset, or some of its systems, but not both.")
    return plan.changed(mode=sample.mode)


def planned_criteria(conn: Connection, plan: Plan) -> list[PublishedCriterion]:
    usable = {
        x.criterion.name.casefold(): x for x in usable_criteria(conn, plan.rubric_version_id, plan.mode)
    }
    if unknown := [name for name in plan.criteria if name.casefold() not in usable]:
        known = ", ".join(each.criterion.name for each in usable.values())
        raise NotFound(f"The rubric has no criterion “{unknown[0]}” for this run. It has: {known}.")
    wanted = {name.casefold() for name in plan.criteria} or usable
    criteria = [each for name, each in usable.items() if name in wanted]
    if plan.purpose == "padding":
        criteria = [each for each in criteria if "answer" in each.criterion.evidence]
        if not criteria:
            raise ReviewkitError("Padding lengthens the answer, which these criteria do not show.")
    return criteria


def estimate_plan(conn: Connection, plan: Plan) -> Estimate:
    """Tokens are scaled up from the prompts of a few subjects, spread over the run."""
    spec, criteria = load_judge(conn, plan.judge_version_id).runnable(), planned_criteria(conn, plan)
    count, some = _coverage(conn, plan)
    each_calls = len(ORDERS[plan.mode]) * plan.repeats
    tokens = 0
    if spec.kind == "baseline":
        if not any(baseline.suits(each.criterion) for each in criteria):
            raise ReviewkitError(
                "Word overlap says nothing about these criteria. It needs ordered levels, higher being "
                "better, and an answer shown beside a reference or passages. Choose an LLM judge."
            )
    else:
        items = [as_shown(subject, "AB", pad=plan.purpose == "padding") for subject in some]
        tokens = sum(
            prompts.estimated_tokens(prompts.render(spec, on.criterion, on.measure_id, item).text)
            + min(REPLY_TOKENS, spec.max_tokens)
            for on, item in product(criteria, items)
            if not prompts.missing_evidence(on.criterion, item)
        )
    ratings = count * len(criteria)
    if plan.only_new:
        member = t.sample_member.c
        done = select(func.count()).select_from(t.sample_member.join(t.criterion, true()))
        done = done.where(
            member.sample_id == plan.sample_id, t.criterion.c.id.in_([each.id for each in criteria])
        )
        ratings -= conn.execute(done.where(already_scored(plan, member.subject_id, t.criterion))).scalar_one()
    return Estimate(count, ratings * each_calls, tokens * each_calls * ratings // (len(some) * len(criteria)))


def _coverage(conn: Connection, plan: Plan) -> tuple[int, list[Subject]]:
    """How many subjects the run has, and a few of them."""
    if plan.sample_id:
        if not (ids := member_ids(conn, plan.sample_id)):
            raise ReviewkitError("That sample is empty. Run on the whole dataset instead.")
        return len(ids), list(load_subjects(conn, ids[:: -(-len(ids) // _MEASURED)]).values())
    answers = _answers(conn, plan.dataset_id, plan.mode, plan.systems)
    if plan.mode not in ("single", "pair"):
        return _parts(conn, answers, plan.mode)
    per_item = answers["item_id"].value_counts(sort=False)
    count = (per_item * (per_item - 1)).sum() // 2 if plan.mode == "pair" else len(answers)
    some = per_item.index.to_series().iloc[:: -(-len(per_item) // _MEASURED)]
    return int(count), _subjects(conn, answers, some, plan.mode)


def _answers(conn: Connection, dataset_id: int, mode: Mode, systems: tuple[str, ...] = ()) -> pd.DataFrame:
    """The answers with text, by subject id. For pairs, only those that have a partner."""
    catalogue = load_catalogue(conn, dataset_id)
    check_systems(systems, catalogue.systems)
    answers = catalogue.of("single", systems)
    answers = answers[answers["has_content"]]
    if answers.empty:
        raise ReviewkitError("This dataset has no answers to read. Import them, with their text, first.")
    if mode == "pair" and (answers := answers[answers["item_id"].duplicated(keep=False)]).empty:
        raise ReviewkitError("A pair needs two systems' answers to one question, and there are none.")
    return answers


def _subjects(
    conn: Connection, answers: pd.DataFrame, item_ids: "pd.Series[str]", mode: Mode
) -> list[Subject]:
    """One for each item. Pairs are put together here, since they are stored only once a sample has them."""
    chosen = answers[answers["item_id"].isin(item_ids)].sort_values("system")
    chosen = chosen.groupby("item_id").head(2 if mode == "pair" else 1)
    loaded = load_subjects(conn, chosen.index.tolist())
    subjects = []
    for ids in chosen.groupby("item_id").groups.values():
        first = loaded[ids[0]]
        responses = [loaded[each].item.responses[0] for each in ids]
        subjects.append(replace(first, item=replace(first.item, responses=responses)))
    return subjects


def _parts(conn: Connection, answers: pd.DataFrame, mode: Mode) -> tuple[int, list[Subject]]:
    """How many passages, tool calls or conversations these answers have, and a few of them."""
    if not (parts := list_parts(answers, mode)):
        raise ReviewkitError(f"These answers have no {MODES[mode]}.")
    some = parts[:: -(-len(parts) // _MEASURED)]
    whole = load_subjects(conn, [subject_id for subject_id, _ in some])
    return len(parts), [Subject(each, focused(whole[each].item, part)) for each, part in some]


def already_scored(plan: Plan, subject_id: ColumnElement[int], criterion: FromClause) -> ColumnElement[bool]:
    """Whether this judge version has a rating, other than a failure, under the present wording."""
    earlier = t.criterion.alias()
    return (
        exists()
        .select_from(t.rating.join(t.run).join(earlier, t.rating.c.criterion_id == earlier.c.id))
        .where(t.rating.c.subject_id == subject_id, t.rating.c.outcome != "failed")
        .where(t.run.c.judge_version_id == plan.judge_version_id, t.run.c.purpose == "judge")
        .where(earlier.c.measure_id == criterion.c.measure_id, earlier.c.wording == criterion.c.wording)
    )
