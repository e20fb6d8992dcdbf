from reviewkit.ui.pickers import pick_dataset
from reviewkit.ui.results.comparing import compare_view, faults_view
from reviewkit.ui.results.corrected import corrected_view
from reviewkit.ui.results.scores import scores_view, trend_view
from reviewkit.ui.session import context
from reviewkit.ui.widgets import heading, switch

VIEWS = {
    "Scores": scores_view,
    "Trend": trend_view,
    "Compare": compare_view,
    "Faults": faults_view,
    "Corrected score": corrected_view,
}

ctx = context()
heading("Results", "What the judges make of your systems’ answers.")
view = switch(list(VIEWS))
VIEWS[view](ctx, pick_dataset(ctx))
