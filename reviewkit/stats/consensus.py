"""The experts' joint word on each subject."""

import pandas as pd

from reviewkit.domain.scale import Scale
from reviewkit.stats.panel import Panel


def consensus(ratings: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """Columns subject, value, share, disputed and adjudicated, for one criterion of either ratings table.

    The value is the reviewers' median, or their most frequent label, or the ruling on their dispute. A split
    subject has a row for each value, with shares that add up to 1; for pairs a shared top count is a tie.
    A subject that nobody scored, or that was ruled not applicable, has no row.
    """
    return consensus_in(Panel.of(ratings[ratings["kind"] == "human"], scale))


def consensus_in(panel: Panel) -> pd.DataFrame:
    reference = panel.reference
    columns = {
        "subject": panel.subjects.take(reference.item),
        "value": panel.values[reference.level],
        "share": reference.amount,
        "disputed": panel.disputed[reference.item],
        "adjudicated": panel.adjudicated[reference.item],
    }
    return pd.DataFrame(columns).sort_values(["subject", "value"], ignore_index=True)
