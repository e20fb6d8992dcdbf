"""What judging the same items again shows: with empty words added, or just as they were."""

import numpy as np
import pandas as pd

from reviewkit.domain.bias import Noise, Padding
from reviewkit.domain.figures import Figure
from reviewkit.domain.prompts import padded_side
from reviewkit.domain.scale import Scale
from reviewkit.stats.humans import UNORDERED, human_agreement
from reviewkit.stats.pairwise_orders import Coverage, usable
from reviewkit.stats.panel import NOT_JUDGED, Panel
from reviewkit.stats.resampling import NO_ITEMS


def padding(plain: pd.DataFrame, padded: pd.DataFrame, scale: Scale) -> Padding:
    """From one judge's rows of either table. The shift is in points, or for pairs in the share of wins."""
    panel = Panel.of(pd.concat([plain.assign(rater="plain"), padded.assign(rater="padded")]), scale)
    before, after = usable(panel.judges["plain"]), usable(panel.judges["padded"])
    item = np.flatnonzero(before.scored & after.scored)
    left_out = int((panel.judges["padded"].status != NOT_JUDGED).sum()) - len(item)
    if not scale.ordered or not len(item):
        return Padding(Figure.undefined(NO_ITEMS if scale.ordered else UNORDERED, 0), 0, 0, left_out)
    old, new = before.value[item], after.value[item]
    if panel.pairs:
        side = np.array([1 if padded_side(subject) == "A" else -1 for subject in panel.subjects[item]])
        gain, span, step = (np.sign(new) - np.sign(old)) * side / 2, 1.0, 1.0
    else:
        gain, span = (new - old) * (1 if scale.higher_is_better else -1), float(np.ptp(panel.values))
        step = span / (panel.size - 1)
    design = Coverage(panel).design(after)
    shift = design.figure(design.mean(item, gain, step=step), item, (-span, span))
    return Padding(shift, int((gain > 0).sum()), int((gain < 0).sum()), left_out)


def noise(repeats: pd.DataFrame, scale: Scale) -> Noise:
    """From either table, in which each repeat of one judge is a `rater`. Repeats add nothing to n."""
    panel = Panel.of(repeats, scale)
    runs = [usable(scores) for scores in panel.judges.values()]
    level = np.array([scores.level for scores in runs])
    if panel.pairs:
        what, result = "the winner", np.sign(panel.values)
    elif panel.passing is not None:
        what, result = "pass or fail", panel.passing * 1.0
    else:
        what, result = "the score", panel.values
    item = np.flatnonzero((level >= 0).sum(axis=0) > 1)
    said = np.where(level < 0, np.nan, result[level])[:, item]
    flips = Coverage(panel).design(runs[0]).share(item, np.nanmax(said, axis=0) > np.nanmin(said, axis=0))

    # Alpha asks of the runs what it otherwise asks of the experts.
    about = repeats.drop_duplicates("subject").set_index("subject", drop=False).reindex(panel.subjects)
    raters = pd.concat(
        about.assign(rater=str(number), kind="human", outcome="scored", value=scores.value)[scores.scored]
        for number, scores in enumerate(runs)
    )
    alpha = human_agreement(Panel.of(raters, scale)).alpha if len(item) else Figure.undefined(NO_ITEMS, 0)
    return Noise(len(runs), alpha, flips, what)
