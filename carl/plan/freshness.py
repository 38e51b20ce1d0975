"""Whether the shop's data is recent enough to mail on."""

from collections.abc import Mapping
from datetime import datetime, timedelta


def stale_data(refreshed: Mapping[str, datetime], now: datetime, most_days: float) -> str | None:
    """Why mails must wait: old data may lack a new order or a withdrawn consent."""
    oldest = now - timedelta(days=most_days)
    stale = [kind for kind in ("orders", "customers") if kind not in refreshed or refreshed[kind] < oldest]
    return f"{' and '.join(stale)} have not been refreshed in the last {most_days:g} days" if stale else None
