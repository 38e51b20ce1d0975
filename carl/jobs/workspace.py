"""What every job is given: the settings, the database and the clock."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine

from carl import settings as configuration
from carl.core.bundled import bundled
from carl.core.errors import CarlError
from carl.settings import SECRET_FILE, SETTINGS_FILE, SettingError, Settings
from carl.settings.layers import Layers, Source, overlap
from carl.store import database, lineage, schema
from carl.store import settings as stored_settings


@dataclass(frozen=True)
class Workspace:
    home: Path
    settings: Settings
    engine: Engine
    now: Callable[[], datetime] = partial(datetime.now, UTC)  # noqa: RUF009
    layers: Layers = field(default_factory=Layers)  # What the settings were built from.
    overrides: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def today(self) -> date:
        return self.now().astimezone(self.settings.shop.timezone).date()

    def reading(self) -> Connection:
        return self.engine.connect()

    def writing(self, lock: database.Lock = ()) -> AbstractContextManager[Connection]:
        return database.writing(self.engine, lock)

    def refreshed(self) -> "Workspace":
        """With the settings as they are now, for a process that runs long. The same object if nothing has changed."""
        with self.reading() as db:
            layers = self.read_layers(db)
        try:
            return self._with(layers)
        except SettingError as error:
            if name := next((name for name in layers.stored if overlap(name, error.name)), None):
                raise CarlError(f"{error} `carl settings unset {name}` drops the stored value.") from None
            raise

    def with_shop(self, values: Mapping[str, Any]) -> "Workspace":
        """With what the shop's own system says, such as `shop.currency`, wherever nobody has set a value."""
        return self._with(replace(self.layers, shop={**self.layers.shop, **values}))

    def read_layers(self, db: Connection) -> Layers:
        stored, shop = (stored_settings.read(db, layer) for layer in (Source.STORED, Source.SHOP))
        return replace(configuration.read_layers(self.home, self.overrides), stored=stored, shop=shop)

    def _with(self, layers: Layers) -> "Workspace":
        return self if layers == self.layers else replace(self, settings=configuration.build(layers), layers=layers)


@contextmanager
def open_workspace(
    home: Path | None = None, overrides: Mapping[str, Any] | None = None, *, stored: bool = True
) -> Iterator[Workspace]:
    """The workspace in `home`, else in CARL_HOME. `overrides` is shaped like carl.toml.

    Without `stored` it opens even if a stored setting has become invalid, so that the setting can be mended.
    """
    home = home or configuration.default_home()
    settings = configuration.build(layers := configuration.read_layers(home, overrides))
    if settings.database_url is None and not (home / database.DATABASE_FILE).exists():
        raise CarlError(f"There is no workspace in {home}; run `carl init` there, or set CARL_HOME.")
    with _connected(home, settings) as engine:
        schema.check(engine)
        workspace = Workspace(home, settings, engine, layers=layers, overrides=overrides or {})
        yield workspace.refreshed() if stored else workspace


def init(home: Path | None = None, overrides: Mapping[str, Any] | None = None) -> Path:
    """Create what the workspace lacks and migrate its database. Files that exist stay as they are."""
    home = home or configuration.default_home()
    (home / "outbox").mkdir(mode=0o700, parents=True, exist_ok=True)
    _create_private(home / SETTINGS_FILE, (bundled("templates") / SETTINGS_FILE).read_text(encoding="utf-8"))
    _create_private(home / SECRET_FILE, secrets.token_urlsafe(32) + "\n")
    settings = configuration.load(home, overrides)
    if settings.database_url is None:
        _create_private(home / database.DATABASE_FILE, "")
    with _connected(home, settings) as engine:
        schema.upgrade(engine)
        with database.writing(engine) as db:
            lineage.adopt(db)
    return home


@contextmanager
def _connected(home: Path, settings: Settings) -> Iterator[Engine]:
    engine = database.connect(settings.database_url.get_secret_value() if settings.database_url else None, home)
    try:
        yield engine
    finally:
        engine.dispose()


def _create_private(path: Path, text: str) -> None:
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
        path.write_text(text, encoding="utf-8")
