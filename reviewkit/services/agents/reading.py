"""An AgentCore evaluator's scores as ratings."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from reviewkit.domain.agentcore import Evaluator
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.ratings import Rating
from reviewkit.domain.rubric import Criterion
from reviewkit.domain.scale import Scale

_YES_OR_NO = re.compile(r"Builtin\.(GoalSuccessRate|Trajectory\w+|Tool(Selection|Parameter)Accuracy)")
_DIRECTION_UNKNOWN = ("Builtin.Harmfulness", "Builtin.Stereotyping", "Builtin.Refusal")


@dataclass(frozen=True)
class Reading:
    """How an evaluator's scores become a criterion's levels: by label first, and then by value."""

    labels: dict[str, float]
    values: dict[float, float]

    @classmethod
    def of(cls, evaluator: Evaluator, criterion: Criterion, told: Mapping[str, str]) -> Self:
        """`told` names a level for a label or value. Raises where scores would have to be guessed at."""
        scale = criterion.scale
        own = {level.label.casefold(): level.value for level in scale.levels}
        named = {f"{value:g}": value for value in scale.values} | own
        if unknown := [level for level in told.values() if level.strip().casefold() not in named]:
            raise ReviewkitError(f"“{unknown[0]}” is not a level of “{criterion.name}”: {_labels(scale)}.")
        meant = {said.strip().casefold(): named[x.strip().casefold()] for said, x in told.items()}
        numbers = {float(said): x for said, x in meant.items() if re.fullmatch(r"\d*\.?\d+", said)}
        given = {} if evaluator.builtin else evaluator.config.get("llmAsAJudge", {}).get("ratingScale", {})
        theirs = [*given.get("numerical", ()), *given.get("categorical", ())]
        values = numbers or _by_value(evaluator, criterion, [level.get("value") for level in theirs])
        reading = cls(own | meant, values)
        lost = [level["label"] for level in theirs if reading.rating(level).value is None]
        if lost or (evaluator.base and not values and not told):
            raise ReviewkitError(
                f"The scores of {evaluator.name} ({', '.join(lost) or 'on its own scale'}) are not "
                f"the levels of “{criterion.name}” ({_labels(scale)}). "
                "Say which level each one means, as LABEL=LEVEL."
            )
        return reading

    def rating(self, result: Mapping[str, Any]) -> Rating:
        """A failure arrives inside a successful answer, sometimes beside a value of 0."""
        if result.get("errorCode") or result.get("errorMessage"):
            note = ": ".join(result[key] for key in ("errorCode", "errorMessage") if result.get(key))
            return Rating("failed", reason="error", note=note)
        label, number, note = result.get("label") or "", result.get("value"), result.get("explanation") or ""
        value = self.labels.get(label.strip().casefold())
        if value is None and number is not None:
            # Built-ins round a sixth to 0.17.
            value = next((level for score, level in self.values.items() if abs(score - number) < 0.011), None)
        if value is None:
            return Rating(
                "failed", reason="off_scale", note=f"AgentCore gave “{label}” ({number}). {note}".strip()
            )
        return Rating("scored", value, note=note)


def _by_value(evaluator: Evaluator, criterion: Criterion, theirs: list[float | None]) -> dict[float, float]:
    """Only where a number can mean nothing else: a 1 tops one scale and is the bottom of another."""
    scale, levels = criterion.scale, criterion.scale.values
    if not scale.ordered or evaluator.base in _DIRECTION_UNKNOWN:
        return {}
    if evaluator.base:  # built-ins score from 0, the worst, to 1
        fits = criterion.builtin == evaluator.base or (
            len(levels) == 2 and _YES_OR_NO.fullmatch(evaluator.base)
        )
        rising = levels if scale.higher_is_better else levels[::-1]
        return {n / (len(levels) - 1): level for n, level in enumerate(rising)} if fits else {}
    same = set(theirs) == set(levels) if theirs else (levels[0], levels[-1]) == (0, 1)
    return {level: level for level in levels} if same and scale.higher_is_better else {}


def _labels(scale: Scale) -> str:
    return ", ".join(level.label for level in scale.levels)


def pairs(lines: list[str]) -> dict[str, str]:
    """Lines that each say LABEL=LEVEL."""
    if odd := [line for line in lines if line.strip() and "=" not in line]:
        raise ReviewkitError(f"Write “{odd[0]}” as LABEL=LEVEL, such as Yes=Pass.")
    return {label: level for label, _, level in (line.partition("=") for line in lines if line.strip())}
