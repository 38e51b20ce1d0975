"""The shop's most popular products: the newsletter, and the fill for a short list of new ones."""

from datetime import timedelta

import numpy as np
import pandas as pd

from carl.learning.arrays import Array, places, spread
from carl.recommend.baskets import Baskets
from carl.recommend.market import Market

RECENT = timedelta(days=28)


def bestsellers(market: Market) -> Array:
    """Each family that has sold, in its most ordered available variant: by recent orders, then by all orders."""
    recent = market.sold_by_product("orders", market.day - RECENT, market.day)
    ever = market.sold_by_product("orders", market.opened_on, market.day)
    family_recent, family_ever = (market.by_family(orders)[market.family_of] for orders in (recent, ever))
    order = np.lexsort((-ever, -recent, market.family_of, -family_ever, -family_recent))
    order = order[(market.catalogue.products["available"].to_numpy() & (family_ever > 0))[order]]
    return order[~pd.Index(market.family_of[order]).duplicated()]


def first_unbought(
    market: Market, products: Array, baskets: Baskets, customer_ids: list[str], top: int
) -> pd.DataFrame:
    """For each customer, the first of these products whose families they have not bought."""
    ids, families = pd.Index(customer_ids, dtype="str").unique().sort_values(), len(market.families)
    buyer = ids.get_indexer(baskets.customer_ids)[baskets.customer]
    bought = np.bincount(buyer[buyer >= 0], minlength=len(ids))
    customer, place = spread(np.minimum(top + bought, len(products)))
    owned = buyer * families + market.family_of[baskets.product]
    free = ~pd.Index(customer * families + market.family_of[products[place]]).isin(owned)
    customer, product = customer[free], products[place[free]]
    rank = places(customer) + 1
    shown = rank <= top
    product_ids = market.catalogue.products.index[product[shown]]
    return pd.DataFrame({"customer_id": ids[customer[shown]], "rank": rank[shown], "product_id": product_ids})
