"""The doctor and the import's summary judge as the sender and the planner do."""

import pytest

from carl.jobs.ingest.summary import summarise
from carl.jobs.operations.doctor import examine
from tests.support.relay import Relay
from tests.support.shop import add_customers, configured


def findings(workspace):
    return {found.check: found for found in examine(workspace)}


@pytest.mark.parametrize(
    ("sender", "on_the_wire"),
    [("Shop <news@bücher.example>", "news@xn--bcher-kva.example"), ("grüße@shop.example", "grüße@shop.example")],
)
def test_the_relay_is_asked_about_the_sender_that_mails_will_have(sqlite_workspace, sender, on_the_wire):
    asked = {}
    with Relay(lambda command, address, _: asked.update({command: address}), enable_SMTPUTF8=True) as relay:
        assert findings(configured(sqlite_workspace, mail={"url": relay.url, "sender": sender}))["relay"].health == "ok"
    assert asked["MAIL"] == on_the_wire


def test_a_blank_record_counts_as_mailable_if_its_address_has_a_yes(workspace):
    blank = {"customer_id": "blank", "email": "Yes@example.com", "consent": None}
    add_customers(workspace, {"customer_id": "yes"}, blank, {"customer_id": "no", "consent": False})
    assert "Customers: 3, of whom 2 can be mailed; 1 without consent, or suppressed." in summarise(workspace)
    assert findings(workspace)["consent"].detail == "2 customers can be mailed."
