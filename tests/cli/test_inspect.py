import pytest


@pytest.fixture
def sheet(tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_text("id,Frage,answer,context,Ax,Orion\n1,Why?,So,Clause 2,3,0.9\n2,How?,Thus,,1,oops\n")
    return path


OPTIONS = ("--column", "Frage=prompt", "--judge-column", "Orion")


def test_json(cli, sheet, home):
    result = cli("inspect", sheet, *OPTIONS, "--scale", "score=1-3", "--cutoffs", "0.4,0.8", "--json").json
    assert (result["format"], result["problems"]) == ("csv", [])
    item = result["items"][0]
    assert (item["id"], item["prompt"], item["references"]) == ("1", "Why?", [])
    assert item["responses"][0]["passages"] == [{"text": "Clause 2"}]
    assert [(r["item_id"], r["kind"], r["outcome"], r["value"]) for r in result["ratings"]] == [
        ("1", "human", "scored", 3),
        ("2", "human", "scored", 1),
        ("1", "judge", "scored", 3),
        ("2", "judge", "failed", None),
    ]
    assert not list(home.glob("*"))


def test_table(cli, sheet):
    out = cli("inspect", sheet, *OPTIONS).out
    assert "2 items, 2 answers from “default”, 4 ratings" in out
    assert "One judge's scores" in out
    assert "assumed the scale 1 to 3" in out


def test_with_problems_it_still_prints_and_exits_with_2(cli, sheet):
    result = cli("inspect", sheet, *OPTIONS, "--scale", "1-2", "--json", code=2)
    assert [(p["row"], p["column"]) for p in result.json["problems"]] == [(2, "Ax")]
    assert len(result.json["items"]) == 2
    assert "sheet.csv, row 2, column “Ax”" in result.err


def test_bad_arguments(cli, sheet):
    assert "cannot be opened" in cli("inspect", sheet.with_name("absent.csv"), code=2).err
    assert "not a list of cut-offs" in cli("inspect", sheet, "--cutoffs", "high", code=2).err
