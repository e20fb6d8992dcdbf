"""A finished job's output as ratings. Importing it again changes nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd
from sqlalchemy import Connection, update

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow
from reviewkit.domain.bedrock.human import worker_value
from reviewkit.domain.bedrock.metrics import NO_SCORE, Metric
from reviewkit.domain.bedrock.requests import source_ids
from reviewkit.domain.items import Item
from reviewkit.domain.ratings import Rating
from reviewkit.formats.bedrock_jobs import manifest
from reviewkit.formats.bedrock_jobs.results import Output, Score
from reviewkit.services import ledger
from reviewkit.services.bedrock.matching import Joined, Match, match_foreign
from reviewkit.services.bedrock.places import Places
from reviewkit.services.catalogue import among, load_catalogue
from reviewkit.services.context import Context, audit, fetch
from reviewkit.services.imports.items import store_items
from reviewkit.services.people import ensure_raters
from reviewkit.services.subjects import ensure_subjects

MISSING_ROW = Rating("failed", reason="missing_row", note="Bedrock’s output has no row for this item.")


def store_output(conn: Connection, ctx: Context, job_id: int, output: Output) -> None:
    """Store the ratings of a job that is being imported, and end it."""
    submission_id = fetch(conn, t.bedrock_job, job_id).submission_id
    places = Places(conn, ctx, submission_id)
    job, dataset_id = fetch(conn, t.bedrock_job, job_id, lock=True), places.row.dataset_id
    if job.status != "importing":  # another process got here first
        return
    fetch(conn, t.dataset, dataset_id, lock=True)
    generated = bool(places.spec and places.spec.knowledge_base)
    if job.manifest is None:
        joined = match_foreign(conn, dataset_id, output.results)
    else:
        joined = _join(conn, dataset_id, job, output, generated)
    catalogue = load_catalogue(conn, dataset_id)
    if places.row.job_type == "human":
        no_score = _store_reviews(conn, places, joined.matches, _ids(catalogue.answers, joined))
    else:
        # A row has failed only if it is known to have been sent, and the job reached its end.
        lost = joined.missing if job.ending == "Completed" and places.spec and not generated else []
        no_score = _store_scores(
            conn, places, joined.matches, [(i, job.systems[0]) for i in lost], _ids(catalogue.singles, joined)
        )
    counts = {
        "missing": len(joined.missing),
        "unmatched": joined.unmatched + output.unreadable,
        "no_score": no_score,
    }
    values = {"status": {"Completed": "done", "Stopped": "stopped"}.get(job.ending, "failed"), **counts}
    if job.ending == "Completed":
        values |= {"message": "", "upload": None, "prompts": job.prompts or len(output.results)}
        if not joined.matches:
            values |= {
                "status": "failed",
                "message": "None of the job’s rows matches a question and answer of this dataset.",
            }
    conn.execute(update(t.bedrock_job).filter_by(id=job_id).values(**values))
    audit(conn, ctx, "bedrock.import", job.name, **counts)


def _ids(table: pd.DataFrame, joined: Joined) -> dict[tuple[str, str], int]:
    """A catalogue table's ids by item and system, for this job's items alone."""
    wanted = pd.Series([*(match.item_id for match in joined.matches), *joined.missing], dtype="str")
    own = table[among(table["item_id"], wanted)]
    keys = zip(own["item_id"].tolist(), own["system"].tolist(), strict=True)
    return dict(zip(keys, own.index.tolist(), strict=True))


def _join(conn: Connection, dataset_id: int, job: AnyRow, output: Output, generated: bool) -> Joined:
    systems = dict(zip(source_ids(job.systems), job.systems, strict=True))
    matches, unmatched = [], 0
    answered: dict[str, Item] = {}
    for item, scores in output.results:
        ids = manifest.item_ids(job.manifest, item, generated=generated)
        unmatched += ids is None
        for item_id in ids if ids and item.responses else ():
            if generated:
                own = Item(item_id, responses=[replace(item.responses[0], system=job.systems[0])])
                if answered.setdefault(item_id, own) != own:
                    continue  # a first turn that two conversations share was answered twice
            matches.append(Match(item_id, systems, scores))
    store_items(conn, dataset_id, list(answered.values()))
    back = {match.item_id for match in matches}
    sent = (item_id for details in job.manifest.values() for ids in details.values() for item_id in ids)
    return Joined(matches, unmatched, [item_id for item_id in sent if item_id not in back])


def _store_scores(
    conn: Connection,
    places: Places,
    matches: Sequence[Match],
    lost: Sequence[tuple[str, str]],
    subjects: dict[tuple[str, str], int],
) -> int:
    """Returns how many scores were null or off the scale."""
    said: defaultdict[tuple[str, str], dict[str, Score]] = defaultdict(dict)
    for item_id, systems, scores in matches:
        own = said[item_id, next(iter(systems.values()))]
        own.update({s.metric: s for s in scores if s.result is not None or s.metric not in own})
    if not said:
        return 0
    ids = [subjects[key] for key in (*said, *lost)]
    places.admit("single", ids)
    rows: defaultdict[int, list[tuple[object, ...]]] = defaultdict(list)
    no_score = 0
    for metric in places.metrics:
        scores = [own.get(metric.name) or Score(metric.name, None) for own in said.values()]
        meaning = metric.ratings([score.result for score in scores])
        ratings = [_noted(meaning[score.result], score) for score in scores]
        no_score += sum(rating.outcome == "failed" for rating in ratings)
        rows[places.holder(metric)] += [
            (subject_id, metric.criterion_id, r.outcome, r.value, r.reason, r.note)
            for subject_id, r in zip(ids, ratings + [MISSING_ROW] * len(lost), strict=True)
        ]
    for run_id, some in rows.items():
        ledger.store_scores(
            conn, run_id, pd.DataFrame(some, columns=["subject_id", "criterion_id", *ledger.SAID])
        )
    return no_score


def _noted(rating: Rating, score: Score) -> Rating:
    raw = f"Bedrock gave {score.result!r}. " if rating.outcome == "failed" and rating != NO_SCORE else ""
    return Rating(rating.outcome, rating.value, rating.reason, raw + score.note)


def _store_reviews(
    conn: Connection, places: Places, matches: Sequence[Match], responses: dict[tuple[str, str], int]
) -> int:
    """Returns how many answers were blank or off the scale, with the rows that no worker rated."""
    blank = sum(not match.scores for match in matches)
    for metric in places.metrics:
        rows = list(_reviews(metric, matches, responses))
        if not rows:
            continue
        table = pd.DataFrame([row[1:] for row in rows], columns=["rater", "shown", *ledger.SAID])
        ids = ensure_subjects(conn, places.row.dataset_id, (row[0] for row in rows))
        places.admit(metric.criterion.mode, ids)
        people = table["rater"].map(ensure_raters(conn, table["rater"].unique()))
        table = table.assign(
            subject_id=ids, criterion_id=metric.criterion_id, person_id=people, purpose="review"
        )
        ledger.store_reviews(conn, places.holder(metric), table)
        blank += int((table["outcome"] != "scored").sum())
    return blank


def _reviews(
    metric: Metric, matches: Sequence[Match], responses: dict[tuple[str, str], int]
) -> Iterator[tuple[tuple[int, int | None], str, str, str, float | None, str, str]]:
    for item_id, systems, scores in matches:
        for score in scores:
            if score.metric != metric.name:
                continue
            shown = [systems.get(source) for source in score.sources]
            if None in shown or len(set(shown)) != (2 if metric.criterion.mode == "pair" else 1):
                continue
            names = sorted(map(str, shown))
            turned = names != shown
            value = worker_value(metric, score.result) if isinstance(score.result, float) else None
            a, b, *_ = *(responses[item_id, name] for name in names), None
            assert a
            worker, order = f"Bedrock worker {score.worker}", "BA" if turned else "AB"
            if value is None:
                yield (a, b), worker, order, "skipped", None, "no_score", score.note
            else:
                yield (a, b), worker, order, "scored", 0 - value if turned else value, "", score.note
