"""A job's metric, tied to the criterion on which its scores come back."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Self

from pydantic import ConfigDict

from reviewkit.domain.bedrock.checks import is_not_applicable
from reviewkit.domain.bedrock.definition import Definition, Step
from reviewkit.domain.model import Model
from reviewkit.domain.ratings import Rating
from reviewkit.domain.rubric import Criterion, Evidence
from reviewkit.domain.scale import Scale

OWN_RUBRIC = "Bedrock metrics"
"""Holds the criteria of metrics that are in no rubric."""
SNAP = 0.001
"""Bedrock rounds its scores to four decimals."""
NO_SCORE = Rating("failed", reason="no_score")
OFF_SCALE = Rating("failed", reason="off_scale")


class Metric(Model):
    model_config = ConfigDict(str_strip_whitespace=False)

    name: str
    """As Bedrock knows it."""
    criterion: Criterion
    definition: Definition | None = None
    """Of an automated custom metric."""
    own_wording: bool = False
    """Its prompt was written or edited by hand, so an approval of the rubric does not cover it."""
    method: str | None = None
    """Of a human metric."""
    rubric: str | None = None
    """The label of the published rubric that has the criterion. Without one, the job publishes its own."""
    rubric_version_id: int | None = None
    criterion_id: int | None = None

    @property
    def outline(self) -> dict[str, str]:
        return {
            "metric": self.name,
            "kind": self.method or ("built-in" if self.name.startswith("Builtin.") else "custom"),
            "criterion": self.criterion.name,
            "rubric": self.rubric or OWN_RUBRIC,
        }

    def unlinked(self, **criterion: Any) -> Self:
        """On a criterion of its own, with these fields changed."""
        own = self.criterion.changed(**criterion)
        return self.changed(criterion=own, rubric=None, rubric_version_id=None, criterion_id=None)

    def renumbered(self) -> Self:
        """With the values 0 to n−1 for the criterion's levels, and then one for N/A."""
        meanings = self._meanings()
        if not (self.definition and self.definition.scale) or not any(isinstance(v, float) for v in meanings):
            return self
        steps = sorted(self.definition.scale, key=lambda s: (meanings[s.value] is None, meanings[s.value]))
        scale = tuple(Step(step.label, float(n)) for n, step in enumerate(steps))
        return self.changed(definition=replace(self.definition, scale=scale))

    def ratings(self, results: Sequence[Any]) -> dict[Any, Rating]:
        """What each of a job's results says on the criterion's scale."""
        meanings, distinct = self._meanings(), set(results)
        numbers = [result for result in distinct if isinstance(result, int | float)]
        # Where a job's numbers were not normalised, its 1 is a level and not the top of the scale.
        raw = any(n > 1 for n in numbers) and not any(0 < n < 1 for n in numbers)
        return {result: self._rating(result, meanings, raw) for result in distinct}

    def _meanings(self) -> dict[float | str, float | None]:
        """The criterion's value for each value that Bedrock knows. None is not applicable."""
        if self.definition and self.definition.scale:
            return meanings(self.definition, self.criterion) or {}
        return {float(n): value for n, value in enumerate(self.criterion.scale.values)}

    def _rating(self, result: Any, meanings: dict[float | str, float | None], raw: bool) -> Rating:
        if result is None:
            return NO_SCORE
        numbers = sorted(known for known in meanings if not isinstance(known, str))
        if isinstance(result, str) or not numbers:
            words = {level.label: level.value for level in self.criterion.scale.levels} | meanings
            return _meaning(words[result]) if result in words else OFF_SCALE
        low, high = numbers[0], numbers[-1]
        # Bedrock divides by the top value, perhaps after subtracting the lowest. From 0, the two agree.
        readings = {result} if raw or result > 1 else {result * high, low + result * (high - low)}
        near = {n for n in numbers for reading in readings if abs(n - reading) <= SNAP * (high - low)}
        if len(near) == 1:
            return _meaning(meanings[near.pop()])
        if len(readings) == 1 and self.criterion.scale.ordered:
            [reading] = readings
            for below, above in pairwise(numbers):
                start, end = meanings[below], meanings[above]
                if below < reading < above and start is not None and end is not None:
                    return Rating(
                        "scored", round(start + (end - start) * (reading - below) / (above - below), 4)
                    )
        return OFF_SCALE


def _meaning(value: float | None) -> Rating:
    return Rating("not_applicable") if value is None else Rating("scored", value)


def meanings(definition: Definition, criterion: Criterion) -> dict[float | str, float | None] | None:
    """The criterion's value for each of the definition's, or None if the levels are not the criterion's.

    Labels decide, since numbers may run the other way. Numbers serve where the criterion has no words.
    """
    scale = criterion.scale
    by_label: dict[str, float | None] = {_plain(level.label): level.value for level in scale.levels}
    steps = [s for s in definition.scale if _plain(s.label) in by_label or not is_not_applicable(s.label)]
    absent: dict[float | str, float | None] = {s.value: None for s in definition.scale if s not in steps}
    if sorted(_plain(step.label) for step in steps) == sorted(by_label):
        return absent | {step.value: by_label[_plain(step.label)] for step in steps}
    numbers = sorted(step.value for step in steps if not isinstance(step.value, str))
    wordless = all(level.label == f"{level.value:g}" for level in scale.levels)
    if wordless and numbers in (list(scale.values), list(range(len(scale.values)))):
        return absent | dict(zip(numbers, scale.values, strict=True))
    return None


def own_criterion(definition: Definition) -> Criterion:
    """A criterion with the definition's levels. Without levels, its scores are kept from 0 to 1."""
    steps = [step for step in definition.scale if not is_not_applicable(step.label)]
    if len(steps) < 2:
        scale = Scale.of([0, 1])
    elif any(isinstance(step.value, str) for step in steps):
        levels = [{"value": n, "label": step.label} for n, step in enumerate(steps)]
        scale = Scale.parse({"kind": "labels", "levels": levels})
    else:
        levels = [{"value": step.value, "label": step.label} for step in sorted(steps, key=lambda s: s.value)]
        scale = Scale.parse({"kind": "ordered", "levels": levels})
    evidence: tuple[Evidence, ...] = ("answer", "passages", "reference")
    if definition.variables and "prediction" not in definition.variables:
        evidence = evidence[1:]
    task = definition.instructions.partition("{{")[0]
    # The line that leads up to the first variable is only its heading.
    guidance = task.rstrip().rpartition("\n")[0] if task.rstrip().endswith((":", ">")) else task
    wording = {"name": definition.name, "guidance": guidance or task, "evidence": evidence}
    return Criterion.parse(
        {**wording, "scale": scale, "allow_not_applicable": len(steps) < len(definition.scale)}
    )


def _plain(label: str) -> str:
    return label.strip().casefold().replace("{", "(").replace("}", ")")
