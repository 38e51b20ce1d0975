import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from carl.core.errors import CarlError
from carl.jobs.ingest.sync import sync
from tests.support import postgres
from tests.support.imports import CUSTOMERS, ORDERS, stored
from tests.support.services import free_port
from tests.support.shop import at, configured

TABLES = """
CREATE TABLE people (customer_id int, email text, consent bool);
CREATE TABLE lines (order_id int, product_id text, quantity numeric(9, 3), cancelled bool, updated_at timestamptz);
CREATE TABLE looks (customer_id int, product_id text, action text, occurred_at timestamp);
INSERT INTO people VALUES (1, 'anna@example.com', true), (2, 'bo@example.com', true);
INSERT INTO lines VALUES (1, 'cup', 1.125, false, '2026-01-01'), (1, 'pin', 1, false, '2026-01-01'),
    (2, 'cup', 1, false, '2026-01-02'), (3, 'cup', 1, false, '2026-03-01 12:00Z');
INSERT INTO looks VALUES (1, 'cup', 'view', '2026-03-01'), (1, 'cup', 'view', '2026-03-01');
"""
QUERIES = {
    "customers": "SELECT * FROM people WHERE email LIKE '%@%';",
    "orders": "SELECT *, 1 AS customer_id, '2026-01-01 10:00'::timestamp AS ordered_at FROM lines -- no :parameter",
    "events": "SELECT * FROM looks",
}


@pytest.fixture
def source(postgres_server):
    with postgres.database(postgres_server) as url:
        postgres.execute(url, TABLES)
        yield url


def connected(workspace, url, queries=QUERIES):
    settings = {"database_url": url.replace("postgresql:", "postgres:"), "queries": queries}
    return at(configured(workspace, sync=settings), "2026-03-10")


def lines(workspace):
    return stored(workspace, "order_lines", "order_id", "product_id", "quantity", "cancelled")


def test_late_edits_cancellations_and_removed_lines_arrive(workspace, source):
    shop, change = connected(workspace, source), partial(postgres.execute, source)
    assert sync(shop) == {"customers": 2, "orders": 4, "events": 2}
    assert sync(shop) == {"customers": 0, "orders": 0, "events": 0}
    change("DELETE FROM lines WHERE product_id = 'pin'; INSERT INTO lines VALUES (1, 'hat', 2, false, '2026-03-02')")
    change("UPDATE lines SET cancelled = true, updated_at = '2026-03-01 02:00Z' WHERE order_id = 2")
    change("DELETE FROM people WHERE customer_id = 2")
    sync(shop)
    assert lines(shop) == [
        ("1", "cup", 1.125, False),
        ("1", "hat", 2, False),
        ("2", "cup", 1, True),
        ("3", "cup", 1, False),
    ]
    assert stored(shop, "customers", "consent") == [True, None]


def test_old_rows_are_read_again_only_on_request(sqlite_workspace, source):
    shop = connected(sqlite_workspace, source)
    sync(shop)
    postgres.execute(source, "UPDATE lines SET quantity = 9 WHERE order_id = 2")
    assert [sync(shop, everything=again)["orders"] for again in (False, True)] == [0, 1]


def test_a_stamp_in_the_future_hides_no_change(sqlite_workspace, source):
    shop = connected(sqlite_workspace, source)
    postgres.execute(source, "UPDATE lines SET updated_at = '2099-01-01' WHERE order_id = 3")
    sync(shop)
    postgres.execute(source, "UPDATE lines SET cancelled = true, updated_at = '2026-03-10' WHERE order_id = 2")
    assert sync(shop)["orders"] == 1


def test_a_quiet_sync_is_a_refresh_and_two_may_run_at_once(workspace, source):
    shop = connected(workspace, source)
    with ThreadPoolExecutor(2) as pool:
        assert sorted(counts["orders"] for counts in pool.map(sync, [shop, shop])) == [0, 4]
    sync(at(shop, "2026-03-20"))
    assert {(at.day, version) for at, version in stored(shop, "refreshes", "refreshed_at", "version")} == {(20, 1)}


def test_a_query_cannot_write_and_its_failure_holds_up_no_other(sqlite_workspace, source):
    postgres.execute(source, "CREATE SEQUENCE ids")
    queries = QUERIES | {"products": "SELECT nextval('ids') AS product_id, 'Cup' AS title, 'https://s.example' AS url"}
    with pytest.raises(CarlError, match=r"sync\.queries\.products: .* read-only transaction"):
        sync(connected(sqlite_workspace, source, queries))
    assert stored(sqlite_workspace, "refreshes", "kind") == ["customers", "events", "orders"]


@pytest.mark.parametrize("url", ["postgresql://u:secret@127.0.0.1:{}/shop", "nosuch://u:secret@h/s", "u:secret"])
def test_a_failed_connection_shows_no_password(sqlite_workspace, url):
    with pytest.raises(CarlError, match=r"sync\.") as raised:
        sync(connected(sqlite_workspace, url.format(free_port())))
    assert "secret" not in str(raised.value)


def drop(workspace, name, modified, *rows):
    path = workspace.home / "drop" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{row}\n" for row in rows))
    os.utime(path, (modified, modified))
    return configured(workspace, sync={"folder": "drop"})


def test_dropped_files_are_read_once_and_the_latest_has_the_last_word(workspace):
    shop = drop(workspace, "customers_export.csv", 200, CUSTOMERS, "anna,a@example.com,no")
    drop(workspace, "orders/monday.csv", 200, ORDERS, "1,anna,cup,2026-03-01,1,5")
    drop(workspace, "orders.csv.part", 200, ORDERS, "2,anna,cu")
    drop(workspace, "events.jsonl", 200)
    assert sync(at(shop, "2026-03-01")) == {"customers": 1, "orders": 1}
    assert sync(at(shop, "2026-03-02")) == {}
    assert {moment.day for moment in stored(shop, "refreshes", "refreshed_at")} == {1}
    drop(workspace, "customers_late.csv", 100, CUSTOMERS, "anna,a@example.com,yes", "bo,b@example.com,yes")
    sync(shop)
    assert stored(shop, "customers", "consent") == [False, True]


def test_a_bad_file_fails_until_it_is_mended(sqlite_workspace, caplog):
    shop = drop(sqlite_workspace, "orders-1.csv", 100, ORDERS, "1,anna,cup,someday,1,5")
    drop(shop, "orders-2.csv", 200, ORDERS, "2,anna,cup,2026-03-01,1,5")
    drop(shop, "customer-orders.csv", 200, ORDERS)
    for _ in range(2):
        with pytest.raises(CarlError, match=r"orders-1\.csv, row 2"):
            sync(shop)
    assert stored(shop, "order_lines", "order_id") == ["2"]
    assert "customer-orders.csv is passed over" in caplog.text
    assert sync(drop(shop, "orders-1.csv", 300, ORDERS, "1,anna,cup,2026-02-01,1,5")) == {"orders": 1}


def test_no_source_is_no_work_but_a_missing_folder_is_a_fault(sqlite_workspace):
    assert sync(sqlite_workspace) == {}
    with pytest.raises(CarlError, match="does not exist"):
        sync(configured(sqlite_workspace, sync={"folder": "nowhere"}))
