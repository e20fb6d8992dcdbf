"""Drafting, publishing and reading rubrics."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import Literal

from sqlalchemy import ColumnElement, Connection, delete, select, update

from reviewkit.db import tables as t
from reviewkit.db.tables.base import now
from reviewkit.domain.errors import Conflict, NotFound, ReviewkitError
from reviewkit.domain.permissions import Permission
from reviewkit.domain.rubric import MODES, Criterion, Mode, Rubric
from reviewkit.domain.templates import STARTER
from reviewkit.services.context import Context, add, audit, fetch, needs

Change = Literal["new", "kept", "reworded", "restructured"]


@dataclass(frozen=True)
class PublishedCriterion:
    id: int
    criterion: Criterion
    measure_id: str
    wording: int


@dataclass(frozen=True)
class RubricVersion:
    id: int
    number: int
    rubric: Rubric
    edit: int
    author_id: int
    published_at: datetime | None
    criteria: tuple[PublishedCriterion, ...]
    """Empty in a draft."""

    @property
    def label(self) -> str:
        return f"{self.rubric.name} v{self.number}" + ("" if self.published_at else " (draft)")

    def criteria_for(self, mode: Mode) -> tuple[PublishedCriterion, ...]:
        return tuple(each for each in self.criteria if each.criterion.mode == mode)


@needs(Permission.READ)
def list_versions(ctx: Context) -> list[RubricVersion]:
    """Every version of every rubric, drafts included, newest first."""
    with ctx.db.read() as conn:
        return load_versions(conn)


@needs(Permission.READ)
def find(ctx: Context, name: str, number: int | None = None) -> RubricVersion:
    """That version of the rubric, or by default the newest published one."""
    versions = list_versions(ctx)
    for version in versions:
        if version.rubric.name == name and (version.number == number if number else version.published_at):
            return version
    known = ", ".join(version.label for version in versions) or "none yet"
    wanted = f"version {number}" if number else "published version"
    raise NotFound(f"There is no {wanted} of a rubric called “{name}”. Rubrics: {known}.")


@needs(Permission.EDIT)
def save_draft(ctx: Context, rubric: Rubric, *, based_on: RubricVersion | None = None) -> RubricVersion:
    """Store the rubric's draft. `based_on` is what the editor last saw; None starts a new rubric."""
    with ctx.db.write() as conn:
        latest = latest_version(conn, rubric.name, lock=True)
        if latest and not based_on:
            raise Conflict(
                f"A rubric called “{rubric.name}” already exists. Edit it, or choose another name."
            )
        if _state(latest) != _state(based_on):
            raise Conflict("Someone changed this rubric while you were editing. Look at their change first.")
        return load_version(conn, write_draft(conn, ctx, rubric, latest))


@needs(Permission.EDIT)
def discard_draft(ctx: Context, draft: RubricVersion) -> None:
    with ctx.db.write() as conn:
        _check_unchanged(conn, draft)
        conn.execute(delete(t.rubric_version).filter_by(id=draft.id))
        audit(conn, ctx, "rubric.discard", draft.label)


@needs(Permission.EDIT)
def publish(ctx: Context, draft: RubricVersion, clarified: Collection[str] = ()) -> RubricVersion:
    """Freeze the draft. A reworded criterion keeps its people's ratings only if named in `clarified`."""
    with ctx.db.write() as conn:
        _check_unchanged(conn, draft)
        return freeze(conn, ctx, draft.id, clarified)


@needs(Permission.EDIT)
def starter(ctx: Context) -> RubricVersion:
    """The ready-made rubric, which is published on first use."""
    with ctx.db.write() as conn:
        return ensure_published(conn, ctx, STARTER)


def changes(rubric: Rubric, earlier: Rubric | None) -> dict[str, Change]:
    """How each criterion differs from its namesake in the earlier version."""
    before = {criterion.name: criterion for criterion in earlier.criteria} if earlier else {}

    def change(new: Criterion, old: Criterion | None) -> Change:
        if old is None:
            return "new"
        if new.structure != old.structure:
            return "restructured"
        return "kept" if new.wording == old.wording else "reworded"

    return {criterion.name: change(criterion, before.get(criterion.name)) for criterion in rubric.criteria}


def load_versions(conn: Connection, *conditions: ColumnElement[bool]) -> list[RubricVersion]:
    rows = conn.execute(
        select(t.rubric_version).where(*conditions).order_by(t.rubric_version.c.id.desc())
    ).all()
    criteria = select(t.criterion).join(t.rubric_version).where(*conditions)
    published = {(row.rubric_version_id, row.position): row for row in conn.execute(criteria)}
    versions = []
    for row in rows:
        rubric = Rubric.model_validate(row.definition)
        frozen = tuple(
            PublishedCriterion(stored.id, criterion, stored.measure_id, stored.wording)
            for position, criterion in enumerate(rubric.criteria)
            if (stored := published.get((row.id, position)))
        )
        versions.append(
            RubricVersion(row.id, row.number, rubric, row.edit, row.author_id, row.published_at, frozen)
        )
    return versions


