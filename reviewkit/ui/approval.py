"""A rubric version's approval: the lead's request, and the owner's review."""

import re
from difflib import SequenceMatcher
from html import escape

import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.domain.rubric import MODES, Criterion
from reviewkit.services import approvals, rubrics
from reviewkit.services.approvals import MAX_COMMENT, Approval, Review
from reviewkit.services.context import Context
from reviewkit.services.rubrics import RubricVersion
from reviewkit.ui.navigation import link
from reviewkit.ui.pickers import next_step
from reviewkit.ui.rubrics.view import show_rubric
from reviewkit.ui.widgets import announce, attempt, choose, finding, panes


def approval_status(ctx: Context, version: RubricVersion) -> None:
    """Where a published version stands, with the lead's way to submit it."""
    approval = approvals.records(ctx)[version.id]
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.badge(
                approval.status,
                color="green" if approval.approved else "orange" if approval.steps else "gray",
            )
            if ctx.may(Permission.EDIT) and not approval.approved and approval.action != "submitted":
                with (
                    st.popover("Submit for approval"),
                    st.form(f"submit-{version.id}", border=False),
                    attempt(),
                ):
                    comment = st.text_area(
                        "A word for the owner", max_chars=MAX_COMMENT, placeholder="Optional"
                    )
                    if st.form_submit_button("Submit", type="primary"):
                        approvals.submit(ctx, version.id, comment)
                        announce(f"Submitted {version.label}. An owner decides under Sign-off.")
                        st.rerun()
            link("signoff", "The owner’s review", view="Rubric", review=version.label)
        _history(approval)


def rubric_approval(ctx: Context) -> None:
    """The owner's review. Versions that wait for a decision come first."""
    versions, records = rubrics.list_versions(ctx), approvals.records(ctx)
    published = sorted(
        (v for v in versions if v.id in records), key=lambda v: records[v.id].action != "submitted"
    )
    if not published:
        next_step(
            "No rubric is published yet, so there is nothing to approve.", "rubrics", "Go to the rubrics"
        )
    version = choose("Rubric", {each.label: each for each in published}, "review", width=420)
    review = approvals.review(ctx, version.id)
    finding(f"{version.label}: {review.approval.status.lower()}.")
    _history(review.approval)
    evidence, wording = panes(2)
    with wording:
        st.header("What reviewers will read", anchor=False)
        show_rubric(version.rubric)
    with evidence:
        st.header("What changed", anchor=False)
        _changes(version, review)
        st.header("Do experts read it alike?", anchor=False)
        st.text("\n\n".join(map(str, review.agreement)))
    if ctx.may(Permission.APPROVE):
        st.header("Your decision", anchor=False)
        _decide(ctx, version, review)


def _history(approval: Approval) -> None:
    if approval.steps:
        st.text("\n".join(map(str, approval.steps)))
    if approval.action == "approved" and not approval.approved:
        st.caption("This is now a team's workspace, so another owner must approve it too.")


def _changes(version: RubricVersion, review: Review) -> None:
    if not review.earlier:
        st.text("This is the first version.")
        return
    st.caption(
        f"Since version {review.earlier.number}. Removed words are struck out, and new ones underlined."
    )
    before, after = review.earlier.rubric.instructions, version.rubric.instructions
    if before != after:
        st.text("The instructions changed.")
        _show_difference(before, after)
    for each in review.differences:
        st.text(str(each))
        if each.before and each.after and _wording(each.before) != _wording(each.after):
            _show_difference(_wording(each.before), _wording(each.after))


def _wording(criterion: Criterion) -> str:
    scale = criterion.scale
    lines = [criterion.guidance]
    lines += [
        f"{each.label}{' (passes)' * bool(scale.passes(each.value))}: {each.description}"
        for each in scale.levels
    ]
    lines += ["Not applicable"] * criterion.allow_not_applicable
    return "\n".join(
        [*lines, f"For {MODES[criterion.mode]}; shows the question, {', '.join(criterion.evidence)}"]
    )


def _show_difference(before: str, after: str) -> None:
    old, new = (re.findall(r"\w+ ?|\W", text) for text in (before, after))
    html = ""
    for change, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        gone, come = escape("".join(old[a:b])), escape("".join(new[c:d]))
        html += come if change == "equal" else f"<del>{gone}</del><ins>{come}</ins>"
    with st.container(border=True):
        st.html(f'<div class="criterion"><p>{html}</p></div>')


def _decide(ctx: Context, version: RubricVersion, review: Review) -> None:
    approval = review.approval
    if approval.team and not approval.steps:
        st.info("A lead submits this version, on the Rubrics page, when it is ready for you.")
        return
    barred = review.own and approval.team
    if review.own and not approval.approved:
        st.caption(
            "You wrote, edited or submitted this version, so another owner must approve it."
            if barred
            else "You are working alone, so this will be recorded as a self-approval."
        )
    with st.form(f"decide-{version.id}-{len(approval.steps)}", border=False), attempt():
        comment = st.text_area("Comment", max_chars=MAX_COMMENT, placeholder="Needed if you ask for changes")
        with st.container(horizontal=True):
            approve = st.form_submit_button("Approve", type="primary", disabled=barred or approval.approved)
            refuse = st.form_submit_button(
                "Withdraw the approval" if approval.approved else "Ask for changes"
            )
        if approve or refuse:
            approvals.decide(ctx, version.id, approve=approve, comment=comment)
            announce(f"Approved {version.label}." if approve else f"Asked for changes to {version.label}.")
            st.rerun()
