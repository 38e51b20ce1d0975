"""A database that was restored or copied sends nothing until told which, and then nobody gets a mail twice."""

import shutil
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path
from tempfile import mkdtemp

import pytest
from sqlalchemy import update

from carl.core.consent import Suppression
from carl.core.errors import CarlError
from carl.feedback.reports import read_report
from carl.jobs.campaign.hold import HoldKind, hold
from carl.jobs.campaign.plan import plan
from carl.jobs.campaign.scope import Scope
from carl.jobs.campaign.send import send
from carl.jobs.feedback import links
from carl.jobs.feedback.bounces import take_notices
from carl.jobs.feedback.suppression import add_address, lift_address
from carl.jobs.operations.privacy import export_customer, forget_customer
from carl.jobs.operations.restore import confirm_copy, confirm_move, confirm_restore
from carl.store.tables.campaign import mails
from carl.store.tables.sending import installation
from tests.conftest import new_workspace
from tests.support import postgres
from tests.support.campaign import fill_queue, sending, states
from tests.support.feedback import add_sent, ask, bounce, mailed_shop, stored, suppressed
from tests.support.relay import Relay
from tests.support.shop import add_customers, add_orders, add_products, at, configured

FIRST = date(2026, 5, 18)  # Day 351 after 1 June.


@pytest.fixture
def relay():
    with Relay() as relay:
        yield relay


def url_of(workspace):
    return workspace.settings.database_url and workspace.settings.database_url.get_secret_value()


def backup(workspace):
    file = workspace.home.parent / "backup"
    if url := url_of(workspace):
        subprocess.run([postgres.binaries() / "pg_dump", "--format", "custom", "--file", file, url], check=True)
    else:
        with closing(sqlite3.connect(workspace.home / "carl.db")) as live, closing(sqlite3.connect(file)) as copy:
            live.backup(copy)
    return file


def restore(workspace, file, url=None):
    """Over the old database. SQLite's file keeps its inode."""
    workspace.engine.dispose()
    if url := url or url_of(workspace):
        subprocess.run([postgres.binaries() / "pg_restore", "--clean", "--if-exists", "-d", url, file], check=True)
    else:
        (workspace.home / "carl.db").write_bytes(file.read_bytes())


@contextmanager
def other_machine(workspace, url=None):
    """A worker with an empty workspace of its own, and so with no marks."""
    with new_workspace(Path(mkdtemp(dir=workspace.home.parent)), database_url=url or url_of(workspace)) as other:
        yield other


def held(workspace, relay):
    before = len(relay.received)
    send(sending(workspace, relay.url))
    return len(relay.received) == before and hold(sending(workspace, relay.url)).kind == HoldKind.RESTORED


def staggered_shop(workspace, relay):
    """Customer d0 falls due on FIRST, d1 a day later, and so on. Gives the workspace on a day."""
    workspace = configured(sending(workspace, relay.url, max_data_age_days=99), timing={"strategy": "period"})

    def on(day):
        return at(workspace, f"{FIRST + timedelta(day)}T08:00")

    add_products(on(0), {"product_id": "cup"}, {"product_id": "fresh", "launched_on": date(2026, 1, 1)})
    add_customers(on(0), *({"customer_id": f"d{day}"} for day in range(4)))
    add_orders(on(0), *((f"d{day}", "cup", f"{year}-06-0{day + 1} 10:00") for day in range(4) for year in (2024, 2025)))
    return on


def run(workspace):
    plan(workspace)
    send(workspace)


def test_whoever_fell_due_since_the_backup_counts_as_mailed_and_the_rest_are_mailed(workspace, relay):
    on = staggered_shop(workspace, relay)
    run(on(0))
    plan(on(1))  # So d1's mail waits in the backup.
    file = backup(workspace)
    run(on(2))
    restore(workspace, file)
    assert held(on(2), relay)
    with pytest.raises(CarlError, match="older state"):
        confirm_move(on(2))
    assert confirm_restore(on(2)) == 2
    run(on(3))
    assert relay.recipients == Counter(f"d{day}@example.com" for day in range(4))
    assert states(workspace) == {"d0": "sent", "d1": "unknown", "d2": "unknown", "d3": "sent"}


