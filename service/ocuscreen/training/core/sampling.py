"""Chooses which rows of a manifest are learnt from, and how often each is drawn."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.random import Generator

from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.evaluation.data.groups import weighted
from ocuscreen.evaluation.data.manifest import Row, Split, read_manifest
from ocuscreen.training.core.recipe import TrainingRun

VALIDATION_SHARE = 0.2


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
        self.chances = weights / weights.sum()
        self._ends = np.cumsum(self.chances)

    def __call__(self, rng: Generator) -> Row:
        return self.rows[int(np.searchsorted(self._ends[:-1], rng.random()))]


def training_rows(run: TrainingRun) -> list[Row]:
    """The train and validation rows. Those with no split are given one, by patient."""
    manifest, leave_out = read_manifest(run.data), run.leave_out
    if unknown := set(leave_out) - {row.source for row in manifest}:
        raise InvalidManifest(f"the manifest has no source named '{min(unknown)}'")
    rows = [
        row
        if row.split
        else row.model_copy(
            update={"split": "validation" if row.falls_in(VALIDATION_SHARE) else "train"}
        )
        for row in manifest
        if row.source not in leave_out and row.split not in ("test", "external")
    ]
    return weighted(rows, run.weight_by) if run.weight_by else rows
