"""The operator's answer when a database has been restored, moved or copied."""

from datetime import date

from carl.core.errors import CarlError
from carl.jobs.workspace import Workspace
from carl.store import lineage, queue
from carl.store.lineage import Standing

_REASON = "may have gone out between the backup and the restore"


def confirm_restore(workspace: Workspace, last_sent: date | None = None) -> int:
    """Count as mailed whoever fell due between the backup and `last_sent`, and send again. Gives their number."""
    today = workspace.today()
    if (until := last_sent or today) > today:
        raise CarlError(f"--last-sent cannot be after today ({today}).")
    with workspace.writing() as db:
        queue.lock_queue(db)
        if until < min(since := lineage.live_on(db), today):
            raise CarlError(f"--last-sent cannot be before {since}, when this database was still live.")
        lineage.set_standing(db, Standing.UNCONFIRMED)  # Even if Carl had not noticed, and until the work is done.
        counted = queue.give_up_on_waiting(db, since, until, _REASON)
    with workspace.writing() as db:
        lineage.make_live(db, workspace.home)
    return counted


def confirm_move(workspace: Workspace) -> None:
    """Nothing is missing, and the original will never send again."""
    with workspace.writing() as db:
        queue.lock_queue(db)
        if lost := lineage.lost_tries(db, workspace.home):
            raise CarlError(
                f"This database lacks at least {lost:,} of the tries that this machine has seen, so it is an older "
                "state; run `carl database restored`."
            )
        lineage.make_live(db, workspace.home)


def confirm_copy(workspace: Workspace) -> None:
    with workspace.writing() as db:
        lineage.set_standing(db, Standing.COPY)
