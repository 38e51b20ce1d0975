"""A no stays with the customer and the address."""

from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta

import pytest
from sqlalchemy import text

from carl.core.addresses import digest
from carl.core.consent import Suppression
from carl.jobs.feedback.suppression import add_address, lift_address, waiting
from carl.jobs.ingest.tables import import_live
from carl.jobs.workspace import init, open_workspace
from carl.shop.columns import match_columns
from carl.shop.text import from_records
from carl.store import database, schema, suppressions
from carl.store.imports import sources
from carl.store.imports.staging import LOCK
from tests.support.imports import CUSTOMERS, load, mailable, stored
from tests.support.shop import at

NOW = "2026-03-20T12:00"
A, B = "a@example.com", "b@example.com"


def play(shop, *steps):
    """Each step is the file's age in days and its rows, with `|` between them."""
    for number, (days_old, rows) in enumerate(steps):
        load(
            shop,
            "customers",
            f"{CUSTOMERS},consent_at,n",
            *(f"{row},{number}" for row in rows.split("|")),
            days_old=days_old,
        )


# Each story has its own customers, so that one workspace serves all.
STORIES = {
    "undated yes": (False, [(9, "1,a@,yes,"), (8, "1,a@,no,"), (7, "1,a@,yes,")]),
    "first yes": (True, [(9, "1,a@,no,"), (8, "1,a@,yes,"), (9.5, "1,a@,no,")]),
    "blank between": (True, [(9, "1,a@,yes,"), (8, "1,a@,,"), (7, "1,a@,yes,")]),
    "no after a blank": (False, [(9, "1,a@,yes,"), (8, "1,a@,,"), (7, "1,a@,no,"), (6, "1,a@,yes,")]),
    "dated yes": (True, [(9, "1,a@,yes,"), (8, "1,a@,no,"), (5, "1,a@,yes,2026-03-14"), (7, "1,a@,no,")]),
    "old date": (False, [(9, "1,a@,yes,"), (8, "1,a@,no,"), (5, "1,a@,yes,2026-03-11")]),
    "future date": (False, [(9, "1,a@,yes,"), (8, "1,a@,no,"), (5, "1,a@,yes,2062-03-11")]),
    "dated no": (True, [(9, "1,a@,yes,"), (1, "1,a@,no,2026-03-13"), (0, "1,a@,yes,2026-03-14")]),
    "left-over date": (False, [(9, "1,a@,yes,2026-01-01"), (8, "1,a@,no,2026-01-01"), (0, "1,a@,yes,2026-02-01")]),
    "day without time": (True, [(9, "1,a@,yes,"), (8, "1,a@,no,"), (2, "1,a@,no,"), (1, "1,a@,yes,2026-03-18")]),
    "no again": (False, [(9, "1,a@,yes,"), (8, "1,a@,no,"), (2, "1,a@,no,"), (1, "1,a@,yes,2026-03-15")]),
    "late no": (False, [(9, "1,a@,yes,"), (7, "1,a@,yes,"), (8, "1,a@,no,")]),
    "late yes": (False, [(8, "1,a@,no,"), (9, "1,a@,yes,"), (7, "1,a@,yes,")]),
    "stale copy": (False, [(8, "1,a@,no,2026-03-01"), (7, "1,a@,yes,2026-01-01")]),
    "new address": (False, [(9, "1,a@,yes,"), (8, "1,a@,no,"), (7, "1,,no,"), (6, "1,b@,yes,")]),
    "new id": (False, [(9, "1,a@,yes,"), (8, "1,b@,no,"), (7, "2,a@,yes,"), (6, "2,c@,yes,")]),
    "no under a new id": (False, [(9, "1,a@,yes,"), (8, "2,a@,no,"), (7, "2,a@,yes,")]),
    "dated yes under a new id": (True, [(9, "1,a@,yes,"), (8, "1,a@,no,"), (5, "2,a@,yes,2026-03-14")]),
    "rows that disagree": (True, [(9, "1,a@,yes,"), (8, "1,a@,yes,|1,b@,yes,"), (7, "1,a@,yes,")]),
}


def test_only_a_later_yes_lifts_a_withdrawal(workspace):
    shop, files = at(workspace, NOW), {}
    for number, (_, steps) in enumerate(STORIES.values()):
        for place, (days_old, rows) in enumerate(steps):
            own = (f"s{number}-{row}".replace("@", f"@s{number}.example") for row in rows.split("|"))
            files.setdefault((place, days_old), []).extend(own)
    play(shop, *((days_old - place / 1e3, "|".join(rows)) for (place, days_old), rows in sorted(files.items())))
    domains = {address.partition("@")[2] for address in mailable(shop)}
    found = {name: f"s{number}.example" in domains for number, name in enumerate(STORIES)}
    assert found == {name: mailed for name, (mailed, _) in STORIES.items()}


