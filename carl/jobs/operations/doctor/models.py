"""Checks of the models."""

from carl.jobs.campaign import daily
from carl.jobs.operations.doctor.health import Health, Status
from carl.jobs.workspace import Workspace
from carl.store import models


def check_models(workspace: Workspace) -> Status:
    day = workspace.today()
    with workspace.reading() as db:
        found = {one.learner.kind: models.current(db, one.learner, day) for one in daily.trainers(workspace, day)}
    if due := [kind for kind, model in found.items() if model is None or model.due_on <= day]:
        return Health.ADVICE, f"Missing or due: {', '.join(due)}. `carl train` trains those that have enough history."
    return Health.OK, f"Up to date: {', '.join(found)}."
