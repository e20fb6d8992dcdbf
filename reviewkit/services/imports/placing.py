"""Finding the subject behind each imported rating."""

import pandas as pd
from sqlalchemy import Connection

from reviewkit.domain.errors import PROBLEMS_SHOWN, BadFile, Problem
from reviewkit.domain.items import DEFAULT_SYSTEM, Item, Response
from reviewkit.services.catalogue import among, load_catalogue
from reviewkit.services.imports.items import store_items
from reviewkit.services.subjects import ensure_subjects


def place_ratings(conn: Connection, dataset_id: int, ratings: pd.DataFrame) -> pd.DataFrame:
    """The ratings with a `subject_id`."""
    rated = ratings.drop_duplicates("subject")
    answers = _answers(conn, dataset_id, rated, {"system": DEFAULT_SYSTEM})
    alone = answers.drop_duplicates("item_id", keep=False).set_index("item_id")["system"]
    system = rated["system"].mask(rated["system"] == "", rated["item_id"].map(alone))
    _refuse(
        rated[system.isna()],
        "has answers from several systems, or none. Say which was rated in a column “system”.",
    )
    ids = ensure_subjects(conn, dataset_id, ((a, None) for a in _response_ids(answers, rated, system)))
    return ratings.assign(subject_id=ratings["subject"].map(pd.Series(ids, index=rated["subject"])))


def place_verdicts(conn: Connection, dataset_id: int, verdicts: pd.DataFrame) -> pd.DataFrame:
    """The verdicts with a `subject_id`, turned where the file's A is the workspace's B."""
    rated = verdicts.drop_duplicates("subject")
    answers = _answers(conn, dataset_id, rated, {"system_a": "A", "system_b": "B"})
    systems = answers.groupby("item_id")["system"].agg(["first", "last", "size"]).query("size == 2")
    a = rated["system_a"].mask(rated["system_a"] == "", rated["item_id"].map(systems["first"]))
    b = rated["system_b"].mask(rated["system_b"] == "", rated["item_id"].map(systems["last"]))
    _refuse(
        rated[a.isna() | b.isna() | (a == b)],
        "does not have exactly two answers. "
        "Name the pair's two systems in columns “system_a” and “system_b”.",
    )
    turned = a > b
    first, second = (
        _response_ids(answers, rated, a.mask(turned, b)),
        _response_ids(answers, rated, b.mask(turned, a)),
    )
    ids = ensure_subjects(conn, dataset_id, zip(first, second, strict=True))
    turn = among(verdicts["subject"], rated.loc[turned, "subject"])
    return verdicts.assign(
        subject_id=verdicts["subject"].map(pd.Series(ids, index=rated["subject"])),
        value=verdicts["value"].mask(turn, 0 - verdicts["value"]),
        order=verdicts["order"].mask(turn, verdicts["order"].map({"AB": "BA", "BA": "AB"})),
    )


def _answers(conn: Connection, dataset_id: int, rated: pd.DataFrame, unnamed: dict[str, str]) -> pd.DataFrame:
    """The dataset's answers, after adding placeholders for ratings that come without text.

    Where the dataset has text, an unknown id is more likely a slip than a new item.
    """
    answers = load_catalogue(conn, dataset_id).answers
    alone = rated.groupby("group")["item_id"].transform("nunique") == 1
    rated = rated.assign(group=rated["group"].mask(alone & (rated["group"] == rated["item_id"]), ""))
    known = among(rated["item_id"], answers["item_id"])
    if answers["has_content"].any():
        _refuse(rated[~known], "is rated, but the dataset has no answer with that id.")
        stored = rated["item_id"].map(answers.drop_duplicates("item_id").set_index("item_id")["group"])
        wanted = rated[(rated["group"] != "") & (rated["group"] != stored)].assign(
            **dict.fromkeys(unnamed, "")
        )
    else:
        wanted = rated.assign(
            **{c: rated[c].mask(~known & (rated[c] == ""), name) for c, name in unnamed.items()}
        )
    items: dict[str, Item] = {}
    for item_id, group, *systems in zip(
        *(wanted[c].tolist() for c in ("item_id", "group", *unnamed)), strict=True
    ):
        item = items.setdefault(item_id, Item(item_id, group=group or None))
        item.responses.extend(Response(s) for s in systems if s and Response(s) not in item.responses)
    store_items(conn, dataset_id, list(items.values()))
    return load_catalogue(conn, dataset_id).answers.reset_index()


def _response_ids(answers: pd.DataFrame, rated: pd.DataFrame, system: "pd.Series[str]") -> list[int]:
    wanted = pd.DataFrame({"item_id": rated["item_id"], "system": system}).astype(str)
    found = wanted.merge(answers[["item_id", "system", "id"]], how="left")
    if not (missing := found[found["id"].isna()]).empty:
        _refuse(
            missing,
            f"has no answer from the system that the rating names, such as “{missing['system'].iloc[0]}”.",
        )
    return found["id"].astype(int).tolist()


def _refuse(rows: pd.DataFrame, fault: str) -> None:
    ids = rows["item_id"].unique()
    problems = [Problem(f"Item “{item_id}” {fault}") for item_id in ids[: PROBLEMS_SHOWN - 1]]
    if len(ids) > len(problems):
        problems.append(Problem(f"… and {len(ids) - len(problems):,} more like these."))
    if problems:
        raise BadFile(problems)
