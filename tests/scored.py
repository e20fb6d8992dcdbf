"""Workspaces with scripted judges' scores, for the tests of Results and Improve."""

import pandas as pd
from sqlalchemy import update

from reviewkit.db import tables as t
from reviewkit.services import ledger, samples
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.imports.ratings import imported_run
from reviewkit.services.results import scores
from tests.factories import make_dataset, make_round, make_rubric, rate_all, selection_of
from tests.fakes.judges import section, verdict

RULE = "Mind the odd questions."


def store_run(ctx, dataset_id, version, say, judge="Judge", sample_id=None, **columns):
    """`say(question number, system, criterion name)` gives a value, an outcome, or None for no rating."""
    with ctx.db.write() as conn:
        sample_id = sample_id or samples.whole_dataset(conn, dataset_id, "single").id
        run_id = imported_run(conn, ctx, sample_id, version.id, judge)
        answers = load_catalogue(conn, dataset_id).singles.loc[samples.member_ids(conn, sample_id)]
        rows = [
            (
                subject_id,
                each.id,
                *((said, None) if isinstance(said, str) else ("scored", said)),
                "",
                f"Why {item_id}",
            )
            for subject_id, item_id, system in answers[["item_id", "system"]].itertuples()
            for each in version.criteria
            if (said := say(int(item_id[1:]), system, each.criterion.name)) is not None
        ]
        ledger.store_scores(
            conn, run_id, pd.DataFrame(rows, columns=["subject_id", "criterion_id", *ledger.SAID])
        )
        conn.execute(update(t.run).filter_by(id=run_id).values(**{"status": "done", **columns}))
    return next((run for run in scores.list_runs(ctx, dataset_id) if run.id == run_id), None)


def truth(number):
    return number % 5 + 1


def rated_dataset(ctx, count=60, systems=("alpha",), **design):
    """Experts give `truth` on Quality. Returns the selection, whose measure holds the rubric version."""
    dataset_id, version = make_dataset(ctx, count, systems), make_rubric(ctx)
    rate_all(
        ctx, make_round(ctx, dataset_id, version, **design), lambda item, _: truth(number_in(item.prompt))
    )
    return selection_of(ctx, dataset_id, "Quality")


def number_in(question):
    return int(question.split()[1].rstrip("?"))


def teachable(prompt):
    """A model that is a level too kind on odd questions until its prompt has RULE, which it knows to add."""
    if prompt.startswith("An LLM judge rates"):
        return f"Here it is. <revised>{RULE}\n{section(prompt, 'template')}</revised>"
    number = number_in(section(prompt, "question"))
    return verdict(min(5, truth(number) + (number % 2 and RULE not in prompt)))
