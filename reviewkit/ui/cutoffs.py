"""Turning a judge's continuous scores into levels, by cut-offs that the lead sets on a chart."""

import numpy as np
import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.reports.agreement import KAPPA_TITLES
from reviewkit.reports.cutoffs import cutoff_chart
from reviewkit.services import calibration
from reviewkit.services.calibration import Calibration
from reviewkit.services.context import Context
from reviewkit.services.evidence import Selection
from reviewkit.ui import widgets


def set_cutoffs(ctx: Context, selection: Selection, found: Calibration, judge: str) -> None:
    st.header("Turn its scores into levels", anchor=False)
    st.caption(
        "Kappa needs levels. Use the sliders to put each line where the judge's scores separate the "
        "experts' levels. A larger dot is more items."
    )
    scores, levels = found.side_by_side(judge), found.scale.levels
    low, high = float(np.floor(scores["judge"].min())), float(np.floor(scores["judge"].max()) + 1)
    high = high - 1 if scores["judge"].max() == high - 1 > low else high
    chart, controls = widgets.panes([2, 1])
    with controls:
        starts = np.linspace(low, high, len(levels) + 1)[1:-1].round(2).tolist()
        cutoffs = [
            st.slider(widgets.plain(f"“{level.label}” starts at"), low, high, start, (high - low) / 100)
            for level, start in zip(levels[1:], starts, strict=True)
        ]
    chart.altair_chart(cutoff_chart(scores, found.scale, cutoffs))
    with controls, widgets.attempt():
        result = found.with_cutoffs(judge, cutoffs).agreement.judges[judge]
        widgets.figure(KAPPA_TITLES[result.headline], result.headline_kappa)
        st.caption("Cut-offs chosen on these ratings flatter the judge. Confirm them on a sealed sample.")
        if ctx.may(Permission.EDIT) and st.button("Save these cut-offs", type="primary"):
            st.query_params["judge"] = calibration.save_cutoffs(ctx, selection, judge, cutoffs)
            st.rerun()
