"""Tables of verdicts for the tests of pairwise statistics."""

import numpy as np
import pandas as pd

from reviewkit.domain.scale import preference_scale
from reviewkit.stats.pairwise import Pairs
from tests.stats.tables import table

THREE, FIVE_POINT = (preference_scale(strength=strength) for strength in (False, True))


def verdicts(per_pair=None, ab=None, ba=None, **people):
    """`ab` and `ba` are one judge's verdicts in the two orders. Lists are as for `tables.table`."""
    parts = [table(per_pair, **people).assign(order="AB")] if people else []
    parts += [
        table(per_pair, judge=said).assign(order=o)
        for o, said in (("AB", ab), ("BA", ba))
        if said is not None
    ]
    rows = pd.concat(parts, ignore_index=True)
    return rows if "system_a" in rows else rows.assign(system_a="old", system_b="new")


def report(*arguments, scale=THREE, answers=None, model="", **said):
    answers = None if answers is None else pd.DataFrame(answers)
    return Pairs(verdicts(*arguments, **said), scale, answers).report({"judge": model})


def tournament(*games):
    """Each game is (system A, system B, the expert's verdict, how many times)."""
    a, b, value = (np.repeat([game[k] for game in games], [game[3] for game in games]) for k in range(3))
    return report({"system_a": a, "system_b": b}, expert=value).experts
