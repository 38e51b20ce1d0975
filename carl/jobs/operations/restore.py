"""Prepare for a restore, and take the operator's word on a database that has been restored, moved or copied."""

from collections.abc import Collection
from datetime import date, timedelta

from carl.core.addresses import digest
from carl.core.consent import Suppression
from carl.core.errors import CarlError
from carl.jobs.workspace import Workspace
from carl.store import lineage, queue, suppressions
from carl.store.journal import Journal
from carl.store.lineage import Role

_REASON = "may have gone out between the backup and the restore"


def keep_outside(workspace: Workspace, addresses: Collection[str], cause: Suppression, undone: bool = False) -> None:
    """Note a person's no, or its undoing, where a restore does not reach. Call it once the database has it."""
    with workspace.writing() as db:
        sequence, marks = lineage.advance(db, workspace.home), lineage.marks(db, workspace.home)
        journal = Journal(db, workspace.home)
    journal.add(addresses, cause, workspace.now(), undone)
    marks.write(max(sequence, marks.read()))


def confirm_restore(workspace: Workspace, last_sent: date | None = None) -> int:
    """Count as mailed whoever fell due between the backup and `last_sent`, and send again. Gives their number."""
    # These load pandas, which the links do without.
    from carl.jobs.campaign.recount import count_as_mailed
    from carl.store import people, recipients

    today = workspace.today()
    if (until := last_sent or today) > today:
        raise CarlError(f"--last-sent cannot be after today ({today}).")
    with workspace.writing(people.LOCKS) as db:
        queue.lock_queue(db)
        if until < min(since := lineage.live_on(db), today):
            raise CarlError(f"--last-sent cannot be before {since}, when this database was still live.")
        lineage.set_role(db, Role.UNCONFIRMED)  # Even if Carl had not noticed, and until the work is done.
        counted = queue.give_up_on_waiting(db, since, until, _REASON)
        # From the day before, as the journal's times are UTC.
        for address, cause in Journal(db, workspace.home).since(db, since - timedelta(days=1)):
            if cause == Suppression.FORGOTTEN:
                people.erase(db, people.find(db, address))
            elif not recipients.forgotten(db, [digest(address)]):
                suppressions.add(db, [address], cause, workspace.now())
    counted += count_as_mailed(workspace, since, until, _REASON)
    with workspace.writing() as db:
        lineage.make_live(db, workspace.home)
    return counted


def confirm_move(workspace: Workspace) -> None:
    """Nothing is missing, and the original will never send again."""
    with workspace.writing() as db:
        queue.lock_queue(db)
        if lost := lineage.lost_changes(db, workspace.home):
            raise CarlError(
                f"This database lacks mails or unsubscribes that this machine has seen (at least {lost:,}), so it is "
                "an older state; run `carl database restored`."
            )
        lineage.make_live(db, workspace.home)


def confirm_copy(workspace: Workspace) -> None:
    with workspace.writing() as db:
        lineage.set_role(db, Role.COPY)
