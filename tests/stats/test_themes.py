import numpy as np
import pandas as pd
import pytest

from reviewkit.domain.errors import ReviewkitError
from reviewkit.stats.themes import side_by_side, themes
from tests.stats.tables import FIVE, LABELS, table

TOPICS = (
    ["dosage", "milligrams", "overdose", "tablets"],
    ["citation", "source", "footnote", "invented"],
    ["rude", "tone", "sarcastic", "curt"],
)
FILLER = ["answer", "customer", "question", "seems", "really", "response", "quite", "overall"]


def rows(notes, reasoning=""):
    return pd.DataFrame({"direction": "Too lenient", "notes": notes, "reasoning": reasoning})


def test_direction_follows_the_scale_and_a_split_that_includes_the_judge_is_agreement():
    ratings = table(a=[1, 5, 2, 2], b=[1, 5, 3, 3], judge=[2, 1, 3, 5])
    found = side_by_side(ratings, FIVE, "judge")
    assert found["direction"].to_dict() == {1: "Too harsh", 3: "Too lenient", 0: "Too lenient", 2: ""}
    assert (found.index.tolist(), found.loc[3, "human"]) == ([1, 3, 0, 2], 3)
    assert (
        side_by_side(ratings, FIVE.changed(higher_is_better=False), "judge").loc[1, "direction"]
        == "Too lenient"
    )
    assert side_by_side(ratings, LABELS, "judge").loc[0, "direction"] == "Says “label 2” for “label 1”"
    with pytest.raises(ReviewkitError, match="cut-offs"):
        side_by_side(table(a=[1], judge=[1.5]), FIVE, "judge")


@pytest.mark.parametrize("count", [45, 2000])
def test_planted_themes_are_found_and_named(count):
    rng = np.random.default_rng(0)
    notes = [
        " ".join([*rng.choice(TOPICS[n % 3], 3, replace=False), *rng.choice(FILLER, 4)]) for n in range(count)
    ]
    found = themes(rows(notes, "The answer seems fine overall."))
    assert sorted(each for theme in found for each in theme.subjects) == list(range(count))
    assert len(found) == 3
    for theme in found:
        [topic] = {subject % 3 for subject in theme.subjects}
        assert set(theme.words) <= set(TOPICS[topic])
    assert themes(rows(notes, "The answer seems fine overall.")) == found


@pytest.mark.parametrize("notes", [[""], ["", "", ""], ["the", "and", "42"], ["apples", "pears"]])
def test_notes_with_nothing_in_common_make_one_theme(notes):
    [theme] = themes(rows(notes))
    assert (theme.name, len(theme.subjects)) == ("Too lenient: nothing in common", len(notes))


def test_equal_notes_make_one_theme():
    [theme] = themes(rows(["Falsche Dosis für Kinder"] * 12))
    assert theme.typical == "Falsche Dosis für Kinder"
