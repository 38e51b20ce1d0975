"""Credit orders and visits to mails, each to at most one. All times are the shop's wall-clock times.

`reach` has a row for each customer_id that a mail_id reached, with its planned_on. `clicks` has customer_id, mail_id
and clicked_at.
"""

from datetime import timedelta

import pandas as pd

IDLE = pd.Timedelta(minutes=30)
_CLOCK_SLACK = pd.Timedelta(minutes=1)  # The shop's clock may run behind Carl's, or drop the seconds.
_ORDER = ["customer_id", "order_id"]


def net_purchases(lines: pd.DataFrame) -> pd.DataFrame:
    """customer_id, order_id, product_id, ordered_at and revenue, less what was later returned.

    A return comes off the customer's latest purchase of that product, so it counts for the mail that led to that
    purchase, however late it is, and for no other.
    """
    valued = lines.assign(revenue=lines["quantity"] * lines["unit_price"])
    bought = (
        valued[valued["quantity"] > 0]
        .groupby([*_ORDER, "product_id"], as_index=False)
        .agg(ordered_at=("ordered_at", "min"), quantity=("quantity", "sum"), revenue=("revenue", "sum"))
    )
    same = ["customer_id", "product_id"]
    returns = _latest(lines[lines["quantity"] < 0], bought[[*same, "ordered_at"]].reset_index(), "ordered_at", same)
    returned = -returns.groupby("index")["quantity"].sum().reindex(bought.index, fill_value=0)
    kept = (bought["quantity"] - returned).clip(lower=0)
    return bought.drop(columns="quantity").assign(
        revenue=bought["revenue"] * kept / bought["quantity"],
        ordered_at=bought.groupby(_ORDER)["ordered_at"].transform("min"),
    )


def order_totals(purchases: pd.DataFrame) -> pd.DataFrame:
    """customer_id, order_id, ordered_at and revenue."""
    return purchases.groupby([*_ORDER, "ordered_at"], as_index=False)[["revenue"]].sum()


def after_falling_due(purchases: pd.DataFrame, reach: pd.DataFrame, window: timedelta) -> pd.DataFrame:
    """The purchases in a mail's window, with its mail_id. Nothing here depends on the arm, or on sending."""
    return within(purchases, reach.assign(opens=reach["planned_on"], closes=reach["planned_on"] + window))


def after_a_click(purchases: pd.DataFrame, clicks: pd.DataFrame, window: timedelta) -> pd.DataFrame:
    """The purchases that followed a click, with the mail_id of the last one."""
    opens = clicks["clicked_at"] - _CLOCK_SLACK
    return within(purchases, clicks.assign(opens=opens, closes=opens + window))


def within(purchases: pd.DataFrame, windows: pd.DataFrame) -> pd.DataFrame:
    """The purchases in a window, with the mail_id of the one that opened last. A window has opens and closes."""
    # An order with a date and no time may have come after that day's click.
    timed = purchases["ordered_at"] != purchases["ordered_at"].dt.normalize()
    moment = purchases["ordered_at"].where(timed, purchases["ordered_at"] + timedelta(days=1, seconds=-1))
    earlier = windows[["customer_id", "mail_id", "closes"]].assign(moment=windows["opens"]).sort_values("mail_id")
    matched = _latest(purchases.assign(moment=moment), earlier, "moment", ["customer_id"])
    credited = matched[matched["moment"] < matched["closes"]]
    return credited[[*purchases.columns, "mail_id"]].astype({"mail_id": "int64"})


def _latest(rows: pd.DataFrame, earlier: pd.DataFrame, time: str, same: list[str]) -> pd.DataFrame:
    """Join each row to the latest of `earlier` that is not after it."""
    texts = [key for key in same if rows[key].dtype == "str"]  # pandas cannot join two empty columns of Arrow strings.
    left, right = (
        side.astype(dict.fromkeys(texts, object)).sort_values(time, kind="stable") for side in (rows, earlier)
    )
    return pd.merge_asof(left, right, on=time, by=same).astype(dict.fromkeys(texts, "str"))


def totals(credited: pd.DataFrame) -> pd.DataFrame:
    """Orders and revenue by mail_id."""
    return credited.groupby("mail_id").agg(orders=("order_id", "nunique"), revenue=("revenue", "sum"))


def sessions(clicks: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """sessions, minutes and pages by mail_id. One starts at a click and ends after 30 idle minutes.

    A click after which the shop recorded no view is left out: its length is unknown, not zero.
    """
    steps = pd.concat(
        [
            clicks[["customer_id", "mail_id"]].assign(
                at=clicks["clicked_at"], sequence=clicks["clicked_at"] - _CLOCK_SLACK, view=False
            ),
            events[["customer_id"]].assign(
                at=events["occurred_at"], sequence=events["occurred_at"], view=events["action"] == "view"
            ),
        ]
    ).sort_values(["customer_id", "sequence", "mail_id"], ignore_index=True)
    starts = (steps["customer_id"] != steps["customer_id"].shift()) | (steps["at"].diff() > IDLE)
    steps["session"] = starts.cumsum()
    steps["mail_id"] = steps.groupby("session")["mail_id"].ffill()
    visits = steps.groupby(["mail_id", "session"]).agg(first=("at", "min"), last=("at", "max"), pages=("view", "sum"))
    visits = visits[visits["pages"] > 0].reset_index().astype({"mail_id": "int64"})
    visits = visits.assign(sessions=1, minutes=(visits["last"] - visits["first"]).dt.total_seconds() / 60)
    return visits.groupby("mail_id")[["sessions", "minutes", "pages"]].sum()
