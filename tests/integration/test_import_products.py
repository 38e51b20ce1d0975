from datetime import date

import pytest

from carl.core.errors import CarlError
from carl.jobs.ingest.description import describe_file
from tests.support.imports import everything, load, stored, write
from tests.support.shop import at, configured

HEADER = "product_id,title,url"
CUPS = [f"{n},Cup {n},https://shop.example/{n}" for n in range(8)]


def test_a_product_is_first_seen_in_the_import_that_shows_it(workspace):
    for day, count in (("2026-03-01", 1), ("2026-03-02", 2), ("2026-03-03", 2)):
        counts = load(at(workspace, day), "products", HEADER, *CUPS[:count])
    assert stored(workspace, "products", "first_seen_on", "in_stock") == [(None, True), (date(2026, 3, 2), True)]
    assert counts["added"] == counts["changed"] == 0
    assert stored(workspace, "refreshes", "version") == [2]


def test_columns_that_a_file_lacks_stay(workspace):
    header = f"{HEADER},in_stock,price,launched_on,parent_id,Net Weight,colour,description"
    load(workspace, "products", header, f'{CUPS[1]},0,"9,90",1.2.2026,0,"1,50",gold,<p>Tall</p><p>&amp; thin</p>')
    load(workspace, "products", f"{HEADER},colour,size", f"{CUPS[1]},,007")
    columns = "in_stock", "price", "launched_on", "parent_id", "description", "attributes"
    assert stored(workspace, "products", *columns) == [
        (False, 9.9, date(2026, 2, 1), None, "Tall & thin", {"net_weight": "1.5", "size": "007"})
    ]


def test_a_full_catalogue_withdraws_what_it_lacks_until_it_returns(workspace):
    load(workspace, "products", HEADER, *CUPS)
    assert load(workspace, "products", HEADER, *CUPS[2:])["removed"] == 0
    assert load(workspace, "products", HEADER, *CUPS[2:], full=True)["removed"] == 2
    load(workspace, "products", HEADER, CUPS[0])
    assert stored(workspace, "products", "withdrawn") == [False, True] + [False] * 6


def test_an_empty_or_cut_off_catalogue_wipes_nothing(workspace):
    load(workspace, "products", HEADER, *CUPS)
    before, lenient = everything(workspace), configured(workspace, files={"max_withdrawn_share": 1})
    for lines, message in (([], "is empty"), ([HEADER], "lists no product")):
        with pytest.raises(CarlError, match=message):
            load(lenient, "products", *lines, full=True)
    with pytest.raises(CarlError, match="lacks 5 of the 8 products"):
        load(workspace, "products", HEADER, *CUPS[:3], full=True)
    assert everything(workspace) == before
    assert load(lenient, "products", HEADER, *CUPS[:3], full=True)["removed"] == 5


def test_one_id_with_two_sets_of_values_is_refused(sqlite_workspace):
    assert load(sqlite_workspace, "products", HEADER, CUPS[0], CUPS[0])["added"] == 1
    with pytest.raises(CarlError, match="row 3, column product_id: '0' is also in row 2"):
        load(sqlite_workspace, "products", HEADER, CUPS[0], "0,Pin,https://shop.example/pin")


def test_links_that_no_mail_will_hold_are_named(sqlite_workspace, caplog):
    load(sqlite_workspace, "products", HEADER, CUPS[0], "pin,Pin,/p/pin")
    assert "row 3, column url: '/p/pin' is not an http(s) link" in caplog.text


def test_a_further_column_shows_its_own_decimal_mark(sqlite_workspace):
    load(sqlite_workspace, "products", f"{HEADER},weight", f"{CUPS[0]},1.234", f"{CUPS[1]},0.5", f"{CUPS[2]},n/a")
    assert [found["weight"] for found in stored(sqlite_workspace, "products", "attributes")] == ["1.234", "0.5", "n/a"]


def test_a_file_is_described_before_its_columns_are_mapped(sqlite_workspace):
    path = write(sqlite_workspace, "stock.csv", "SKU,Bezeichnung,URL,Lager", "7,Cup,,3", "8,Pin,https://s.example,0")
    found = describe_file(
        configured(sqlite_workspace, files={"columns": {"products": {"in_stock": "lager"}}}), "products", path
    )
    assert found.samples == {"SKU": "7", "Bezeichnung": "Cup", "URL": "https://s.example", "Lager": "3"}
    assert found.matched == {"url": "URL", "in_stock": "Lager"}
    assert (found.guessed, found.platform) == ({"product_id": "SKU", "title": "Bezeichnung"}, None)
