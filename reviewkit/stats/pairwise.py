"""Which system wins, and how far each judge's verdicts on pairs can be believed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from reviewkit.domain.figures import Figure
from reviewkit.domain.pairwise import LEFT_OUT, JudgePairwise, Pairwise
from reviewkit.domain.ratings import ONE_ORDER, ORDER_INCONSISTENT
from reviewkit.domain.scale import Scale
from reviewkit.stats.bias import Answers, experts_winner
from reviewkit.stats.crosstab import Crosstab, kappa
from reviewkit.stats.humans import StandIn, human_agreement
from reviewkit.stats.pairwise_orders import UNCHECKED, Coverage, in_both_orders, orders, position, usable
from reviewkit.stats.panel import NOT_JUDGED, OFF_SCALE, SCORED, STATUSES, Panel, Scores
from reviewkit.stats.ranking import Meetings, Systems
from reviewkit.stats.resampling import Floats

EPSILON = 0.2


class Pairs:
    """One criterion's verdicts table, with the `answers` that stats/bias.py describes."""

    def __init__(self, verdicts: pd.DataFrame, scale: Scale, answers: pd.DataFrame | None = None) -> None:
        self.verdicts, self.panel = verdicts, Panel.of(verdicts, scale)
        self.about = verdicts.drop_duplicates("subject").set_index("subject").reindex(self.panel.subjects)
        self.experts = experts_winner(self.panel)
        self._systems = Systems.of(self.about["system_a"], self.about["system_b"])
        named = self.about[["system_a", "system_b"]]
        self._answers = Answers(
            self.panel, named if answers is None else named.join(answers.filter(regex="length|model"))
        )
        self._coverage, self._stand_in = Coverage(self.panel), StandIn(self.panel)

    def report(self, models: Mapping[str, str] | None = None) -> Pairwise:
        """Every figure. `models` gives judges' model ids; a judge without one is often named after it."""
        panel, rated = self.panel, np.flatnonzero(~np.isnan(self.experts))
        return Pairwise(
            pairs=len(panel.subjects),
            systems=tuple(self._systems.names),
            without_systems=int((self._systems.a < 0).sum()),
            weighted=panel.weighted,
            humans=human_agreement(panel),
            experts=Meetings(self._systems, panel.design, rated).preferences(self.experts),
            judges={name: self._judge(name, (models or {}).get(name) or name) for name in panel.judges},
        )

    def winners(self, judge: str | None) -> pd.DataFrame:
        """By subject: its item and systems, and the winner (+1 for A) by the experts and by this judge."""
        table = self.about[["item_id", "system_a", "system_b"]].assign(experts=self.experts)
        if judge is not None:
            scores = usable(self.panel.judge(judge))
            a_first, b_first = np.sign(orders(scores))
            table = table.assign(a_first=a_first, b_first=b_first, judge=np.sign(scores.value))
        return table.sort_index()

    def combined(self) -> tuple[pd.DataFrame, dict[str, Figure]]:
        """The table with one combined verdict for each judge and pair, and each judge's consistency.

        It keeps the `order` column, by which the other statistics know to treat it as pairs.
        """
        parts, consistency = [self.verdicts[self.verdicts["kind"] == "human"]], {}
        for name, given in self.panel.judges.items():
            scores = usable(given)
            flipped = in_both_orders(scores) & (np.subtract(*np.sign(orders(scores))) != 0)
            lone, off = given.scored & ~scores.scored, scores.status == OFF_SCALE
            rows = self.about.assign(rater=name, kind="judge", adjudicator=False, order="AB", note="").assign(
                outcome=np.select([lone, off], ["skipped", "failed"], np.array(STATUSES)[scores.status]),
                reason=np.select([lone, off, flipped], [ONE_ORDER, "off_scale", ORDER_INCONSISTENT], ""),
                value=scores.value,
                inclusion_probability=self.panel.probability,
            )
            parts.append(rows[given.status != NOT_JUDGED].rename_axis("subject").reset_index())
            consistency[name] = position(self._coverage.design(scores), scores)["consistency"]
        return pd.concat(parts, ignore_index=True), consistency

    def _judge(self, name: str, model: str) -> JudgePairwise:
        scores = usable(self.panel.judges[name])
        design, both = self._coverage.design(scores), in_both_orders(scores).any()
        meetings = Meetings(self._systems, design, np.flatnonzero(scores.scored))
        bias = self._answers.bias(design, scores, model)
        assert bias.length.lean
        figures: dict[str, Any] = position(design, scores) | self._agreement(scores)
        return JudgePairwise(
            n=int(scores.scored.sum()),
            left_out=self._left_out(self.panel.judges[name], scores),
            preferences=meetings.preferences(scores.value, scores.orders if both else None),
            ceiling=self._stand_in.ceiling(scores),
            alt_test=self._stand_in.alt_test(scores, EPSILON),
            length_excess=bias.length.lean.excess,
            length_coefficient=bias.length.coefficient,
            bias=bias,
            **figures,
        )

    def _left_out(self, given: Scores, scores: Scores) -> dict[str, int]:
        expected = (given.status != SCORED) & (self.panel.rated | (given.status != NOT_JUDGED))
        counts = dict(
            zip(STATUSES, np.bincount(given.status[expected], minlength=len(STATUSES)), strict=True)
        )
        counts[ONE_ORDER] = (given.scored & ~scores.scored).sum()
        return {reason: int(counts[reason]) for reason in LEFT_OUT if counts.get(reason)}

    def _agreement(self, scores: Scores) -> dict[str, Figure]:
        """Of the winner alone, whatever its strength, apart from the quadratic kappa."""
        panel, design = self.panel, self.panel.design
        item = np.flatnonzero(scores.scored & ~np.isnan(self.experts))
        human, judge = self.experts[item], np.sign(scores.value[item])
        votes = panel.votes.where(scores.scored[panel.votes.item])
        vote, against = np.sign(panel.values[votes.level]), np.sign(scores.value[votes.item])

        def alone(values: Floats) -> Figure:
            if not in_both_orders(scores).any():
                return Figure.undefined(UNCHECKED, 0)
            return design.share(item, np.sign(values[item]) == human)

        return {
            "accuracy": design.share(item, judge == human),
            "accuracy_without_ties": design.share(item, judge == human, judge * human != 0),
            "accuracy_per_vote": design.share(votes.item, vote == against, votes.amount),
            "accuracy_per_vote_without_ties": design.share(
                votes.item, vote == against, votes.amount * (vote * against != 0)
            ),
            "accuracy_a_first": alone(orders(scores)[0]),
            "accuracy_b_first": alone(orders(scores)[1]),
            "kappa": kappa(
                Crosstab(design, item, human.astype(int) + 1, judge.astype(int) + 1, np.ones(len(item)), 3)
            ),
            "kappa_quadratic": kappa(panel.crosstab(scores.level, scores.scored), "kappa_quadratic")
            if panel.size > 3
            else Figure.undefined("The scale has no strength of preference."),
        }
