"""Scores and scales as people write them."""

import re
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import NamedTuple

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.ratings import Outcome
from reviewkit.domain.scale import MAX_LEVELS, PASS_FAIL, Scale
from reviewkit.formats.cells import fold, number, quoted

_NO_YES = (
    "fail/pass, failed/passed, no/yes, n/y, false/true, incorrect/correct, wrong/right, bad/good, "
    "unacceptable/acceptable, reject/accept, rejected/accepted, thumbs down/thumbs up, 👎/👍, ✗/✓"
)
BINARY = {word: float(n) for pair in _NO_YES.split(", ") for n, word in enumerate(pair.split("/"))}
_ORDERS = [
    order.split(", ")
    for order in (
        "poor, fair, good",
        "poor, fair, good, excellent",
        "poor, fair, good, very good, excellent",
        "very poor, poor, fair, good, excellent",
        "very poor, poor, fair, good, very good",
        "poor, average, good, excellent",
        "bad, ok, good",
        "bad, okay, good",
        "bad, neutral, good",
        "low, medium, high",
        "very low, low, medium, high, very high",
        "no, partial, yes",
        "no, partly, yes",
        "no, partially, yes",
        "fail, partial, pass",
        "incorrect, partially correct, correct",
        "incorrect, partial, correct",
        "strongly disagree, disagree, neutral, agree, strongly agree",
        "never, rarely, sometimes, often, always",
    )
]
_ORDERED_WORDS = {word for order in _ORDERS for word in order}
_MISSING: dict[Outcome, re.Pattern[str]] = {
    "not_applicable": re.compile(r"n/a|na|n\.a|not applicable"),
    "skipped": re.compile(r"skip|skipped"),
    "failed": re.compile(r"(error|exception|timeout|timed out|refused|parse error)\b.*"),
}
_BLANK = {"", "nan", "null", "none", "-", "–", "—"}
_LABELLED = re.compile(r"([-+]?\d{1,9}(?:[.,]\d{1,9})?) ?(?:[-–—:=.)] ?|\(| (?=\w+$))([^\W\d][^\d()]*)\)?")
_OUT_OF = re.compile(r"(\d{1,9}(?:[.,]\d{1,9})?) ?(?:(?:/|out of) ?\d+|stars?|points?|(%))")


class Written(NamedTuple):
    """A score's number, its words, or both, as in `4 - Good`."""

    number: float | None
    words: str


def written(text: str) -> Written:
    plain = fold(text)
    if (value := number(plain)) is not None:
        return Written(value, "")
    if found := _OUT_OF.fullmatch(plain):
        return Written(float(found[1].replace(",", ".")) / (100 if found[2] else 1), "")
    if len(plain) < 100 and (found := _LABELLED.fullmatch(" ".join(text.split()))):
        return Written(number(found[1]), found[2].strip(" ."))
    return Written(None, " ".join(text.split()))


def is_blank(text: str) -> bool:
    return fold(text) in _BLANK


def missing_outcome(text: str) -> Outcome | None:
    plain = fold(text)
    return next((outcome for outcome, words in _MISSING.items() if words.fullmatch(plain)), None)


def is_score(text: str) -> bool:
    return written(text).number is not None or fold(text) in BINARY or fold(text) in _ORDERED_WORDS


def value_on(scale: Scale, text: str) -> float | None:
    """The number that the text stands for, which need not be a level."""
    by_label = {fold(level.label): level.value for level in scale.levels}
    if fold(text) in by_label:
        return by_label[fold(text)]
    value, words = written(text)
    if not scale.ordered:
        return by_label.get(fold(words))
    if value is None and fold(words) in BINARY and len(scale.levels) == 2:
        if scale.higher_is_better or by_label.keys() == {"no", "yes"}:
            return scale.values[int(BINARY[fold(words)])]
        return None  # "yes" might mean the fault is there, or that the answer passes
    return value


