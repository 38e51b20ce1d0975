"""One spelling for a column's name."""

import re


def column_name(header: str) -> str:
    return re.sub(r"[\W_]+", "_", header.lower()).strip("_")


def bare(header: str) -> str:
    """What is left of a header when `Product ID`, `productId` and `product_id` are all the same."""
    return column_name(header).replace("_", "")
