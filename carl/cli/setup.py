"""Set Carl up and check it."""

from enum import StrEnum

import typer

from carl.cli.shell import Format, FormatOption, say, show
from carl.core.bundled import bundled
from carl.core.errors import CarlError

app = typer.Typer()


class Folder(StrEnum):
    DAGS = "dags"
    TEMPLATES = "templates"


@app.command()
def init() -> None:
    """Create the workspace, or migrate its database after an upgrade."""
    from carl.jobs import workspace

    say(f"The workspace in {workspace.init()} is ready. Its settings are in carl.toml.")


@app.command()
def doctor(form: FormatOption = Format.TABLE) -> None:
    """Check the whole set-up, and say how to mend it. Sends nothing."""
    from carl.jobs.operations.doctor import examine
    from carl.jobs.operations.doctor.health import Health
    from carl.jobs.workspace import open_workspace

    with open_workspace() as workspace:
        findings = list(examine(workspace))
    show(map(vars, findings), form, ["check", "health", "detail"])
    if problems := [finding.check for finding in findings if finding.health == Health.PROBLEM]:
        raise CarlError(f"Carl is not ready to send; mend: {', '.join(problems)}.")


@app.command()
def path(folder: Folder) -> None:
    """Print where Carl's DAGs or templates are."""
    say(str(bundled(folder.value)))
