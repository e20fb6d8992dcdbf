"""A workspace on its way to a sign-off.

The true level of question n is n % 5 + 1, and the experts know it.
"""

import re
from dataclasses import dataclass

import pandas as pd

from reviewkit.domain.gate import GateCriteria
from reviewkit.domain.samples import Design
from reviewkit.domain.signoff import Limits
from reviewkit.services import judges, ledger, measures, rounds, samples
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context
from reviewkit.services.imports.ratings import imported_run
from reviewkit.services.rubrics import RubricVersion
from reviewkit.services.signoff import evaluations, limits, sealed
from reviewkit.services.signoff.claims import Claim
from tests.factories import make_dataset, make_round, make_rubric, rate_all

LIMITS = Limits(overall=GateCriteria(min_kappa=0.6, max_let_through=0.3, max_failures=0.2))


def number(text):
    return int(re.search(r"\d+", text)[0])


def truth(n):
    return n % 5 + 1


def careful(n):
    """Now and then one level out, but never across the pass level."""
    return 2 if n % 20 == 0 else truth(n)


def careless(n):
    return n // 5 % 5 + 1


@dataclass
class Study:
    ctx: Context
    dataset_id: int
    version: RubricVersion

    @classmethod
    def start(cls, ctx, items=200, size=60, **design):
        """With a small open round, saved limits and a rated sealed sample."""
        study = cls(ctx, make_dataset(ctx, items), make_rubric(ctx))
        study.rate(make_round(ctx, study.dataset_id, study.version, size=12))
        limits.save(ctx, study.dataset_id, study.measure, LIMITS)
        if size:
            plan = rounds.Plan(study.version.id, [ctx.person_id])
            study.rate(rounds.start(ctx, study.dataset_id, Design(size=size, sealed=True, **design), plan))
        return study

    @property
    def measure(self):
        return measures.list_measures(self.ctx, self.dataset_id)[0]

    @property
    def sample(self):
        return sealed.list_sealed(self.ctx, self.dataset_id, self.measure)[0]

    def rate(self, round_=None, score=truth):
        """The given round, or the newest."""
        round_ = round_ or rounds.list_rounds(self.ctx, self.dataset_id)[0]
        rate_all(self.ctx, round_, lambda item, _: score(number(item.prompt)))

    def score(self, name="bot", score=careful):
        """An imported judge's scores for everything."""
        with self.ctx.db.write() as conn:
            values = load_catalogue(conn, self.dataset_id).singles["item_id"].map(number).map(score)
            said = {"criterion_id": self.measure.criterion_id, "outcome": "scored", "reason": "", "note": ""}
            everything = samples.whole_dataset(conn, self.dataset_id, "single")
            run_id = imported_run(conn, self.ctx, everything.id, self.version.id, name)
            ledger.store_scores(
                conn, run_id, pd.DataFrame({"subject_id": values.index, "value": values.to_numpy(), **said})
            )
        return self.claim(name)

    def claim(self, name="bot"):
        return Claim(self.measure, judges.find(self.ctx, name), self.sample)

    def evaluate(self, name="bot"):
        return evaluations.evaluate(self.ctx, [self.claim(name)])[0]
