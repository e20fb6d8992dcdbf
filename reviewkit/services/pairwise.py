"""Which system is better, by the experts and by each judge, and the pairs behind the figures."""

from dataclasses import dataclass, replace

import pandas as pd
from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.domain.pairwise import Pairwise
from reviewkit.domain.permissions import Permission
from reviewkit.services import evidence
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, needs
from reviewkit.services.evidence import Selection
from reviewkit.services.judges import load_judges
from reviewkit.services.memory import Memory, moment
from reviewkit.stats.pairwise import Pairs


@dataclass(frozen=True)
class Compared:
    pairs: Pairs
    report: Pairwise

    @property
    def judges(self) -> list[str]:
        """The closest to the experts first."""
        kappas = {name: result.kappa for name, result in self.report.judges.items()}
        return sorted(kappas, key=lambda name: (kappas[name].low is None, -(kappas[name].value or 0)))


_recent: Memory[Compared] = Memory(2)


@needs(Permission.READ)
def compare(ctx: Context, selection: Selection) -> Compared:
    with ctx.db.read() as conn:
        selection, now = _with_judges_sample(conn, selection), moment(conn)
    return _recent.get(selection, now, lambda: _compare(ctx, selection))


def _compare(ctx: Context, selection: Selection) -> Compared:
    verdicts = evidence.ratings(ctx, selection)
    with ctx.db.read() as conn:
        answers, models = load_catalogue(conn, selection.dataset_id).pairs, _models(conn, verdicts)
    pairs = Pairs(verdicts, selection.measure.criterion.scale, answers)
    return Compared(pairs, pairs.report(models))


def _models(conn: Connection, ratings: pd.DataFrame) -> dict[str, str]:
    """The model id of each judge in the table that reviewkit ran itself."""
    specs = {version.id: version.spec for version in load_judges(conn)}
    judges = ratings.loc[ratings["kind"] == "judge", ["rater", "source_id"]].drop_duplicates()
    return {name: spec.model for name, source in judges.to_numpy() if (spec := specs[source])}


def _with_judges_sample(conn: Connection, selection: Selection) -> Selection:
    """Before any expert has rated it, a stratified sample that the judges ran on still needs its weights."""
    if selection.sample_ids:
        return selection
    versions = select(t.criterion.c.rubric_version_id).filter_by(measure_id=selection.measure.id)
    query = select(*t.sample.c["id", "method", "sealed"]).distinct().join(t.run)
    query = query.where(t.sample.c.dataset_id == selection.dataset_id, t.sample.c.mode == "pair")
    match conn.execute(query.where(t.run.c.rubric_version_id.in_(versions))).all():
        case [sample] if sample.method == "stratified" and not sample.sealed:
            return replace(selection, sample_ids=(sample.id,))
    return selection
