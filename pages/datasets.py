import streamlit as st

from reviewkit.domain.permissions import Permission
from reviewkit.services import datasets
from reviewkit.ui.datasets.browse import browse
from reviewkit.ui.datasets.manage import manage
from reviewkit.ui.datasets.upload import upload
from reviewkit.ui.pickers import pick_dataset
from reviewkit.ui.session import context
from reviewkit.ui.widgets import heading, switch

ctx = context()
heading("Datasets", "Questions, your systems’ answers, and any ratings that they already have.")

views = ["Browse", "Export"] if datasets.list_datasets(ctx) else []
if ctx.may(Permission.EDIT):
    views.insert(1, "Import")
if not views:
    st.info("Nothing is here yet. A lead starts by importing answers.")
    st.stop()

view = switch(views) if len(views) > 1 else views[0]
if view == "Import":
    upload(ctx)
elif view == "Browse":
    browse(ctx)
else:
    with st.container(width=420):
        dataset = pick_dataset(ctx)
    manage(ctx, dataset)
