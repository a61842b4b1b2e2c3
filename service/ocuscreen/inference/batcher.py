"""Gathers items from many callers into batches, without ever waiting for one to fill."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """A free worker takes its share of whatever is waiting, so batches grow only under load."""

    def __init__(
        self, run: Callable[[Sequence[Item]], Sequence[Result]], *, workers: int, max_size: int
    ) -> None:
        self._run, self._max_size = run, max_size
        self._waiting: deque[tuple[Item, Future[Result]]] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self._workers = [
            threading.Thread(target=self._work, name="batcher", daemon=True) for _ in range(workers)
        ]
        for worker in self._workers:
            worker.start()

    @property
    def depth(self) -> int:
        return len(self._waiting)

    def submit(self, item: Item) -> Future[Result]:
        future: Future[Result] = Future()
        with self._changed:
            if self._closed:
                raise RuntimeError("the batcher is closed")
            self._waiting.append((item, future))
            self._changed.notify()
        return future

    def close(self) -> None:
        """Finishes what is waiting, then stops."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()

    def _work(self) -> None:
        while batch := self._take():
            self._settle(batch)

    def _take(self) -> list[tuple[Item, Future[Result]]]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            share = -(-len(self._waiting) // len(self._workers))
            return [self._waiting.popleft() for _ in range(min(share, self._max_size))]

    def _settle(self, batch: list[tuple[Item, Future[Result]]]) -> None:
        try:
            results = self._run([item for item, _ in batch])
        except Exception as error:  # handed to the caller whose item caused it
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            else:
                self._settle(batch[: len(batch) // 2])
                self._settle(batch[len(batch) // 2 :])
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)
