"""The normal hill of vision, against which measured sensitivities become a loss."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ocuscreen.domain.arrays import Floats
from ocuscreen.evaluation.spreadsheet import read_table

BLIND_SPOT = [25, 34]
"""Among the 54 points of a Humphrey 24-2 field, laid out as a right eye's."""


@dataclass(frozen=True)
class NormalField:
    intercepts_db: Floats
    slopes_db_per_year: Floats

    @classmethod
    def read(cls, path: Path) -> "NormalField":
        rows = read_table(path, "intercept", "slope").values()
        return cls(*np.array([(row["intercept"], row["slope"]) for row in rows], float).T)

    def at(self, age: float) -> Floats:
        """The sensitivities of the 52 points that see."""
        return np.delete(self.intercepts_db + self.slopes_db_per_year * age, BLIND_SPOT)
