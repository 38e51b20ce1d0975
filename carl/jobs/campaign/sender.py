"""One sender's run through the queue.

A mail is committed as `sending` before the relay hears of it, and only when a connection is free for it. So a
crash can leave one mail a connection in doubt, and none can go twice. Each round is one transaction: it records the
mails that have finished, and checks and claims the next ones.
"""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import partial

from sqlalchemy import Connection

from carl.compose.message import Composer
from carl.core import progress
from carl.core.delivery import Pace, QueuedMail, State
from carl.deliver import pace as pacing
from carl.deliver.breaker import CircuitBreaker
from carl.deliver.pool import Pool, Transport
from carl.deliver.replies import Outcome, Result
from carl.jobs.campaign.scope import Scope
from carl.jobs.campaign.stock import Stock
from carl.jobs.workspace import Workspace
from carl.plan.eligibility import cancel_reason
from carl.plan.wording import phrase
from carl.store import queue
from carl.store.database import outlasting_restarts, transaction

_LAST_REPLY_SECONDS = 20
_STATES: Mapping[Result, State] = {Result.SENT: State.SENT, Result.FAILED: State.FAILED, Result.UNKNOWN: State.UNKNOWN}


@dataclass
class _Batch:
    claimed: list[QueuedMail] = field(default_factory=list)
    cancelled: int = 0
    wait: float | None = None  # Seconds until another round is worthwhile; None if only a finished mail makes it so.


class Sender:
    def __init__(self, workspace: Workspace, db: Connection, scope: Scope, connect: Callable[[], Transport]) -> None:
        self.counts: Counter[str] = Counter()
        self.breaker, self.left_today = CircuitBreaker(), float("inf")
        self._workspace, self._db, self._scope, self._settings = workspace, db, scope, workspace.settings.mail
        self._composer, self._stock = Composer(workspace.settings, workspace.home), Stock()
        self._started = workspace.now()
        self._pool: Pool[QueuedMail] = Pool(connect, self._settings.connections)
        self._finished: list[tuple[QueuedMail, Outcome]] = []
        self._allowance = float("inf") if scope.limit is None else scope.limit

    def run(self) -> None:
        with closing(self._pool):
            try:
                while (wait := self._step()) is not None or self._pool.busy:
                    self._collect(wait)
            except BaseException:  # Ctrl-C, SIGTERM and Airflow's time-out are no Exceptions.
                self._wind_down()
                raise

    def _step(self) -> float | None:
        batch = self._round()
        self._finished = []
        self.counts["cancelled"] += batch.cancelled
        self._allowance -= len(batch.claimed)
        for waiting in batch.claimed:
            compose = partial(self._composer.compose, waiting.mail, self._stock.products, self._workspace.now())
            self._pool.start(waiting, compose)
        return batch.wait

    def _collect(self, wait: float | None) -> None:
        for waiting, outcome in self._pool.finished(wait):
            self._finished.append((waiting, outcome))
            self.breaker.see(waiting.mail_id, outcome)
            self.counts[outcome.result.name.lower()] += 1
            if outcome.result == Result.NO_CONNECTION:
                self._allowance += 1
                self.breaker.stop = self.breaker.stop or (None if self._pool.size else outcome.reason)
            elif outcome.result == Result.SENT and self.counts["sent"] % 20 == 1:
                progress.step(f"Sending: {self.counts['sent']:,} sent")

    def _wind_down(self) -> None:
        """Wait for the relay's replies to the mails already sent, so that an interruption leaves none in doubt."""
        self.breaker.stop, deadline = "interrupted", time.monotonic() + _LAST_REPLY_SECONDS
        while self._pool.busy and (left := deadline - time.monotonic()) > 0:
            self._collect(left)
        self._round()

    @outlasting_restarts  # Else a restart of the database would batch known outcomes into unknown ones.
    def _round(self) -> _Batch:
        with transaction(self._db):
            stored, version = queue.lock_queue(self._db)
            day, clock = self._workspace.today(), time.time()
            pace = self._record(pacing.on_day(stored, day), day, clock)
            batch = _Batch() if self.breaker.stop else self._claim(pace, day, clock, version)
            if (pace := pacing.after(pace, self._settings, clock, len(batch.claimed))) != stored:
                queue.set_pace(self._db, pace)
        return batch

    def _record(self, pace: Pace, day: date, clock: float) -> Pace:
        ended = [(mail, _STATES.get(end.result, State.QUEUED), end.reason) for mail, end in self._finished]
        queue.settle(self._db, ended, self._workspace.now(), day)
        for waiting, outcome in self._finished:
            if outcome.result not in (Result.SENT, Result.UNKNOWN):
                pace = replace(pace, counted=max(pace.counted - 1, 0))
            if outcome.result == Result.DEFERRED:
                pace = replace(pace, next_slot=max(pace.next_slot, clock + self.breaker.pause))
            if outcome.result == Result.NO_CONNECTION:
                queue.count_as_untried(self._db, waiting)
        return pace

    def _claim(self, pace: Pace, day: date, clock: float, version: int | None) -> _Batch:
        self.left_today = pacing.left_today(pace, self._settings)
        room = min(self._pool.size - self._pool.busy, self._allowance, self.left_today)
        if room <= 0:
            return _Batch()
        most = int(min(room, pacing.slots(pace, self._settings, clock)))
        found = queue.next_mails(self._db, most or 1, self._started, self._scope.customers)
        if not (found and most):
            return _Batch(wait=pacing.wait(pace, self._settings, clock) if found else None)
        batch = _Batch()
        for waiting in self._stock.check(self._db, found, version):
            if reason := cancel_reason(waiting, day, orders_before=day + timedelta(days=1)):
                queue.cancel(self._db, waiting, phrase(reason))
                batch.cancelled += 1
            else:
                batch.claimed.append(waiting)
        # Never before the start, or a clock that is set back would have this run try a deferred mail again.
        queue.claim(self._db, batch.claimed, max(self._workspace.now(), self._started), day)
        batch.wait = 0 if len(batch.claimed) < room else None
        return batch
