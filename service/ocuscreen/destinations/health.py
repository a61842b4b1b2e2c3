"""What recent attempts say about a destination: whether to wait for it, and how wide to send."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ocuscreen.domain.errors import DestinationDown

CONNECTIONS, MOST_CONNECTIONS = 4, 64
SILENT_SECONDS = 4
"""After this long with no answer, a report may be one that the destination hangs on."""
LONGEST_PAUSE_SECONDS = 15


class DestinationHealth:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._started: dict[object, float] = {}
        self._answered_at = self._last_answered_start = float("-inf")
        self._pause_seconds, self._paused_until = 0.0, 0.0

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Watches one attempt."""
        attempt, started, is_taken = object(), self._clock(), False
        self._started[attempt] = started
        try:
            yield
            is_taken = True
        except DestinationDown:
            if self._clock() >= self._paused_until:  # attempts that fail together count once
                self._pause_seconds = min(2 * self._pause_seconds or 1, LONGEST_PAUSE_SECONDS)
                self._paused_until = self._clock() + self._pause_seconds
            raise
        except Exception:
            self._pause_seconds = 0
            raise
        else:
            self._pause_seconds = 0
        finally:
            del self._started[attempt]
            if is_taken or self._clock() - started < SILENT_SECONDS:
                self._answered_at = self._clock()
                self._last_answered_start = max(started, self._last_answered_start)

    def pause_seconds(self) -> float:
        """How long to wait before the next attempt. It is 0 unless the destination is down."""
        return max(0, self._paused_until - self._clock())

    def connections(self) -> int:
        """How many reports may be on their way at once.

        Those that hang must not keep the rest waiting, so more are let through while the
        destination is silent, or has answered later ones. One that is only slow gets no more.
        """
        long_ago = self._clock() - SILENT_SECONDS
        stalled = [started for started in self._started.copy().values() if started < long_ago]
        if self._pause_seconds:
            extra = 0
        elif self._answered_at < long_ago:
            extra = 4 * len(stalled)
        else:
            extra = sum(started < self._last_answered_start for started in stalled)
        return min(CONNECTIONS + extra, MOST_CONNECTIONS)
