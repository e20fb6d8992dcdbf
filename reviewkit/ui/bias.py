"""A judge's biases with their remedies, and the runs that would measure the rest."""

import streamlit as st

from reviewkit.domain.bias import Status, Topic
from reviewkit.domain.permissions import Permission
from reviewkit.reports.bias import STATUSES, TOPICS
from reviewkit.services import bias
from reviewkit.services.context import Context
from reviewkit.services.evidence import Selection
from reviewkit.ui.judges.progress import launcher
from reviewkit.ui.widgets import plain, unfolded

_BADGES: dict[Status, str] = {
    "found": ":orange-badge[:material/warning: {}]",
    "warning": ":yellow-badge[:material/info: {}]",
    "not_found": ":blue-badge[:material/check: {}]",
    "unchecked": ":gray-badge[:material/help: {}]",
}
_BUTTONS: dict[Topic, str] = {"padding": "Run the padding probe", "noise": f"Run {bias.REPEATS} repeats"}


def offer_bias(ctx: Context, selection: Selection, judge: str) -> None:
    """The checks are slow, so they run only once this is opened."""
    if checks := unfolded("Biases and their remedies", "biases"):
        with checks:
            _show_bias(ctx, selection, judge)


def _show_bias(ctx: Context, selection: Selection, judge: str) -> None:
    """For a criterion of single answers or of pairs."""
    with st.spinner("Checking for bias…"):
        checked = bias.check(ctx, selection, judge)
    for each in checked.findings:
        with st.container(border=True, gap="xsmall"):
            st.markdown(f"**{TOPICS[each.topic]}** {_BADGES[each.status].format(STATUSES[each.status])}")
            st.text(each.sentence)
            plan = (checked.probes or {}).get(each.topic)
            if each.topic in _BUTTONS and each.status == "unchecked" and checked.probes is None:
                st.caption("This needs a judge that reviewkit can run, on today’s wording of the criterion.")
            elif each.remedy and not (plan and each.status == "unchecked"):
                st.caption(plain(f"What to do: {each.remedy}"))
            if plan:
                launcher(ctx, plan, _BUTTONS[each.topic], each.topic)
            if plan and plan.repeats > 1 and ctx.may(Permission.EDIT):
                st.caption("The first repeat replaces this judge’s scores on those items.")
