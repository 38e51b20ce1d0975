import csv
from dataclasses import replace
from datetime import timedelta

import pytest

from carl.jobs.models import remind
from carl.jobs.models.catalogue import load_catalogue
from carl.jobs.models.train import run_trainers
from carl.store import models
from tests.support.browsing import NOW, shoppers, visit
from tests.support.shop import add_events, add_orders, add_products, carl, configured

DAY = NOW.date()


def reminder(workspace):
    return remind.Reminder(workspace, DAY, load_catalogue(workspace, DAY))


def listed(workspace):
    return reminder(workspace).reminders(["ann", "nobody"], 4)["product_id"].tolist()


def train(workspace, day=DAY):
    return run_trainers(workspace, remind.trainers(workspace, day), day, if_due=True)[0]


def stock(workspace):
    add_products(workspace, *({"product_id": f"p{number}"} for number in range(30)))
    add_events(workspace, *visit(3, "p1", "wishlist p1", "p2", "cart p2"), *shoppers(700))


@pytest.mark.parametrize("strategy", ["irec", "iint", "isim", "ssim", "learned"])
def test_only_real_purchases_before_the_day_rule_a_product_out(workspace, strategy):
    names = ["cancelled", "returned", "later", "ordered", "tracked", "unseen"]
    add_products(workspace, *({"product_id": name} for name in names))
    add_events(workspace, *visit(3, *names[:-1]), *visit(500, "purchase tracked"), ("ann", "unseen", "view", NOW))
    add_orders(
        workspace,
        ("ann", "ordered", "2020-01-01"),
        ("ann", "cancelled", "2026-05-30", {"cancelled": True}),
        ("ann", "returned", "2026-05-30", {"quantity": -1}),
        ("ann", "later", NOW),
    )
    assert listed(configured(workspace, remind={"strategy": strategy})) == ["later", "returned", "cancelled"]


def test_training_learns_what_this_shops_customers_buy(sqlite_workspace):
    stock(sqlite_workspace)
    assert listed(sqlite_workspace) == ["p2", "p1"]
    assert "fixed weights stand in" in reminder(sqlite_workspace).explain("ann")[-1]
    assert train(sqlite_workspace)["score"] > 0.9
    assert listed(sqlite_workspace) == ["p1", "p2"]
    assert train(sqlite_workspace, DAY + timedelta(6))["outcome"] == "not due"


def test_both_databases_train_the_same_model_whatever_comes_later(sqlite_workspace, postgres_workspace):
    add_events(postgres_workspace, *visit(0, "p3", "purchase p4"), *visit(-5, "p5", customer="newcomer"))
    trained = []
    for workspace in (sqlite_workspace, postgres_workspace):
        stock(workspace)
        trainer = next(remind.trainers(workspace, DAY))
        trained.append(trainer.learner.train(trainer.load_data(), None))
    assert trained[0] == trained[1]


def test_the_current_model_is_scored_on_the_same_purchases(sqlite_workspace):
    stock(sqlite_workspace)
    train(sqlite_workspace, DAY - timedelta(7))
    trainer = next(remind.trainers(sqlite_workspace, DAY))
    with sqlite_workspace.reading() as db:
        current = models.current(db, trainer.learner, DAY)
    assert trainer.learner.train(trainer.load_data(), current).rival_score > 0.9
    assert (
        trainer.learner.train(
            trainer.load_data(), replace(current, payload=b'{"weights": {"cart": 1}, "appeal": {}}')
        ).rival_score
        <= 0.5
    )


def test_little_or_no_browsing_trains_nothing(workspace):
    assert train(workspace)["outcome"] == "too little history"
    add_events(workspace, *visit(3, "p1"))
    assert train(workspace)["outcome"] == "too little history"
    add_products(workspace, {"product_id": "p1"})
    assert train(workspace)["outcome"] == "too little history"
    assert listed(workspace) == ["p1"]


def test_the_command_lists_four_a_customer(sqlite_workspace):
    add_products(sqlite_workspace, *({"product_id": name} for name in "abcde"))
    add_events(sqlite_workspace, *visit(3, *"abcde"))
    done = carl(sqlite_workspace, "remind", "--as-of", DAY, "--format", "csv", CARL_REMIND__STRATEGY="irec")
    rows = [["ann", str(rank), name] for rank, name in enumerate("edcb", 1)]
    assert list(csv.reader(done.stdout.splitlines())) == [["customer_id", "rank", "product_id"], *rows]
