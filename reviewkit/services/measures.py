"""What a dataset has been rated on. A measure is a criterion across the versions in which ratings compare."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, exists, select

from reviewkit.db import tables as t
from reviewkit.domain.errors import NotFound
from reviewkit.domain.permissions import Permission
from reviewkit.domain.rubric import Criterion, Mode
from reviewkit.services.context import Context, needs
from reviewkit.services.rubrics import RubricVersion, load_versions


@dataclass(frozen=True)
class Measure:
    id: str
    name: str
    """The criterion's name, with its rubric where the dataset has two of that name."""
    criterion_id: int
    criterion: Criterion
    """As it was last published."""
    version: RubricVersion


@needs(Permission.READ)
def list_measures(ctx: Context, dataset_id: int, mode: Mode | None = None) -> list[Measure]:
    """Those that people have rated come first, then those that they are to rate; the newest rubric's lead.

    The mode `single` stands for everything that is rated one at a time.
    """
    with ctx.db.read() as conn:
        found = load_measures(conn, dataset_id)
    return [
        m
        for m in found
        if mode in (None, m.criterion.mode) or (mode == "single" and m.criterion.mode != "pair")
    ]


@needs(Permission.READ)
def find(ctx: Context, dataset_id: int, name: str) -> Measure:
    measures = list_measures(ctx, dataset_id)
    for measure in measures:
        if measure.name.casefold() == name.casefold():
            return measure
    known = ", ".join(measure.name for measure in measures) or "nothing yet"
    raise NotFound(f"This dataset has no ratings on “{name}”. It is rated on: {known}.")


def load_measures(conn: Connection, dataset_id: int) -> list[Measure]:
    versions = {version.id: version for version in load_versions(conn)}

    def used_in(table: Table, *conditions: ColumnElement[bool]) -> set[str]:
        uses = select(table.c.rubric_version_id, t.sample.c.mode).join(t.sample).distinct()
        rows = conn.execute(uses.where(t.sample.c.dataset_id == dataset_id, *conditions))
        return {
            each.measure_id for version_id, mode in rows for each in versions[version_id].criteria_for(mode)
        }

    asked = used_in(t.review_round)
    rated = used_in(
        t.review_round, exists().where(t.assignment.c.round_id == t.review_round.c.id, t.assignment.c.done)
    )
    used = asked | used_in(t.run)
    measures: dict[str, Measure] = {}
    for version in versions.values():
        for each in version.criteria:
            if each.measure_id in used and each.measure_id not in measures:
                name = each.criterion.name
                if any(name.casefold() == other.name.casefold() for other in measures.values()):
                    name = f"{name} ({version.label})"
                measures[each.measure_id] = Measure(each.measure_id, name, each.id, each.criterion, version)
    return sorted(measures.values(), key=lambda measure: (measure.id not in rated, measure.id not in asked))
