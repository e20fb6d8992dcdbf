import pytest

from reviewkit.domain.errors import ReviewkitError
from reviewkit.formats.batch import File
from reviewkit.formats.trec import read_qrels, read_run, reference_sources


@pytest.mark.parametrize(
    "data",
    [
        "007 0 café 2\n7 0 NA 0\n".encode(),
        "\ufeff# labels\r\n\r\n 007\t0   café 2.0 \r\n7 Q0 NA 0\r\n007 0 café 2".encode(),
        "007 0 café 2\r7 0 NA 0\r".encode("cp1252"),
        "query-id\tcorpus-id\tscore\n007\tcafé\t2\n7\tNA\t0\n".encode("utf-16"),
    ],
)
def test_labels_read_the_same_however_they_were_saved(data):
    assert read_qrels(File("qrels", data)).to_numpy().tolist() == [["007", "café", 2], ["7", "NA", 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a 0 x 1\n\na 0 y\n", "qrels, line 3: It should have 4 values"),
        ("a 0 x 1\na 0 y high\n", "line 2: The grade “high” is not a number"),
        ("a 0 x nan\n", "line 1: The grade “nan”"),
        ("a 0 x 1\nb 0 x 1\na 0 x 0\n", "line 3: An earlier line gives “x” another grade"),
        ("a Q0 x 1 0.5 run\n", "line 1: It should have 4 values"),
        (" \n", "empty"),
        ("", "empty"),
    ],
)
def test_a_fault_is_named_with_its_line(text, message):
    with pytest.raises(ReviewkitError, match=message):
        read_qrels(File("qrels", text.encode()))


def test_scores_order_a_run_and_the_later_id_wins_a_tie():
    text = b"a Q0 d1 1 1e-1 r\nb Q0 d1 1 +3 r\na Q0 d10 2 .5 r\na Q0 d9 3 0.50 r\n"
    run = read_run(File("run", text), 2)
    assert run[["question", "rank", "document"]].to_numpy().tolist() == [
        ["a", 1, "d9"],
        ["a", 2, "d10"],
        ["b", 1, "d1"],
    ]


@pytest.mark.parametrize(
    "value",
    [["a.pdf", "b, c.md"], '["a.pdf", "b, c.md"]', "a.pdf; b, c.md;", "a.pdf, b, c.md", "a.pdf\nb, c.md"],
)
def test_reference_sources_are_read_as_people_list_them(value):
    assert [label.source for label in reference_sources(value)] == ["a.pdf", "b, c.md"]
