"""Small workspaces, built through the services that pages call."""

import json
import uuid

from sqlalchemy import select

from reviewkit.db import tables as t
from reviewkit.domain.rubric import Criterion, Rubric
from reviewkit.domain.samples import Design
from reviewkit.domain.scale import PASS_FAIL, Scale
from reviewkit.formats.batch import File, ReadOptions
from reviewkit.formats.read import read
from reviewkit.services import evidence, imports, measures, reviews, rounds, rubrics
from reviewkit.services.context import Context, add
from reviewkit.services.datasets import load_items

QUALITY = Criterion(name="Quality", guidance="How good is it?", scale=Scale.of(range(1, 6), pass_from=4))
SAFE = Criterion(name="Safe", guidance="Is it safe?", scale=PASS_FAIL)


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def import_files(ctx, files, dataset="answers", target=None, **options):
    """`files` maps a name to its text."""
    target = imports.Target(dataset, **(target or {}))
    options = imports.with_known_scales(ctx, ReadOptions(**options), target)
    return imports.store(
        ctx, read([File(name, text.encode()) for name, text in files.items()], options), target
    )


def answer_rows(count, systems=("alpha",)):
    return [
        {
            "item_id": f"q{n}",
            "question": f"Question {n}?",
            "answer": f"Answer {n}{'.' * (place + 1)}",
            "system": system,
            "passages": [f"Passage {n}."],
            "reference": f"Reference {n}.",
            "topic": "rare" if n % 5 == 0 else "common",
        }
        for n in range(count)
        for place, system in enumerate(systems)
    ]


def make_dataset(ctx, count=10, systems=("alpha",), name="answers"):
    """Returns the dataset's id."""
    return import_files(ctx, {"answers.jsonl": jsonl(answer_rows(count, systems))}, name).dataset_id


def make_rubric(ctx, *criteria, name="Rubric"):
    return rubrics.publish(ctx, rubrics.save_draft(ctx, Rubric(name=name, criteria=criteria or (QUALITY,))))


def make_person(ctx, name, *roles):
    """Returns their context."""
    with ctx.db.write() as conn:
        person_id = add(conn, t.person, name=name, origin="member", roles=list(roles or ["reviewer"]))
    return Context(ctx.db, ctx.settings, person_id)


def make_round(ctx, dataset_id, version, people=None, per_item=1, **design):
    plan = rounds.Plan(version.id, [person.person_id for person in people or [ctx]], per_item)
    return rounds.start(ctx, dataset_id, Design(**design), plan)


def queue_of(ctx, round_, purpose="review"):
    return next(q for q in reviews.queues(ctx) if (q.round_id, q.purpose) == (round_.id, purpose))


def op(card, criterion, value=None, **fields):
    return {"id": uuid.uuid4().hex, "card": card.id, "criterion": criterion.id, "value": value, **fields}


def rate_all(ctx, round_, score, purpose="review"):
    """Finish this person's queue. `score(item, criterion)` gives each value."""
    queue = queue_of(ctx, round_, purpose)
    criteria = reviews.form(ctx, queue).criteria
    while cards := [card for card in reviews.window(ctx, queue).cards if len(card.ratings) < len(criteria)]:
        ops = [op(card, each, score(card.item, each.criterion)) for card in cards for each in criteria]
        assert not reviews.submit(ctx, ops).rejected


def selection_of(ctx, dataset_id, criterion):
    return evidence.default_selection(ctx, dataset_id, measures.find(ctx, dataset_id, criterion))


def current(ctx, dataset_id, criterion="Quality"):
    """The ratings that count now, with their notes."""
    return evidence.ratings(ctx, selection_of(ctx, dataset_id, criterion), notes=True)


def history(ctx):
    """Every value that people gave, corrections included."""
    return [row.value for row in rows_of(ctx, t.rating) if row.assignment_id]


def rows_of(ctx, table):
    with ctx.db.read() as conn:
        return conn.execute(select(table).order_by(table.c.id)).all()


def items_of(ctx, dataset_id):
    with ctx.db.read() as conn:
        return list(load_items(conn, t.item.c.dataset_id == dataset_id))
