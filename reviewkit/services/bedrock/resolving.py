"""Finding the criterion behind each metric that a job names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Self

from sqlalchemy import Connection, select

from reviewkit.db import tables as t
from reviewkit.domain.bedrock import builtins, human
from reviewkit.domain.bedrock.definition import JOB_TYPES, Definition, JobType, from_criterion, safe_name
from reviewkit.domain.bedrock.metrics import OWN_RUBRIC, Metric, meanings, own_criterion
from reviewkit.domain.errors import NotFound, ReviewkitError
from reviewkit.domain.rubric import Criterion
from reviewkit.domain.templates import TEMPLATES
from reviewkit.services.measures import load_measures
from reviewkit.services.rubrics import RubricVersion, load_versions

SAVED = "saved:"

Choice = str | Definition | Metric
"""A built-in's name, a criterion's name, `saved:NAME`, a definition, or a metric of an earlier job."""


@dataclass(frozen=True)
class Library:
    """What a name can mean in one workspace."""

    published: list[Metric]
    """The criteria of each rubric's newest version, those on which the dataset is rated first."""
    rubrics: list[str]
    saved: dict[str, Definition]

    @classmethod
    def load(cls, conn: Connection, dataset_id: int | None, rubric: str = "") -> Self:
        newest: dict[str, RubricVersion] = {}
        for version in load_versions(conn, t.rubric_version.c.published_at.is_not(None)):
            newest.setdefault(version.rubric.name, version)
        newest.pop(OWN_RUBRIC, None)
        if rubric and rubric not in newest:
            raise NotFound(
                f"No published rubric is called “{rubric}”. Rubrics: {', '.join(newest) or 'none yet'}."
            )
        used = {m.version.rubric.name for m in load_measures(conn, dataset_id)} if dataset_id else set()
        names = [rubric] if rubric else sorted(newest, key=lambda name: name not in used)
        published = [
            Metric(
                name=safe_name(each.criterion.name),
                criterion=each.criterion,
                rubric=version.label,
                rubric_version_id=version.id,
                criterion_id=each.id,
            )
            for version in (newest[name] for name in names)
            for each in (*version.criteria_for("single"), *version.criteria_for("pair"))
        ]
        rows = conn.execute(select(t.bedrock_metric).order_by(t.bedrock_metric.c.name))
        return cls(published, names, {row.name: Definition.parse(row.definition) for row in rows})

    def named(self, name: str) -> Metric | None:
        """A published criterion, or failing that a ready-made one."""
        ready = [
            Metric(name=safe_name(key), criterion=criterion)
            for key, criterion in TEMPLATES.items()
            if criterion.mode in ("single", "pair")
        ]
        return next((m for m in (*self.published, *ready) if _same_name(m.criterion, name)), None)

    def builtin(self, name: str) -> Metric:
        template = builtins.CRITERIA[name]

        def mirrors(criterion: Criterion) -> bool:
            own, theirs = criterion.scale, template.scale
            if criterion.builtin:
                return criterion.builtin == name and len(own.levels) == len(theirs.levels)
            alike = (own.values, own.higher_is_better, own.ordered) == (
                theirs.values,
                theirs.higher_is_better,
                True,
            )
            return alike and _same_name(criterion, template.name)

        found = next((metric for metric in self.published if mirrors(metric.criterion)), None)
        return found.changed(name=name) if found else Metric(name=name, criterion=template)

    def custom(self, definition: Definition) -> Metric:
        """On the published criterion with its name and levels, or else on a criterion of its own."""
        for metric in self.published:
            if _same_name(metric.criterion, definition.name) and meanings(definition, metric.criterion):
                return metric.changed(name=definition.name, definition=definition, own_wording=True)
        return Metric(name=definition.name, criterion=own_criterion(definition), definition=definition)

    def expanded(self, choice: Choice) -> Choice:
        if not (isinstance(choice, str) and choice.startswith(SAVED)):
            return choice
        if definition := self.saved.get(choice.removeprefix(SAVED)):
            return definition
        raise NotFound(f"There is no {choice}. Saved metrics: {', '.join(self.saved) or 'none yet'}.")

    def automated(self, choice: Choice, job_type: JobType, without: Collection[str]) -> Metric:
        """`without` names the variables that some rows cannot fill."""
        if not isinstance(choice, str):
            metric = choice if isinstance(choice, Metric) else self.custom(choice).renumbered()
        elif choice.casefold().startswith("builtin."):
            metric = self.builtin(_valid_builtin(choice, job_type))
        elif not (metric := self.known(choice)).rubric and metric.criterion.builtin:
            metric = self.builtin(_valid_builtin(metric.criterion.builtin, job_type))
        else:
            metric = metric.changed(definition=from_criterion(metric.criterion, job_type, without))
            if job_type == "retrieve" and "passages" not in metric.criterion.evidence:
                raise ReviewkitError(f"“{choice}” rates the answer, which a retrieve-only job does not have.")
        if metric.criterion.mode == "pair":
            raise ReviewkitError(
                f"“{metric.criterion.name}” compares two answers, which only a human job can do."
            )
        return metric

    def human(self, choices: Sequence[Choice], method: str | None) -> list[Metric]:
        """`method` is for the criteria of its own kind, single or pair, or for all if there are none."""
        metrics = [self._for_workers(choice) for choice in choices]
        mode = human.METHODS[method].mode if method else None
        some = any(metric.criterion.mode == mode for metric in metrics)
        return [
            m if m.method else human.with_method(m, None if some and m.criterion.mode != mode else method)
            for m in metrics
        ]

    def _for_workers(self, choice: Choice) -> Metric:
        if isinstance(choice, Definition):
            if len(choice.scale) < 2:
                raise ReviewkitError(f"{choice.name} needs a rating scale for workers to rate on.")
            return self.custom(choice).changed(
                name=safe_name(choice.name), definition=None, own_wording=False
            )
        if isinstance(choice, str) and choice.casefold().startswith("builtin."):
            raise ReviewkitError(f"A human job has no built-in metrics. Name the criterion: {choice[8:]}.")
        return self.known(choice) if isinstance(choice, str) else choice

    def known(self, name: str) -> Metric:
        if metric := self.named(name):
            return metric
        known = [*(m.criterion.name for m in self.published), *(SAVED + each for each in self.saved)]
        raise NotFound(
            f"“{name}” is not a file, a built-in metric such as Builtin.Correctness, or a published "
            "criterion for single answers or pairs. "
            f"This workspace has: {', '.join(dict.fromkeys(known)) or 'no criteria yet'}."
        )


