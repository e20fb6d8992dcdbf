"""Following a dataset's rounds."""

import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.services import rounds, rubrics
from reviewkit.services.context import Context
from reviewkit.services.rounds import Round
from reviewkit.ui.rounds.workbook import exchange_workbook
from reviewkit.ui.widgets import page_of, plain, table


def show_rounds(ctx: Context, found: list[Round]) -> None:
    labels = {version.id: version.label for version in rubrics.list_versions(ctx)}
    for each in page_of(found, "rounds"):
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.subheader(plain(each.name), anchor=False)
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
            table(progress.rename(columns=str.capitalize), f"progress-{each.name}")
            if each.origin == "app" and ctx.may(Permission.EDIT):
                with st.expander("Rate in Excel", type="compact"):
                    exchange_workbook(ctx, each, progress.query("done < assigned")["reviewer"].tolist())
