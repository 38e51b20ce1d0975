"""New products: train their models, refresh their candidates, and list them for customers."""

import logging
from collections.abc import Iterator
from datetime import date
from functools import cached_property, partial

import pandas as pd

from carl.core import progress
from carl.core.frames import Catalogue, Purchases
from carl.core.records import Model, Trained
from carl.jobs.models.catalogue import load_catalogue
from carl.jobs.models.market import load_market
from carl.jobs.models.train import Trainer
from carl.jobs.workspace import Workspace
from carl.learning.arrays import Array
from carl.learning.boosting import Trees
from carl.learning.sampling import stable_sample
from carl.recommend import popular, ranker, ranking, saleability, seasons, signals, wording
from carl.recommend.baskets import Baskets
from carl.recommend.candidates import CandidateIndex
from carl.store import candidates, history, models, sales

log = logging.getLogger(__name__)

_TRAINING_CUSTOMERS = 40_000


class Recommender:
    """What is shop-wide is loaded once, when it is first needed. The methods read only their customers' purchases."""

    def __init__(self, workspace: Workspace, day: date, catalogue: Catalogue) -> None:
        self._workspace, self._day, self._settings = workspace, day, workspace.settings.recommend
        self._market = load_market(workspace, day, catalogue, seasons.LOOKBACK)

    def new_products(self, customer_ids: list[str], top: int) -> pd.DataFrame:
        return ranking.new_products(self.index, self._baskets(customer_ids), top, self._ranker or ranking.blend)

    def popular(self, customer_ids: list[str], top: int) -> pd.DataFrame:
        return popular.first_unbought(self._market, self._bestsellers, self._baskets(customer_ids), customer_ids, top)

    def explain(self, customer_id: str) -> list[str]:
        baskets, listed = self._baskets([customer_id]), self.new_products([customer_id], ranker.SLOTS)
        overview = wording.overview(self.index, baskets)
        if listed.empty:
            return [overview]
        if self._ranker:
            return [overview, *wording.learned_lines(self.index, listed, self._ranker.reasons(baskets, ranker.SLOTS))]
        return [overview, *wording.blend_lines(self.index, listed, trained=self._saleability_model is not None)]

    @cached_property
    def index(self) -> CandidateIndex:
        for name in sorted(self._settings.weights.keys() - set(self._market.catalogue.features.columns)):
            log.warning("The setting recommend.weights names %r, which is not a feature of the products.", name)
        chances = saleability.saleability(self._market, self._saleability_model, self._settings.success_share)
        index = CandidateIndex(self._market, chances, self._settings)
        with self._workspace.reading() as db:
            if stored := candidates.find(db, index.fingerprint):
                index.restore(stored)
        return index

    @cached_property
    def _saleability_model(self) -> Trees | None:
        trees = _saleability_model(self._workspace, self._day)
        if trees is None:
            log.warning("There is no saleability model yet, so every product gets a neutral 0.5; see `carl train`.")
        return trees

    @cached_property
    def _ranker(self) -> ranker.Ranker | None:
        if self._settings.strategy != "learned" or not len(self.index):
            return None
        trees = _trees(self._workspace, ranker.KIND, ranker.recipe(self._settings), self._day)
        if trees is None:
            log.warning("There is no learned ranker yet, so new products are ranked by the blend; see `carl train`.")
            return None
        progress.step("Reading what customers bought lately")
        with self._workspace.reading() as db:
            peers = sales.buyers(db, self._day - signals.LATELY, self._day)[: signals.MOST_PEERS]
        return ranker.Ranker(trees, signals.Signals(self.index, self._baskets(peers)))

    @cached_property
    def _bestsellers(self) -> Array:
        return popular.bestsellers(self._market)

    def _baskets(self, customer_ids: list[str]) -> Baskets:
        with self._workspace.reading() as db:
            return Baskets.of(history.purchases(db, customer_ids, self._day), self._market)


def recommend(workspace: Workspace, as_of: date | None, top: int) -> Iterator[pd.DataFrame]:
    """Every customer's new products, a block of customers at a time."""
    day = as_of or workspace.today()
    recommender = Recommender(workspace, day, load_catalogue(workspace, day))
    with workspace.reading() as db:
        customer_ids = history.customer_ids(db, day)
    for block in history.blocks(customer_ids, history.BLOCK // (1 + top // 50)):
        progress.step("Choosing new products")
        yield recommender.new_products(block, top)


def refresh_assortment(workspace: Workspace, day: date) -> dict[str, int]:
    """Work out every product's candidates ahead of the campaign, which does so itself if anything changes meanwhile."""
    index = Recommender(workspace, day, load_catalogue(workspace, day)).index
    progress.step("Finding each product's candidates")
    payload = index.dump()
    with workspace.writing(lock=candidates.KIND) as db:
        candidates.replace(db, index.fingerprint, payload, day)
    available = index.market.catalogue.products["available"]
    return {"products": len(available), "new": len(index), "unavailable": int((~available).sum())}


def trainers(workspace: Workspace, day: date) -> Iterator[Trainer]:
    settings = workspace.settings.recommend
    yield Trainer(
        saleability.KIND, saleability.recipe(settings.success_share), partial(_train_saleability, workspace, day)
    )
    if settings.strategy == "learned":
        yield Trainer(ranker.KIND, ranker.recipe(settings), partial(_train_ranker, workspace, day))


def _train_saleability(workspace: Workspace, day: date, current: Model | None) -> Trained | None:
    market = load_market(workspace, day, load_catalogue(workspace, day), seasons.WINDOW + seasons.LOOKBACK)
    progress.step("Training the saleability model")
    return saleability.train(market, workspace.settings.recommend.success_share, current)


def _train_ranker(workspace: Workspace, day: date, current: Model | None) -> Trained | None:
    market = load_market(workspace, day, load_catalogue(workspace, day), ranker.WINDOW + seasons.LOOKBACK)
    purchases = _training_purchases(workspace, day)
    return ranker.train(market, purchases, _saleability_model(workspace, day), workspace.settings.recommend, current)


def _training_purchases(workspace: Workspace, day: date) -> Purchases:
    with workspace.reading() as db:
        sample = stable_sample(sales.buyers(db, day - ranker.WINDOW - signals.LATELY, day), _TRAINING_CUSTOMERS)
        return history.purchases(db, sample, day)


def _saleability_model(workspace: Workspace, day: date) -> Trees | None:
    return _trees(workspace, saleability.KIND, saleability.recipe(workspace.settings.recommend.success_share), day)


def _trees(workspace: Workspace, kind: str, recipe: str, day: date) -> Trees | None:
    with workspace.reading() as db:
        model = models.current(db, kind, recipe, day)
    return Trees.load(model.payload) if model else None