def test_the_operator_lifts_a_withdrawal_and_no_older_file_undoes_that(workspace, caplog):
    shop = at(workspace, NOW)
    play(shop, (9, f"1,{A},yes,"), (8, f"1,{A},no,"), (6, f"1,{B},yes,"))
    assert "`carl suppressions waiting` lists them (1 in all)" in caplog.text
    assert list(waiting(shop)) == [
        {
            "customer_id": "1",
            "email": B,
            "withdrawn_at": pytest.approx(shop.now() - timedelta(8), abs=timedelta(seconds=1)),
        }
    ]
    assert lift_address(shop, B) == ["withdrawn"]
    play(shop, (7, f"1,{B},no,"))
    assert (mailable(shop), list(waiting(shop))) == ([B], [])
    play(at(shop, "2026-03-25"), (2, f"1,{B},NO,"), (1, f"1,{B},YES,"))
    assert mailable(shop) == []


def test_a_live_source_lifts_only_the_no_that_it_showed(workspace):
    def live(day, *words):
        shop = at(workspace, f"2026-03-{day}")
        rows = [{"customer_id": one, "email": one, "consent": word} for one, word in zip((A, B), words, strict=True)]
        with shop.writing() as db:
            table = match_columns(from_records("live", lambda: rows), "customers")
            import_live(shop, db, "customers", table, source="live", started=shop.now(), full=True)

    live(10, "yes", "yes")
    live(11, "no", "yes")
    play(at(workspace, "2026-03-12"), (0, f"{A},{A},yes,|{B},{B},no,"))
    assert mailable(workspace) == []
    live(13, "yes", "yes")
    assert mailable(workspace) == [A]


def test_a_persons_no_follows_them_and_a_bounce_does_not(workspace):
    shop, causes = at(workspace, NOW), ["unsubscribed", "complained", "bounced"]
    play(shop, (9, "|".join(f"{name},{name}@old.example,yes," for name in [*causes, "late"])))
    with shop.writing() as db:
        for cause in causes:
            suppressions.add(db, [f"{cause}@old.example"], Suppression(cause), shop.now())
    play(shop, (8, "complained,,yes,"), (7, "|".join(f"{name},{name}@new.example,yes," for name in [*causes, "late"])))
    add_address(shop, "late@old.example")
    assert mailable(shop) == ["bounced@new.example"]
    with shop.writing() as db:
        suppressions.lift(db, "unsubscribed@old.example", Suppression.UNSUBSCRIBED)
    lift_address(shop, "late@new.example")
    play(shop, (6, "late,late@third.example,yes,"))
    assert mailable(shop) == ["bounced@new.example", "late@third.example", "unsubscribed@new.example"]


def test_a_no_that_comes_during_the_import_of_a_new_address_follows_too(postgres_workspace):
    shop = at(postgres_workspace, NOW)
    play(shop, (9, "anna,anna@old.example,yes,"))
    moved = [{"customer_id": "anna", "email": "anna@new.example", "consent": "yes"}]
    table = match_columns(from_records("shop", lambda: moved), "customers")
    with ThreadPoolExecutor(1) as other:
        with shop.writing(LOCK) as db:
            import_live(shop, db, "customers", table, source="shop", started=shop.now(), full=False)
            wait([no := other.submit(add_address, shop, "anna@old.example")], timeout=0.5)
        no.result()
    assert mailable(shop) == []


@pytest.mark.parametrize(("changes", "mailed"), [(1, [A, B]), (2, [B])])
def test_a_no_of_the_first_release_sticks_if_it_may_have_been_a_yes(tmp_path, changes, mailed):
    old = [CUSTOMERS, f"a,{A},no", f"b,{B},yes"]
    schema.upgrade(engine := database.connect(None, tmp_path), "0003")
    with engine.begin() as db:
        for statement in (
            f"customers VALUES ('a', '{A}', '{A}', NULL, NULL, false), ('b', '{B}', '{B}', NULL, NULL, true)",
            f"refreshes VALUES ('customers', '2026-03-01 00:00:00.000000', {changes})",
            f"sources VALUES ('customers', 'file:{digest(''.join(f'{line}{chr(10)}' for line in old))}', NULL)",
        ):
            db.execute(text(f"INSERT INTO {statement}".replace(":", r"\:")))
    with open_workspace(init(tmp_path)) as workspace:
        shop = at(workspace, NOW)
        load(shop, "customers", CUSTOMERS, "b,old@example.com,yes", days_old=30)
        assert stored(shop, "customers", "address") == [A, B]
        load(shop, "customers", *old, days_old=1)
        with shop.reading() as db:
            assert sources.refreshed(db)["customers"].day == 19
        play(shop, (0, f"a,{A},yes,"))
        assert mailable(shop) == mailed
