from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import event, inspect

from carl.core.errors import CarlError
from carl.store.imports import staging
from carl.store.tables import shop
from tests.support.imports import EVENTS, ORDERS, everything, load, stored
from tests.support.shop import at, configured

TWICE = "1,anna,cup,2026-03-01 10:00:00,2,5"
LINES = [
    TWICE,
    TWICE,
    "1,anna,cup,2026-03-01 10:00:00,7,4.5",
    "1,anna,pin,2026-03-01 10:00:00,1,",
    "2,,cup,2026-03-02,1,5",
]


def changes(counts):
    return counts["added"], counts["changed"], counts["removed"]


def test_the_same_file_changes_nothing(workspace):
    assert changes(load(workspace, "orders", ORDERS, *LINES)) == (5, 0, 0)
    before = stored(workspace, "order_lines")
    assert changes(load(workspace, "orders", ORDERS, *LINES)) == (0, 0, 0)
    assert stored(workspace, "order_lines") == before


@settings(max_examples=8)
@given(st.permutations(LINES), st.integers(0, 5), st.integers(0, 5))
def test_neither_row_order_nor_a_cut_matters(workspace, shuffled, head, tail):
    def after(*files):
        with workspace.writing() as db:
            db.execute(shop.order_lines.delete())
        for lines in files:
            load(workspace, "orders", ORDERS, *lines)
        return stored(workspace, "order_lines")

    assert after(shuffled[:head], shuffled, shuffled[tail:]) == after(LINES)


def test_an_edit_replaces_its_lines_and_a_return_joins_them(workspace):
    load(workspace, "orders", ORDERS, *LINES[3:])
    assert changes(load(workspace, "orders", ORDERS, "1,anna,pin,2026-03-01 10:00:00,3,1")) == (0, 1, 0)
    for day in ("2026-03-05", "2026-03-09", "2026-03-05"):
        load(workspace, "orders", ORDERS, f"1,anna,pin,{day},-1,1")
    assert stored(workspace, "order_lines", "nth", "quantity") == [(-2, -1), (-1, -1), (0, 3), (0, 1)]


def test_what_a_file_does_not_say_stays(workspace):
    load(workspace, "orders", f"{ORDERS},cancelled", *(f"{line},wc-refunded" for line in LINES[:3]))
    short = "order_id,product_id,ordered_at,quantity"
    assert changes(load(workspace, "orders", short, *(f"1,cup,2026-03-01 10:00,{n}" for n in (2, 7)))) == (0, 0, 0)
    load(workspace, "orders", short, "1,cup,2026-03-01 10:00,3")
    assert stored(workspace, "order_lines", "customer_id", "quantity", "cancelled") == [("anna", 3, True)]


def test_times_with_an_offset_become_the_shops(workspace):
    load(configured(workspace, shop={"timezone": "Europe/Vienna"}), "orders", ORDERS, "1,a,p,2026-06-30T23:30:00Z,1,1")
    assert stored(workspace, "order_lines", "ordered_at") == [datetime(2026, 7, 1, 1, 30)]


def test_a_failed_import_and_a_dry_run_change_nothing(workspace, monkeypatch):
    monkeypatch.setattr("carl.shop.table.BLOCK_BYTES", 1)
    before = everything(workspace)
    with pytest.raises(CarlError, match="row 502, column quantity"):
        load(workspace, "orders", ORDERS, *LINES * 100, "3,bo,cup,2026-03-03,many,1")
    assert load(workspace, "orders", ORDERS, *LINES * 100, dry_run=True)["added"] == 500
    assert everything(workspace) == before


def test_identical_events_count_but_not_twice(workspace):
    view = "anna,cup,view,2026-03-01 12:00:00"
    assert [load(workspace, "events", EVENTS, *[view] * times)["added"] for times in (2, 2, 1, 3)] == [2, 0, 0, 1]
    load(workspace, "events", f"{EVENTS},session_id", f"{view},s1")
    load(workspace, "events", EVENTS, view)
    assert stored(workspace, "events", "session_id") == ["s1", None, None]


def test_a_file_with_rows_is_a_refresh_and_only_a_change_is_a_version(workspace):
    def state(day, *lines):
        load(at(workspace, f"2026-03-{day}"), "orders", ORDERS, *lines)
        return [(moment.day, version) for moment, version in stored(workspace, "refreshes", "refreshed_at", "version")]

    assert state(10) == []
    assert state(11, *LINES[:4]) == [(11, 1)]
    assert state(12, *LINES[:4]) == state(13) == [(12, 1)]
    assert state(14, *LINES[:3]) == [(14, 1)]
    assert state(15, *LINES) == [(15, 2)]


def test_a_large_first_load_leaves_every_index(workspace, monkeypatch):
    monkeypatch.setattr(staging, "_MANY_ROWS", 1)
    load(workspace, "orders", ORDERS, *LINES)
    found = {index["name"] for index in inspect(workspace.engine).get_indexes("order_lines")}
    assert found == {index.name for index in shop.order_lines.indexes}


def test_a_days_import_does_not_read_the_history(postgres_workspace):
    lines = [f"{n // 2},c{n % 5000},p{n % 7},2026-01-01,1,1" for n in range(30_000)]
    load(postgres_workspace, "orders", ORDERS, *lines)
    query = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'order_lines'"
    read = []
    for moment in ("begin", "commit"):
        event.listen(postgres_workspace.engine, moment, lambda db: read.append(_raw(db, query)))
    counts = load(
        postgres_workspace, "orders", ORDERS, *lines[:20], "77,c154,p0,2026-01-01,5,1", "new,c1,p1,2026-01-02,1,1"
    )
    assert counts["added"] + counts["changed"] == 2
    assert read[-1] - read[0] < 500


def _raw(db, query):
    with db.connection.cursor() as cursor:
        cursor.execute(query)
        return cursor.fetchone()[0]
