"""Tables of ratings for the tests of the statistics."""

import json

import numpy as np
import pandas as pd

from reviewkit.domain.scale import Level, Scale

FIVE = Scale.of(range(1, 6))
LABELS = Scale(kind="labels", levels=tuple(Level(value=v, label=f"label {v}") for v in range(1, 6)))


def complete(rows):
    blank = dict.fromkeys(("reason", "note", "group", "stratum", "system"), "")
    defaults = {"metric": "m", "outcome": "scored", "inclusion_probability": np.nan, **blank}
    defaults |= {"subject": rows["item_id"], "adjudicator": rows["rater"] == "adjudicator"}
    return rows.assign(**{name: value for name, value in defaults.items() if name not in rows})


def table(per_item=None, **raters):
    """A list per rater of numbers, outcomes, or None for no row. Names that start with `judge` are judges."""
    rows = pd.DataFrame(
        [
            (item, name, "judge" if name.startswith("judge") else "human")
            + ((said, np.nan) if isinstance(said, str) else ("scored", float(said)))
            for name, words in raters.items()
            for item, said in enumerate(words)
            if said is not None
        ],
        columns=["item_id", "rater", "kind", "outcome", "value"],
    )
    traits = {name: np.asarray(values)[rows["item_id"]] for name, values in (per_item or {}).items()}
    return complete(rows.assign(**traits))


def reference(shared, name):
    folder = shared / "reference" / name
    expected = json.loads((folder / "expected.json").read_text())["computed"]
    if (folder / "ratings.csv").exists():
        return complete(pd.read_csv(folder / "ratings.csv").rename(columns={"score": "value"})), expected
    verdicts = pd.read_csv(folder / "verdicts.csv")
    return complete(
        verdicts.assign(value=verdicts["winner"].map({"A": 1.0, "tie": 0.0, "B": -1.0}))
    ), expected


def noisy(truth, accuracy, rng, levels=(0, 1)):
    """The truth, or else a level at random."""
    return np.where(rng.random(len(truth)) < accuracy, truth, rng.choice(levels, len(truth)))
