"""Jinja templates. A file under the workspace's templates/ replaces Carl's own of the same name."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from carl.core.bundled import bundled


def environment(home: Path) -> Environment:
    return Environment(
        loader=FileSystemLoader([home / "templates", bundled("templates")], encoding="utf-8-sig"),
        autoescape=lambda name: not (name or "").endswith(".txt"),
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
