"""From the text of scores to outcomes and values on a scale."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np
import orjson
import pandas as pd

from reviewkit.domain.errors import Problem, ReviewkitError
from reviewkit.domain.scale import PASS_FAIL, Scale
from reviewkit.formats import levels
from reviewkit.formats.batch import EVERY_METRIC, ReadOptions
from reviewkit.formats.cells import count, each, firsts, fold, listing, numbering, quoted
from reviewkit.formats.findings import Findings

T = TypeVar("T")

_NO_YES = PASS_FAIL.changed(levels=[{"value": 0, "label": "No"}, {"value": 1, "label": "Yes"}])


def by_name(entries: Mapping[str, T], name: str) -> T | None:
    return next((entry for key, entry in entries.items() if fold(key) == fold(name)), None)


def exported_scale(texts: pd.Series) -> Scale | None:
    """The scale that one of our own exports carries, unless it has been damaged."""
    for text in texts[texts != ""].head(1):
        with suppress(orjson.JSONDecodeError, ReviewkitError):
            return Scale.parse(orjson.loads(text))
    return None


def score_ratings(
    rows: pd.DataFrame, options: ReadOptions, findings: Findings
) -> tuple[pd.DataFrame, dict[str, Scale]]:
    """Add `outcome`, `value` and `reason`. Each distinct spelling is worked out only once."""
    spelling = numbering(rows, "metric", "rater", "score", "outcome")
    distinct = rows[firsts(spelling)].assign(uses=np.bincount(spelling)).reset_index(drop=True)
    exported = rows[rows["scale"] != ""]
    scales, parts = {}, []
    for metric, said in distinct.groupby("metric", sort=False):
        reader = _MetricReader(str(metric), said, options, findings)
        try:
            scales[reader.metric] = reader.read(
                exported_scale(exported["scale"][exported["metric"] == metric])
            )
            parts.append(reader.said[["outcome", "fault", "value"]])
        except ReviewkitError as error:
            findings.add(Problem(f"{quoted(metric)}: {error}", said["file"].iloc[0]))
    if not parts:
        return rows.iloc[:0].assign(value=np.nan), scales
    return settle(rows, pd.concat(parts).reindex(distinct.index).iloc[spelling], scales, findings), scales


def settle(
    rows: pd.DataFrame, read: pd.DataFrame, scales: Mapping[str, Scale], findings: Findings
) -> pd.DataFrame:
    """Give each row its reading. A judge's slip is a failure; a person's is a problem."""
    read = read.set_axis(rows.index)
    fault = read["fault"].isin(["off_scale", "unreadable"])
    rows = rows.assign(outcome=read["outcome"].astype("str"), value=read["value"].astype(float))
    if (read["outcome"] == "scored").all():
        return rows
    rows["reason"] = rows["reason"].mask((rows["reason"] == "") & (read["fault"] != ""), read["fault"])
    rows["note"] = rows["note"].mask(
        (rows["note"] == "") & (fault | (read["fault"] == "error")), rows["score"]
    )
    slip = fault & (rows["kind"] == "human")

    def message(row: Any) -> str:
        if row.pair:
            return f"{quoted(row.score)} names no winner. Write A, B, tie or the system's name."
        scale = _describe(scales[row.metric])
        return f"{quoted(row.score)} is not on {scale}. Mend it, or give another scale (--scale)."

    findings.add_rows(rows[slip], message)
    for rater, texts in rows["score"][fault & ~slip].groupby(rows["rater"][fault & ~slip]):
        what = count(len(texts), "unreadable or off-scale value")
        findings.notes.append(
            f"{quoted(rater)} gave {what}, counted as failed: {listing(texts.unique(), 5)}."
        )
    if blank := int((rows["outcome"] == "").sum()):
        findings.notes.append(f"Left out {count(blank, 'row')} in which a person's score is blank.")
    return rows[~slip & rows["outcome"].notna() & (rows["outcome"] != "")]


def unscored(text: str, kind: str) -> tuple[str, str] | None:
    """The outcome and reason of a missing score. A person's blank has no outcome: it is not done yet."""
    if levels.is_blank(text):
        return ("failed", "no_score") if kind == "judge" else ("", "")
    if (outcome := levels.missing_outcome(text)) and (outcome != "failed" or kind == "judge"):
        return outcome, "error" if outcome == "failed" else ""
    return None


