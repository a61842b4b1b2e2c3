"""Chooses which rows a stage sees, and how often."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.random import Generator

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.evaluation.data.manifest import Row, Split


class Sampler:
    """Draws each group of rows by a root of its size, so that large groups drown no others.

    A `balance` of 0 draws all rows alike, and 1 all groups alike.
    """

    def __init__(
        self,
        rows: Sequence[Row],
        split: Split,
        group: Callable[[Row], Hashable],
        boost: Callable[[Row], float] = lambda row: 1.0,
        *,
        needs: str,
        balance: float = 0.5,
    ) -> None:
        self.rows = [row for row in rows if row.split == split]
        if not self.rows:
            raise InvalidManifest(f"the {split} split has no rows with {needs}")
        sizes = Counter(map(group, self.rows))
        weights = np.array([boost(row) / sizes[group(row)] ** balance for row in self.rows])
        weights *= [row.sampling_weight or 1 for row in self.rows]
        self._ends = np.cumsum(weights / weights.sum())

    def __call__(self, rng: Generator) -> Row:
        return self.rows[int(np.searchsorted(self._ends[:-1], rng.random()))]
