"""The manifest: one row for each labelled image. A blank means not assessed, never 0."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from PIL import Image
from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from ocuscreen.domain.amd import Biomarker
from ocuscreen.domain.arrays import Pixels
from ocuscreen.domain.errors import InvalidManifest
from ocuscreen.domain.findings import REFERABLE_GRADE, Finding
from ocuscreen.domain.vocabulary import Eye, Modality
from ocuscreen.spreadsheet import EYE_WORDS, PATIENT_HEADINGS, read_table

Split = Literal["train", "validation", "test", "external"]
BY_DISTANCE_FROM_TRAINING = ("train", None, "validation", "test", "external")
MAX_FAULTS_SHOWN = 10
MOST_STOOD_FOR = 1000
GOLDEN_RATIO = 1.6180339887
_WHOLE = BeforeValidator(lambda cell: re.sub(r"[.,]0+$", "", cell))
Label = Annotated[bool, _WHOLE]
Number = Annotated[float, BeforeValidator(lambda cell: cell.replace(",", "."))]


def _spelt(**synonyms: str) -> BeforeValidator:
    return BeforeValidator(lambda cell: synonyms.get(cell.lower(), cell.lower()))


class Row(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    number: int
    name: str
    path: Path
    mask: Path | None = None
    lesion_mask: Path | None = None
    source: str = "site"
    split: Annotated[Split, _spelt(val="validation")] | None = None
    patient: str | None = Field(default=None, validation_alias=AliasChoices(*PATIENT_HEADINGS))
    modality: Annotated[Modality, _spelt()] = Modality.FUNDUS
    view: Annotated[Literal["whole", "disc"], _spelt()] = "whole"
    eye: Annotated[Eye, _spelt(**EYE_WORDS)] | None = None
    age: Annotated[Number, Field(ge=0, le=125)] | None = None
    sex: Annotated[str, _spelt(f="female", m="male")] | None = None
    gradable: Label | None = None
    normal: Label | None = None
    glaucoma: Label | None = None
    diabetic_retinopathy: Label | None = None
    dr_grade: Annotated[int, Field(ge=0, le=4), _WHOLE] | None = None
    hypertensive_retinopathy: Label | None = None
    cataract: Label | None = None
    amd: Label | None = None
    macular_oedema: Label | None = None
    other_abnormality: Label | None = None
    drusen: Label | None = None
    neovascular: Label | None = None
    intraretinal_fluid: Label | None = None
    subretinal_fluid: Label | None = None
    hyperreflective_material: Label | None = None
    vertical_cdr: Annotated[Number, Field(ge=0, le=1)] | None = None
    fovea_x: Number | None = None
    fovea_y: Number | None = None
    disc_x: Number | None = None
    disc_y: Number | None = None
    """The centres of the fovea and the disc, as shares of the image's width and height."""
    sampling_weight: Annotated[Number, Field(gt=0)] | None = None
    stands_for: Annotated[Number, Field(ge=1, le=MOST_STOOD_FOR)] = 1
    """How many images it represents, where only a sample of its kind was labelled."""
    cells: tuple[tuple[str, str], ...] = ()
    """Every cell as it was written, by column, for those that only the site knows."""

    @model_validator(mode="after")
    def _grade_agrees(self) -> Self:
        if self.diabetic_retinopathy not in (None, self.label(Finding.DIABETIC_RETINOPATHY)):
            raise ValueError("diabetic_retinopathy must be 1 for a dr_grade of 2 to 4, else 0")
        return self

    def label(self, finding: Finding) -> bool | None:
        """Returns the finding's label, or None where it was not assessed."""
        if finding == Finding.DIABETIC_RETINOPATHY and self.dr_grade is not None:
            return self.dr_grade >= REFERABLE_GRADE
        return getattr(self, finding, None)

    @property
    def labels(self) -> dict[Finding, bool]:
        return {f: label for f in Finding if (label := self.label(f)) is not None}

    @property
    def is_labelled(self) -> bool:
        others = ("gradable", "normal", *Biomarker)
        return bool(self.labels) or any(getattr(self, name, None) is not None for name in others)

    @property
    def seems_healthy(self) -> bool:
        """Whether it has none of the diseases that it was examined for."""
        return not (any(self.labels.values()) or self.dr_grade or self.normal is False)

    @property
    def person(self) -> str:
        """Who the image is of. With no patient id, each image counts as its own patient."""
        return self.patient or self.name

    @property
    def is_held_out(self) -> bool:
        """Whether it is outside the splits that bundles learn from and are fitted to."""
        return self.split not in ("train", "validation")

    @property
    def has_disc_reference(self) -> bool:
        return self.mask is not None or self.vertical_cdr is not None

    @property
    def times(self) -> int:
        """`stands_for`, rounded up or down so that over many rows it comes out right."""
        return int(self.stands_for + self.number * GOLDEN_RATIO % 1)

    def falls_in(self, share: float) -> bool:
        """Whether this patient is in a fixed, arbitrary share of all patients."""
        return hashlib.sha256(self.person.encode()).digest()[0] < 256 * share


