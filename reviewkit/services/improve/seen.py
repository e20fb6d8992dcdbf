"""Which questions went into writing a judge's prompt, and so say nothing of how good the prompt is."""

from collections.abc import Sequence
from hashlib import sha256

from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.services.context import Context, audit
from reviewkit.services.judges import load_judges

_ACTION = "judge.revise"


def record_seen(conn: Connection, ctx: Context, judge: str, prompt: str, subject_ids: Sequence[int]) -> None:
    """Kept under the prompt's digest, so that it holds however the prompt comes to be saved."""
    audit(conn, ctx, _ACTION, judge, prompt=_digest(prompt), subjects=list(subject_ids))


def load_seen(conn: Connection) -> dict[int, set[int]]:
    """By judge version id, the subjects behind its prompt or behind that of an earlier version of the
    judge."""
    behind: dict[str, set[int]] = {}
    for details in conn.scalars(select(t.audit_event.c.details).filter_by(action=_ACTION)):
        behind.setdefault(details["prompt"], set()).update(details["subjects"])
    seen, so_far = {}, dict[str, set[int]]()
    for version in reversed(load_judges(conn)) if behind else ():
        prompts = (version.spec.prompt, version.spec.pair_prompt) if version.spec else ()
        own = (behind.get(_digest(prompt), ()) for prompt in prompts)
        seen[version.id] = so_far[version.name] = so_far.get(version.name, set()).union(*own)
    return {version_id: subjects for version_id, subjects in seen.items() if subjects}


def _digest(prompt: str) -> str:
    return sha256(" ".join(prompt.split()).encode()).hexdigest()