def load_version(conn: Connection, version_id: int) -> RubricVersion:
    if found := load_versions(conn, t.rubric_version.c.id == version_id):
        return found[0]
    raise NotFound("That rubric version does not exist. It may have been discarded.")


def usable_criteria(conn: Connection, version_id: int, mode: Mode) -> tuple[PublishedCriterion, ...]:
    """The criteria on which a round or a run of this mode would rate. There is at least one."""
    version = load_version(conn, version_id)
    if not version.published_at:
        raise ReviewkitError(f"Publish {version.label} first, so that ratings point at fixed wording.")
    if criteria := version.criteria_for(mode):
        return criteria
    raise ReviewkitError(f"{version.label} has no criterion for {MODES[mode]}.")


def latest_version(conn: Connection, name: str, *, lock: bool = False) -> RubricVersion | None:
    if lock:
        conn.execute(
            select(t.rubric_version.c.id)
            .where(t.rubric_version.c.name == name)
            .with_for_update(key_share=True)
        )
    return next(iter(load_versions(conn, t.rubric_version.c.name == name)), None)


def ensure_published(conn: Connection, ctx: Context, rubric: Rubric) -> RubricVersion:
    """A published version with exactly this content.

    If people have edited its namesake, it takes a new name.
    """
    for attempt in count(1):
        named = rubric.changed(name=rubric.name if attempt == 1 else f"{rubric.name} ({attempt})")
        versions = load_versions(conn, t.rubric_version.c.name == named.name)
        if not versions:
            break
        if same := [version for version in versions if version.published_at and version.rubric == named]:
            return same[0]
    return freeze(conn, ctx, write_draft(conn, ctx, named, None))


def write_draft(conn: Connection, ctx: Context, rubric: Rubric, latest: RubricVersion | None) -> int:
    values = {"definition": rubric.model_dump(mode="json"), "author_id": ctx.person_id}
    audit(conn, ctx, "rubric.edit", rubric.name)
    if latest is None or latest.published_at:
        return add(
            conn, t.rubric_version, name=rubric.name, number=latest.number + 1 if latest else 1, **values
        )
    conn.execute(update(t.rubric_version).filter_by(id=latest.id).values(edit=latest.edit + 1, **values))
    return latest.id


def freeze(conn: Connection, ctx: Context, version_id: int, clarified: Collection[str] = ()) -> RubricVersion:
    draft = load_version(conn, version_id)
    if not draft.rubric.criteria:
        raise ReviewkitError("Add a criterion before you publish.")
    earlier = load_versions(
        conn, t.rubric_version.c.name == draft.rubric.name, t.rubric_version.c.id < version_id
    )
    before = {each.criterion.name: each for each in earlier[0].criteria} if earlier else {}
    changed = changes(draft.rubric, earlier[0].rubric if earlier else None)
    if wrong := [name for name in clarified if changed.get(name) not in ("reworded", "kept")]:
        raise ReviewkitError(
            f"“{wrong[0]}” cannot be a clarification: that needs an earlier criterion of the same name, "
            "with the same levels and evidence."
        )
    for position, (name, change) in enumerate(changed.items()):
        if change == "kept" or name in clarified:
            # With other needs a judge scores other items, so it too must be measured again.
            again = (
                change == "reworded" or before[name].criterion.needs != draft.rubric.criteria[position].needs
            )
            measure_id, wording = before[name].measure_id, before[name].wording + again
        else:
            measure_id, wording = uuid.uuid4().hex, 1
        add(
            conn,
            t.criterion,
            rubric_version_id=version_id,
            position=position,
            measure_id=measure_id,
            wording=wording,
        )
    conn.execute(update(t.rubric_version).filter_by(id=version_id).values(published_at=now()))
    version = load_version(conn, version_id)
    audit(conn, ctx, "rubric.publish", version.label, clarified=sorted(clarified))
    return version


def _check_unchanged(conn: Connection, draft: RubricVersion) -> None:
    stored = fetch(conn, t.rubric_version, draft.id, lock=True)
    if stored.published_at:
        raise Conflict("That version is already published, and cannot change.")
    if stored.edit != draft.edit:
        raise Conflict("Someone changed this draft since you read it. Look at their change first.")


def _state(version: RubricVersion | None) -> tuple[int, int, bool] | None:
    return (version.id, version.edit, bool(version.published_at)) if version else None
