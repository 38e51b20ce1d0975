"""Stored models name their inputs and parameters."""

import json
import re
from ast import literal_eval

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0004", "0003"

# The inputs that each kind of model had at revision 0003, in their order.
SALES = [
    "orders in 7 days", "orders in 14 days", "orders in 28 days", "orders in 56 days", "buyers in 7 days",
    "buyers in 14 days", "buyers in 28 days", "buyers in 56 days",
]  # fmt: skip
RANKER = [
    "age", "s", "chosen", "first_time_share", "last_days", "peers by product", "peers by product, of the best",
    "peers by word", "peers by word, of the best", "neighbours", "neighbours, of the best", "words",
    "words, of the best", "latest words", "latest words, of the best", "peers", "peers, of the best", "G",
    "G, of the best", "mean_G", "mean_G, of the best", "price", "price step", "products bought",
    "new products bought", "days since order", "launched since order",
]  # fmt: skip
TIMING = [
    "orders", "last gap", "gap before", "mean gap", "median gap", "waited", "waited, in mean gaps",
    "waited, in median gaps", "past the last gap", "past the gap before", "from an order a year ago",
    "from an order two years ago", "orders a year ago", "rate in half a year", "rate in a year", "season",
    "rate in this season", "days as a customer",
]  # fmt: skip
REMINDERS = [
    "views", "sessions", "minutes", "looks, fading by session", "looks, halving in 1 days",
    "looks, halving in 4 days", "looks, halving in 16 days", "days of interest", "products seen since",
    "looks in that session", "purchases in that session", "looks in the category", "purchases in the category",
    "days since", "cart", "wish list", "similarity",
]  # fmt: skip
INPUTS = {
    "saleability": [*SALES, "age", "month"],
    "ranker": [*SALES, *RANKER],
    "timing": TIMING,
    "reminders": REMINDERS,
}
PARAMETERS = {"success_share": r"top ([^,]+)", "weights": r"weights (.*)", "floor": r"floor (.*)"}


def upgrade() -> None:
    op.execute("DELETE FROM models WHERE kind = 'candidates'")  # A cache, which the next run fills again.
    op.execute("ALTER TABLE models RENAME COLUMN recipe TO parameters")
    op.add_column("models", sa.Column("inputs", sa.JSON(), nullable=False, server_default="[]"))
    models = sa.table("models", sa.column("kind"), sa.column("parameters"), sa.column("inputs", sa.JSON()))
    for kind, recipe in op.get_bind().execute(sa.select(models.c.kind, models.c.parameters).distinct()).all():
        found = {
            name: literal_eval(match[1]) for name, text in PARAMETERS.items() if (match := re.search(text, recipe))
        }
        parameters = {name: dict(value) if name == "weights" else value for name, value in found.items()}
        those = models.update().where(models.c.kind == kind, models.c.parameters == recipe)
        op.execute(those.values(parameters=json.dumps(parameters, sort_keys=True), inputs=INPUTS[kind]))
