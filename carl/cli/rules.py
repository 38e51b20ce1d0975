"""The shop's rules."""

from typing import Annotated

import typer

from carl.cli.shell import Format, FormatOption, show

app = typer.Typer()


@app.command()
def rules(
    each: Annotated[bool, typer.Option("--each", help="One row a product or customer, not the totals.")] = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Show what each rule matches."""
    from carl.jobs.campaign import rules as job
    from carl.jobs.workspace import open_workspace

    with open_workspace() as workspace:
        if not each:
            return show(job.counts(workspace), form, ["kind", "rule", "matches", "examples"])
        spelled = {kind: list(map(job.spelled, getattr(workspace.settings.rules, kind))) for kind in job.KINDS}
        found = (match for kind in job.KINDS for match in job.matches(workspace, kind))
        rows = (match._asdict() | {"rule": spelled[match.kind][match.number]} for match in found)
        return show(rows, form, ["kind", "rule", "id", "name"])
