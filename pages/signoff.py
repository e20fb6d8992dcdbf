from reviewkit.ui.session import context
from reviewkit.ui.widgets import heading, switch

ctx = context()
heading(
    "Sign-off", "Decide on the evidence whether a judge may stand in for your experts, or approve a rubric."
)
if switch(["Judge", "Rubric"]) == "Rubric":
    from reviewkit.ui.approval import rubric_approval

    rubric_approval(ctx)
else:
    from reviewkit.ui.signoff.path import judge_signoff

    judge_signoff(ctx)
