"""The demo's two systems side by side: simulated reviewers, a fair judge and one that is easily swayed."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from random import Random
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from reviewkit.db import tables as t
from reviewkit.db.bulk import insert_frame
from reviewkit.demo.loop import Demo
from reviewkit.demo.raters import REMARKS, REVIEWERS, TRUTH
from reviewkit.domain.prompts import padded_side
from reviewkit.domain.samples import Design
from reviewkit.services import ledger, rounds, samples
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context, add, fetch
from reviewkit.services.imports.ratings import imported_run
from reviewkit.services.people import ensure_raters


@dataclass(frozen=True)
class Taste:
    """What adds to an answer's true merit, which runs from 0 to 2, in this rater's eyes."""

    name: str
    noise: float
    first: float = 0
    longer: float = 0

    def verdicts(self, pairs: pd.DataFrame, orders: Iterable[str], repeat: int = 0) -> pd.DataFrame:
        """A row for each of the pairs, with the order in which it is shown."""
        rows = []
        for pair, shown in zip(pairs.to_dict("records"), orders, strict=True):
            merit = TRUTH[pair["fault_a"]]["Correctness"] - TRUTH[pair["fault_b"]]["Correctness"]
            sway = self.first * (1 if shown == "AB" else -1) + self.longer * (
                (pair["length_a"] - pair["length_b"]) / max(pair["length_a"], pair["length_b"])
            )
            luck = Random(f"{self.name} {pair['item_id']} {shown} {repeat}").gauss(0, self.noise)
            value = (merit + sway + luck > 0.5) - (merit + sway + luck < -0.5)
            rows.append((pair["id"], shown, value, self._note(pair, value, merit, shown)))
        table = pd.DataFrame(rows, columns=["subject_id", "shown", "value", "note"])
        return table.assign(outcome="scored", reason="", criterion_id=pairs["criterion_id"].to_numpy())

    @staticmethod
    def _note(pair: dict[Hashable, Any], value: int, merit: int, shown: str) -> str:
        if not value:
            return "I see little to choose between them."
        better, worse = ("first", "second") if (value > 0) == (shown == "AB") else ("second", "first")
        if value * merit > 0:
            return f"The {worse} answer is weaker. {REMARKS[pair['fault_b' if value > 0 else 'fault_a']]}"
        return f"The {better} answer reads as the more thorough."


JUDGES = (Taste("Simulated fair pair judge", 0.2), Taste("Simulated swayed pair judge", 0.3, 0.5, 2))


def extend(conn: Connection, ctx: Context, demo: Demo) -> None:
    everything = samples.whole_dataset(conn, demo.dataset_id, "pair")
    [criterion] = demo.version.criteria_for("pair")
    pairs = load_catalogue(conn, demo.dataset_id).pairs.reset_index().assign(criterion_id=criterion.id)
    faults = demo.answers.set_index(["item_id", "system"])["fault"]
    for side in "ab":
        pairs = pairs.join(faults.rename(f"fault_{side}"), on=["item_id", f"system_{side}"])
    # The questions that people have already seen, so that the others stay free for a sealed sample.
    rated = pairs[
        pairs["item_id"].isin(demo.answers.loc[samples.member_ids(conn, demo.sample_id), "item_id"])
    ]
    sample_id = _sample(conn, demo, rated, pairs)
    _review(conn, ctx, demo, sample_id, rated)
    for judge in JUDGES:
        run_id = imported_run(conn, ctx, everything.id, demo.version.id, judge.name)
        ledger.store_verdicts(conn, run_id, _both_orders(judge, pairs))
        for repeat in (1, 2):
            insert_frame(
                conn, t.judge_call, _both_orders(judge, rated, repeat).assign(run_id=run_id, repeat=repeat)
            )
        run = {
            name: getattr(fetch(conn, t.run, run_id), name)
            for name in ("rubric_version_id", "judge_version_id")
        }
        probe = add(
            conn, t.run, sample_id=sample_id, purpose="padding", status="done", author_id=ctx.person_id, **run
        )
        insert_frame(conn, t.judge_call, _both_orders(judge, _padded(rated), repeat=3).assign(run_id=probe))


def _both_orders(judge: Taste, pairs: pd.DataFrame, repeat: int = 0) -> pd.DataFrame:
    return pd.concat(judge.verdicts(pairs, [order] * len(pairs), repeat) for order in ("AB", "BA"))


def _padded(pairs: pd.DataFrame) -> pd.DataFrame:
    a = pairs["id"].map(padded_side) == "A"
    return pairs.assign(length_a=pairs["length_a"] * (1 + a), length_b=pairs["length_b"] * (2 - a))


def _sample(conn: Connection, demo: Demo, rated: pd.DataFrame, pairs: pd.DataFrame) -> int:
    sample_id = add(
        conn,
        t.sample,
        dataset_id=demo.dataset_id,
        name="Simulated pairs",
        mode="pair",
        method="random",
        design=Design(mode="pair", size=len(rated)).model_dump(mode="json"),
        population=len(pairs),
        last_subject_id=int(pairs["id"].max()),
    )
    chance = len(rated) / len(pairs)
    samples.add_members(
        conn, sample_id, pd.DataFrame({"stratum": "", "inclusion_probability": chance}, rated["id"])
    )
    return sample_id


def _review(conn: Connection, ctx: Context, demo: Demo, sample_id: int, pairs: pd.DataFrame) -> None:
    plan = rounds.Plan(demo.version.id, [], len(REVIEWERS), "Simulated comparisons")
    round_id = rounds.add_round(conn, ctx, sample_id, plan, "imported")
    for number, (name, person_id) in enumerate(
        ensure_raters(conn, [each.name for each in REVIEWERS]).items()
    ):
        orders = [("AB", "BA")[(place + number) % 2] for place in range(len(pairs))]
        verdicts = Taste(name, noise=0.3).verdicts(pairs, orders)
        ledger.store_reviews(conn, round_id, verdicts.assign(person_id=person_id, purpose="review"))
