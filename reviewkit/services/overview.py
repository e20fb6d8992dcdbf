"""Where the work on a dataset stands."""

from dataclasses import dataclass, field

from reviewkit.domain.permissions import Permission
from reviewkit.formats.cells import count
from reviewkit.reports.gate import DECISIONS, approval_finding
from reviewkit.services import approvals, datasets, rounds, rubrics
from reviewkit.services.context import Context, needs
from reviewkit.services.rounds import Round
from reviewkit.services.signoff import approvals as judge_approvals
from reviewkit.services.signoff import evaluations

_LISTED = 3


@dataclass(frozen=True)
class Step:
    title: str
    done: bool
    status: str
    page: str
    action: str
    selection: dict[str, str] = field(default_factory=dict)
    """What the page opens on, besides the dataset."""
    for_owner: bool = False
    """It waits for an owner's signature and nothing else."""


@needs(Permission.READ)
def steps(ctx: Context, dataset_id: int) -> list[Step]:
    """The calibration loop in order."""
    held, found = datasets.contents(ctx, dataset_id), rounds.list_rounds(ctx, dataset_id)
    waiting = sum(each.assigned - each.done for each in found if not each.closed)
    decision, leads = _judge_approval(ctx, dataset_id), ctx.may(Permission.EDIT)
    return [
        Step(
            "Answers",
            held.answers > 0,
            f"{count(held.answers, 'answer')} to {count(held.items, 'question')}, "
            f"from {count(len(held.systems), 'system')}.",
            "datasets",
            "Browse the answers" if held.answers else "Import answers",
            {} if held.answers else {"view": "Import"},
        ),
        Step(
            "Experts",
            held.human_ratings > 0,
            count(held.human_ratings, "rating")
            + f", and {count(waiting, 'item')} waiting" * bool(waiting)
            + "."
            if found
            else "No expert has rated these answers yet.",
            "rounds",
            "Follow the rounds" if found or not leads else "Start a round",
        ),
        Step(
            "Judge",
            held.judge_ratings > 0,
            f"{count(held.judge_ratings, 'score')}."
            if held.judge_ratings
            else "No judge has scored these answers yet.",
            "judges",
            "Run a judge" if leads else "See the judges",
        ),
        Step(
            "Agreement",
            bool(decision.selection),  # whoever evaluates a judge has moved on from here
            "How closely each judge follows the experts, and where it differs.",
            "agreement",
            "See the agreement",
        ),
        decision,
        _rubric_approval(ctx, found),
    ]


def _judge_approval(ctx: Context, dataset_id: int) -> Step:
    title, history = "Judge approval", evaluations.history(ctx, dataset_id)
    if not history:
        return Step(
            title, False, "No judge has been evaluated on a sealed sample.", "signoff", "Decide on a judge"
        )
    given = judge_approvals.list_approvals(ctx, dataset_id)
    # Only each criterion's newest evaluation is news, and only until someone signs it.
    newest = {each.measure_id: each for each in history}
    signed = {each.evaluation.id for each in given}
    unsigned = [each for each in newest.values() if each.id not in signed]
    trusted = [each for each in unsigned if each.result.decision == "trusted"]
    standing = [each for each in given if not each.out_of_date]
    covered = {each.evaluation.measure_id for each in standing}
    lapsed = {each.evaluation.measure_id: each for each in reversed(given)}
    lines = [approval_finding(each) for measure_id, each in lapsed.items() if measure_id not in covered]
    lines += map(approval_finding, standing)
    for each in unsigned:
        found = DECISIONS[each.result.decision].lower()
        lines.append(f"Not approved yet: {each.judge} on {each.criterion}. Its last evaluation said {found}.")
    shown = (trusted or [each.evaluation for each in given] or unsigned)[0]
    return Step(
        title,
        bool(standing) and not trusted,
        "\n".join(lines[:_LISTED] + [f"And {len(lines) - _LISTED} more."] * (len(lines) > _LISTED)),
        "signoff",
        "Review the evidence",
        {"criterion": shown.criterion, "judge": shown.judge},
        for_owner=bool(trusted),
    )


def _rubric_approval(ctx: Context, found: list[Round]) -> Step:
    """Of any version that waits for an owner, or else the newest of the last round's rubric."""
    title, records = "Rubric approval", approvals.records(ctx)
    published = [version for version in rubrics.list_versions(ctx) if version.id in records]
    submitted = [version for version in published if records[version.id].action == "submitted"]
    used = {
        version.rubric.name for version in published if found and version.id == found[0].rubric_version_id
    }
    versions = submitted or [version for version in published if version.rubric.name in used]
    if not versions:
        return Step(
            title, False, "No round has used a rubric on these answers yet.", "rubrics", "Go to the rubrics"
        )
    version, record = versions[0], records[versions[0].id]
    status = f"{version.label}: {record.status.lower()}."
    if submitted or record.approved or ctx.may(Permission.APPROVE):
        selection = {"view": "Rubric", "review": version.label}
        return Step(
            title, record.approved, status, "signoff", "Review the rubric", selection, bool(submitted)
        )
    return Step(title, False, status, "rubrics", "Open the rubric", {"rubric": version.rubric.name})
