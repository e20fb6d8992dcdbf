"""Whether length or kinship sways a judge once the experts' verdict is allowed for.

`answers` describes each subject, by which it is indexed: `system`, `model` and `length` in characters, or
for a pair the same with `_a` and `_b`. Anything may be missing.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from reviewkit.domain.bias import Bias, Lean, Length, SelfPreference
from reviewkit.domain.families import family
from reviewkit.domain.figures import Figure
from reviewkit.domain.items import Item
from reviewkit.domain.scale import Scale
from reviewkit.stats.bias_fit import logistic, within_levels
from reviewkit.stats.humans import UNORDERED
from reviewkit.stats.pairwise_orders import Coverage, decisive
from reviewkit.stats.panel import Panel, Scores
from reviewkit.stats.resampling import Design, Flags, Floats, Ints, distinct

NO_TEXT = "The text of the answers was not given, so their length is unknown."
NO_EXPERTS = "This needs items that both the judge and the experts rated."


def answers_of(ratings: pd.DataFrame, items: Iterable[Item]) -> pd.DataFrame:
    """The `answers` behind either table. A rating that names no system is of its item's only answer."""
    rows = [
        (item.id, one.system, one.model, None if one.text is None else len(one.text))
        for item in items
        for one in item.responses
    ]
    known = pd.DataFrame(rows, columns=["item_id", "system", "model", "length"]).astype(
        {"item_id": "str", "system": "str", "length": float}
    )
    alone = known.drop_duplicates("item_id", keep=False)
    known = pd.concat([known.assign(named=known["system"]), alone.assign(named="")])
    rated, sides = ratings.drop_duplicates("subject"), []
    for side in ("_a", "_b") if "order" in ratings else ("",):
        wanted = pd.DataFrame({"item_id": rated["item_id"], "named": rated["system" + side]})
        found = wanted.merge(known, how="left")
        found["system"] = found["system"].fillna(found["named"])
        sides.append(found[["system", "model", "length"]].add_suffix(side))
    return pd.concat(sides, axis=1).set_axis(pd.Index(rated["subject"]))


def single_bias(ratings: pd.DataFrame, scale: Scale, answers: pd.DataFrame, judge: str, model: str) -> Bias:
    """For a judge of single answers. A judge of pairs has the same in its JudgePairwise."""
    panel = Panel.of(ratings, scale)
    scores = panel.judge(judge)
    return Answers(panel, answers).bias(Coverage(panel).design(scores), scores, model)


def experts_winner(panel: Panel) -> Floats:
    """For each pair, +1 for A, -1 for B, 0 for a tie, or NaN."""
    winner = np.full(len(panel.subjects), np.nan)
    winner[panel.reference.item] = np.sign(panel.values[panel.reference.level])
    return winner


