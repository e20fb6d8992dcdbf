"""Which questions went into a judge's prompt, and so say nothing of how good the prompt is."""

from collections.abc import Sequence
from hashlib import sha256

from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.db.bulk import AnyRow, insert_rows
from reviewkit.services.memory import once_per_read


def record_seen(conn: Connection, prompt: str, subject_ids: Sequence[int]) -> None:
    """Kept under the prompt's digest, so that it holds however the prompt comes to be saved."""
    rows = ((_digest(prompt), subject_id) for subject_id in subject_ids)
    insert_rows(conn, t.prompt_source, ("prompt_digest", "subject_id"), rows)


def load_seen(conn: Connection, measure_id: str) -> dict[int, set[int]]:
    """By judge version id: its worked examples, and the subjects behind its own or an earlier prompt."""
    behind, versions = _sources(conn)
    seen: dict[int, set[int]] = {}
    so_far: dict[str, set[int]] = {}
    for version_id, name, definition in versions:
        prompts = (_digest(definition.get(field, "")) for field in ("prompt", "pair_prompt"))
        so_far.setdefault(name, set()).update(*(behind.get(digest, ()) for digest in prompts))
        examples = {x["subject_id"] for x in definition.get("examples", ()) if x["measure_id"] == measure_id}
        seen[version_id] = so_far[name] | examples
    return {version_id: subjects for version_id, subjects in seen.items() if subjects}


@once_per_read
def _sources(conn: Connection) -> tuple[dict[str, set[int]], Sequence[AnyRow]]:
    behind: dict[str, set[int]] = {}
    for digest, subject_id in conn.execute(select(*t.prompt_source.c["prompt_digest", "subject_id"])):
        behind.setdefault(digest, set()).add(subject_id)
    versions = select(*t.judge_version.c["id", "name", "definition"]).order_by(t.judge_version.c.id)
    return behind, conn.execute(versions).all()


def _digest(prompt: str) -> str:
    return sha256(" ".join(prompt.split()).encode()).hexdigest()
