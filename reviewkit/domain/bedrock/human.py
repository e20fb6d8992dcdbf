"""Human jobs: which rating method fits a criterion, what workers read, and what their answers mean."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from reviewkit.domain.bedrock.metrics import Metric
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.rubric import Criterion, Mode
from reviewkit.domain.scale import Scale, preference_scale

MAX_DESCRIPTION = 63


class Method(NamedTuple):
    mode: Mode
    levels: int
    asks: str
    caveat: str = ""


# The first that fits a criterion is its default.
METHODS = {
    "ThumbsUpDown": Method("single", 2, "Give a thumbs up or down."),
    "IndividualLikertScale": Method("single", 5, "Rate each answer from 1 to 5."),
    "ComparisonRank": Method("pair", 3, "Rank the better answer first. Give equal answers the same rank."),
    "ComparisonChoice": Method(
        "pair", 3, "Choose the better answer.", "ComparisonChoice has no tie. ComparisonRank has one."
    ),
    "ComparisonLikertScale": Method(
        "pair",
        5,
        "Say which answer is better, and by how much. The middle point is a tie.",
        "AWS does not document which way ComparisonLikertScale runs. 1 is read as “the left answer is much "
        "better”, and each rating’s note keeps the raw number. ComparisonRank leaves no doubt.",
    ),
}


def fits(criterion: Criterion, method: str) -> bool:
    mode, levels, *_ = METHODS[method]
    scale = criterion.scale
    return (criterion.mode, len(scale.levels)) == (mode, levels) and (scale.ordered or levels == 2)


def with_method(metric: Metric, wanted: str | None) -> Metric:
    """Two answers compared on a criterion for single answers make a preference of its own."""
    criterion = metric.criterion
    if wanted and METHODS[wanted].mode == "pair" and criterion.mode == "single":
        scale = preference_scale(strength=METHODS[wanted].levels == 5)
        name = f"{criterion.name[:180]} (compared)"
        return metric.unlinked(name=name, mode="pair", scale=scale, builtin=None).changed(method=wanted)
    for method in [wanted] if wanted else METHODS:
        if fits(criterion, method):
            return metric.changed(method=method)
    kind = "levels" if criterion.scale.ordered else "unordered labels"
    raise ReviewkitError(
        f"“{criterion.name}” has {len(criterion.scale.levels)} {kind}"
        f"{' for pairs' * (criterion.mode == 'pair')}, which does not fit {wanted or 'any rating method'}. "
        "ThumbsUpDown takes two levels and IndividualLikertScale five; for pairs, ComparisonRank and "
        "ComparisonChoice take three and ComparisonLikertScale five. Change the method or the levels, or "
        "rate it in a round here."
    )


def description(criterion: Criterion) -> str:
    """The one short line beside the control. A question cut short could mislead, so the name stands in."""
    question = " ".join(criterion.guidance.split()).partition("? ")
    line = question[0] + question[1].strip()
    return line if 0 < len(line) <= MAX_DESCRIPTION else " ".join(criterion.name.split())[:MAX_DESCRIPTION]


def worker_instructions(introductions: Sequence[str], metrics: Sequence[Metric]) -> str:
    """HTML."""
    parts = [_paragraph(text) for text in introductions if text]
    for metric in metrics:
        assert metric.method
        scale = metric.criterion.scale
        parts += [f"<h3>{escape(metric.name)}</h3>", _paragraph(metric.criterion.guidance)]
        parts.append(_paragraph(METHODS[metric.method].asks))
        if metric.criterion.mode == "single":
            marks = {_thumb(scale, up=True): "Thumbs up", _thumb(scale, up=False): "Thumbs down"}
            lines = [
                f"<li><b>{marks[x.value] if len(scale.levels) == 2 else number}</b>: {escape(x.label)}. "
                f"{escape(x.description)}</li>"
                for number, x in enumerate(scale.levels, 1)
            ]
            parts.append(f"<ul>{''.join(lines)}</ul>")
    return "".join(parts)


def worker_value(metric: Metric, said: float) -> float | None:
    """The criterion's value for a thumb (1 is up), a Likert point or a signed preference; None if off it."""
    scale = metric.criterion.scale
    if metric.method == "ThumbsUpDown":
        return _thumb(scale, up=bool(said)) if said in (0, 1) else None
    if metric.method == "IndividualLikertScale":
        return scale.values[int(said) - 1] if said in range(1, 6) else None
    return said if said in scale.values else None


def _thumb(scale: Scale, *, up: bool) -> float:
    """Up is the better level, which for a fault such as harm is its absence."""
    return scale.values[up == scale.higher_is_better]


def _paragraph(text: str) -> str:
    return "<p>" + escape(text, quote=False).replace("\n", "<br>") + "</p>" if text else ""
