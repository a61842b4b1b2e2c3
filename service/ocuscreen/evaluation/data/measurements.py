"""A table of eyes, each with its clinical measurements and whether it has glaucoma."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, BeforeValidator, ValidationError

from ocuscreen.domain.arrays import Flags, Floats
from ocuscreen.domain.context import Clinical
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.progression import Age
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.progress import console
from ocuscreen.screening.fundus.clinical import MEASUREMENTS, inputs
from ocuscreen.spreadsheet import measurement, parsed, read_table

SYNONYMS = {
    "ocular_pressure": "iop_mmhg",
    "cornea_thickness": "cct_um",
    "rnfl4.mean": "rnfl_um",
    "md": "md_db",
}


class _Eye(BaseModel):
    glaucoma: bool
    patient: str | None = None
    age: Annotated[Age | None, BeforeValidator(measurement)] = None
    sex: str = ""


@dataclass(frozen=True)
class ClinicalTable:
    values: Floats
    """Eyes x the clinical stream's inputs."""
    diseased: Flags
    patients: list[str]
    """With no patient column, all eyes of one age count as one patient's."""


def read_measurements(path: Path) -> ClinicalTable:
    """Reads the table, leaving out and naming each eye whose values the service would refuse."""
    values, diseased, patients = [], [], []
    for number, cells in read_table(path, "glaucoma", synonyms=SYNONYMS).items():
        eye = parsed(_Eye, number, cells)
        try:
            clinical = _clinical(cells)
        except ValidationError as error:
            column = str(error.errors()[0]["loc"][0])
            console.print(f"Row {number} is left out: {column} is {cells[column]}", markup=False)
            continue
        values.append(inputs(clinical, eye.age, eye.sex.lower()))
        diseased.append(eye.glaucoma)
        patients.append(eye.patient or str(eye.age or f"row {number}"))
    if len(set(diseased)) < 2:
        raise InvalidManifest(f"{path} needs eyes with glaucoma and eyes without")
    return ClinicalTable(np.stack(values), np.array(diseased), patients)


def inputs_of(row: Row) -> Floats:
    """Returns the clinical stream's inputs from a photograph's row of the manifest."""
    try:
        return inputs(_clinical(dict(row.cells)), row.age, row.sex)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidManifest(f"row {row.number}: {fault['loc'][0]}: {fault['msg']}") from error


def _clinical(cells: dict[str, str]) -> Clinical:
    return Clinical.model_validate({k: measurement(cells[k]) for k in MEASUREMENTS if k in cells})