def parse_scale(text: str) -> Scale:
    """`1-5`, `0,0.5,1` or `poor,fair,good`, from the lowest level to the highest."""
    advice = f"{quoted(text)} is not a scale. Write one such as 1-5, 0,0.5,1 or poor,fair,good."
    if span := re.fullmatch(r"(-?\d{1,9}) ?(?:-|–|to|\.\.) ?\+?(-?\d{1,9})", fold(text)):
        low, high = int(span[1]), int(span[2])
        if not 0 < high - low < MAX_LEVELS:
            raise ReviewkitError(f"{advice} It can have 2 to {MAX_LEVELS} levels.")
        return numbered(range(low, high + 1), {})
    parts = [part.strip() for part in re.split(";" if ";" in text else "," if "," in text else "/", text)]
    if len(parts) < 2 or not all(parts):
        raise ReviewkitError(advice)
    scores = [written(part) for part in parts]
    values = [score.number for score in scores if score.number is not None]
    if len(values) == len(parts):
        return numbered(sorted(values), {s.number: s.words for s in scores if s.number is not None})
    if len(parts) == 2 and {BINARY.get(fold(part)) for part in parts} == {0, 1}:
        return PASS_FAIL
    return _of_words("ordered", parts)


def parse_cutoffs(text: str) -> list[float]:
    cutoffs = [number(part) for part in re.split(";" if ";" in text else ",", text)]
    if None in cutoffs:
        raise ReviewkitError(f"{quoted(text)} is not a list of cut-offs. Write numbers, such as 0.4,0.8.")
    return [cutoff for cutoff in cutoffs if cutoff is not None]


def check_cutoffs(cutoffs: Collection[float], scale: Scale) -> None:
    needed = len(scale.levels) - 1
    if not scale.ordered:
        raise ReviewkitError("Cut-offs need levels that are in order. Give the scale (--scale).")
    if len(cutoffs) != needed or any(low >= high for low, high in pairwise(cutoffs)):
        raise ReviewkitError(
            f"The scale {scale} takes {needed} cut-off{'s' * (needed > 1)}, in rising order."
        )


def numbered(values: Collection[float], labels: Mapping[float, str]) -> Scale:
    if list(values) == [0, 1]:
        return PASS_FAIL
    levels = [{"value": value, "label": labels.get(value) or f"{value:g}"} for value in values]
    if len({fold(str(level["label"])) for level in levels}) < len(levels):
        return Scale.of(values)
    return Scale.parse({"kind": "ordered", "levels": levels})


def scale_of_numbers(values: Collection[float], labels: Mapping[float, str]) -> Scale:
    """Every level from the lowest value to the highest, in the coarsest steps that fit."""
    low, high = min(values), max(values)
    if low == high:  # one value gives no range, so count from where scales usually start
        low, high = (1, high) if high > 1 else (min(low, 0), 1)
    for parts in (1, 2, 4, 5, 10, 20, 100):
        if (
            all(abs(v * parts - round(v * parts)) < 1e-9 for v in values)
            and (high - low) * parts < MAX_LEVELS
        ):
            return numbered([n / parts for n in range(round(low * parts), round(high * parts) + 1)], labels)
    raise ReviewkitError(
        f"Scores from {low:g} to {high:g} make over {MAX_LEVELS} levels. Give the scale (--scale)."
    )


def scale_of_words(given: Collection[str], others: Collection[str]) -> Scale:
    """The scale of people's words. Judges' words count where they could be labels."""
    words = {fold(word) for word in given}
    orders = [order for order in _ORDERS if words <= set(order)]
    order = max(orders, key=lambda order: len({fold(word) for word in others} & set(order)), default=[])
    if words <= BINARY.keys() and all(fold(word) in BINARY or fold(word) not in order for word in others):
        return PASS_FAIL
    if order:
        return _of_words("ordered", [word.capitalize() for word in order])
    labels = {fold(word): word for word in reversed([*given, *(w for w in others if len(w.split()) <= 3)])}
    if not 2 <= len(labels) <= MAX_LEVELS:
        raise ReviewkitError(f"The ratings have {len(labels):,} different labels. Give the scale (--scale).")
    return _of_words("labels", [labels[key] for key in sorted(labels)])


def _of_words(kind: str, labels: list[str]) -> Scale:
    return Scale.parse({"kind": kind, "levels": [{"value": n, "label": w} for n, w in enumerate(labels, 1)]})
