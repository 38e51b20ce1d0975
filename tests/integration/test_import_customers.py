import pytest

from carl.core.addresses import digest
from carl.core.errors import CarlError
from carl.store.tables import suppression as suppression_tables
from tests.support.imports import CUSTOMERS, EVENTS, ORDERS, load, stored
from tests.support.shop import configured


def consent(workspace):
    return dict(stored(workspace, "customers", "customer_id", "consent"))


def forget(workspace, *names):
    with workspace.writing() as db:
        db.execute(suppression_tables.forgotten.insert(), [{"digest": digest(name)} for name in names])


@pytest.fixture
def listed(workspace):
    load(workspace, "customers", CUSTOMERS, "yes,y@example.com,ja", "no,n@example.com,FALSE", "blank,b@example.com,")
    return workspace


def test_a_file_without_consent_grants_none_and_erases_none(listed, caplog):
    rows = ["yes,Y@Example.com", "no,other@example.com", "blank,b@example.com", "new,new@example.com"]
    load(listed, "customers", "customer_id,email", *rows)
    assert consent(listed) == {"yes": True, "no": False, "blank": None, "new": None}
    assert "no consent column" in caplog.text


def test_a_yes_moves_to_a_new_address_only_if_the_file_says_so(listed):
    load(listed, "customers", "customer_id,email", "yes,moved@example.com")
    assert consent(listed)["yes"] is None
    load(listed, "customers", CUSTOMERS, "yes,again@example.com,yes")
    assert consent(listed)["yes"] is True


def test_blank_ends_a_yes_but_not_a_no(listed):
    load(listed, "customers", CUSTOMERS, "yes,y@example.com,", "no,n@example.com,")
    assert consent(listed) == {"yes": None, "no": False, "blank": None}


@pytest.mark.parametrize("step", [1, -1])
def test_rows_that_disagree_are_a_no(workspace, caplog, step):
    rows = ["a,a@x.example,yes", "a,a@x.example,no", "b,b@x.example,yes", "b,c@x.example,no"]
    load(
        workspace,
        "customers",
        CUSTOMERS,
        *[*rows, "d,d@x.example,yes", "d,D@x.example,yes", "e,e@x.example,yes", "e,f@x.example,yes"][::step],
    )
    assert consent(workspace) == {"a": False, "b": False, "d": True, "e": False}
    assert stored(workspace, "customers", "address")[1] == "c@x.example"
    assert "counts as a no (3 in all)" in caplog.text


def test_a_full_list_takes_the_yes_of_those_it_lacks(listed):
    for lines, message in (([], "lists no customer"), (["blank,b@example.com,yes"], "lacks 2 of the 3 customers")):
        with pytest.raises(CarlError, match=message):
            load(listed, "customers", CUSTOMERS, *lines, full=True)
    assert consent(listed)["yes"] is True
    lenient = configured(listed, files={"max_withdrawn_share": 1})
    assert load(lenient, "customers", CUSTOMERS, "blank,b@example.com,yes", full=True)["removed"] == 2
    assert consent(listed) == {"yes": None, "no": False, "blank": True}


def test_further_columns_are_kept_unless_they_are_private(workspace):
    header = f"{CUSTOMERS},First Name,Tags,Country,Phone,Address 1,Note,Birthday"
    load(workspace, "customers", header, 'a,a@example.com,yes,Änne,"vip, a/b",AT,555,1 Road,ill,1990-01-01')
    assert stored(workspace, "customers", "first_name", "attributes") == [
        ("Änne", {"tags": "vip, a/b", "country": "AT"})
    ]
    for changed in (1, 0):
        counts = load(workspace, "customers", f"{CUSTOMERS},country,spent", "a,a@example.com,yes,,1.234")
        assert counts["changed"] == changed
    assert stored(workspace, "customers", "attributes") == [{"tags": "vip, a/b", "spent": "1.234"}]


def test_a_bad_address_is_unmailable_with_a_warning(workspace, caplog):
    load(workspace, "customers", CUSTOMERS, "a,A@Example.com,yes", "b,b at example,yes", "c,,yes")
    assert stored(workspace, "customers", "address") == ["a@example.com", None, None]
    assert "row 3, column email: 'b at example' is not a valid address" in caplog.text
    assert "(2 in all)" in caplog.text


def test_suppressions_are_left_alone(workspace):
    with workspace.writing() as db:
        row = {"address": "a@example.com", "cause": "unsubscribed", "suppressed_at": workspace.now()}
        db.execute(suppression_tables.suppressions.insert(), row)
    load(workspace, "customers", CUSTOMERS, "a,a@example.com,yes", full=True)
    assert stored(workspace, "suppressions", "address") == ["a@example.com"]


def test_the_forgotten_do_not_come_back(workspace):
    forget(workspace, "anna", "anna@example.com")
    assert (
        load(workspace, "customers", CUSTOMERS, "anna,new@example.com,yes", "bo,bo@example.com,yes")["forgotten"] == 1
    )
    load(workspace, "events", EVENTS, "anna,cup,view,2026-03-01", "bo,cup,view,2026-03-01")
    load(workspace, "orders", f"{ORDERS},email", "1,anna,cup,2026-03-01,1,5,", "2,,cup,2026-03-01,1,5,Anna@example.com")
    assert stored(workspace, "customers", "customer_id") == stored(workspace, "events", "customer_id") == ["bo"]
    assert stored(workspace, "order_lines", "customer_id") == [None, None]


def test_nor_under_a_new_id_whatever_comes_first(workspace):
    forget(workspace, "anna", "anna@example.com")
    for order in (1, 2):
        load(workspace, "orders", ORDERS, f"{order},anna2,cup,2026-03-01,1,5")
        load(workspace, "events", EVENTS, "anna2,cup,view,2026-03-01")
        if order == 1:
            load(workspace, "customers", CUSTOMERS, "anna2,ANNA@example.com,yes")
    assert stored(workspace, "customers") == stored(workspace, "events") == []
    assert stored(workspace, "order_lines", "customer_id") == [None, None]
