"""Themes, comparisons of judges and remapping, in plain words and as tables."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from reviewkit.domain.agreement import Remapping
from reviewkit.domain.figures import Figure
from reviewkit.domain.improve import Contest, Revision, Theme, changes_nothing
from reviewkit.domain.scale import Scale

_KAPPA = ".2f"


def themes_finding(judge: str, themes: Sequence[Theme], compared: int) -> str:
    if not themes:
        return f"{judge} sides with the experts, or with one where they split, on all {compared:,} items."
    directions: Counter[str] = Counter()
    for theme in themes:
        directions[theme.direction] += len(theme.subjects)
    leanings = "; ".join(
        f"{name[0].lower()}{name[1:]} on {count:,}" for name, count in directions.most_common(3)
    )
    text = f"{judge} differs from the experts on {directions.total():,} of {compared:,} items: {leanings}."
    if largest := next((theme for theme in themes if theme.words), None):
        text += f" A note typical of the largest theme: “{_short(largest.typical)}”"
    return text


def themes_table(themes: Sequence[Theme]) -> pd.DataFrame:
    rows = [(theme.name, len(theme.subjects), _short(theme.typical) or None) for theme in themes]
    return pd.DataFrame(rows, columns=["Theme", "Items", "A typical note"])


def revision_finding(revision: Revision) -> str:
    return (
        f"The model read {revision.shown:,} disagreements and wrote a prompt of {len(revision.new):,} "
        "characters. "
        f"It will be compared on the {revision.held_out:,} rated items whose questions played no part in "
        "that."
    )


def contest_finding(contest: Contest, challenger: str) -> str:
    found = contest.challengers[challenger]
    if found.kappa_gain.value is None:
        return f"{challenger} cannot be compared with {contest.baseline}. {found.kappa_gain.reason}"
    verdict = {
        1: "follows the experts more closely than",
        0: "is not clearly different from",
        -1: "follows the experts less closely than",
    }
    sentences = [
        f"{challenger} {verdict[_sign(found.kappa_gain)]} {contest.baseline}: on the same {found.n:,} items, "
        f"kappa goes from {found.baseline.value:z{_KAPPA}} to {found.challenger.value:z{_KAPPA}}, "
        f"a change of {found.kappa_gain.text(_KAPPA)}. "
        f"It fixes {len(found.fixed):,} and breaks {len(found.broken):,}."
    ]
    for name in (contest.baseline, challenger):
        if count := contest.unscored.get(name):
            sentences.append(f"Since {name} learnt from their questions, {count:,} rated items are left out.")
        if name in contest.remapped:
            sentences.append(
                f"The levels of {name} were fitted to experts’ ratings, which flatters it on those."
            )
    return " ".join(sentences)


def contest_table(contest: Contest) -> pd.DataFrame:
    rows = [
        {
            "Judge": name,
            "Kappa": found.challenger.text(_KAPPA),
            "Change in kappa": found.kappa_gain.text(_KAPPA),
            "Fixed": len(found.fixed),
            "Broken": len(found.broken),
            "p (Holm)": f"{found.p_holm:.3f}" if found.p_holm >= 0.001 else "below 0.001",
            "n": found.n,
            "Tokens per item": contest.tokens_per_item.get(name),
        }
        for name, found in contest.challengers.items()
    ]
    return pd.DataFrame(rows).astype({"Tokens per item": "Int64"})


def remap_finding(judge: str, found: Remapping) -> str:
    after = f"{found.after.text(_KAPPA)} on items that the map was not fitted to"
    if found.before.value is None:
        return f"With its scores turned into levels, {judge} reaches a kappa of {after}."
    if changes_nothing(found):
        return f"The levels of {judge} already line up with the experts’: the best map leaves each as it is."
    verdict = {1: "It helps.", 0: "It does not clearly help.", -1: "It makes the judge worse."}
    return (
        f"Remapping takes the kappa of {judge} from {found.before.text(_KAPPA)} to {after}. "
        f"{verdict[_sign(found.gain)]}"
    )


def remap_table(found: Remapping, scale: Scale) -> pd.DataFrame:
    if found.before.value is None:
        rows = [
            (f"from {cutoff:.3g}", x.label) for cutoff, x in zip(found.cutoffs, scale.levels[1:], strict=True)
        ]
    else:
        rows = [(scale.label(old), scale.label(new)) for old, new in found.mapping.items()]
    return pd.DataFrame(rows, columns=["The judge says", "It becomes"])


def _sign(gain: Figure) -> int:
    """Which side of 0 the whole interval lies on, if either."""
    return ((gain.low or 0) > 0) - ((gain.high or 0) < 0)


def _short(note: str) -> str:
    return note if len(note) <= 200 else note[:199] + "…"
