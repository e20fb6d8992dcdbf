"""Reading and exporting files, in processor seconds so that a busy machine counts for less."""

import random
import time
import tracemalloc
from functools import partial

from benchmarks.workloads import seconds
from reviewkit.domain.items import Item, Response
from reviewkit.formats.batch import File
from reviewkit.formats.export import items_file
from reviewkit.formats.read import read

RANDOM = random.Random(0)
PROSE = " ".join(RANDOM.choices(["the", "policy", "claim", '"limit"', "excess,", "café", "flood"], k=20_000))


# The best of three, since a virtual machine can take seconds to map memory for the first time.
cpu_seconds = partial(seconds, repeats=3, clock=time.process_time)


def report(what: str, figure: float, unit: str, limit: float) -> None:
    print(f"{what}: {figure:.2f}{unit} (target: under {limit:g}, {'met' if figure < limit else 'NOT MET'})")


def load(file: File) -> object:
    return read([file]).check()


def ratings(metrics: int, continuous: bool) -> File:
    rows = ["item_id,metric,rater,kind,score"]
    for n in range(100_000):
        for rater, kind in enumerate(["human"] * 3 + ["judge"] * 2):
            score = RANDOM.random() if continuous and kind == "judge" else RANDOM.randint(1, 5)
            rows.append(f"item-{n // metrics},m{n % metrics},r{rater},{kind},{score}")
    return File("ratings.csv", "\n".join(rows).encode())


def items(n: int) -> list[Item]:
    """About 3 KB each."""

    def text(length: int) -> str:
        start = RANDOM.randrange(len(PROSE) - length)
        return PROSE[start : start + length]

    return [
        Item(
            str(id),
            text(100),
            responses=[Response("rag", text(900), None, [{"text": text(650)} for _ in "123"])],
        )
        for id in range(n)
    ]


def peak(file: File) -> int:
    tracemalloc.start()
    load(file)
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


def main() -> None:
    for what, file in {
        "one metric": ratings(1, continuous=False),
        "20 metrics": ratings(20, continuous=False),
        "continuous judges": ratings(1, continuous=True),
    }.items():
        report(f"Read 500,000 ratings from CSV, {what}", cpu_seconds(partial(load, file)), " s", 1)
    many = items(100_000)
    for kind in ("csv", "jsonl"):
        report(
            f"Export 10,000 items as {kind}", cpu_seconds(partial(items_file, many[:10_000], kind)), " s", 0.4
        )
        small, large = (File(f"items.{kind}", items_file(many[:n], kind)) for n in (10_000, 100_000))
        taken = cpu_seconds(partial(load, large))
        report(f"Read 100,000 items from {kind}", taken, " s", 6)
        report("  time against 10,000 items", taken / cpu_seconds(partial(load, small)), "×", 13)
        report("  Python's peak memory against 10,000 items", peak(large) / peak(small), "×", 11)


if __name__ == "__main__":
    main()
