"""A bundle: one modality's ONNX graphs, and the `bundle.json` that says how to use them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from ocuscreen.domain.context import Value
from ocuscreen.domain.errors import InvalidBundle
from ocuscreen.domain.findings import Finding
from ocuscreen.resources import shipped

FORMAT = 1
DESCRIPTION_FILE = "bundle.json"
CARD_FILE = "MODEL_CARD.md"
GRAPHS = ("whole", "outline", "disc")


class Preprocessing(Value):
    whole_px: int
    crop_px: int
    crop_diameters: float


class Calibration(Value):
    """How one finding's raw logits become a probability, a decision and an uncertainty."""

    temperature: float = Field(default=1.0, gt=0)
    offset: float = 0.0
    threshold: float = Field(default=0.5, gt=0, lt=1)
    usual_novelty: float = Field(default=1.0, gt=0)
    red_margin: float = Field(default=1.0, gt=0)
    green_margin: float | None = None
    """None where too few diseased patients were seen to promise the miss rate: nothing is green."""


class CurvePoint(Value):
    step: int
    training_loss: float
    validation_loss: float


class StageRecord(Value):
    name: str
    samples: int
    minutes: float
    curve: list[CurvePoint]


class Training(Value):
    recipe: str
    summary: str
    seed: int
    images_by_source: dict[str, int]
    left_out: list[str]
    stages: list[StageRecord]


class Fitting(Value):
    """What the calibration was fitted on."""

    at_site: bool
    images: int
    diseased_patients: int
    deciles: dict[str, list[float]]
    """Reference distributions, against which a site's stream can be checked for drift."""


class Description(Value):
    format: int = FORMAT
    modality: Literal["fundus"] = "fundus"
    version: str
    checksums: dict[str, str] = {}
    preprocessing: Preprocessing
    findings: dict[Finding, Calibration]
    fitting: Fitting | None = None
    training: Training


@dataclass(frozen=True)
class Bundle:
    description: Description
    graphs: Mapping[str, bytes]

    @property
    def label(self) -> str:
        """The version, and a checksum that covers the graphs and every threshold."""
        content = self._sealed().model_dump_json(include={"checksums", "preprocessing", "findings"})
        return f"{self.description.version}+{_checksum(content.encode())[:12]}"

    def _sealed(self) -> Description:
        checksums = {f"{name}.onnx": _checksum(graph) for name, graph in self.graphs.items()}
        return self.description.model_copy(update={"checksums": checksums})

    def write(self, models_dir: Path, card: str) -> Path:
        folder = models_dir / self.description.modality
        folder.mkdir(parents=True, exist_ok=True)
        for name, graph in self.graphs.items():
            (folder / f"{name}.onnx").write_bytes(graph)
        (folder / CARD_FILE).write_text(card, encoding="utf-8")
        description = self._sealed().model_dump_json(indent=2) + "\n"
        (folder / DESCRIPTION_FILE).write_text(description, encoding="utf-8")
        return folder


def refuse_to_overwrite(models_dir: Path) -> None:
    """Stored results name their bundle, so a bundle is never changed in place."""
    if (models_dir / "fundus" / DESCRIPTION_FILE).exists():
        raise InvalidBundle(f"{models_dir} already holds a bundle; give --out a new folder")


def read_bundle(models_dir: Path | None = None) -> Bundle:
    """The fundus bundle in a folder of bundles, or that bundle's own folder."""
    folder = models_dir or shipped("models")
    if not (folder / DESCRIPTION_FILE).exists():
        folder /= "fundus"
    try:
        fields = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        if fields.get("format") != FORMAT:
            raise InvalidBundle(
                f"{folder} is in bundle format {fields.get('format')}; this version reads {FORMAT}"
            )
        description = Description.model_validate(fields)
        graphs = {name: (folder / f"{name}.onnx").read_bytes() for name in GRAPHS}
    except OSError as error:
        raise InvalidBundle(f"cannot read {error.filename}: {error.strerror}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))
        raise InvalidBundle(f"{folder / DESCRIPTION_FILE}: {field}: {fault['msg']}") from error
    except ValueError as error:
        raise InvalidBundle(f"{folder / DESCRIPTION_FILE} is not JSON: {error}") from error
    for name, graph in graphs.items():
        if _checksum(graph) != description.checksums.get(f"{name}.onnx"):
            raise InvalidBundle(f"{folder / name}.onnx does not match its checksum; copy it again")
    return Bundle(description, graphs)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
