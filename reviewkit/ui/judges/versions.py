"""Every version of every judge, and the prompts of one."""

import pandas as pd
import streamlit as st

from reviewkit.services import judges
from reviewkit.services.context import Context
from reviewkit.ui.widgets import choose, table


def versions_view(ctx: Context) -> None:
    versions = judges.list_versions(ctx)
    listing = pd.DataFrame([version.summary for version in versions]).dropna(axis=1, how="all")
    table(listing.rename(columns=lambda name: name.replace("_", " ").capitalize()), "judges")
    st.caption(
        "Imported judges and those of Bedrock jobs ran elsewhere, so they cannot be edited or run here."
    )
    if written := {v.label: v.spec for v in versions if v.spec and v.kind != "baseline"}:
        spec = choose("Read the prompts of", written, "edit", width=420)
        prompts = {"For single answers": spec.prompt, "For pairs": spec.pair_prompt}
        for (title, prompt), column in zip(prompts.items(), st.columns(2), strict=True):
            column.caption(title)
            column.code(prompt, language=None, wrap_lines=True)
