"""The bundles that a screening draws on."""

from dataclasses import dataclass
from pathlib import Path

from ocuscreen.inference.bundle import read_bundle
from ocuscreen.inference.fundus import FundusBundle, FundusDescription
from ocuscreen.inference.gate import GateBundle, GateDescription
from ocuscreen.inference.oct import OctBundle, read_oct_bundle
from ocuscreen.screening.fundus.clinical import ClinicalBundle, ClinicalDescription
from ocuscreen.visual_field.estimate import FieldLossBundle, FieldLossDescription


@dataclass(frozen=True)
class Models:
    fundus: FundusBundle
    oct: OctBundle
    gate: GateBundle
    clinical: ClinicalBundle
    field_loss: FieldLossBundle

    @property
    def of_pictures(self) -> tuple[FundusBundle, OctBundle, GateBundle]:
        """Those whose graphs see pixels, in the order that `Router` takes them."""
        return self.fundus, self.oct, self.gate


def read_models(models_dir: Path | None = None) -> Models:
    return Models(
        read_bundle(FundusDescription, models_dir),
        read_oct_bundle(models_dir),
        read_bundle(GateDescription, models_dir),
        read_bundle(ClinicalDescription, models_dir),
        read_bundle(FieldLossDescription, models_dir),
    )
