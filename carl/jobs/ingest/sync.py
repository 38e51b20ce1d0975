"""Pull the shop's data from its drop folder and its database."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from itertools import dropwhile

from sqlalchemy import Engine

from carl.core import progress
from carl.core.addresses import digest
from carl.core.errors import CarlError
from carl.core.kinds import Kind
from carl.jobs.ingest.importing import Import, import_file
from carl.jobs.workspace import Workspace
from carl.shop import live
from carl.shop.columns import COLUMNS, match_columns
from carl.shop.folder import Dropped, dropped
from carl.store.imports import sources
from carl.store.imports.staging import LOCK

log = logging.getLogger(__name__)

Pulls = Iterator[tuple[Kind, Callable[[], dict[str, int]]]]


def sync(workspace: Workspace, *, everything: bool = False) -> dict[str, int]:
    """The rows changed, by kind. With `everything`, queries are read from the beginning.

    A source that fails does not hold up the others: a withdrawn consent must arrive despite a broken catalogue.
    """
    changed: Counter[str] = Counter()
    failures: list[CarlError] = []
    for pulls in (_files(workspace), _queries(workspace, everything)):  # The database last: it is more recent.
        with _noted(failures):
            for kind, pull in pulls:
                with _noted(failures):
                    counts = pull()
                    changed[kind] += counts["added"] + counts["changed"] + counts["removed"]
    for failure in failures[1:]:
        log.warning("%s", failure)
    if failures:
        raise failures[0]
    return dict(changed)


@contextmanager
def _noted(failures: list[CarlError]) -> Iterator[None]:
    try:
        yield
    except CarlError as error:
        failures.append(error)


def _files(workspace: Workspace) -> Pulls:
    if folder := workspace.settings.sync.folder:
        for kind, files in dropped(workspace.home / folder.expanduser()).items():
            yield from ((kind, partial(_pull_file, workspace, kind, file)) for file in _due(workspace, kind, files))


def _queries(workspace: Workspace, everything: bool) -> Pulls:
    settings = workspace.settings.sync
    if settings.database_url:
        engine = live.connect(settings.database_url.get_secret_value())
        for kind in (kind for kind in COLUMNS if kind in settings.queries):
            yield kind, partial(_pull_query, workspace, engine, kind, everything)


def _due(workspace: Workspace, kind: Kind, files: list[Dropped]) -> list[Dropped]:
    """The new files, and again any that are more recent than a new one, so that the latest has the last word."""
    with workspace.reading() as db:
        return list(dropwhile(lambda file: sources.read_before(db, kind, f"dropped:{digest(file.stamp)}"), files))


def _pull_file(workspace: Workspace, kind: Kind, file: Dropped) -> dict[str, int]:
    counts = import_file(workspace, kind, file.path, full=kind == "products" and workspace.settings.sync.full_catalogue)
    with workspace.writing() as db:
        sources.remember(db, kind, f"dropped:{digest(file.stamp)}")
    return counts


def _pull_query(workspace: Workspace, engine: Engine, kind: Kind, everything: bool) -> dict[str, int]:
    settings, started = workspace.settings.sync, workspace.now()
    source = f"query:{digest(f'{engine.url} {settings.queries[kind]}')}"
    progress.step(f"Asking the shop's database for {kind}")
    with workspace.writing(LOCK) as db:  # Taken before reading, so that an older answer never lands on a newer one.
        until = None if everything else sources.read_until(db, kind, source)
        query = live.Query(engine, kind, settings.queries[kind], datetime.fromisoformat(until) if until else None)
        full = kind == "orders" or until is None
        table = match_columns(query.table(timedelta(hours=settings.overlap_hours), started), kind)
        counts = Import(workspace, db, kind, table, full=full).run()
        sources.remember(db, kind, source, query.until.isoformat() if query.until else None)
        sources.refresh(db, kind, started, fresh=True, changed=False)
    return counts
