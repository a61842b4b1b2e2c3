"""The bundles that a screening draws on."""

from dataclasses import dataclass
from pathlib import Path

from ocuscreen.inference.bundle import read_bundle
from ocuscreen.inference.fundus import FundusBundle, FundusDescription
from ocuscreen.inference.oct import OctBundle, read_oct_bundle
from ocuscreen.screening.fundus.clinical import ClinicalBundle, ClinicalDescription
from ocuscreen.visual_field.estimate import FieldLossBundle, FieldLossDescription


@dataclass(frozen=True)
class Models:
    fundus: FundusBundle
    oct: OctBundle
    clinical: ClinicalBundle
    field_loss: FieldLossBundle


def read_models(models_dir: Path | None = None) -> Models:
    return Models(
        read_bundle(FundusDescription, models_dir),
        read_oct_bundle(models_dir),
        read_bundle(ClinicalDescription, models_dir),
        read_bundle(FieldLossDescription, models_dir),
    )