def test_a_mail_that_was_planned_with_settings_that_are_lost_counts_as_mailed(workspace, relay):
    on = staggered_shop(workspace, relay)
    run(on(0))
    file = backup(workspace)
    run(configured(on(1), timing={"lead_days": 15}))
    restore(workspace, file)
    assert confirm_restore(on(1)) == 2
    for day in (2, 3):
        run(on(day))
    assert relay.recipients == Counter(f"d{day}@example.com" for day in range(4))


def test_a_worker_without_a_journal_finds_who_fell_due_by_planning_again(sqlite_workspace, relay, monkeypatch):
    on = staggered_shop(sqlite_workspace, relay)
    run(on(0))
    file = backup(sqlite_workspace)
    run(on(1))
    restore(sqlite_workspace, file)
    shutil.rmtree(sqlite_workspace.home / "marks")
    monkeypatch.setenv("XDG_STATE_HOME", str(sqlite_workspace.home / "elsewhere"))
    assert confirm_restore(on(1)) == 1


def test_old_plans_leave_the_journal(sqlite_workspace, relay):
    on = staggered_shop(sqlite_workspace, relay)
    plan(on(0))
    for day, kept in ((42, True), (43, False)):
        plan(on(day))
        assert any(sqlite_workspace.home.glob(f"marks/*/{FIRST}")) == kept


def test_the_operators_noes_outlive_a_restore(workspace):
    workspace, anna, ben = mailed_shop(workspace)
    add_customers(workspace, {"customer_id": "cleo"})
    file = backup(workspace)
    for address in (anna.address, ben.address, "cleo@example.com"):
        add_address(workspace, address)
    lift_address(workspace, "cleo@example.com")
    forget_customer(workspace, ben.address)
    restore(workspace, file)
    confirm_restore(workspace)
    assert suppressed(workspace) == [(anna.address, Suppression.LISTED)]
    with pytest.raises(CarlError, match="holds nothing"):
        export_customer(workspace, ben.address)


def test_the_operator_can_say_when_the_lost_database_last_sent(sqlite_workspace, relay):
    on = staggered_shop(sqlite_workspace, relay)
    run(on(0))
    file = backup(sqlite_workspace)
    run(on(1))
    restore(sqlite_workspace, file)
    run(on(3))
    for wrong in (-1, 4):
        with pytest.raises(CarlError, match="--last-sent"):
            confirm_restore(on(3), FIRST + timedelta(wrong))
    confirm_restore(on(3), FIRST + timedelta(1))
    run(on(3))
    assert relay.recipients == Counter(f"d{day}@example.com" for day in range(4))


def test_a_second_restore_of_the_same_backup_is_noticed(sqlite_workspace, relay):
    fill_queue(sqlite_workspace, 1)
    file = backup(sqlite_workspace)
    confirm_move(sqlite_workspace)
    send(sending(sqlite_workspace, relay.url))
    restore(sqlite_workspace, file)
    assert held(sqlite_workspace, relay)


def test_a_whole_workspace_that_is_put_back_in_place_is_noticed(sqlite_workspace, relay):
    fill_queue(sqlite_workspace, 1)
    file = backup(sqlite_workspace)
    send(sending(sqlite_workspace, relay.url))
    restore(sqlite_workspace, file)
    shutil.rmtree(sqlite_workspace.home / "marks")
    assert held(sqlite_workspace, relay)


def test_a_copied_workspace_holds_but_a_renamed_one_sends(sqlite_workspace, relay, tmp_path):
    fill_queue(sqlite_workspace, 2)
    sqlite_workspace.engine.dispose()
    with new_workspace(shutil.copytree(sqlite_workspace.home, tmp_path / "copy")) as copy:
        assert held(copy, relay)
        confirm_copy(copy)
        assert send(sending(copy, relay.url))["sent"] == 0
        assert send(sending(copy, relay.url), scope=Scope(rehearse=True))["rehearsed"] == 2
    with new_workspace(sqlite_workspace.home.rename(tmp_path / "renamed")) as renamed:
        assert send(sending(renamed, relay.url))["sent"] == 2


