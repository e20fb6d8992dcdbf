from reviewkit.domain.permissions import Permission
from reviewkit.ui.bedrock.metric import author_metric
from reviewkit.ui.judges.run import run_view
from reviewkit.ui.judges.versions import versions_view
from reviewkit.ui.judges.write import write_view
from reviewkit.ui.session import context
from reviewkit.ui.widgets import heading, switch

ctx = context()
heading("Judges", "Write a judge, try it on one item, then run it on what your experts rate.")
views = {"Run": run_view, "Write": write_view, "Versions": versions_view, "Custom metric": author_metric}
if not ctx.may(Permission.EDIT):
    del views["Write"]
views[switch(list(views))](ctx)
