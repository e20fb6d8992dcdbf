"""A judge's biases with their remedies, and the runs that would measure the rest."""

import streamlit as st

from reviewkit.domain.bias import Status, Topic
from reviewkit.domain.permissions import Permission
from reviewkit.domain.runs import Plan
from reviewkit.reports.bias import STATUSES, TOPICS
from reviewkit.services import bias, runs
from reviewkit.services.context import Context
from reviewkit.services.evidence import Selection
from reviewkit.ui.navigation import link
from reviewkit.ui.widgets import attempt, plain

_BADGES: dict[Status, str] = {
    "found": ":orange-badge[:material/warning: {}]",
    "warning": ":yellow-badge[:material/info: {}]",
    "not_found": ":blue-badge[:material/check: {}]",
    "unchecked": ":gray-badge[:material/help: {}]",
}
_BUTTONS: dict[Topic, str] = {"padding": "Run the padding probe", "noise": f"Run {bias.REPEATS} repeats"}


def show_bias(ctx: Context, selection: Selection, judge: str) -> None:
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
            if plan and ctx.may(Permission.EDIT):
                with attempt():
                    _offer(ctx, plan, each.topic)


def _offer(ctx: Context, plan: Plan, topic: Topic) -> None:
    if run_id := bias.under_way(ctx, plan):
        _follow(ctx, run_id)
        return
    cost = runs.estimate(ctx, plan)
    with st.container(horizontal=True, vertical_alignment="center"):
        clicked = st.button(_BUTTONS[topic], key=f"probe-{topic}", icon=":material/play_arrow:")
        st.caption(
            f"{cost.calls:,} calls and about {cost.tokens:,} tokens, on {cost.subjects:,} items."
            + " The first repeat replaces this judge’s scores on them." * (topic == "noise")
        )
    if clicked:
        runs.start(ctx, plan)
        st.rerun()


@st.fragment(run_every=2)
def _follow(ctx: Context, run_id: int) -> None:
    with attempt():
        run = runs.get(ctx, run_id)
        if run.status not in ("running", "paused"):
            st.rerun()
        st.progress(1 - run.pending / run.calls, plain(run.progress))
        if run.status == "paused":
            st.text(f"Paused. {run.reason}")
            link("judges", "Resume or cancel it", dataset=run.dataset, view="Runs")