def test_postgres_tells_a_worker_without_marks(postgres_workspace, postgres_server, relay):
    fill_queue(postgres_workspace, 2)
    file = backup(postgres_workspace)
    with postgres.database(postgres_server) as url:
        restore(postgres_workspace, file, url)
        with other_machine(postgres_workspace, url) as moved:
            assert held(moved, relay)
            confirm_move(moved)
            assert send(sending(moved, relay.url))["sent"] == 2
    restore(postgres_workspace, file)
    with other_machine(postgres_workspace) as other:
        assert held(other, relay)


def test_workers_share_a_database_and_one_workers_doubt_holds_all(postgres_workspace, relay):
    fill_queue(postgres_workspace, 5)
    with other_machine(postgres_workspace) as other:
        for worker in (other, postgres_workspace, other, postgres_workspace):
            assert send(sending(worker, relay.url), scope=Scope(limit=1))["sent"] == 1
        with other.writing() as db:  # As after a snapshot of the server's disk, which keeps every identifier.
            db.execute(update(installation).values(sequence=3))
        assert held(postgres_workspace, relay)
        assert held(other, relay)


def test_a_restore_under_a_running_sender_stops_it(sqlite_workspace):
    fill_queue(sqlite_workspace, 5)

    def roll_back(command, address, _):
        if (command, address) == ("DATA", "c1@example.com"):
            with sqlite_workspace.writing() as db:
                db.execute(update(installation).values(sequence=0))
                db.execute(update(mails).values(state="queued", mailed_on=None, attempts=0))

    with Relay(roll_back) as relay:
        send(sending(sqlite_workspace, relay.url, connections=1))
        assert held(sqlite_workspace, relay)
    assert relay.recipients == Counter(["c0@example.com", "c1@example.com"])


def test_the_links_of_a_lost_mail_still_work(workspace):
    workspace, *_ = mailed_shop(workspace)
    add_customers(workspace, {"customer_id": "cleo", "language": "de"}, {"customer_id": "dan"})
    file = backup(workspace)
    cleo, dan = add_sent(workspace, {"customer_id": "cleo"}, {"customer_id": "dan"})
    restore(workspace, file)
    confirm_move(workspace)
    assert "Abmelden" in ask(workspace, "GET", f"/u/{cleo.unsubscribe_token}").text
    assert ask(workspace, "POST", f"/u/{cleo.unsubscribe_token}").status_code == 200
    report = bounce(dan.unsubscribe_token, dan.address, header="List-Unsubscribe: <https://x.example/u/{}>")
    take_notices(workspace, read_report(report))
    assert suppressed(workspace) == [(cleo.address, "unsubscribed"), (dan.address, "bounced")]
    assert ask(workspace, "GET", f"/c/{cleo.click_token}/0").headers["location"] == "https://shop.example"
    for path in (f"/u/{cleo.unsubscribe_token[::-1]}", f"/u/{cleo.click_token}", f"/c/{cleo.click_token[::-1]}/0"):
        assert ask(workspace, "GET", path).status_code == 404


def test_an_unsubscribe_outlives_a_restore(sqlite_workspace):
    workspace, anna, ben = mailed_shop(sqlite_workspace)
    workspace, file = sending(workspace, "smtp://127.0.0.1:1"), backup(workspace)
    for mail in (anna, ben):
        links.unsubscribe(workspace, mail.unsubscribe_token)
    links.undo_unsubscribe(workspace, ben.unsubscribe_token)
    restore(workspace, file)
    assert hold(workspace).kind == HoldKind.RESTORED
    confirm_restore(workspace)
    assert suppressed(workspace) == [(anna.address, "unsubscribed")]
    assert not any(b"anna" in mark.read_bytes() for mark in (workspace.home / "marks").iterdir())


def test_an_upgrade_needs_no_step_and_a_restore_from_before_it_is_noticed(upgraded, relay):
    workspace, before = upgraded
    (row,) = stored(workspace, installation)
    assert (row.salt, row.ready_at) == tuple(before["installation"][0][name] for name in ("salt", "next_slot"))
    assert row.live_on == max(mail["planned_on"] for mail in before["mails"])
    assert send(sending(workspace, relay.url))["sent"]
    with workspace.writing() as db:  # What the migration makes of the old backup.
        db.execute(update(installation).values(sequence=0, place=None))
    assert held(workspace, relay)
