"""Order-again lists in pandas, on whole frames with integer keys. The shop has no variants and no returns."""

import numpy as np
import pandas as pd

from benchmarks.pandas_reminders import positions
from carl.core.sections import PLACES
from carl.replenish.demand import PERIOD, YEAR, shrink
from carl.replenish.signals import INPUTS


def lists(purchases, products, model, now) -> pd.DataFrame:
    customer, customer_ids = pd.factorize(purchases["customer_id"], sort=True)
    coded = {"customer": customer, "product": positions(purchases["product_id"], products.index)}
    rows = purchases[["day", "quantity"]].assign(**coded)
    lines = rows.groupby(["customer", "product", "day"], as_index=False)["quantity"].sum()
    lines["ago"] = (now - lines["day"]).dt.days
    lines["later"] = lines.groupby("customer")["ago"].rank(method="dense") - 1
    lines["bulk"] = np.log(lines["quantity"] / model.demand.figures["usual quantity"].to_numpy()[lines["product"]])
    pairs = _pairs(lines)
    pairs["chance"] = model.predict(_signals(pairs, _customers(lines, pairs), products, model.demand, now))
    best = pairs.sort_values(["customer", "chance"], ascending=[True, False]).groupby("customer").head(PLACES)
    ids = {"customer_id": customer_ids[best["customer"]], "product_id": products.index[best["product"]]}
    return pd.DataFrame(ids | {"chance": best["chance"].to_numpy()})


def _fading(ages, half_life):
    return np.exp2(-ages / half_life)


def _faded_count(count, half_life):
    return (1 - _fading(count, half_life)) / (1 - _fading(1, half_life))


def _pairs(lines) -> pd.DataFrame:
    ago, period = lines["ago"], lines["ago"] // PERIOD
    new_period = (lines["customer"].diff() != 0) | (lines["product"].diff() != 0) | (period.diff() != 0)
    weights = {
        "times bought": 1,
        "slowly": _fading(lines["later"], 10),
        "quickly": _fading(lines["later"], 1.5),
        "periods": _fading(period, 3) * new_period,
        "bought in the last weeks": _fading(ago, 21),
        "bought in the last months": _fading(ago, 90),
        "bought in the last years": _fading(ago, 300),
        "bought a year ago": (ago > YEAR - 2 * PERIOD) & (ago <= YEAR + PERIOD),
    }
    each = lines.assign(**weights).groupby(["customer", "product"], sort=False)
    first = each[["ago", "later"]].first().add_prefix("first ")
    return pd.concat([each[list(weights)].sum(), each[["ago", "quantity", "bulk"]].last(), first], axis=1).reset_index()


def _customers(lines, pairs) -> pd.DataFrame:
    """A row for each pair."""
    orders = lines[["customer", "ago"]].drop_duplicates()
    period = orders["ago"] // PERIOD
    opens = ~orders.assign(ago=period).duplicated()
    weights = {"orders": 1, "faded": _fading(period, 3), "active": _fading(period, 3) * opens}
    each = orders.assign(**weights, lately=_fading(orders["ago"], 60)).groupby("customer")
    rate = ((pairs["times bought"] - 1) / pairs["first later"]).groupby(pairs["customer"]).mean()
    bulk = lines.groupby("customer")["bulk"].agg(["mean", "size"])
    found = each[[*weights, "lately"]].sum().assign(ago=each["ago"].min(), rate=rate, **bulk)
    return found.iloc[pairs["customer"]].reset_index(drop=True)


def _signals(pairs, customers, products, demand, now) -> pd.DataFrame:
    product, later = pairs["product"].to_numpy(), pairs["first later"]
    shared = demand.figures.loc[:, ~demand.figures.columns.str.startswith("share in period")]
    figures = shared.iloc[product].reset_index(drop=True)
    rate = shrink(pairs["slowly"] - _fading(later, 10), _faded_count(later, 10), figures["repeat rate"]).clip(upper=1)
    between = (pairs["first ago"] - pairs["ago"]) / (pairs["times bought"] - 1)
    own = {
        "estimate": 1 - (1 - rate) ** ((customers["faded"] / customers["active"]) ** 0.8),
        "share of their later orders": rate,
        "orders since the first": later,
        "days since the last": pairs["ago"],
        "days between": between,
        "overdue": pairs["ago"] / between,
        "share of their last orders": pairs["quickly"] / _faded_count(customers["orders"], 1.5),
        "share of their last months": pairs["periods"] / customers["active"],
        "quantity against their usual": pairs["bulk"] - customers["mean"],
        "days since their last order": customers["ago"],
        "their orders lately": customers["lately"],
        "their products an order": customers["size"] / customers["orders"],
        "their repeat rate": customers["rate"],
        "price": products["price"].to_numpy()[product],
        "demand since they bought it": demand.change_since(product, pairs["ago"].to_numpy(), now.date()),
    }
    return pd.concat([pairs, figures, pd.DataFrame(own)], axis=1)[list(INPUTS)].astype("float32")
