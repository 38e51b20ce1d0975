"""The schema as it stands. Any change to it needs a migration in sql/migrations."""

from importlib import import_module
from pkgutil import iter_modules

from carl.store.tables.base import metadata

for module in iter_modules(__path__):  # Each adds its tables to the metadata.
    import_module(f"{__name__}.{module.name}")

__all__ = ["metadata"]
