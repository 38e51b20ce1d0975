"""The catalogue that training stores is used only while it is right."""

from datetime import timedelta

import pandas as pd
import pytest

from carl.jobs.models.catalogue import catalogue_table, load_catalogue
from tests.integration.test_kept_forecasts import load
from tests.support.shop import add_products, configured


@pytest.mark.parametrize("rows", [[], [{"product_id": "cup", "price": 3, "color": "red", "height": 7}]])
def test_the_stored_catalogue_equals_the_one_that_is_worked_out(workspace, rows):
    for row in rows:
        add_products(workspace, row, {"product_id": "bare"})
    table = catalogue_table(workspace, workspace.today())
    table.store()
    pd.testing.assert_frame_equal(table.read(), table.work_out())


def test_an_import_a_rule_or_another_day_changes_the_catalogue(workspace):
    def available(shop, day):
        return load_catalogue(shop, day).products.query("available").index.tolist()

    day = workspace.today()
    add_products(workspace, {"product_id": "cup"}, {"product_id": "pin", "launched_on": day + timedelta(1)})
    catalogue_table(workspace, day).store()
    assert available(workspace, day) == ["cup"]
    assert available(workspace, day + timedelta(1)) == ["cup", "pin"]
    assert available(configured(workspace, rules={"never": [{"product_id": "cup"}]}), day) == []
    load(workspace, "products", "product_id,title,url,in_stock\ncup,Cup,https://shop.example/cup,no\n")
    assert available(workspace, day) == []
