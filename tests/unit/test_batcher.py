import threading
from contextlib import closing

import pytest

from ocuscreen.inference.batcher import Batcher


class HeldNetwork:
    """Blocks in its first batch until it is let go, so that others gather behind it."""

    def __init__(self):
        self.batches, self.started, self.go = [], threading.Event(), threading.Event()

    def __call__(self, items):
        self.batches.append(list(items))
        self.started.set()
        assert self.go.wait(30)
        return [12 // item for item in items]


def gathered(items, max_size=8):
    network = HeldNetwork()
    with closing(Batcher(network, workers=1, max_size=max_size)) as batcher:
        batcher.submit(1)
        assert network.started.wait(30), "a lone item starts without waiting for company"
        futures = [batcher.submit(item) for item in items]
        assert batcher.depth == len(items)
        network.go.set()
    return network.batches, futures


def test_items_that_arrive_during_a_batch_share_the_next_up_to_its_limit():
    batches, futures = gathered([2, 3, 4, 6], max_size=3)
    assert batches == [[1], [2, 3, 4], [6]]
    assert [future.result() for future in futures] == [6, 4, 3, 2]


def test_a_bad_item_fails_alone():
    _, (before, bad, after) = gathered([2, 0, 4])
    assert (before.result(), after.result()) == (6, 3)
    with pytest.raises(ZeroDivisionError):
        bad.result()
