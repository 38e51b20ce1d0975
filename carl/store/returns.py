"""Match returns to the purchases that they undo."""

import pandas as pd

from carl.core.frames import Purchases, among

_PAIR = ["customer_id", "product_id"]
_DIGITS = 6  # Quantities may be weights, whose sums are not exact.


def with_returns(lines: pd.DataFrame) -> Purchases:
    """The purchases among these lines (customer_id, product_id, day, quantity), with `returned_on` and `kept`.

    A return seldom names its order, so it undoes the customer's latest purchases of the product.
    """
    is_return = lines["quantity"] < 0
    returns, purchases = lines[is_return], lines[~is_return].reset_index(drop=True)
    suspects = among(lines["customer_id"], returns["customer_id"].unique())
    days = _return_days(lines[suspects].merge(returns[_PAIR].drop_duplicates()))
    returned_on = purchases.merge(days, how="left")["returned_on"]
    return purchases.assign(returned_on=returned_on, kept=returned_on.isna())


def _return_days(lines: pd.DataFrame) -> pd.DataFrame:
    """For a day's purchase, the first day on which the customer held no more of the product than before it."""
    days = lines.groupby([*_PAIR, "day"], as_index=False).agg(change=("quantity", "sum"), least=("quantity", "min"))
    held = days.groupby(_PAIR)["change"].cumsum()
    before = days[[*_PAIR, "day"]].assign(before=(held - days["change"]).round(_DIGITS))
    after = days[_PAIR].assign(returned_on=days["day"], after=held.round(_DIGITS))[days["least"] < 0]
    both = before.merge(after)
    undone = both[(both["returned_on"] >= both["day"]) & (both["after"] <= both["before"])]
    return undone.groupby([*_PAIR, "day"], as_index=False)[["returned_on"]].min()
