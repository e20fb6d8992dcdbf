import io

import pandas as pd
import pytest

from reviewkit.domain.errors import BadFile
from reviewkit.domain.templates import PREFERENCE
from reviewkit.formats.batch import File
from reviewkit.services import rounds, workbooks
from tests.factories import QUALITY, SAFE, current, make_dataset, make_person, make_round, make_rubric


def sheet_for(ctx, round_, reviewer):
    return pd.read_excel(
        io.BytesIO(workbooks.blank(ctx, round_.id, reviewer)), engine="calamine", dtype=object
    )


def saved(sheet):
    out = io.BytesIO()
    sheet.to_excel(out, index=False, engine="xlsxwriter")
    return File("filled.xlsx", out.getvalue())


def test_a_sorted_and_partly_filled_workbook_lands_on_the_right_items(ctx):
    dataset_id = make_dataset(ctx, 3, ["secret-system"])
    round_ = make_round(ctx, dataset_id, make_rubric(ctx, QUALITY, SAFE), [make_person(ctx, "r1")])
    sheet = sheet_for(ctx, round_, "r1").sort_values("Question")
    assert "secret" not in sheet.to_csv()
    filled = saved(sheet.assign(**{"Rating: Quality": [1, 2, 3], "Rating: Safe": ["Pass", "Fail", None]}))
    assert [workbooks.take_back(ctx, round_.id, filled) for _ in range(2)] == [5, 0]
    assert sorted(current(ctx, dataset_id)[["item_id", "rater", "value"]].values.tolist()) == [
        ["q0", "r1", 1],
        ["q1", "r1", 2],
        ["q2", "r1", 3],
    ]
    assert rounds.list_rounds(ctx)[0].done == 2
    assert sheet_for(ctx, round_, "r1")["Question"].tolist() == ["Question 2?"]


def test_a_pairs_winner_is_the_answer_whichever_column_showed_it(ctx):
    dataset_id = make_dataset(ctx, 6, ["alpha", "beta"])
    round_ = make_round(ctx, dataset_id, make_rubric(ctx, PREFERENCE), mode="pair")
    sheet = sheet_for(ctx, round_, "me")
    beta = sheet["Answer A"].str.endswith("..").map({True: "A is better", False: "B is better"})
    workbooks.take_back(ctx, round_.id, saved(sheet.assign(**{"Rating: Preference": beta})))
    assert (beta.nunique(), current(ctx, dataset_id, "Preference")["value"].tolist()) == (2, [-1] * 6)


def test_another_rounds_workbook_is_refused(ctx):
    dataset_id, version = make_dataset(ctx, 2), make_rubric(ctx)
    one, other = make_round(ctx, dataset_id, version), make_round(ctx, dataset_id, version)
    with pytest.raises(BadFile, match="right workbook"):
        workbooks.take_back(ctx, other.id, saved(sheet_for(ctx, one, "me").assign(**{"Rating: Quality": 3})))
    assert current(ctx, dataset_id).empty