class _MetricReader:
    """Reads the distinct scores of one metric."""

    def __init__(self, metric: str, said: pd.DataFrame, options: ReadOptions, findings: Findings) -> None:
        self.metric, self.said, self.options, self.findings = metric, said.copy(), options, findings
        # Continuous scores are all distinct, so plain numbers are read in one step.
        self.plain = said["score"].str.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?(e-[0-9]+)?")
        self.said["value"] = said["score"][self.plain].astype("float64[pyarrow]").astype(float)
        self.cutoffs = by_name(options.cutoffs, metric) or options.cutoffs.get(EVERY_METRIC)

    def read(self, exported: Scale | None) -> Scale:
        options, said = self.options, self.said
        scale = by_name(options.scales, self.metric)
        if scale is None and options.scale:
            scale = levels.parse_scale(options.scale)
        declared = scale is not None
        scale = scale or exported
        self._set_aside_missing(scale)
        if assumed := scale is None:
            scale = self._infer(said[said["outcome"] == "scored"])
        assert scale is not None
        scored = said["outcome"] == "scored"
        worded = (
            ~self.plain | said["score"].isin([level.label for level in scale.levels]) | (not scale.ordered)
        )
        values = each(said["score"][worded], partial(levels.value_on, scale), float)
        said["value"] = said["value"].mask(worded, values).where(scored)
        said.loc[scored & said["value"].isna(), ["outcome", "fault"]] = "failed", "unreadable"
        if self.cutoffs:
            self._cut(scale, self.cutoffs)
        off = self._off_scale(
            scale, declared, trusted=exported is not None and exported.values == scale.values
        )
        if assumed:
            self._ask_for_scale(said[off & (said["kind"] == "judge")], scale)
        said.loc[off, ["outcome", "fault", "value"]] = "failed", "off_scale", np.nan
        scale = self._directed(scale)
        if assumed:
            self._note(f"assumed {_describe(scale)} (--scale).")
        return scale

    def _note(self, text: str) -> None:
        self.findings.notes.append(f"{quoted(self.metric)}: {text}")

    def _set_aside_missing(self, scale: Scale | None) -> None:
        said = self.said
        labels = {fold(level.label) for level in scale.levels} if scale else set()
        if scale is None and any(
            fold(t) in ("minor", "major", "mild", "some") for t in said["score"].head(500)
        ):
            labels = {"none"}  # a level of severity, where otherwise it is Python's blank
        said["fault"] = ""
        worded = said.loc[~self.plain & (said["outcome"] == ""), ["score", "kind"]]
        said["outcome"] = said["outcome"].replace("", "scored")
        missing = {
            at: found
            for at, text, kind in worded.itertuples()
            if fold(text) not in labels and (found := unscored(text, kind))
        }
        if missing:
            said.loc[list(missing), ["outcome", "fault"]] = list(missing.values())

    def _infer(self, said: pd.DataFrame) -> Scale:
        if said.empty:
            return PASS_FAIL  # nothing was scored, so any scale will do
        worded = said["score"][said["value"].isna()]
        said = said.assign(
            value=said["value"].fillna(each(worded, lambda text: levels.written(text).number, float)),
            words=each(worded, lambda text: levels.written(text).words).reindex(said.index, fill_value=""),
        )
        people, judges = said[said["kind"] == "human"], said[said["kind"] == "judge"]
        basis = people if len(people) else judges
        in_words = basis["value"].isna()
        words = basis["words"][in_words]
        if not len(people):
            known = words[words.map(levels.is_score).astype(bool)]
            words = known if len(known) or not in_words.all() else words[words.str.count(" ") < 3]
        if basis["uses"][words.index].sum() > basis["uses"][~in_words].sum():
            return levels.scale_of_words(words.tolist(), judges["words"][judges["value"].isna()].tolist())
        if in_words.all():
            return PASS_FAIL
        labels = dict(basis.loc[~in_words & (basis["words"] != ""), ["value", "words"]].to_numpy().tolist())
        return levels.scale_of_numbers(
            self._numbers(people["value"].dropna(), judges.dropna(subset="value")), labels
        )

    def _numbers(self, people: pd.Series, judges: pd.DataFrame) -> set[float]:
        """The values that make the scale: people's, and judges' whole numbers next to them."""
        if self.cutoffs:
            return set(people) or ({0, 1} if len(self.cutoffs) == 1 else {1, len(self.cutoffs) + 1})
        whole = judges["value"] % 1 == 0
        stepped = judges[whole & ~judges["rater"].isin(_continuous(judges, ~whole))]
        given = set(stepped["value"])
        if not len(people):
            return given or {math.floor(judges["value"].min()), math.ceil(judges["value"].max())}
        low, high = people.min(), people.max()
        if low == high:
            low = min([low, *(value for value in given if value >= 0)])
        while math.ceil(low) - 1 in given:
            low = math.ceil(low) - 1
        while math.floor(high) + 1 in given or (high == 0 and not given):
            high = math.floor(high) + 1
        return {*people, low, high}

    def _cut(self, scale: Scale, cutoffs: Sequence[float]) -> None:
        levels.check_cutoffs(cutoffs, scale)
        said = self.said
        judged = said[(said["kind"] == "judge") & said["value"].notna()]
        steps = pd.Series(np.searchsorted(cutoffs, judged["value"], side="right"), judged.index)
        # A judge that gives only levels, all on one side of the cut-offs, is on the people's scale already.
        own_scale = (steps.groupby(judged["rater"]).nunique() > 1) | (
            ~judged["value"].isin(scale.values).groupby(judged["rater"]).all()
        )
        raters = own_scale.index[own_scale] if own_scale.any() else own_scale.index
        steps = steps[judged["rater"].isin(raters)]
        said.loc[steps.index, "value"] = np.array(scale.values)[steps]
        if len(raters):
            self._note(
                f"the scores of {listing(raters)} were cut into levels at {', '.join(map(str, cutoffs))}."
            )

    def _off_scale(self, scale: Scale, declared: bool, trusted: bool) -> pd.Series:
        """Judges may score between levels, but against a declared scale a stray such score is a slip."""
        said = self.said
        off = said["value"].notna() & ~said["value"].isin(scale.values)
        judged = said[(said["kind"] == "judge") & said["value"].notna()]
        between = off[judged.index] & (judged["value"] % 1 != 0)
        inside = judged["value"].between(scale.values[0], scale.values[-1])
        continuous = judged["rater"].isin(_continuous(judged, between))
        if declared:  # beyond its ends too, for a judge that scores from 0 to 1 whatever the scale
            shares = judged["rater"][between & judged["value"].between(0, 1) & ~inside]
            kept = trusted | (continuous & (inside | judged["rater"].isin(shares.unique())))
        else:
            kept = trusted | continuous | inside
        if len(raters := judged["rater"][between & kept].unique()):
            self._note(f"the scores of {listing(raters)} stay as they are, between levels (--cutoffs).")
        return off & ~kept.reindex(said.index, fill_value=False)

    def _ask_for_scale(self, far: pd.DataFrame, scale: Scale) -> None:
        self.findings.add_rows(
            far,
            lambda row: (
                f"{quoted(row.rater)} gave {row.value:g} for {quoted(self.metric)}, where the other ratings "
                f"suggest {_describe(scale)}. It may be a slip or a wider scale. Give the scale (--scale), "
                "or cut-offs if the judge has a scale of its own (--cutoffs)."
            ),
        )

    def _directed(self, scale: Scale) -> Scale:
        options = self.options
        verdicts = any(re.match(r"pass|fail", fold(text)) for text in self.said["score"].head(500))
        if options.lower_is_better and scale.ordered and not (scale == PASS_FAIL and verdicts):
            scale = (_NO_YES if scale == PASS_FAIL else scale).changed(higher_is_better=False)
        if options.pass_from is None or scale.kind != "ordered":
            return scale
        level = levels.value_on(scale, str(options.pass_from))
        if level not in scale.values:
            raise ReviewkitError(
                f"The pass level {quoted(options.pass_from)} is not on {_describe(scale)}. "
                "Choose one of its levels, or give another scale (--scale)."
            )
        return scale.changed(pass_from=level)


def _continuous(judged: pd.DataFrame, between: pd.Series) -> list[str]:
    """The judges for whom a score between levels is the rule rather than a slip."""
    counts = judged.assign(between=between, share=judged["uses"] * between).groupby("rater")
    sums = counts[["between", "share", "uses"]].sum()
    return sums.index[(sums["between"] >= 3) | (sums["share"] > sums["uses"] / 4)].tolist()


def _describe(scale: Scale) -> str:
    if scale.kind == "pass_fail":
        return "a pass/fail scale"
    if not scale.ordered:
        return f"the unordered labels {scale}"
    worded = any(level.label != f"{level.value:g}" for level in scale.levels)
    return f"the scale {', '.join(level.label for level in scale.levels) if worded else scale}"
