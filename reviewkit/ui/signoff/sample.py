"""Getting a sealed sample rated by the experts and scored by the judge."""

import streamlit as st

from reviewkit.domain.agreement import MIN_GROUPS
from reviewkit.domain.permissions import Permission
from reviewkit.domain.signoff import SEALED_SIZE
from reviewkit.services import people, rounds
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.services.measures import Measure
from reviewkit.services.samples import Sample
from reviewkit.services.signoff import sealed
from reviewkit.services.signoff.claims import Claim, Progress
from reviewkit.ui.judges.progress import launcher
from reviewkit.ui.navigation import link
from reviewkit.ui.widgets import announce, plain


def show_sample(
    ctx: Context, dataset: Dataset, measure: Measure, sample: Sample | None, progress: Progress | None
) -> None:
    st.caption(
        "A sealed sample is a blind test: nobody sees its ratings item by item, so no judge can be tuned "
        "to them."
    )
    if sample and progress and progress.assigned:
        unsealed = "" if sample.sealed else " It has been unsealed, so it can support no further decision."
        show_rating(sample, progress, unsealed)
        if ctx.may(Permission.EDIT) and st.toggle("Draw a fresh sealed sample", key=f"fresh-{sample.id}"):
            _assign(ctx, dataset, measure, None)
    elif ctx.may(Permission.EDIT):
        _assign(ctx, dataset, measure, sample if sample and sample.sealed else None)
    else:
        st.markdown("A lead draws the sample and assigns it here.")


def show_rating(sample: Sample, progress: Progress, remark: str = "") -> None:
    waiting = f" {progress.waiting:,} ratings are still to come." if progress.waiting else ""
    st.text(
        f"The experts have rated {progress.rated:,} of the {sample.size:,} items of "
        f"“{sample.name}”.{waiting}{remark}"
    )
    if progress.waiting:
        with st.container(horizontal=True):
            link("rate", "Rate your share")
            link("rounds", "Follow the round")


def show_scoring(ctx: Context, claim: Claim, progress: Progress) -> None:
    judge, size = claim.judge, claim.sample.size
    st.text(f"{judge.label} has scored {size - progress.unscored:,} of the {size:,} items.")
    if not judge.spec:
        st.caption(
            "It ran outside reviewkit, so a decision is bound to its scores, and not to its prompt or model."
        )
        if progress.unscored and judge.kind == "bedrock":
            link("bedrock", "Run a Bedrock job on the sealed sample")
        elif progress.unscored:
            link("datasets", "Import its scores for the rest", view="Import")
    elif progress.unscored or progress.run_id:
        launcher(ctx, claim.run_plan, "Run the judge", f"sealed-{claim.sample.id}")


def _assign(ctx: Context, dataset: Dataset, measure: Measure, sample: Sample | None) -> None:
    """Assign the sample that was set aside, or else draw one."""
    known = {person.name: person.id for person in people.reviewers(ctx)}
    with st.container(horizontal=True):
        if sample:
            st.markdown(plain(f"“{sample.name}” is set aside, with {sample.size:,} items."))
        about = "About 150 decide a judge that is clearly good or clearly poor. You can add more later."
        size = sample.size if sample else st.number_input("Items", MIN_GROUPS, value=SEALED_SIZE, help=about)
        me = [name for name, person_id in known.items() if person_id == ctx.person_id]
        reviewers = [known[name] for name in st.multiselect("Reviewers", list(known), me)]
        most = max(1, len(reviewers))
        per_item = st.number_input("Ratings per item", 1, most, min(2, most))
    if st.button("Assign it" if sample else "Draw and assign", type="primary"):
        plan = rounds.Plan(measure.version.id, reviewers, per_item, sample.name if sample else "")
        started = (
            rounds.start(ctx, dataset.id, sample.id, plan)
            if sample
            else sealed.draw(ctx, dataset.id, measure, size, plan)
        )
        announce(f"Started “{started.name}”, with {started.assigned:,} ratings to give.")
        st.query_params["sealed"] = started.sample
        st.rerun()
