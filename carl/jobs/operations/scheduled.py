"""What a scheduler's run must know: whether it is still wanted, and what it may do."""

from dataclasses import replace
from datetime import datetime, time, timedelta

from carl.core.errors import CarlError
from carl.jobs.campaign.scope import Scope
from carl.jobs.workspace import Workspace
from carl.store.queries import rows

GRACE = timedelta(hours=6)


def is_today(workspace: Workspace, due: datetime) -> bool:
    return due.astimezone(workspace.settings.shop.timezone).date() == workspace.today()


def is_late(workspace: Workspace, due: datetime) -> bool:
    return workspace.now() - due > GRACE


def check_hour(workspace: Workspace, due: datetime, hour: int) -> None:
    """Refuse a schedule that was made for another time zone than the shop's."""
    zone = workspace.settings.shop.timezone
    local = due.astimezone(zone)
    # When the clocks change, an hour comes twice or not at all; either reading of it is right.
    readings = (datetime.combine(local.date(), time(hour, fold=fold), zone) for fold in (0, 1))
    if due.timestamp() not in {reading.timestamp() for reading in readings}:
        raise CarlError(
            f"This run was due at {local:%H:%M} in the shop's time zone, not at {hour:02}:00; set "
            f"CARL_SHOP__TIMEZONE={zone.key} and CARL_CAMPAIGN_HOUR={hour} for every Airflow component."
        )


def split(scope: Scope, shards: int) -> list[Scope]:
    """A limit can only be counted in one place, and a few chosen customers need no more than one."""
    if scope.limit is not None or scope.customers is not None:
        return [scope]
    return [replace(scope, shard=shard, shards=shards) for shard in range(shards)]


def remaining(workspace: Workspace, scope: Scope, due: datetime) -> Scope:
    """The scope less the mails that left since the run was due, so that no retry gets the whole limit again."""
    if scope.rehearse:
        return scope
    if workspace.settings.mail.url is None:
        raise CarlError("This worker has no relay, though the run began with one; give every worker the same settings.")
    if scope.limit is None:
        return scope
    with workspace.reading() as db:
        used = rows(db, "scheduled.count-handed-over", since=due).scalar_one()
    return replace(scope, limit=max(0, scope.limit - used))


def assortment_version(workspace: Workspace) -> int:
    """A number that changes whenever the products do, by a sync or by an import."""
    with workspace.reading() as db:
        return rows(db, "scheduled.find-products-version").scalar() or 0
