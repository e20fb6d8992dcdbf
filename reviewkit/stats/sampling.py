"""Drawing samples, and sharing them out among reviewers."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reviewkit.domain.errors import ReviewkitError

_LEAST_PER_STRATUM = 2  # one member says nothing about a stratum's spread


def draw(strata: "pd.Series[str]", size: int, seed: int, *, equal: bool = False) -> pd.DataFrame:
    """A stratified random sample of the index of `strata`, with `stratum` and `inclusion_probability`.

    The rows come shuffled, so the part of a round that is finished is a random sample too.
    """
    rng = np.random.default_rng(seed)
    shuffled = strata.sort_index().astype(str).sample(frac=1, random_state=rng)
    sizes = shuffled.value_counts().sort_index()
    wanted = pd.Series(allocate(np.asarray(sizes), size, equal=equal).tolist(), index=sizes.index)
    chosen = shuffled[shuffled.groupby(shuffled).cumcount() < shuffled.map(wanted)]
    members = pd.DataFrame({"stratum": chosen, "inclusion_probability": chosen.map(wanted / sizes)})
    return members.sample(frac=1, random_state=rng)


def allocate(sizes: NDArray[np.int64], total: int, *, equal: bool) -> NDArray[np.int64]:
    """How many to draw from each stratum: in proportion to its size, or as near equally as it allows."""
    total = min(total, int(sizes.sum()))
    counts = np.minimum(sizes, min(_LEAST_PER_STRATUM, total))
    if counts.sum() > total:
        raise ReviewkitError(
            f"With {len(sizes)} strata the sample needs at least "
            f"{np.minimum(sizes, _LEAST_PER_STRATUM).sum()} "
            "items. Draw more, or stratify by a field with fewer values."
        )
    # Each further place goes to the stratum that is furthest below its share (Sainte-Laguë's rule).
    stratum = np.repeat(np.arange(len(sizes)), sizes - counts)
    place = np.concatenate([np.arange(have, size) for have, size in zip(counts, sizes, strict=True)]) + 0.5
    order = np.argsort(place if equal else place / sizes[stratum], kind="stable")
    return counts + np.bincount(stratum[order[: total - counts.sum()]], minlength=len(sizes))


def share_out(items: int, reviewers: int, per_item: int, seed: int) -> NDArray[np.int64]:
    """For each item, its reviewers' numbers. Loads differ by one at most, and partners keep changing."""
    rng = np.random.default_rng(seed)
    laps = -(-items // reviewers)
    rings = rng.permuted(np.tile(np.arange(reviewers), (laps, 1)), axis=1)
    return np.tile(rings, per_item).reshape(-1, per_item)[:items]


def balanced_orders(count: int, rng: np.random.Generator) -> NDArray[np.str_]:
    """`AB` and `BA` in equal numbers, shuffled."""
    return rng.permutation(np.resize(rng.permutation(["AB", "BA"]), count))
