"""Which questions went into writing a judge's prompt, and so say nothing of how good the prompt is."""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.domain.ratings import WORKED_EXAMPLE
from reviewkit.services.catalogue import among, load_catalogue
from reviewkit.services.context import Context, audit
from reviewkit.services.judges import load_judges

_ACTION = "judge.revise"


def record_seen(conn: Connection, ctx: Context, judge: str, prompt: str, subject_ids: Sequence[int]) -> None:
    """Kept under the prompt's digest, so that it holds however the prompt comes to be saved."""
    audit(conn, ctx, _ACTION, judge, prompt=_digest(prompt), subjects=list(subject_ids))


def without_seen(conn: Connection, dataset_id: int, ratings: pd.DataFrame) -> pd.DataFrame:
    """The ratings table, with a judge's scores skipped on the questions that went into its prompt."""
    ratings, catalogue = ratings.copy(deep=False), load_catalogue(conn, dataset_id)
    for version_id, subjects in _load_seen(conn).items():
        own = (ratings["kind"] == "judge") & (ratings["source_id"] == version_id)
        seen = own & among(ratings["group"], catalogue.groups(list(subjects)).dropna())
        ratings.loc[seen, ["outcome", "value", "reason"]] = "skipped", np.nan, WORKED_EXAMPLE
    return ratings


def _load_seen(conn: Connection) -> dict[int, set[int]]:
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
