from datetime import date

import pandas as pd
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from carl.core.errors import CarlError
from carl.jobs.models.catalogue import load_catalogue
from carl.store import history, schema
from carl.store.tables import metadata
from tests.support.shop import add_customers, add_events, add_orders, add_products

DAY = date(2026, 3, 1)
AWKWARD = ["007", "NA", 'a,"b"\n', "100%", ":day", "ü'", "\\N"]


def test_migrations_build_the_schema_that_the_code_expects(workspace):
    with workspace.reading() as db:
        assert compare_metadata(MigrationContext.configure(db, opts={"version_table": "carl_version"}), metadata) == []


@pytest.mark.parametrize(("revision", "advice"), [("0000", "run `carl init`"), ("9999", "upgrade Carl")])
def test_a_database_of_another_version_is_refused(workspace, revision, advice):
    with workspace.writing() as db:
        db.exec_driver_sql(f"UPDATE carl_version SET version_num = '{revision}'")
    with pytest.raises(CarlError, match=advice):
        schema.check(workspace.engine)


def test_history_ends_at_midnight_and_holds_only_purchases(workspace):
    add_orders(
        workspace,
        ("a", "p", "2026-02-28 23:59:59"),
        ("a", "today", "2026-03-01 00:00:00"),
        ("a", "returned", "2026-02-01", {"quantity": -1}),
        ("a", "cancelled", "2026-02-02", {"cancelled": True}),
    )
    with workspace.reading() as db:
        assert history.purchases(db, ["a"], DAY)["product_id"].tolist() == ["p"]


def test_frames_are_the_same_on_both_databases(sqlite_workspace, postgres_workspace):
    def frames(workspace):
        add_products(workspace, *({"product_id": name, "size": 3, "launched_on": DAY} for name in AWKWARD))
        add_customers(workspace, {"customer_id": "listed"})
        add_orders(workspace, *((name, name, "2026-01-05 10:00") for name in AWKWARD))
        add_events(workspace, ("browser", "007", "view", "2026-02-01 10:00:00.5"))
        with workspace.reading() as db:
            everyone = history.customer_ids(db, DAY)
            assert everyone == sorted([*AWKWARD, "listed", "browser"])
            return [
                history.purchases(db, everyone, DAY).sort_values("customer_id", ignore_index=True),
                history.order_days(db, [], DAY),
                history.events(db, everyone, date(2026, 1, 1), DAY),
                *vars(load_catalogue(workspace, DAY)).values(),
            ]

    for one, other in zip(frames(sqlite_workspace), frames(postgres_workspace), strict=True):
        pd.testing.assert_frame_equal(one, other)
