"""The full pairwise report on 100,000 pairs: the statistics alone, from files, and from a workspace."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from reviewkit.domain.scale import preference_scale
from reviewkit.domain.settings import load_settings
from reviewkit.reports import pairwise as words
from reviewkit.services import datasets, evidence, measures
from reviewkit.services.context import open_workspace
from reviewkit.services.pairwise import compare
from reviewkit.stats.pairwise import Pairs

PAIRS, SECONDS = 100_000, 2.0
SHAPES = {
    "two systems, one judge, one expert": {},
    "three judges, three experts": {"judges": 3, "experts": 3},
    "30 systems": {"systems": 30},
    "five points, groups and weights": {"top": 2, "tilted": True},
}


def simulated(
    n: int, systems: int = 2, judges: int = 1, experts: int = 1, top: int = 1, tilted: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The verdicts and the answers' lengths. The judges lean to the first answer and to the longer."""
    rng = np.random.default_rng(0)
    a = rng.integers(systems, size=n)
    a, b = np.sort([a, (a + rng.integers(1, systems, n)) % systems], axis=0)
    lengths = pd.DataFrame(rng.integers(20, 200, (n, 2)), columns=["length_a", "length_b"])
    merit, longer = (
        rng.normal((a - b) / systems),
        np.log(lengths["length_a"] / lengths["length_b"]).to_numpy(),
    )
    stratum = rng.integers(4, size=n) * tilted
    pairs = pd.DataFrame({"subject": np.arange(n), "item_id": np.arange(n).astype(str)}).assign(
        system_a=np.char.add("system ", a.astype(str)),
        system_b=np.char.add("system ", b.astype(str)),
        group=(np.arange(n) // 3).astype(str) if tilted else "",
        stratum=stratum.astype(str),
        inclusion_probability=1 / (1 + stratum),
        outcome="scored",
        reason="",
        adjudicator=False,
    )
    raters = [(f"expert {k}", "human", "AB", 0) for k in range(experts)]
    raters += [
        (f"judge {k}", "judge", o, 0.3 * (longer + s))
        for k in range(judges)
        for o, s in (("AB", 1), ("BA", -1))
    ]
    parts = (
        pairs.assign(
            rater=name, kind=kind, order=order, value=rng.normal(merit + sway, 0.5).round().clip(-top, top)
        )
        for name, kind, order, sway in raters
    )
    return pd.concat(parts, ignore_index=True), lengths


def full_report(verdicts: pd.DataFrame, lengths: pd.DataFrame) -> None:
    report = Pairs(verdicts, preference_scale(strength=verdicts["value"].max() > 1), lengths).report()
    words.win_rate_table(words.sources(report, *report.judges))
    for name, result in report.judges.items():
        words.judge_finding(name, result)
        words.statistics_table(result, report)


def measure(label: str, work: Callable[[], object], target: float | None = SECONDS) -> None:
    started, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    seconds, cpu = time.perf_counter() - started, sum(os.times()[:4]) - cpu
    outcome = "" if target is None else f"; under {target:g} s: {'met' if seconds < target else 'MISSED'}"
    print(f"{label}: {seconds:.2f} s ({cpu:.2f} s of CPU){outcome}")


def command(*arguments: object) -> None:
    start = [sys.executable, "-c", "from reviewkit.cli.main import main; main()"]
    subprocess.run([*start, *map(str, arguments)], check=True, capture_output=True)


def write_files(folder: Path) -> tuple[Path, Path]:
    verdicts, lengths = simulated(PAIRS)
    verdicts["winner"] = verdicts["value"].map({1: "A", 0: "tie", -1: "B"})
    verdicts[["item_id", "rater", "kind", "order", "winner"]].to_csv(folder / "verdicts.csv", index=False)
    pairs = verdicts.head(PAIRS)[["item_id", "system_a", "system_b"]]
    texts = {f"response_{side}": ["x" * n for n in lengths[f"length_{side}"]] for side in "ab"}
    pairs = pairs.assign(prompt="Question " + pairs["item_id"], **texts)
    pairs.to_json(folder / "pairs.jsonl", orient="records", lines=True)
    return folder / "verdicts.csv", folder / "pairs.jsonl"


def main() -> None:
    for label, shape in SHAPES.items():
        measure(f"Report, {label}", partial(full_report, *simulated(PAIRS, **shape)))  # type: ignore[arg-type]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["REVIEWKIT_HOME"] = folder
        os.environ.pop("REVIEWKIT_DATABASE_URL", None)
        verdicts, pairs = write_files(Path(folder))
        measure("Command, verdicts file", partial(command, "pairwise", verdicts, "--json"), None)
        measure(
            "Command, with --pairs", partial(command, "pairwise", verdicts, "--pairs", pairs, "--json"), None
        )
        command("import", pairs, verdicts, "--dataset", "pairs")
        ctx = open_workspace(load_settings())
        dataset = datasets.find(ctx, "pairs").id
        selection = evidence.default_selection(ctx, dataset, measures.list_measures(ctx, dataset)[0])
        for visit in ("first", "later"):
            measure(
                f"The page's report from the workspace, {visit} visit", partial(compare, ctx, selection), None
            )


if __name__ == "__main__":
    main()
