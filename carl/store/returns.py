"""Match returns to the purchases that they undo."""

import pandas as pd

from carl.core.frames import Purchases

_DIGITS = 6  # Quantities may be weights, whose sums are not exact.


def with_returns(lines: pd.DataFrame) -> Purchases:
    """The purchases among these lines (customer_id, product_id, day, quantity), with `returned_on` and `kept`.

    A return seldom names its order, so it undoes the customer's latest purchases of the product.
    """
    pair, is_return = lines.groupby(["customer_id", "product_id"], sort=False).ngroup(), lines["quantity"] < 0
    suspects = lines[["day", "quantity"]].assign(pair=pair)[pair.isin(pair[is_return])]
    undone = suspects.reset_index().merge(_return_days(suspects)).set_index("index")
    purchases = lines.assign(returned_on=undone["returned_on"])[~is_return].reset_index(drop=True)
    return purchases.assign(kept=purchases["returned_on"].isna())


def _return_days(lines: pd.DataFrame) -> pd.DataFrame:
    """For a day's purchase, the first day on which the customer held no more of the product than before it."""
    days = lines.groupby(["pair", "day"], as_index=False).agg(change=("quantity", "sum"), least=("quantity", "min"))
    held = days.groupby("pair")["change"].cumsum()
    before = days[["pair", "day"]].assign(before=(held - days["change"]).round(_DIGITS))
    after = days[["pair"]].assign(returned_on=days["day"], after=held.round(_DIGITS))[days["least"] < 0]
    both = before.merge(after)
    undone = both[(both["returned_on"] >= both["day"]) & (both["after"] <= both["before"])]
    return undone.groupby(["pair", "day"], as_index=False)[["returned_on"]].min()
