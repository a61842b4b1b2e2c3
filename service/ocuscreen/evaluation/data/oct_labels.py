"""What a manifest says of an OCT scan: its labels, what they imply, and its lesions' outlines."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ocuscreen.domain.amd import FLUIDS, LARGE_DRUSE_UM, Biomarker
from ocuscreen.domain.arrays import Pixels
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.data.manifest import Row
from ocuscreen.inference.oct import OCT_FINDINGS

SCAN_WIDTH_UM = 6000
"""Assumed, as plain pictures give no scale: the usual macular scan, of 20 degrees."""
MASK_VALUES = {
    Biomarker.INTRARETINAL_FLUID: 1,
    Biomarker.SUBRETINAL_FLUID: 3,
    Biomarker.DRUSEN: 4,
    Biomarker.HYPERREFLECTIVE_MATERIAL: 5,
}
WET = (
    Biomarker.HYPERREFLECTIVE_MATERIAL,
    Biomarker.FIBROVASCULAR_DETACHMENT,
    Biomarker.FIBROSIS,
)


def read_outlines(path: Path) -> dict[str, Pixels]:
    """Reads each outlined biomarker, 255 inside. Large drusen are told by their width."""
    with Image.open(path) as image:
        mask = np.asarray(image if image.mode == "P" else image.convert("L"))
    outlines = {str(name): (mask == value).astype(np.uint8) for name, value in MASK_VALUES.items()}
    _, parts, boxes, _ = cv2.connectedComponentsWithStats(outlines[Biomarker.DRUSEN])
    large = boxes[:, cv2.CC_STAT_WIDTH] * SCAN_WIDTH_UM / mask.shape[1] >= LARGE_DRUSE_UM
    outlines[Biomarker.LARGE_DRUSEN] = outlines[Biomarker.DRUSEN] * large[parts]
    return {name: inside * 255 for name, inside in outlines.items()}


def stated(row: Row) -> dict[str, bool]:
    """Returns the labels in the row's own cells."""
    cells = {str(name): getattr(row, name, None) for name in [*OCT_FINDINGS, *Biomarker]}
    return {name: label for name, label in cells.items() if label is not None}


def implied(row: Row) -> dict[str, bool]:
    """Returns the row's own labels, and what they rule out."""
    absent: set[str] = set()
    if row.normal:
        absent |= {*OCT_FINDINGS, *Biomarker}
    if row.amd is False:
        absent |= set(Biomarker) - set(FLUIDS)
    if row.macular_oedema is False:
        absent |= set(FLUIDS)
    if row.drusen is False:
        absent.add(Biomarker.LARGE_DRUSEN)
    if row.amd and row.neovascular is False:
        absent |= set(WET)
        if not (row.intraretinal_fluid or row.subretinal_fluid):
            absent |= {*FLUIDS, Finding.MACULAR_OEDEMA}
    return dict.fromkeys(sorted(absent), False) | stated(row)


def known(row: Row) -> dict[str, bool]:
    """Returns the implied labels, with the size of the drusen where they are outlined."""
    if not (row.mask and row.drusen):
        return implied(row)
    large = read_outlines(row.mask)[Biomarker.LARGE_DRUSEN]
    return implied(row) | {Biomarker.LARGE_DRUSEN: bool(large.any())}
