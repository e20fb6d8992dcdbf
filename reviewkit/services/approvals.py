"""A lead submits a rubric version, and an owner approves it or asks for changes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import ColumnElement, Connection, select

from reviewkit.db import tables as t
from reviewkit.domain.errors import Conflict, Forbidden, ReviewkitError
from reviewkit.domain.figures import Figure
from reviewkit.domain.permissions import Permission
from reviewkit.services.context import Context, add, audit, fetch, is_team, needs
from reviewkit.services.rubric_review import Consistency, Difference, differences, load_consistency
from reviewkit.services.rubrics import RubricVersion, load_version, load_versions

Action = Literal["submitted", "approved", "changes_requested"]
MAX_COMMENT = 5_000
_STATUS = {
    None: "Not submitted",
    "submitted": "Waiting for an owner",
    "approved": "Approved",
    "changes_requested": "Changes requested",
}


@dataclass(frozen=True)
class Step:
    action: Action
    person: str
    at: datetime
    comment: str
    self_approved: bool
    agreement: tuple[Consistency, ...]
    """How well the experts agreed when an owner decided."""

    def __str__(self) -> str:
        did = "Self-approved" if self.self_approved else self.action.replace("_", " ").capitalize()
        return f"{did} by {self.person} on {self.at:%d %b %Y}" + (
            f": “{self.comment}”" if self.comment else "."
        )


@dataclass(frozen=True)
class Approval:
    """A version's record, oldest step first."""

    steps: tuple[Step, ...]
    team: bool

    @property
    def action(self) -> Action | None:
        return self.steps[-1].action if self.steps else None

    @property
    def approved(self) -> bool:
        """In a team, an approval that its author gave while working alone does not count."""
        return self.action == "approved" and not (self.team and self.steps[-1].self_approved)

    @property
    def status(self) -> str:
        return "Self-approved" if self.steps and self.steps[-1].self_approved else _STATUS[self.action]


@dataclass(frozen=True)
class Review:
    approval: Approval
    earlier: RubricVersion | None
    """The last approved version before it or, with none, the one just before."""
    differences: list[Difference]
    agreement: list[Consistency]
    own: bool
    """This person wrote, edited or submitted it."""


@needs(Permission.READ)
def records(ctx: Context) -> dict[int, Approval]:
    """By the id of each published version."""
    with ctx.db.read() as conn:
        return _load_approvals(conn, t.rubric_version.c.published_at.is_not(None))


@needs(Permission.READ)
def review(ctx: Context, version_id: int) -> Review:
    with ctx.db.read() as conn:
        version = _published(conn, version_id)
        approved, previous = _predecessors(conn, version)
        earlier = approved or previous
        return Review(
            load_approval(conn, version_id),
            earlier,
            differences(version, earlier) if earlier else [],
            load_consistency(conn, version),
            own=ctx.person_id in _authors(conn, version),
        )


@needs(Permission.EDIT)
def submit(ctx: Context, version_id: int, comment: str = "") -> None:
    with ctx.db.write() as conn:
        fetch(conn, t.rubric_version, version_id, lock=True)
        version, approval = _published(conn, version_id), load_approval(conn, version_id)
        if approval.approved or approval.action == "submitted":
            raise Conflict(f"{version.label} is already {approval.status.lower()}.")
        _record(conn, ctx, version, "submitted", comment)


@needs(Permission.APPROVE)
def decide(ctx: Context, version_id: int, *, approve: bool, comment: str = "") -> None:
    """Asking for changes to an approved version withdraws its approval."""
    if not approve and not comment.strip():
        raise ReviewkitError("Say in the comment what should change.")
    with ctx.db.read() as conn:
        version = _published(conn, version_id)
        agreement = load_consistency(conn, version)
    with ctx.db.write() as conn:
        fetch(conn, t.rubric_version, version_id, lock=True)
        approval, own = load_approval(conn, version_id), ctx.person_id in _authors(conn, version)
        if approval.team and not approval.steps:
            raise ReviewkitError(f"A lead must first submit {version.label}, on the Rubrics page.")
        if approve and approval.approved:
            raise Conflict(f"{version.label} is already approved.")
        if approve and own and approval.team:
            raise Forbidden(
                f"You wrote, edited or submitted {version.label}, so another owner must approve it."
            )
        action: Action = "approved" if approve else "changes_requested"
        _record(conn, ctx, version, action, comment, agreement, self_approved=approve and own)


