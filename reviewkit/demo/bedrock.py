"""A Bedrock job that never ran: simulated output, taken in by the path that a real job's takes."""

from sqlalchemy import Connection

from reviewkit.demo.loop import Demo
from reviewkit.demo.raters import Rater
from reviewkit.formats.bedrock_jobs.results import Output, Result, Score
from reviewkit.services.bedrock.attaching import store_attached
from reviewkit.services.context import Context
from reviewkit.services.subjects import load_subjects

NAME = "Simulated job"
EVALUATOR = Rater(
    "Simulated evaluator", slips=0.1, overlooks={"invented claim": 0.3, "partial": 0.25}, fails=0.01
)


def extend(conn: Connection, ctx: Context, demo: Demo) -> None:
    results = []
    for subject in load_subjects(conn, demo.answers.index.tolist()).values():
        item_id, system, fault = map(str, demo.answers.loc[subject.id])
        scores = []
        for each in demo.version.criteria_for("single"):
            rating, top = (
                EVALUATOR.rate(f"{item_id} {system}", fault, each.criterion),
                each.criterion.scale.values[-1],
            )
            result = None if rating.value is None else round(rating.value / top, 4)
            scores.append(Score(str(each.criterion.builtin), result, rating.note))
        results.append(Result(subject.item, scores))
    output = Output(results, {"rag"}, {EVALUATOR.name})
    store_attached(conn, ctx, demo.dataset_id, output, [], name=NAME, fingerprint=NAME)
