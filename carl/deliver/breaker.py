"""Watch a run's outcomes: slow down when the relay pushes back, and stop when going on would do harm."""

from carl.deliver.replies import Outcome, Result

MOST_FAILURES = 10
MOST_SETBACKS = 25  # Failures and deferrals together.
_SHORTEST_PAUSE = 0.05
_LONGEST_PAUSE = 2.0


class CircuitBreaker:
    def __init__(self) -> None:
        self.pause = 0.0
        self.stop: str | None = None
        self.blameless: list[int] = []  # Mails that failed in a row, so probably by the relay's fault.
        self._failed: list[int] = []
        self._failures = self._setbacks = 0

    def see(self, mail_id: int, outcome: Outcome) -> None:
        if outcome.result == Result.SENT:
            self.pause /= 2
            self._failed, self._failures, self._setbacks = [], 0, 0
        elif outcome.result == Result.BLOCKED:
            self.stop = self.stop or outcome.reason
        elif outcome.result != Result.NO_CONNECTION:
            self._setback(mail_id, outcome)

    def _setback(self, mail_id: int, outcome: Outcome) -> None:
        self._setbacks += 1
        if outcome.result == Result.DEFERRED:
            self.pause = min(max(2 * self.pause, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        else:
            self._failures += 1
        if outcome.result == Result.FAILED:
            self._failed.append(mail_id)
        if self._failures >= MOST_FAILURES or self._setbacks >= MOST_SETBACKS:
            self.stop = (
                self.stop or f"{self._setbacks} mails in a row did not go through, the last with {outcome.reason}"
            )
            self.blameless = self._failed