def read_manifest(path: Path) -> list[Row]:
    """Reads every row, or raises one error that names the rows at fault."""
    rows, faults = [], []
    for number, cells in read_table(path, "path").items():
        files: dict[str, Path] = {
            column: (path.parent / cells[column].replace("\\", "/")).resolve()
            for column in ("path", "mask", "lesion_mask")
            if column in cells
        }
        faults += [
            f"row {number}: no file at '{cells[column]}'"
            for column, file in files.items()
            if not file.is_file()
        ]
        try:
            located: dict[str, object] = {"number": number, "name": cells.get("path", ""), **files}
            rows.append(Row.model_validate({**cells, **located, "cells": tuple(cells.items())}))
        except ValidationError as error:
            faults += [_describe(number, cells, fault) for fault in error.errors()]
    _refuse(path, faults)
    if not any(row.is_labelled for row in rows):
        raise InvalidManifest(f"{path} has no labels: add a column of 1 and 0, such as 'glaucoma'")
    return _without_leaks(path, rows)


def read_mask(path: Path, width: int, height: int) -> Pixels:
    """Reads a mask as rows x columns x (disc, cup), 255 inside.

    The cup is empty where only the disc was drawn.
    """
    with Image.open(path) as image:
        grey = np.asarray(image.convert("L").resize((width, height), Image.Resampling.NEAREST))
    return np.stack([grey > 64, grey > 192], axis=-1).astype(np.uint8) * 255


def _describe(number: int, cells: dict[str, str], fault: Any) -> str:
    if not fault["loc"]:
        return f"row {number}: {fault['ctx']['error']}"
    column = fault["loc"][0]
    if column not in cells:
        return f"row {number}: {column} is blank"
    advice = "use 1, 0 or a blank" if fault["type"] == "bool_parsing" else fault["msg"].lower()
    return f"row {number}: {column} is '{cells[column]}'; {advice}"


def _without_leaks(path: Path, rows: Sequence[Row]) -> list[Row]:
    """Refuses a patient or an image in two splits, which would flatter every held-out figure.

    Public OCT sets file a few scans under two patients. Only the copies held out furthest stay.
    """
    faults = [
        f"patient '{group[0].patient}' is in {_places(group)}"
        for group in _across_splits(rows, lambda row: row.patient)
    ]
    dropped: set[int] = set()
    for group in _copies(rows):
        if all(row.modality == Modality.OCT for row in group):
            furthest = max((row.split for row in group), key=BY_DISTANCE_FROM_TRAINING.index)
            dropped |= {row.number for row in group if row.split != furthest}
        else:
            faults.append(f"the image '{group[0].name}' is in {_places(group)}")
    _refuse(path, faults)
    return [row for row in rows if row.number not in dropped]


def _copies(rows: Sequence[Row]) -> Iterable[list[Row]]:
    """Finds identical files across splits. Only those of equal size are read."""
    for same_size in _across_splits(rows, lambda row: row.path.stat().st_size):
        yield from _across_splits(
            same_size, lambda row: hashlib.sha256(row.path.read_bytes()).digest()
        )


def _across_splits(rows: Sequence[Row], key: Callable[[Row], Hashable]) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        if value := key(row):
            groups[value].append(row)
    return [group for group in groups.values() if len({row.split for row in group}) > 1]


def _places(rows: Sequence[Row]) -> str:
    first_rows = {row.split: row.number for row in reversed(rows)}
    in_order = sorted(first_rows.items(), key=lambda item: item[1])
    return " and ".join(f"{split or 'no split'} (row {number})" for split, number in in_order)


def _refuse(path: Path, faults: list[str]) -> None:
    if faults:
        shown = faults[:MAX_FAULTS_SHOWN]
        if len(faults) > len(shown):
            shown.append(f"and {len(faults) - len(shown)} more")
        raise InvalidManifest("\n  ".join([f"{path} cannot be used:", *shown]))
