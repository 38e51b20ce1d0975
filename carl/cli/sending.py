"""See and change what waits to be sent, and whether it goes."""

from contextlib import closing
from datetime import datetime
from typing import Annotated

import typer

from carl.cli.shell import Customers, Format, FormatOption, say, show
from carl.core.delivery import State
from carl.core.errors import CarlError

app = typer.Typer()
database = typer.Typer(help="Say whether this database was restored, moved or copied.")
app.add_typer(database, name="database", no_args_is_help=True)

_STATUS_COLUMNS = [
    "customer_id",
    "state",
    "reason",
    "address",
    "arm",
    "planned_on",
    "expected_on",
    "attempts",
    "sent_at",
]


@app.command()
def status(
    state: Annotated[State | None, typer.Option(help="Only mails in this state.")] = None,
    customer: Annotated[str | None, typer.Option(help="Only this customer's mails.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """One row a mail, the latest first."""
    from carl.jobs.campaign import queue
    from carl.jobs.workspace import open_workspace

    with open_workspace() as workspace, closing(queue.status(workspace, state, customer)) as mails:
        show(mails, form, _STATUS_COLUMNS)


@app.command()
def requeue(
    failed: Annotated[bool, typer.Option("--failed", help="Mails that the relay refused.")] = False,
    unknown: Annotated[bool, typer.Option("--unknown", help="Mails that may have gone out already.")] = False,
    customers: Customers = None,
) -> None:
    """Queue failed or unknown mails again, if their expected day has not passed."""
    from carl.jobs.campaign import queue
    from carl.jobs.workspace import open_workspace

    states = [State.FAILED] * failed + [State.UNKNOWN] * unknown
    if not states:
        raise CarlError("Say which mails to requeue: --failed, --unknown or both.")
    with open_workspace() as workspace:
        say(f"Requeued: {queue.requeue(workspace, states, customers or ()):,}. `carl send` tries them.")


@app.command()
def pause() -> None:
    """Stop all mail to customers, on every machine, until `carl resume`."""
    from carl.jobs.campaign import hold
    from carl.jobs.workspace import open_workspace

    with open_workspace() as workspace:
        hold.pause(workspace)
    say("Sending is paused. Mails wait for `carl resume`.")


@app.command()
def resume() -> None:
    """End a pause."""
    from carl.jobs.campaign import hold
    from carl.jobs.workspace import open_workspace

    with open_workspace() as workspace:
        hold.resume(workspace)
        held = hold.binding_hold(workspace)
    say(f"Carl is not paused, but it does not send yet. {held.sentence}" if held else "The next run sends again.")


@database.command()
def restored(
    last_sent: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"], metavar="DATE", help="The last day on which mail can have gone; else today."
        ),
    ] = None,
) -> None:
    """It is a backup that replaces the original. Whoever fell due since counts as mailed. Import fresh data first."""
    from carl.jobs.operations import restore
    from carl.jobs.workspace import open_workspace

    with open_workspace() as workspace:
        counted = restore.confirm_restore(workspace, last_sent and last_sent.date())
    say(f"Mails that may have gone since the backup, and are not sent again: {counted:,}. Everyone else gets theirs.")


@database.command()
def moved() -> None:
    """It is the whole database in a new place. The original has sent nothing since, and never will."""
    from carl.jobs.operations import restore
    from carl.jobs.workspace import open_workspace

    with open_workspace() as workspace:
        restore.confirm_move(workspace)
    say("This is now the live database. Delete the original, which would still send.")


@database.command()
def copy() -> None:
    """It is a copy for trials. It must never send to customers."""
    from carl.jobs.operations import restore
    from carl.jobs.workspace import open_workspace

    with open_workspace() as workspace:
        restore.confirm_copy(workspace)
    say("This copy sends nothing to customers. `carl run --rehearse` writes their mails to outbox/.")
