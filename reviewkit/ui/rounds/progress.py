"""Following a dataset's rounds."""

import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.services import people, reassignment, rounds, rubrics
from reviewkit.services.context import Context
from reviewkit.services.rounds import Round
from reviewkit.ui.rounds.workbook import exchange_workbook
from reviewkit.ui.widgets import announce, attempt, choose, page_of, plain, table


def pick_round(found: list[Round]) -> Round:
    """By default the first with ratings that can be read."""
    ranked = sorted(found, key=lambda each: (not each.done, each.sealed))
    return choose("Round", {each.name: each for each in ranked}, "round")


def show_rounds(ctx: Context, found: list[Round]) -> None:
    labels = {version.id: version.label for version in rubrics.list_versions(ctx)}
    under_way_first = sorted(found, key=lambda each: each.closed or each.done >= each.assigned)
    for each in page_of(under_way_first, "rounds"):
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.header(plain(each.name), anchor=False)
                if each.origin == "app" and ctx.may(Permission.EDIT):
                    label = "Reopen" if each.closed else "Close"
                    st.button(
                        label,
                        key=f"close-{each.id}",
                        on_click=rounds.set_closed,
                        args=(ctx, each.id, not each.closed),
                    )
            about = [
                labels[each.rubric_version_id],
                each.sample,
                *["sealed"] * each.sealed,
                *["closed"] * each.closed,
            ]
            st.caption(plain(" · ".join([*about, f"started {each.created_at:%d %b %Y}"])))
            st.progress(each.done / (each.assigned or 1), f"{each.done:,} of {each.assigned:,} done")
            progress = rounds.progress(ctx, each.id)
            unused = [name for name in ("skipped", "practice", "gold") if not progress[name].any()]
            table(progress.drop(columns=unused).rename(columns=str.capitalize), f"progress-{each.name}")
            if each.origin == "app" and ctx.may(Permission.EDIT):
                waiting = progress.query("done < assigned")["reviewer"].tolist()
                skipped = int(progress["skipped"].sum())
                if (waiting or skipped) and not each.closed:
                    with st.expander("Pass items on", type="compact"):
                        _pass_on(ctx, each, waiting, skipped)
                with st.expander("Rate in Excel", type="compact"):
                    exchange_workbook(ctx, each, waiting)


def _pass_on(ctx: Context, round_: Round, waiting: list[str], skipped: int) -> None:
    sources: dict[str, str | None] = {"Everyone’s skipped items": None} if skipped else {}
    sources |= {f"What {name} has not finished": name for name in waiting}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        source = st.selectbox("Which", list(sources), key=f"pass-from-{round_.id}")
        names = st.multiselect(
            "To",
            [person.name for person in people.reviewers(ctx)],
            key=f"pass-to-{round_.id}",
            placeholder="The round’s other reviewers",
            accept_new_options=True,
        )
        pressed = st.button("Pass them on", key=f"pass-{round_.id}")
    if pressed:
        with attempt():
            to = [people.add_reviewer(ctx, name).id for name in names]
            announce(str(reassignment.reassign(ctx, round_.id, sources[source], to)))
            st.rerun()
