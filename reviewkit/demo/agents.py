"""A simulated support agent, with seeded faults in its tool calls, and simulated ratings of them."""

from random import Random

import pandas as pd
from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.demo.raters import JUDGES, REVIEWERS, Rater
from reviewkit.domain.items import Item, Response, ToolCall, Turn
from reviewkit.domain.rubric import Mode, Rubric
from reviewkit.domain.templates import AGENT
from reviewkit.domain.trajectory import EXPECTED_FIELD, TOOL_ROLE, step_text
from reviewkit.services import ledger, rounds, rubrics, samples
from reviewkit.services.catalogue import load_catalogue
from reviewkit.services.context import Context
from reviewkit.services.imports import ensure_dataset
from reviewkit.services.imports.items import store_items
from reviewkit.services.imports.ratings import imported_run
from reviewkit.services.people import ensure_raters

DATASET = "Simulated support agent"
RUBRIC = Rubric(name="Support agent (demo)", criteria=AGENT)
_CONVERSATIONS = 40
_FAULTS = ("", "", "", "", "", "no check", "check too late", "wrong tool", "wrong amount", "repeat")
# The criteria that each fault fails, with the call of the second turn at which it shows.
_FAILS = {
    "no check": {"Goal success": 0, "Tool selection": 1},
    "check too late": {"Tool selection": 1},
    "wrong tool": {"Goal success": 0, "Tool selection": 2},
    "wrong amount": {"Goal success": 0, "Tool parameters": 2},
    "repeat": {"Tool selection": 2},
}
_MODES: tuple[Mode, ...] = ("conversation", "tool_call")


def build(conn: Connection, ctx: Context) -> None:
    if conn.scalar(select(t.dataset.c.id).filter_by(name=DATASET)):
        return
    dataset_id = ensure_dataset(conn, DATASET)
    version = rubrics.ensure_published(conn, ctx, RUBRIC)
    items = [item for n in range(_CONVERSATIONS) for item in _conversation(n)]
    store_items(conn, dataset_id, items)
    faults = {item.id: item.metadata["seeded_fault"] for item in items}
    people = ensure_raters(conn, [reviewer.name for reviewer in REVIEWERS[:2]])
    for mode in _MODES:
        sample = samples.whole_dataset(conn, dataset_id, mode)
        truth = [
            (subject_id, each.id, _FAILS.get(faults[id], {}).get(each.criterion.name) != int(number or 0))
            for subject_id, name in load_catalogue(conn, dataset_id).of(mode)["item_id"].items()
            for id, number in [(name.partition(" ")[0], name.partition("tool_call ")[2])]
            for each in version.criteria_for(mode)
        ]
        plan = rounds.Plan(version.id, [], 2, f"Simulated reviews of {mode.replace('_', ' ')}s")
        round_id = rounds.add_round(conn, ctx, sample.id, plan, "imported")
        for reviewer in REVIEWERS[:2]:
            said = _ratings(reviewer, truth).assign(
                person_id=people[reviewer.name], purpose="review", shown="AB"
            )
            ledger.store_reviews(conn, round_id, said)
        run_id = imported_run(conn, ctx, sample.id, version.id, JUDGES[0].name)
        ledger.store_scores(conn, run_id, _ratings(JUDGES[0], truth))


def _ratings(rater: Rater, truth: list[tuple[object, int, bool]]) -> pd.DataFrame:
    """Overlooking a fault is commoner than imagining one."""
    rng = Random(rater.name)
    rows = [
        (*key, "scored", float(sound != (rng.random() < rater.slips * (0.2 if sound else 2))), "", "")
        for *key, sound in truth
    ]
    return pd.DataFrame(rows, columns=["subject_id", "criterion_id", *ledger.SAID])


def _conversation(n: int) -> list[Item]:
    rng, fault = Random(n), _FAULTS[n % len(_FAULTS)]
    order, price, thing = (
        f"A-{4100 + 7 * n}",
        rng.randrange(20, 90),
        rng.choice(["kettle", "lamp", "radio", "fan"]),
    )
    paid = price + 10 * (fault == "wrong amount")

    def call(name: str, rationale: str, result: str, **arguments: object) -> ToolCall:
        return ToolCall(
            name=name, arguments={"order": order, **arguments}, result=result, rationale=rationale
        )

    find = call(
        "find_order", "I need the order’s details first.", f"One {thing}, £{price}, delivered on Monday."
    )
    check = call("check_returns", "A refund needs an open return window.", "Returnable for 27 more days.")
    refund = call("refund", "The customer wants their money back.", f"Refunded £{paid}.", amount=paid)
    voucher = call("send_voucher", "A voucher should settle this.", f"Sent a £{price} voucher.", amount=price)
    calls = {
        "no check": [refund],
        "check too late": [refund, check],
        "wrong tool": [check, voucher],
        "repeat": [check, check, refund],
    }.get(fault, [check, refund])
    asked, told = f"What happened to my order {order}?", f"Your {thing} was delivered on Monday."
    done = f"I have sent you a £{price} voucher." if fault == "wrong tool" else f"I have refunded £{paid}."
    said = {"user": asked, TOOL_ROLE: step_text(find), "assistant": told}
    session, system = f"chat-{n + 1:02}", "Simulated agent"
    return [
        Item(
            f"{session}-1",
            asked,
            metadata={EXPECTED_FIELD: ["find_order"], "seeded_fault": "none"},
            group=session,
            responses=[Response(system, told, tool_calls=[find])],
        ),
        Item(
            f"{session}-2",
            f"The {thing} arrived broken. Please refund it.",
            [Turn(role=role, text=text) for role, text in said.items()],
            ["The return window was checked.", f"£{price} was refunded."],
            metadata={EXPECTED_FIELD: ["check_returns", "refund"], "seeded_fault": fault or "none"},
            group=session,
            responses=[Response(system, done, tool_calls=calls)],
        ),
    ]
