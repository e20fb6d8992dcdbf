import io
import math
import zipfile

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.items import Item, Response
from reviewkit.domain.ratings import RATING_COLUMNS, VERDICT_COLUMNS
from reviewkit.domain.scale import PASS_FAIL, Scale, preference_scale
from reviewkit.formats.batch import File
from reviewkit.formats.export import items_file, ratings_file, table_file, verdicts_file
from tests.formats.samples import batch

KINDS = pytest.mark.parametrize("kind", ["csv", "jsonl", "xlsx"])
quick = settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))

AWKWARD = [
    *[
        "=1+1",
        "'=x",
        "-1",
        "'-1",
        "+44",
        "@me",
        "007",
        "N/A",
        "None",
        "nan",
        "true",
        "[1]",
        '["a"]',
        "['a']",
        "{}",
        "[]",
    ],
    *[
        'say "hi", ok',
        "a;b\tc",
        "two\nlines",
        "cr\r\nlf",
        " padded ",
        "I’m at the café",
        "£500 😀",
        "[PASS] x",
        "<r>x</r>",
    ],
    *["_x000D_", "\x1b[0m", "Total", "http://127.0.0.1:9/x"],
]
texts = st.sampled_from(AWKWARD) | st.text(
    st.characters(exclude_categories=["C"]), min_size=1, max_size=8
).filter(str.strip)
names = st.sampled_from(["007", "7", "=a", "-1", "N/A", "é", "a,b", "Total", "x y"])
metadata = st.dictionaries(
    names, texts | st.integers(-9, 9) | st.booleans() | st.lists(texts, max_size=2), max_size=2
)


def short(elements):
    return st.lists(elements, max_size=2)


@st.composite
def responses(draw):
    optional = {"source": texts, "score": st.floats(0, 1), "metadata": metadata, "cited_only": st.booleans()}
    passages = draw(short(st.fixed_dictionaries({"text": texts}, optional=optional)))
    cited = st.lists(st.integers(1, len(passages)), max_size=2) if passages else st.just([])
    return Response(
        draw(names),
        draw(texts | st.sampled_from(["", None])),
        draw(names | st.none()),
        passages,
        draw(short(st.fixed_dictionaries({"text": texts, "passages": cited}))),
        draw(
            short(st.fixed_dictionaries({"name": names, "arguments": metadata}, optional={"result": texts}))
        ),
        draw(metadata),
    )


items = st.builds(
    Item,
    names,
    texts | st.none(),
    short(st.fixed_dictionaries({"role": st.sampled_from(["user", "assistant"]), "text": texts})),
    short(texts),
    short(texts),
    metadata,
    names | st.none(),
    st.lists(responses(), max_size=3, unique_by=lambda response: response.system),
)


@KINDS
@quick
@given(st.lists(items, min_size=1, max_size=4, unique_by=lambda item: item.id))
def test_items_come_back_unchanged(kind, items):
    assert batch(File(f"items.{kind}", items_file(items, kind))).items == items


def worded(kind, *labels):
    return Scale.parse({"kind": kind, "levels": [{"value": n, "label": w} for n, w in enumerate(labels)]})


SINGLE = {
    "=tone": Scale.of(range(-2, 6), pass_from=3),
    "correct": PASS_FAIL,
    "harm": worded("ordered", "1", "2", "Severe").changed(higher_is_better=False),
    "fault": worded("labels", "None", "N/A", "A", "tie"),
}
PAIRED = {"preference": preference_scale(strength=False), "style": preference_scale(strength=True)}


@st.composite
def rows(draw, scales):
    metric, rater = draw(st.sampled_from(list(scales))), draw(st.sampled_from(["Ax", "GPT fan", "bot"]))
    outcome = draw(st.sampled_from(["scored", "scored", "not_applicable", "skipped", "failed"]))
    values = st.sampled_from(scales[metric].values)
    if rater == "bot" and metric in ("=tone", "correct"):
        values |= st.sampled_from([1 / 3, 0.1 + 0.2, 1e-7])
    return {
        **{
            "item_id": draw(names),
            "metric": metric,
            "rater": rater,
            "kind": "judge" if rater == "bot" else "human",
        },
        **{"adjudicator": rater != "bot" and draw(st.booleans()), "outcome": outcome},
        "value": draw(values) if outcome == "scored" else math.nan,
        "reason": draw(st.sampled_from(["", "off_scale"])),
        "note": draw(texts | st.just("")),
        **{name: draw(names | st.just("")) for name in ("group", "stratum")},
        "inclusion_probability": draw(st.sampled_from([math.nan, 1, 1 / 7])),
        **{
            "system": draw(names),
            "system_a": "old",
            "system_b": "new",
            "order": draw(st.sampled_from(["AB", "BA"])),
        },
    }


@KINDS
@pytest.mark.parametrize("pairs", [False, True])
@quick
@given(data=st.data())
def test_ratings_and_verdicts_come_back_unchanged(kind, pairs, data):
    scales, columns, write = (
        (PAIRED, VERDICT_COLUMNS, verdicts_file) if pairs else (SINGLE, RATING_COLUMNS, ratings_file)
    )
    drawn = st.lists(
        rows(scales), min_size=1, max_size=8, unique_by=lambda r: (r["item_id"], r["metric"], r["rater"])
    )
    table = pd.DataFrame(data.draw(drawn))[list(columns[1:])]
    read = batch(File(f"out.{kind}", write(table, scales, kind)))
    back = (read.verdicts if pairs else read.ratings).drop(columns="subject")
    pd.testing.assert_frame_equal(back, table, check_dtype=False, rtol=1e-15, atol=0)
    assert read.scales == {metric: scales[metric] for metric in table["metric"]}


def test_csv_opens_in_excel_as_text():
    data = table_file(pd.DataFrame({"=note": ["=1+1", "I’m at the café"], "gap": [-0.5, math.nan]}), "csv")
    assert data.decode() == '\ufeff"\'=note","gap"\n"\'=1+1",-0.5\n"I’m at the café",\n'


def test_xlsx_holds_no_formula_or_link():
    data = table_file(
        pd.DataFrame({"note": ["=1+1", "http://127.0.0.1:9/x", "{=A1}"], "n": [1, 2, None]}), "xlsx"
    )
    sheet = zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml").decode()
    assert (sheet.count('t="s"'), "<f" in sheet, "hyperlink" in sheet) == (5, False, False)


@KINDS
def test_any_table_can_be_written(kind):
    frame = pd.DataFrame(
        {
            "when": pd.to_datetime(["2026-03-01", None], utc=True),
            2: [[1], None],
            "c": pd.Categorical(["a", "b"]),
        }
    )
    read = batch(File(f"t.{kind}", table_file(frame, kind)), columns={"c": "prompt"})
    assert read.items[0].metadata["when"].startswith("2026-03-01")
    assert read.items[1].metadata == {}
    assert isinstance(items_file([], kind), bytes)


def test_text_too_long_for_excel_is_refused_rather_than_cut():
    with pytest.raises(ReviewkitError, match="Row 2, column “prompt”"):
        items_file([Item("1", "x" * 40_000)], "xlsx")


@KINDS
@pytest.mark.parametrize("count", [4, 5])
def test_a_file_written_in_pieces_is_one_table(kind, count, monkeypatch):
    monkeypatch.setattr("reviewkit.formats.export._ROWS_AT_ONCE", 2)
    items = [Item(f"q{n}", f"Why {n}?", responses=[Response("a", f"={n}")]) for n in range(count)]
    assert batch(File(f"items.{kind}", items_file(items, kind))).items == items
