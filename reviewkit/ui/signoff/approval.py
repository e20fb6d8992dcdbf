"""The owner's signature, with the judge's typical mistakes beside it, and later checks for drift."""

import streamlit as st

from reviewkit.domain.agreement import MIN_GROUPS
from reviewkit.domain.permissions import Permission
from reviewkit.domain.signoff import RECHECK_SIZE, Approval, Evaluation, Recheck
from reviewkit.reports.gate import approval_finding, drift_finding
from reviewkit.services import calibration, evidence
from reviewkit.services.context import Context
from reviewkit.services.signoff import approvals
from reviewkit.services.signoff.claims import Claim
from reviewkit.ui.cases import show_cases
from reviewkit.ui.signoff.decision import may_decide
from reviewkit.ui.signoff.sample import show_rating, show_scoring
from reviewkit.ui.widgets import announce, plain, unfolded

_MISTAKES = 3


def show_approval(ctx: Context, claim: Claim, current: Evaluation | None, given: list[Approval]) -> None:
    for approval in given:
        st.text(approval_finding(approval) + (f"\n“{approval.note}”" if approval.note else ""))
        _rechecks(ctx, approval)
    if current and any(each.evaluation.id == current.id for each in given):
        return
    if not current or current.result.decision != "trusted" or not claim.sample.sealed:
        st.caption(
            "An owner can approve the judge once a current evaluation on a sealed sample finds it trusted."
        )
        return
    if against := approvals.contradictions(ctx, current):
        st.warning(
            plain(" ".join(["This evaluation cannot be approved.", *against])), icon=":material/warning:"
        )
        return
    _mistakes(ctx, claim)
    if not ctx.may(Permission.APPROVE):
        st.markdown("It is now for an owner to approve it here.")
        return
    st.caption(
        "Your approval holds for this wording and pass level, this version of the judge, these limits "
        "and these ratings. If any of them changes, it shows as out of date."
    )
    note = st.text_input(
        "Note", placeholder="Optional: what it may be used for", max_chars=approvals.MAX_NOTE
    )
    if st.button("Approve the judge", type="primary"):
        approvals.approve(ctx, current.id, note)
        st.rerun()


def _mistakes(ctx: Context, claim: Claim) -> None:
    """From an open sample only."""
    selection, judge = (
        evidence.default_selection(ctx, claim.sample.dataset_id, claim.measure),
        claim.judge.label,
    )
    found = calibration.calibrate(ctx, selection) if selection.sample_ids else None
    if not found or judge not in found.judges or not (compared := found.agreement.judges[judge].n):
        st.markdown(
            "To read its typical mistakes here, run it on an open sample that the experts have rated."
        )
        return
    items = found.items_in(judge, None)
    st.markdown(f"In the open sample, it differs from the experts on {len(items):,} of {compared:,} items.")
    if items and (mistakes := unfolded("Read its widest mistakes before you sign", "widest-mistakes")):
        with mistakes:
            show_cases(ctx, selection, items[:_MISTAKES], [judge], key="mistakes")


def _rechecks(ctx: Context, approval: Approval) -> None:
    for each in reversed(approval.rechecks):
        if each.drift:
            st.text(f"Recheck of {each.created_at:%d %b %Y}: {drift_finding(each.drift)}")
        elif not approval.out_of_date:
            _pending(ctx, each)
    if approval.out_of_date or not all(each.drift for each in approval.rechecks) or not may_decide(ctx):
        return
    with st.expander("Recheck for drift"):
        st.caption(
            "Models and answers change over time. "
            "The same experts rate a few fresh items, taken from answers "
            "imported since the sealed sample was drawn if there are any."
        )
        size = st.number_input(
            "Fresh items", MIN_GROUPS, value=RECHECK_SIZE, width=180, key=f"size-{approval.id}"
        )
        if st.button("Start a recheck", key=f"recheck-{approval.id}"):
            started = approvals.start_recheck(ctx, approval.id, size)
            announce(f"Started “{started.name}”, with {started.assigned:,} ratings to give.")
            st.rerun()


def _pending(ctx: Context, recheck: Recheck) -> None:
    pending = approvals.pending_recheck(ctx, recheck.id)
    st.markdown("**A recheck for drift is under way.**")
    show_rating(pending.claim.sample, pending.progress)
    show_scoring(ctx, pending.claim, pending.progress)
    if pending.obstacles:
        st.caption(plain(" ".join(pending.obstacles)))
    elif may_decide(ctx) and st.button("Finish the recheck", type="primary", key=f"finish-{recheck.id}"):
        approvals.finish_recheck(ctx, recheck.id)
        st.rerun()
