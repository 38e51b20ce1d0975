"""Planning a day's mails, against pandas taking one customer at a time with G worked out beforehand."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Row, timed
from benchmarks.shop import load_shop
from carl.jobs.campaign.daily import train
from carl.jobs.campaign.plan import plan
from carl.jobs.campaign.planner import Planner
from carl.jobs.models.recommend import refresh_assortment
from carl.jobs.workspace import Workspace
from carl.recommend.gower import Gower
from tests.support.shop import configured

CUSTOMERS = 100_000
SAMPLE = 5_000
DAY = pd.Timedelta(days=1)


def measure(bench: Bench) -> Iterator[Row]:
    customers = round(CUSTOMERS * bench.scale)
    files = bench.shop(customers)
    with bench.workspace() as empty:
        workspace = configured(empty, timing={"strategy": "period"}, remind={"strategy": "irec"})
        load_shop(workspace, files)
        train(workspace)
        refresh_assortment(workspace, workspace.today())
        plain = PlainPlanner(
            workspace, *(pd.read_csv(files / f"{kind}.csv") for kind in ("customers", "orders", "events"))
        )
        sample = plain.consent.index[:SAMPLE]
        expected, baseline = timed(lambda: {one: mail for one in sample if (mail := plain.mail(one))})
        _, seconds = timed(lambda: plan(workspace))
        listed = plain.recommender.new_products(list(expected), 4)
    new = listed.groupby("customer_id")["product_id"].agg(list).to_dict()
    assert new == {one: products for one, (products, _) in expected.items()} != {}
    yield Row("Planning a day's mails", "pandas, a customer at a time", seconds, baseline * customers / len(sample), 20)


class PlainPlanner:
    """Does only a first try's timing, the blend and reminders, from memory. Carl fills and stores whole mails."""

    def __init__(
        self, workspace: Workspace, customers: pd.DataFrame, orders: pd.DataFrame, events: pd.DataFrame
    ) -> None:
        planner = Planner(workspace, workspace.today())
        self.recommender = planner.content.recommender
        index, features = self.recommender.index, planner.content.catalogue.features
        self.today, self.shop_period = pd.Timestamp(planner.day), planner.forecaster.strategy.shop_period
        self.saleability = pd.Series(index.saleability, features.index[index.families])
        gower = Gower(features, {}, index.market.titles)
        rows = [gower.between(np.full(len(index), row), index.families) for row in range(len(features))]
        self.similarity = pd.DataFrame(np.round(rows, 12), features.index, self.saleability.index)
        self.consent = customers.set_index("customer_id")["consent"]
        self.orders = orders.assign(day=pd.to_datetime(orders["ordered_at"]).dt.normalize()).groupby("customer_id")
        self.events = events.assign(at=pd.to_datetime(events["occurred_at"])).groupby("customer_id")
        self.buyers, self.browsers = set(self.orders.indices), set(self.events.indices)

    def mail(self, customer_id: str) -> tuple[list[str], list[str]] | None:
        if self.consent[customer_id] != "yes" or customer_id not in self.buyers:
            return None
        lines = self.orders.get_group(customer_id)
        if not self._due(lines["day"].drop_duplicates().sort_values()):
            return None
        bought = lines["product_id"].unique()
        similarity = self.similarity.loc[bought].drop(columns=bought, errors="ignore")
        candidates = similarity.columns.isin(
            {name for _, row in similarity.iterrows() for name in row.nlargest(20).index}
        )
        scores = 0.5 * similarity.loc[:, candidates].max() + 0.5 * self.saleability
        new = scores.nlargest(4).index.tolist()
        return new, self._reminders(customer_id, [*bought, *new])

    def _due(self, days: pd.Series) -> bool:
        last, gaps = days.iloc[-1], days.diff().dt.days
        longer = (self.today - last).days if last - days.iloc[0] <= 14 * DAY else gaps.quantile(0.85, "higher")
        reach, occasions = max(7, min(longer, 365) // 10) * DAY, [days.iloc[0]]
        for day in days:
            if day - occasions[-1] > reach:
                occasions.append(day)
        period = int(pd.Series(occasions).diff().dt.days.median()) if len(occasions) > 1 else self.shop_period
        tries = [occasions[-1] + step for step in (period * DAY, pd.DateOffset(years=1), pd.DateOffset(years=2))]
        expected = next((day for day in tries if day >= self.today), None)
        return expected is not None and expected - 14 * DAY <= self.today and self.today - last > 7 * DAY

    def _reminders(self, customer_id: str, left_out: list[str]) -> list[str]:
        if customer_id not in self.browsers:
            return []
        events = self.events.get_group(customer_id)
        views = events[(events["action"] == "view") & (events["at"] >= self.today - 90 * DAY)]
        return views[~views["product_id"].isin(left_out)].groupby("product_id")["at"].max().nlargest(4).index.tolist()
