"""Finding, or making, the criterion behind each metric of an imported file."""

from sqlalchemy import Connection

from reviewkit.db import tables as t
from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.rubric import Criterion, Mode, Rubric
from reviewkit.domain.scale import Scale
from reviewkit.services.context import Context
from reviewkit.services.imports.target import Target
from reviewkit.services.measures import load_measures
from reviewkit.services.rubrics import (
    PublishedCriterion,
    RubricVersion,
    freeze,
    latest_version,
    load_version,
    load_versions,
    write_draft,
)

Placed = tuple[RubricVersion, PublishedCriterion]


def criteria_on_offer(conn: Connection, target: Target) -> tuple[PublishedCriterion, ...]:
    version = _version(conn, target)
    return version.criteria if version else ()


def place_metrics(
    conn: Connection, ctx: Context, dataset_id: int, target: Target, scales: dict[str, Scale], mode: Mode
) -> dict[str, Placed]:
    """Each metric's criterion in the chosen rubric.

    Without one, it is the dataset's own criterion of the same name and levels, as in our exports; failing
    that, a criterion in a rubric that the dataset's imports keep for themselves.
    """
    placed: dict[str, Placed] = {}
    if target.rubric_version_id:
        version = load_version(conn, target.rubric_version_id)
    else:
        for measure in load_measures(conn, dataset_id):
            scale = scales.get(measure.name)
            if (
                scale
                and measure.criterion.mode == mode
                and _outline(scale) == _outline(measure.criterion.scale)
            ):
                placed[measure.name] = (
                    measure.version,
                    _match(measure.version, measure.criterion.name, scale, mode),
                )
        if len(placed) == len(scales):
            return placed
        version = _own_rubric(conn, ctx, target, {k: v for k, v in scales.items() if k not in placed}, mode)
    return {
        name: placed.get(name) or (version, _match(version, name, scale, mode))
        for name, scale in scales.items()
    }


def _own_name(target: Target) -> str:
    return f"{target.name[:180]} (imported)"


def _version(conn: Connection, target: Target) -> RubricVersion | None:
    if target.rubric_version_id:
        return load_version(conn, target.rubric_version_id)
    own = t.rubric_version.c
    return next(iter(load_versions(conn, own.name == _own_name(target), own.published_at.is_not(None))), None)


def _own_rubric(
    conn: Connection, ctx: Context, target: Target, scales: dict[str, Scale], mode: Mode
) -> RubricVersion:
    version = _version(conn, target)
    before = version.rubric if version else Rubric(name=_own_name(target))
    criteria = {criterion.name.casefold(): criterion for criterion in before.criteria}
    for name, scale in scales.items():
        old = criteria.get(name.casefold())
        if old is None:
            criteria[name.casefold()] = Criterion.parse({"name": name, "scale": scale, "mode": mode})
        elif old.scale.values == scale.values and (scale.pass_from is not None or not scale.higher_is_better):
            updated = old.scale.changed(pass_from=scale.pass_from, higher_is_better=scale.higher_is_better)
            criteria[name.casefold()] = old.changed(scale=updated)
    rubric = before.changed(criteria=tuple(criteria.values()))
    if version and rubric == before:
        return version
    latest = latest_version(conn, rubric.name, lock=True)
    if latest and not latest.published_at:
        raise ReviewkitError(
            f"This import adds to the rubric “{rubric.name}”. Publish or discard its draft first."
        )
    return freeze(conn, ctx, write_draft(conn, ctx, rubric, latest))


def _match(version: RubricVersion, name: str, scale: Scale, mode: Mode) -> PublishedCriterion:
    criteria = {each.criterion.name.casefold(): each for each in version.criteria_for(mode)}
    found = criteria.get(name.casefold())
    if found is None:
        known = ", ".join(each.criterion.name for each in criteria.values()) or "none of this kind"
        raise ReviewkitError(f"{version.label} has no published criterion “{name}”. Its criteria: {known}.")
    own = found.criterion.scale
    if not (
        set(scale.values) <= set(own.values)
        if scale.ordered and own.ordered
        else _outline(scale) == _outline(own)
    ):
        raise ReviewkitError(
            f"“{name}” has the scale {scale} in the file, but {own} in {version.label}. Ratings are never "
            "rescaled: import them under another name, or into another dataset."
        )
    return found


def _outline(scale: Scale) -> tuple[object, ...]:
    return (
        scale.ordered,
        scale.higher_is_better,
        scale.pass_level,
        [(x.value, x.label) for x in scale.levels],
    )
