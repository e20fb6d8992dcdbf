import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import Float, cast, func, insert, literal, select, union_all
from sqlalchemy.exc import IntegrityError

from reviewkit.db import tables as t
from reviewkit.db.bulk import read_columns
from reviewkit.domain.errors import ReviewkitError
from reviewkit.services import datasets
from reviewkit.services.context import open_workspace
from tests.factories import make_dataset, make_round, make_rubric


def test_the_migration_builds_the_tables_that_the_code_declares(ctx):
    with ctx.db.read() as conn:
        assert compare_metadata(MigrationContext.configure(conn), t.metadata) == []


def test_opening_again_keeps_everything(ctx):
    make_dataset(ctx)
    again = open_workspace(ctx.settings)
    assert (again.person_id, datasets.list_datasets(again)) == (ctx.person_id, datasets.list_datasets(ctx))
    again.db.engine.dispose()


def test_a_workspace_from_a_newer_release_is_refused_untouched(ctx):
    with ctx.db.write() as conn:
        conn.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ReviewkitError, match="newer release"):
        open_workspace(ctx.settings)
    with ctx.db.read() as conn:
        assert conn.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() == "9999"


@pytest.mark.parametrize(("outcome", "value"), [("failed", 0), ("scored", None)])
def test_a_rating_has_a_value_exactly_when_it_is_scored(ctx, outcome, value):
    make_round(ctx, make_dataset(ctx, 1), make_rubric(ctx))
    row = {"subject_id": 1, "criterion_id": 1, "assignment_id": 1, "revision": 1}
    with pytest.raises(IntegrityError, match="ck_rating_value"), ctx.db.write() as conn:
        conn.execute(insert(t.rating).values(outcome=outcome, value=value, **row))


def test_numbers_come_back_exactly_when_read_by_column(ctx):
    numbers = [-3.0, 0.1 + 0.2, 4.0, 1e17]
    query = union_all(*(select(cast(literal(each), Float(53)).label("value")) for each in numbers))
    with ctx.db.read() as conn:
        assert sorted(read_columns(conn, select(query.subquery()))["value"]) == numbers


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_connection_that_was_dropped_while_idle_is_replaced(ctx, monkeypatch):
    monkeypatch.setattr("reviewkit.db.database._IDLE_SECONDS", 0)
    dropped, other = ctx.db.scalar(select(func.pg_backend_pid())), open_workspace(ctx.settings).db
    assert other.scalar(select(func.pg_terminate_backend(dropped, 10_000)))
    other.engine.dispose()
    assert ctx.db.scalar(select(func.pg_backend_pid())) != dropped
