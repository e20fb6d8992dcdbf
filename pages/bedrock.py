from reviewkit.domain.permissions import Permission
from reviewkit.ui.bedrock.attach import attach_job
from reviewkit.ui.bedrock.jobs import show_jobs
from reviewkit.ui.bedrock.metric import author_metric
from reviewkit.ui.bedrock.new import new_job
from reviewkit.ui.session import context
from reviewkit.ui.widgets import heading, switch

ctx = context()
heading("Bedrock jobs", "Run your rubric in Amazon Bedrock, and bring the scores back to the right items.")
views = {"Jobs": show_jobs, "New job": new_job, "Custom metric": author_metric, "Attach a job": attach_job}
if not ctx.may(Permission.EDIT):
    del views["New job"], views["Attach a job"]
views[switch(list(views))](ctx)
