"""How many mails may start now."""

from datetime import date

from carl.core.delivery import Pace
from carl.settings.mail import MailSettings

_CATCH_UP_SECONDS = 0.02  # Makes up for late wake-ups, without a burst that a relay would notice.
_LONGEST_WAIT_SECONDS = 60


def on_day(pace: Pace, day: date) -> Pace:
    return pace if pace.counted_on and pace.counted_on >= day else Pace(pace.next_slot, day, 0)


def left_today(pace: Pace, settings: MailSettings) -> float:
    return max(settings.daily_limit - pace.counted, 0) if settings.daily_limit else float("inf")


def wait(pace: Pace, settings: MailSettings, now: float) -> float:
    """Seconds until the next mail. A slot far ahead was set by a wrong clock, or at a rate no longer in force."""
    ahead = pace.next_slot - now
    return ahead if 0 < ahead <= _LONGEST_WAIT_SECONDS + (1 / settings.rate if settings.rate else 0) else 0


def slots(pace: Pace, settings: MailSettings, now: float) -> float:
    if wait(pace, settings, now):
        return 0
    return 1 + int((now - _start(pace, now)) * settings.rate) if settings.rate else float("inf")


def after(pace: Pace, settings: MailSettings, now: float, started: int) -> Pace:
    next_slot = _start(pace, now) + started / settings.rate if settings.rate and started else pace.next_slot
    return Pace(next_slot, pace.counted_on, pace.counted + started)


def _start(pace: Pace, now: float) -> float:
    return min(max(pace.next_slot, now - _CATCH_UP_SECONDS), now)