def load_approval(conn: Connection, version_id: int) -> Approval:
    """Who submitted and decided on this version, when, and with what evidence."""
    fetch(conn, t.rubric_version, version_id)
    return _load_approvals(conn, t.rubric_version.c.id == version_id)[version_id]


def require_approved(conn: Connection, rubric_version_ids: Iterable[int | None], *, trial: bool) -> None:
    """In a team, refuse a job on an unapproved rubric, or on none (None), unless it is a trial."""
    if trial or not is_team(conn):
        return
    for version_id in dict.fromkeys(rubric_version_ids):
        if version_id is None:
            raise Forbidden(
                "One of this job's metrics belongs to no rubric, so no owner has approved it. "
                "Use a criterion of an approved rubric, or mark the job as a trial."
            )
        if not (approval := load_approval(conn, version_id)).approved:
            raise Forbidden(
                f"{load_version(conn, version_id).label} needs an owner's approval "
                f"({approval.status.lower()}). "
                "A lead submits it on the Rubrics page, and an owner approves it under Sign-off. "
                "Or mark the job as a trial."
            )


def _load_approvals(conn: Connection, condition: ColumnElement[bool]) -> dict[int, Approval]:
    steps: dict[int, list[Step]] = {
        each: [] for each in conn.scalars(select(t.rubric_version.c.id).where(condition))
    }
    query = select(t.rubric_step, t.person.c.name).join_from(t.rubric_step, t.person)
    for row in conn.execute(
        query.where(t.rubric_step.c.rubric_version_id.in_(steps)).order_by(t.rubric_step.c.id)
    ):
        seen = tuple(Consistency(**each | {"alpha": Figure(**each["alpha"])}) for each in row.agreement)
        steps[row.rubric_version_id].append(
            Step(row.action, row.name, row.created_at, row.comment, row.self_approved, seen)
        )
    team = is_team(conn)
    return {version_id: Approval(tuple(found), team) for version_id, found in steps.items()}


def _record(
    conn: Connection,
    ctx: Context,
    version: RubricVersion,
    action: Action,
    comment: str,
    agreement: Sequence[Consistency] = (),
    *,
    self_approved: bool = False,
) -> None:
    if len(comment) > MAX_COMMENT:
        raise ReviewkitError(f"Keep the comment to {MAX_COMMENT:,} characters.")
    said = {"comment": comment.replace("\0", "").strip(), "self_approved": self_approved}
    add(
        conn,
        t.rubric_step,
        rubric_version_id=version.id,
        person_id=ctx.person_id,
        action=action,
        agreement=agreement,
        **said,
    )
    audit(conn, ctx, f"rubric.{action}", version.label, **said)


def _published(conn: Connection, version_id: int) -> RubricVersion:
    version = load_version(conn, version_id)
    if not version.published_at:
        raise ReviewkitError(f"Publish {version.label} first, so that the approval is of fixed wording.")
    return version


def _predecessors(
    conn: Connection, version: RubricVersion
) -> tuple[RubricVersion | None, RubricVersion | None]:
    """The last approved version before this one, and the one just before it."""
    namesakes = t.rubric_version.c.name == version.rubric.name
    earlier = load_versions(conn, namesakes, t.rubric_version.c.number < version.number)
    approvals = _load_approvals(conn, namesakes)
    return next((each for each in earlier if approvals[each.id].approved), None), next(iter(earlier), None)


def _authors(conn: Connection, version: RubricVersion) -> set[int]:
    """Whoever submitted it, or had a hand in its wording since an owner last approved the rubric."""
    event = t.audit_event.c
    edits = select(event.person_id).filter_by(action="rubric.edit", target=version.rubric.name)
    edits = edits.where(event.created_at <= version.published_at)
    if approved := _predecessors(conn, version)[0]:
        edits = edits.where(event.created_at > approved.published_at)
    submitters = select(t.rubric_step.c.person_id).filter_by(rubric_version_id=version.id, action="submitted")
    return {version.author_id, *conn.scalars(edits), *conn.scalars(submitters)}
