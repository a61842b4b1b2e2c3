"""The bundles that a screening draws on."""

from dataclasses import dataclass
from pathlib import Path

from ocuscreen.inference.bundle import read_bundle
from ocuscreen.inference.fundus import FundusBundle, FundusDescription


@dataclass(frozen=True)
class Models:
    fundus: FundusBundle


def read_models(models_dir: Path | None = None) -> Models:
    return Models(read_bundle(FundusDescription, models_dir))
