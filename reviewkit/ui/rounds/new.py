"""Starting a round. The defaults are right for one person with a fresh import."""

import streamlit as st

from reviewkit.domain.rubric import MODES, Mode
from reviewkit.domain.samples import Design, JudgeScore
from reviewkit.domain.templates import STARTER
from reviewkit.services import datasets, evidence, people, rounds, rubrics, samples
from reviewkit.services.context import Context
from reviewkit.services.datasets import Dataset
from reviewkit.services.known_answers import MAX_KNOWN
from reviewkit.services.rubrics import RubricVersion
from reviewkit.ui.navigation import go
from reviewkit.ui.widgets import announce, attempt, choose

_NEW = "A new sample"
_SIZE = 100


def new_round(ctx: Context, dataset: Dataset) -> None:
    what, who = st.columns(2, border=True)
    with what:
        st.header("What is rated", anchor=False)
        systems = datasets.systems(ctx, dataset.id)
        kinds = {
            "Pairs, side by side" if mode == "pair" else MODES[mode].capitalize(): mode
            for mode in datasets.modes(ctx, dataset.id)
        }
        mode = choose("Kind", kinds, "kind") if len(kinds) > 1 else "single"
        earlier = [sample for sample in samples.list_samples(ctx, dataset.id) if sample.mode == mode]
        options = {f"{sample.name} ({sample.size:,} items)": sample.id for sample in earlier}
        chosen = st.selectbox("Sample", [_NEW, *options]) if options else _NEW
        sample = _design(ctx, dataset, mode, systems) if chosen == _NEW else options[chosen]
        seal = 0 if chosen != _NEW or any(each.sealed for each in earlier) else _offer_to_seal()
    with who:
        st.header("Who rates it, and on what", anchor=False)
        versions = {v.label: v.id for v in _rubrics(ctx, dataset) if v.criteria_for(mode)}
        rubric = st.selectbox(
            "Rubric", list(versions) or [STARTER.name], help="Write your own on the Rubrics page."
        )
        known = {person.id: person.name for person in people.reviewers(ctx)}
        me = known.get(ctx.person_id)
        reviewers = st.multiselect(
            "Reviewers",
            list(known.values()),
            me,
            accept_new_options=True,
            help="Type a new name to add someone. "
            "They can rate in Excel, or here once an admin invites them.",
        )
        most = max(1, len(reviewers))
        per_item = st.number_input(
            "Ratings per item",
            1,
            most,
            min(2, most),
            help="With two or more, you also learn how well the experts agree with each other.",
        )
        practice, gold = (
            _known_answers() if any(each.done for each in rounds.list_rounds(ctx, dataset.id)) else (0, 0)
        )
        name = st.text_input("Name", placeholder="Optional")

    rating_too = me in reviewers
    if st.button("Start rating" if rating_too else "Start the round", type="primary"):
        with attempt(), st.spinner("Drawing the sample…"):
            ids = [people.add_reviewer(ctx, each).id for each in reviewers]
            version_id = versions.get(rubric) or rubrics.starter(ctx).id
            plan = rounds.Plan(version_id, ids, per_item, name, practice, gold)
            started = rounds.start(ctx, dataset.id, sample, plan, seal=seal)
            if rating_too:
                go("rate", queue=f"{dataset.name}: {started.name}")
            announce(f"Started “{started.name}”, with {started.assigned:,} items to rate.")
            go("rounds", dataset=dataset.name, view="Progress")


def _rubrics(ctx: Context, dataset: Dataset) -> list[RubricVersion]:
    """Newest first, but those that only other datasets have used come last."""
    versions = rubrics.list_versions(ctx)
    names = {version.id: version.rubric.name for version in versions}
    used = {(names[each.rubric_version_id], each.dataset_id) for each in rounds.list_rounds(ctx)}
    elsewhere = {name for name, _ in used if (name, dataset.id) not in used}
    return sorted(versions, key=lambda version: version.rubric.name in elsewhere)


def _design(ctx: Context, dataset: Dataset, mode: Mode, systems: list[str]) -> Design:
    chosen = (
        st.multiselect("Systems", systems, systems[:2] if mode == "pair" else [], placeholder="All")
        if len(systems) > 1
        else []
    )
    method = st.radio("Draw", ["At random", "Stratified", "Everything"], horizontal=True)
    if method == "Everything":
        return Design(mode=mode, systems=tuple(chosen))
    with st.container(horizontal=True):
        size = st.number_input(
            "Items", 1, value=_SIZE, help="100 items pin kappa down to about ±0.15, and 250 to about ±0.1."
        )
        seed = st.number_input("Seed", 0, 2**32 - 1, 1, help="The same seed draws the same items.")
    design = Design(mode=mode, size=size, seed=seed, systems=tuple(chosen))
    if method == "At random":
        return design
    strata: dict[str, str | JudgeScore] = {field: field for field in evidence.slices(ctx, dataset.id)}
    strata |= samples.judge_scores(ctx, dataset.id, mode)
    by = st.selectbox("Stratify by", list(strata), placeholder="This dataset has no metadata or judge scores")
    equal = st.checkbox(
        "As many from each group",
        help="This finds more of the rare cases, such as low scores. "
        "The figures are weighted to make up for it.",
    )
    return design.changed(stratify_by=strata.get(by), equal_strata=equal)


def _known_answers() -> tuple[int, int]:
    source = "They come from earlier open rounds, and count in no agreement figure."
    with st.container(horizontal=True):
        practice = st.number_input(
            "Practice items",
            0,
            MAX_KNOWN,
            help=f"Each reviewer starts with these, and sees what the experts said. {source}",
        )
        gold = st.number_input(
            "Hidden gold items",
            0,
            MAX_KNOWN,
            help=f"Mixed in unmarked, to check each reviewer against known answers. {source}",
        )
    return practice, gold


def _offer_to_seal() -> int:
    wanted = st.checkbox(
        "First set aside a sealed sample for sign-off",
        help="Nobody sees its ratings item by item, so a judge cannot be tuned to them. "
        "Its questions stay out of other samples.",
    )
    return st.number_input("Items to seal", 1, value=_SIZE) if wanted else 0
