"""Where a judge and the experts disagree, and what those disagreements have in common."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.improve import Theme
from reviewkit.domain.scale import Scale
from reviewkit.stats.humans import BETWEEN_LEVELS
from reviewkit.stats.panel import Panel
from reviewkit.stats.resampling import Floats, Ints

MAX_THEMES = 6
"""In each direction."""
_CLUSTERED = 600
_VOCABULARY = 500
_WORDS = 3
_EXPERTS_WEIGHT = 2  # their notes say what the judge missed; its reasoning often only retells the answer


def side_by_side(ratings: pd.DataFrame, scale: Scale, judge: str) -> pd.DataFrame:
    """By subject that both scored, the widest gaps first: `human`, `judge`, `split` and `direction`.

    Where the experts are split, `human` is their level nearest to the judge's. Agreement has no direction.
    """
    panel = Panel.of(ratings[(ratings["kind"] == "human") | (ratings["rater"] == judge)], scale)
    scores = panel.judge(judge)
    if scores.between_levels:
        raise ReviewkitError(f"{judge}: {BETWEEN_LEVELS}")
    table = panel.crosstab(scores.level)
    gap = np.abs(table.row - table.column)
    if scale.ordered and not panel.pairs:
        kinder = (table.column > table.row) == scale.higher_is_better
        direction = np.where(kinder, "Too lenient", "Too harsh")
    else:
        labels = np.array([level.label for level in scale.levels], object)
        direction = "Says “" + labels[table.column] + "” for “" + labels[table.row] + "”"
    columns = {
        "subject": panel.subjects.take(table.item),
        "human": panel.values[table.row],
        "judge": panel.values[table.column],
        "split": table.share < 1,
        "gap": gap if scale.ordered else gap.clip(max=1),
        "direction": np.where(gap > 0, direction, ""),
    }
    nearest = pd.DataFrame(columns).sort_values(["gap", "human"]).drop_duplicates("subject")
    return nearest.sort_values(["gap", "subject"], ascending=[False, True]).set_index("subject")


def themes(disagreements: pd.DataFrame) -> list[Theme]:
    """The largest first, from rows by subject with `direction`, the experts' `notes` and the `reasoning`."""
    found = [theme for name, rows in disagreements.groupby("direction") for theme in _themes(str(name), rows)]
    return sorted(found, key=lambda theme: (-len(theme.subjects), theme.name))


def _themes(direction: str, rows: pd.DataFrame) -> Iterator[Theme]:
    vectors, words = _vectors(rows)
    cluster, worded = np.full(len(rows), -1), vectors.any(axis=1)
    if worded.any():
        cluster[worded] = _clusters(vectors[worded])
    cluster[np.bincount(cluster + 1)[cluster + 1] < 2] = -1
    named: dict[tuple[str, ...], tuple[str, list[int]]] = {}
    for number in np.unique(cluster):
        own = np.flatnonzero(cluster == number)
        telling, typical = tuple[str, ...](), ""
        if number >= 0:
            centre, others = vectors[own].mean(axis=0), vectors[cluster != number]
            lift = centre - (others.mean(axis=0) if len(others) else 0)
            telling = tuple(
                words[i] for i in np.argsort(-lift.round(6), kind="stable")[:_WORDS] if lift[i] > 0
            )
            central = rows.iloc[own[(vectors[own] @ centre).argmax()]]
            typical = (central["notes"] or central["reasoning"]).split("\n")[0]
        named.setdefault(telling, (typical, []))[1].extend(own)
    for telling, (typical, places) in named.items():
        yield Theme(direction, telling, typical, tuple(rows.index[sorted(places)].tolist()))


def _vectors(rows: pd.DataFrame) -> tuple[Floats, list[str]]:
    """TF-IDF rows of length 1, or of 0 for an item that shares no word with another."""
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer  # slow to import
    from sklearn.preprocessing import normalize

    counter = CountVectorizer(stop_words="english", token_pattern=r"[^\W\d_]{3,}", dtype=np.float32)
    text, distinct = pd.factorize(pd.concat([rows["notes"], rows["reasoning"]]))
    try:
        counts = counter.fit_transform(distinct.tolist())[text]
    except ValueError:  # there are no words
        return np.zeros((len(rows), 0)), []
    notes, reasoning = counts[: len(rows)], counts[len(rows) :]
    uses = np.where((notes + reasoning).getnnz(axis=0) > 1, np.ravel(counts.sum(axis=0)), 0)
    kept = np.sort(np.argsort(-uses, kind="stable")[: min(_VOCABULARY, np.count_nonzero(uses))])
    if not len(kept):
        return np.zeros((len(rows), 0)), []
    notes, reasoning = notes[:, kept], reasoning[:, kept]
    tfidf = TfidfTransformer(sublinear_tf=True).fit(notes + reasoning)
    both = _EXPERTS_WEIGHT * tfidf.transform(notes) + tfidf.transform(reasoning)
    return normalize(both).toarray(), counter.get_feature_names_out()[kept].tolist()


def _clusters(vectors: Floats) -> Ints:
    """Ward's tree of an even spread of the items, cut where it separates best.

    Each joins the nearest part.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import pdist, squareform
    from sklearn.metrics import silhouette_score

    some = vectors[:: -(-len(vectors) // _CLUSTERED)]
    most = min(MAX_THEMES, len(some) // 3)
    distances = pdist(some)
    if most < 2 or not distances.any():
        return np.zeros(len(vectors), np.int64)
    tree, square = linkage(distances, "ward"), squareform(distances)
    cuts = [cut for count in range(2, most + 1) if np.ptp(cut := fcluster(tree, count, "maxclust"))]
    best = max(
        cuts, key=lambda cut: silhouette_score(square, cut, metric="precomputed"), default=np.ones(len(some))
    )
    centres = np.array([some[best == part].mean(axis=0) for part in np.unique(best)])
    nearest: Ints = (vectors @ centres.T / np.linalg.norm(centres, axis=1)).argmax(axis=1)
    return nearest
