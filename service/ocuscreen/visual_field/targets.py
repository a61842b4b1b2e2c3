"""Measured fields as targets for the estimate: the loss below the normal hill of vision."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np

from ocuscreen import statistics
from ocuscreen.domain.arrays import Floats
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.progression import DEFECT_DB, Severity
from ocuscreen.spreadsheet import read_table
from ocuscreen.visual_field.estimate import CrossValidatedErrors
from ocuscreen.visual_field.forecast import least_squares
from ocuscreen.visual_field.series import FieldSeries

BLIND_SPOT = [25, 34]
"""Among the 54 points of a Humphrey 24-2 field, laid out as a right eye's."""
SOURCE = "grape"
SEEING_POINTS = [point for point in range(61) if point not in (21, 32)]
"""The other two read -1 in nearly every field: the blind spot."""
SCALE_OFFSET_DB = 4.0
"""0 dB is 4,000 asb on an Octopus, whose grid this is, and 10,000 asb on a Humphrey."""


@dataclass(frozen=True)
class NormalField:
    intercepts_db: Floats
    slopes_db_per_year: Floats

    @classmethod
    def read(cls, path: Path) -> "NormalField":
        rows = read_table(path, "intercept", "slope").values()
        return cls(*np.array([(row["intercept"], row["slope"]) for row in rows], float).T)

    def at(self, age: float) -> Floats:
        """Returns the normal sensitivities at this age, of the 52 points that see."""
        return np.delete(self.intercepts_db + self.slopes_db_per_year * age, BLIND_SPOT)


class Photograph(Protocol):
    """What is needed of a manifest's row to find its eye's field."""

    path: Path
    source: str
    age: float | None


P = TypeVar("P", bound=Photograph)


def field_targets(rows: Sequence[P], tables: Path) -> dict[P, Floats]:
    """Computes the head's targets for each photograph that has a field. NaN is for no slope."""
    normal, eyes = NormalField.read(tables / "normal-field.csv"), defaultdict(list)
    for visit in read_table(tables / "grape-visits.csv", "cfp", "interval_years").values():
        sensitivity = np.mean([max(float(visit[f"vf_{point}"]), 0) for point in SEEING_POINTS])
        when, photograph = float(visit["interval_years"]), Path(visit["cfp"]).stem
        eyes[visit["subject"], visit["eye"]].append((when, sensitivity, photograph))
    fields: dict[str, tuple[float, float]] = {}
    for visits in map(sorted, eyes.values()):
        years, sensitivities = np.array([visit[:2] for visit in visits]).T
        line = least_squares(FieldSeries(years - years[0], sensitivities, years * np.nan))
        fields |= {name: (float(mean), line[0] if line else np.nan) for _, mean, name in visits}
    targets = {}
    for row in rows:
        if row.source == SOURCE and row.age is not None and row.path.stem in fields:
            measured, slope = fields[row.path.stem]
            loss = normal.at(row.age).mean() - SCALE_OFFSET_DB - measured
            targets[row] = np.array([loss, loss > -DEFECT_DB, slope], np.float32)
    return targets


def errors(
    outputs: Floats, targets: Floats, learnt: Floats, patients: Sequence[str]
) -> dict[str, CrossValidatedErrors]:
    """Compares the head with always guessing the mean or the median of `learnt`.

    Each array is photographs x outputs. The errors are the absolute one, the Brier score, and the
    number of grades off.
    """

    def of(predicted: Floats) -> dict[str, Floats]:
        predicted = np.broadcast_to(predicted, targets.shape)
        off = np.abs(predicted - targets)
        return {
            "mean_loss_db": off[:, 0],
            "defect_probability": off[:, 1] ** 2,
            "severity": np.abs(_grades(predicted[:, 0]) - _grades(targets[:, 0])),
            "slope_db_per_year": off[:, 2],
        }

    head, mean, median = of(outputs), of(np.nanmean(learnt, 0)), of(np.nanmedian(learnt, 0))
    return {name: _compared(head[name], mean[name], median[name], patients) for name in head}


def _compared(
    head: Floats, mean: Floats, median: Floats, patients: Sequence[str]
) -> CrossValidatedErrors:
    known = ~np.isnan(head)
    gains = min(mean[known], median[known], key=np.sum) - head[known]
    gain = statistics.mean(gains, list(compress(patients, known)))
    if not gain:
        raise InvalidManifest("no eye found glaucomatous has the three fields that a slope takes")
    return CrossValidatedErrors(
        head=round(float(head[known].mean()), 3),
        always_the_mean=round(float(mean[known].mean()), 3),
        always_the_median=round(float(median[known].mean()), 3),
        gain_interval=(round(gain.low, 3), round(gain.high, 3)),
    )


def _grades(losses_db: Floats) -> Floats:
    return np.array([list(Severity).index(Severity.of(-loss)) for loss in losses_db], float)
