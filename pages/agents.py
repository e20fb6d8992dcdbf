from reviewkit.domain.permissions import Permission
from reviewkit.ui.agents.evaluators import show_evaluators
from reviewkit.ui.agents.score import score_on_demand
from reviewkit.ui.agents.traces import import_traces, show_conversations
from reviewkit.ui.agents.traffic import compare_windows, score_online
from reviewkit.ui.agents.trajectories import show_trajectories
from reviewkit.ui.session import context
from reviewkit.ui.widgets import heading, switch

ctx = context()
heading(
    "Agents", "Read what your agent did, check its tool calls, and put AgentCore’s evaluators to the test."
)
views = {
    "Conversations": show_conversations,
    "Expected tools": show_trajectories,
    "Import": import_traces,
    "Evaluators": show_evaluators,
    "Score": score_on_demand,
    "Batches": compare_windows,
    "Online": score_online,
}
if not ctx.may(Permission.EDIT):
    views = {name: views[name] for name in ("Conversations", "Expected tools", "Batches")}
views[switch(list(views))](ctx)
