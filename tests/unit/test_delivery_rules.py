from datetime import date

import pytest

from carl.core.delivery import Pace
from carl.deliver import pace
from carl.deliver.breaker import CircuitBreaker
from carl.deliver.replies import Outcome, Result, refusal
from carl.settings.mail import MailSettings

DAY = date(2026, 3, 1)


@pytest.mark.parametrize(
    ("command", "code", "text", "result"),
    [
        ("RCPT", 550, "5.1.1 <a@b.example>: User unknown in relay recipient table", Result.FAILED),
        ("RCPT", 550, "<sender.block@b.example> does not exist", Result.FAILED),
        ("RCPT", 552, "5.2.2 Mailbox full", Result.FAILED),
        ("RCPT", 552, "Too many recipients", Result.DEFERRED),
        ("RCPT", 450, "4.7.1 Greylisted", Result.DEFERRED),
        ("RCPT", 553, "5.7.1 Sender address rejected", Result.BLOCKED),
        ("RCPT", 550, "5.1.0 <news@shop.example>: Sender address rejected", Result.BLOCKED),
        ("RCPT", 550, "Relaying denied", Result.BLOCKED),
        ("RCPT", 530, "Must issue a STARTTLS command first", Result.BLOCKED),
        ("DATA", 554, "Message rejected: Email address is not verified.", Result.BLOCKED),
        ("DATA", 550, "5.4.5 Daily user limit exceeded", Result.BLOCKED),
        ("DATA", 554, "5.6.0 Malformed", Result.FAILED),
        ("MAIL", 550, "No", Result.BLOCKED),
        ("MAIL", 454, "Throttling failure", Result.DEFERRED),
    ],
)
def test_a_refusal_is_laid_at_the_right_door(command, code, text, result):
    assert refusal(command, code, text).result == result


@pytest.mark.parametrize("rate", [0.5, 10, 400])
def test_eager_senders_keep_to_the_rate(rate):
    shared, settings, started = Pace(0, DAY, 0), MailSettings(rate=rate), 0
    for tick in range(10_000):
        now = 1000 + tick / 1000
        allowed = int(min(pace.slots(shared, settings, now), 4))
        shared, started = pace.after(shared, settings, now, allowed), started + allowed
    assert 10 * rate <= started <= 10.02 * rate + 1


def test_a_slot_left_by_a_wrong_clock_does_not_stall_sending():
    assert pace.slots(Pace(90_000, DAY, 0), MailSettings(), now=1000) == 1


def test_a_sender_whose_day_lags_does_not_reset_the_count():
    assert pace.on_day(Pace(0, DAY, 5), date(2026, 2, 28)).counted == 5
    assert pace.on_day(Pace(0, DAY, 5), date(2026, 3, 2)).counted == 0


def test_deferrals_slow_the_run_and_successes_speed_it_up():
    breaker, pauses = CircuitBreaker(), []
    for result in [Result.DEFERRED] * 3 + [Result.SENT]:
        breaker.see(1, Outcome(result, ""))
        pauses.append(breaker.pause)
    assert pauses == [0.05, 0.1, 0.2, 0.1]


def test_only_an_unbroken_run_of_failures_stops_sending():
    breaker = CircuitBreaker()
    for mail_id in range(19):
        breaker.see(mail_id, Outcome(Result.SENT if mail_id == 9 else Result.FAILED, "550"))
    assert (breaker.stop, breaker.blameless) == (None, [])
    breaker.see(19, Outcome(Result.FAILED, "550"))
    assert breaker.blameless == list(range(10, 20))
