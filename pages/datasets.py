from reviewkit.domain.permissions import Permission
from reviewkit.services import datasets
from reviewkit.ui.datasets.browse import browse
from reviewkit.ui.datasets.holding import held_upload
from reviewkit.ui.datasets.manage import manage
from reviewkit.ui.datasets.upload import upload
from reviewkit.ui.pickers import pick_dataset
from reviewkit.ui.session import context
from reviewkit.ui.widgets import heading, switch

ctx = context()
heading("Datasets", "Questions, your systems’ answers, and any ratings that they already have.")

views = ["Browse", "Export"]
if ctx.may(Permission.EDIT):
    views = ["Browse", "Import", "Export"] if datasets.list_datasets(ctx) else ["Import"]

view = switch(views) if len(views) > 1 else views[0]
if view == "Import":
    upload(ctx)
else:
    held_upload.clear()
    if view == "Browse":
        browse(ctx)
    else:
        manage(ctx, pick_dataset(ctx))