class Answers:
    """The panel's answers. Each array has a row for each side of a pair, or one row."""

    def __init__(self, panel: Panel, answers: pd.DataFrame) -> None:
        self.panel, self.sides = panel, ("_a", "_b") if panel.pairs else ("",)
        columns = [name + side for name in ("system", "model", "length") for side in self.sides]
        self.table = answers.reindex(index=panel.subjects, columns=columns)
        self.length = self.table.filter(like="length").to_numpy(float).T

    def bias(self, design: Design, scores: Scores, model: str) -> Bias:
        """`design` covers all that the judge saw, and `model` is the judge's own."""
        return Bias(self._length(design, scores), self._self_preference(design, scores, family(model)))

    @cached_property
    def _families(self) -> list[tuple[Ints, list[str]]]:
        """A system that names no model is often named after it."""
        sides = []
        for side in self.sides:
            model, system = (self.table[name + side].astype("str").fillna("") for name in ("model", "system"))
            codes, names = pd.factorize(model.mask(model == "", system))
            sides.append((codes, [family(name) or "" for name in names]))
        return sides

    def _from(self, wanted: str | None) -> Flags:
        return np.array(
            [np.array([f == wanted for f in found], bool)[codes] for codes, found in self._families]
        )

    def _length(self, design: Design, scores: Scores) -> Length:
        panel, size = self.panel, np.log1p(self.length)
        if np.isnan(size.sum(axis=0)).all():
            unknown = Figure.undefined(NO_TEXT)
            return Length(unknown, Lean(*[unknown] * 4) if panel.pairs else None)
        if not panel.pairs:
            return Length(_slope(panel, scores, size[0]))
        ratio, human = size[0] - size[1], experts_winner(panel)
        lean = _lean(panel, design, scores, np.sign(np.nan_to_num(ratio)))
        item, winner, slot = decisive(scores)
        keep = ~np.isnan(ratio + human)[item]
        if not ratio[item[keep]].any():
            return Length(lean.excess, lean)
        item, said_a = item[keep], (winner[keep] > 0).astype(float)
        return Length(logistic(panel.design, item, said_a, ratio[item], [human[item], slot[keep]]), lean)

    def _self_preference(self, design: Design, scores: Scores, kin: str | None) -> SelfPreference:
        own, lean = self._from(kin) & scores.scored, None
        names = [self.table["system" + side][mine] for side, mine in zip(self.sides, own, strict=True)]
        systems = tuple(sorted(pd.concat(names).dropna().unique()))
        if not own.any():
            effect = Figure.undefined("No answer is known to come from the judge's family.", 0)
        elif self.panel.pairs:
            lean = _lean(self.panel, design, scores, own[0] * 1.0 - own[1])
            effect = lean.excess
        else:
            effect = _slope(self.panel, scores, own[0] * 1.0)
        return SelfPreference(kin, systems, int((self._from("") & scores.scored).sum()), effect, lean)


def _slope(panel: Panel, scores: Scores, trait: Floats) -> Figure:
    """Points of kindness per unit of the trait, among answers that the experts rate alike."""
    if not panel.scale.ordered:
        return Figure.undefined(UNORDERED)
    both = panel.reference.where((scores.scored & ~np.isnan(trait))[panel.reference.item])
    if not len(both.item):
        return Figure.undefined(NO_EXPERTS, 0)
    kindness = scores.value[both.item] * (1 if panel.scale.higher_is_better else -1)
    return within_levels(panel.design, both.item, both.level, both.amount, (trait[both.item], kindness))


def _lean(panel: Panel, design: Design, scores: Scores, side: Floats) -> Lean:
    """`side` is +1 where only A is of the kind, -1 where only B is, and otherwise 0."""
    item, winner, _ = decisive(scores)
    item, judge = item[side[item] != 0], (winner == side[item])[side[item] != 0]
    if not len(item):
        return Lean(
            *[Figure.undefined("The judge named no winner in a pair whose answers differ in this.", 0)] * 4
        )
    experts = (np.nan_to_num(experts_winner(panel)) * side)[item]
    if not experts.any():
        unrated = Figure.undefined("This needs such pairs with a winner from the experts too.", 0)
        return Lean(design.share(item, judge), *[unrated] * 3)
    design, item, judge, human = (
        panel.design,
        item[experts != 0],
        judge[experts != 0],
        experts[experts != 0] > 0,
    )
    excess = design.figure(design.mean(item, judge * 1.0 - human, step=1), item)
    return Lean(
        design.share(item, judge), design.share(item, human), excess, _pull(design, item, judge, human)
    )


def _pull(design: Design, item: Ints, judge: Flags, human: Flags) -> Figure:
    """The difference of two shares, with Newcombe's interval from their own."""
    towards, away = (design.share(item[own], (judge != human)[own]) for own in (~human, human))
    if towards.value is None or away.value is None:
        return Figure.undefined("The experts always chose the same kind of answer.", distinct(item))
    value, n = towards.value - away.value, distinct(item)
    if towards.low is None or towards.high is None or away.low is None or away.high is None:
        return Figure(value, n=n, reason="The experts chose one kind of answer too seldom for an interval.")
    down = float(np.hypot(towards.value - towards.low, away.high - away.value))
    up = float(np.hypot(towards.high - towards.value, away.value - away.low))
    return Figure(value, value - down, value + up, n)
