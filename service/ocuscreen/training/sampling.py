"""Chooses which rows a stage sees, and how often."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.random import Generator

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.evaluation.manifest import Row, Split


class Sampler:
    """Draws each group of rows by the root of its size, so that large groups drown no others."""

    def __init__(
        self,
        rows: Sequence[Row],
        split: Split,
        group: Callable[[Row], Hashable],
        boost: Callable[[Row], float] = lambda row: 1.0,
        *,
        needs: str,
    ) -> None:
        self.rows = [row for row in rows if row.split == split]
        if not self.rows:
            raise InvalidManifest(f"the {split} split has no rows with {needs}")
        sizes = Counter(map(group, self.rows))
        weights = np.array([boost(row) / np.sqrt(sizes[group(row)]) for row in self.rows])
        self._ends = np.cumsum(weights / weights.sum())

    def __call__(self, rng: Generator) -> Row:
        return self.rows[int(np.searchsorted(self._ends[:-1], rng.random()))]
