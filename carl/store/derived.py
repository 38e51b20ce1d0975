"""What Carl keeps of its work on the orders. Whatever changes order lines must call `outdate`."""

from typing import Any

from sqlalchemy import Connection, FromClause, select

from carl.store import forecasts, kept_sales


def outdate(db: Connection, lines: FromClause, *chosen: Any) -> None:
    """Call it before the chosen lines are added, changed or removed."""
    forecasts.drop(db, select(lines.c.customer_id).where(*chosen))
    kept_sales.cut(db, select(lines.c.ordered_at).where(*chosen, lines.c.quantity > 0))