def apart(metrics: Sequence[Metric]) -> list[Metric]:
    """The metrics with a criterion each. Of two that would share one, a custom metric keeps it."""
    placed: dict[int, Metric] = {}
    taken: set[object] = set()
    for n, metric in sorted(enumerate(metrics), key=lambda pair: pair[1].definition is None):
        if (metric.criterion_id or metric.criterion.name.casefold()) in taken:
            metric = metric.unlinked(
                name=metric.name if metric.name.startswith("Builtin.") else f"{metric.name} ({n})"
            )
        taken.add(metric.criterion_id or metric.criterion.name.casefold())
        placed[n] = metric
    return [placed[n] for n in sorted(placed)]


def _same_name(criterion: Criterion, name: str) -> bool:
    def plain(text: str) -> str:
        return safe_name(text).casefold().replace("_", "").replace("-", "")

    return plain(criterion.name) == plain(name)


def _valid_builtin(name: str, job_type: JobType) -> str:
    valid = {each.casefold(): each for each in builtins.BUILTINS[job_type]}
    if name.casefold() in valid:
        return valid[name.casefold()]
    close = get_close_matches(name.casefold(), valid, n=1, cutoff=0.82)
    raise ReviewkitError(
        f"{name} is not available for the job type {job_type} ({JOB_TYPES[job_type].lower()}). "
        + (f"Did you mean {valid[close[0]]}?" if close else f"It has {', '.join(valid.values())}.")
    )
