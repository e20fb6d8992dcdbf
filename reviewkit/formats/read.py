"""The one import path: files in, a batch of items, ratings and verdicts out."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from reviewkit.domain.errors import BadFile, Problem
from reviewkit.domain.ratings import RATING_COLUMNS, VERDICT_COLUMNS
from reviewkit.domain.scale import Scale
from reviewkit.formats.batch import EVERY_METRIC, ROLES, Batch, File, ReadOptions, Source
from reviewkit.formats.cells import count, fold, listing, quoted, text_of
from reviewkit.formats.containers import load
from reviewkit.formats.findings import Findings
from reviewkit.formats.item_rows import read_items, with_keys
from reviewkit.formats.rating_rows import no_rows, rating_rows
from reviewkit.formats.ratings_table import groups_of, latest, tidy, with_groups, with_subjects
from reviewkit.formats.roles import Roles, assign_roles, recognised, role_named
from reviewkit.formats.scores import score_ratings
from reviewkit.formats.shelf import Shelf
from reviewkit.formats.tables import Table
from reviewkit.formats.tools import adapt
from reviewkit.formats.traces import Traces
from reviewkit.formats.verdicts import score_verdicts

_DEFAULTS = ReadOptions()


def read(files: Sequence[File], options: ReadOptions = _DEFAULTS) -> Batch:
    """Read the files as one batch. Their faults are returned in `problems`, never raised."""
    findings = Findings()
    shelf = Shelf(findings)
    traces = Traces(shelf)
    sources, parts = [], []
    for file in files:
        try:
            table = load(file, options, partial(recognised, options=options))
            if trace := traces.take(table):
                sources.append(trace)
                continue
            table = adapt(table)
        except BadFile as error:
            findings.add(*error.problems)
            continue
        findings.notes += [f"{file.name}: {note}" for note in table.notes]
        roles = assign_roles(table, options, findings)
        table = with_keys(table, roles)
        parts.append(rating_rows(table, roles, read_items(table, roles, shelf), options, findings))
        sources.append(_source(table, roles))
    traces.shelve()
    items = shelf.finish()
    rows, guessed = tidy(pd.concat(parts or [no_rows()], ignore_index=True), options, findings)
    ratings, scales = score_ratings(with_subjects(rows[~rows["pair"]], items, findings), options, findings)
    verdicts, preferences = score_verdicts(rows[rows["pair"]], items, options, findings)
    for metric in scales.keys() & preferences.keys():
        findings.add(Problem(f"{quoted(metric)} rates both single answers and pairs. Rename one of the two."))
    groups = groups_of(items) if len(rows) else {}
    ratings, verdicts = (with_groups(latest(frame, findings), groups) for frame in (ratings, verdicts))
    if items and len(alone := set(ratings["item_id"].unique().tolist()) - {item.id for item in items}):
        findings.notes.append(
            f"The files have no text for {count(len(alone), 'rated item')}: {listing(sorted(alone), 5)}."
        )
    for role in options.columns.values():
        if not role_named(role):
            findings.add(Problem(f"{quoted(role)} is not a role. Choose from {', '.join(ROLES)}."))
    if not findings.problems:
        _check_options(options, sources, scales, findings)
        if not (items or len(ratings) or len(verdicts)):
            findings.add(Problem("There are no items or ratings to read.", files[0].name if files else None))
    return Batch(
        format=" + ".join(dict.fromkeys(source.format for source in sources)) or "unknown",
        items=items,
        ratings=ratings[list(RATING_COLUMNS)].reset_index(drop=True),
        verdicts=verdicts[list(VERDICT_COLUMNS)].reset_index(drop=True),
        scales=scales | preferences,
        notes=findings.notes,
        problems=findings.problems,
        sources=sources,
        guessed_kinds=guessed,
    )


def _source(table: Table, roles: Roles) -> Source:
    top = table.cells.head(50)
    examples = {c: next(filter(None, map(text_of, top[c].tolist())), "")[:200] for c in roles}
    return Source(
        table.file, table.format, dict(roles), examples, len(table.cells), table.sheets, table.sheet
    )


def _check_options(
    options: ReadOptions, sources: list[Source], scales: dict[str, Scale], findings: Findings
) -> None:
    """An option that had no effect was probably mistyped."""
    columns = [column for source in sources for column in source.columns]
    for name in options.columns:
        if fold(name) not in map(fold, columns):
            findings.add(Problem(f"There is no column {quoted(name)}. The columns are {listing(columns)}."))
    for metric in options.cutoffs:
        if metric != EVERY_METRIC and fold(metric) not in map(fold, scales):
            findings.add(Problem(f"There are cut-offs for {quoted(metric)}, but no scores for it."))
    if options.pass_from is not None and scales and not any(scale.ordered for scale in scales.values()):
        findings.add(
            Problem("A pass level needs levels that are in order. List them, worst first (--scale).")
        )
