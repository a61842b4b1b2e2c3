"""A bundle: one job's ONNX graphs and tables, and the `bundle.json` that says how to use them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from ocuscreen.domain.errors import InvalidBundle
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.value import Value
from ocuscreen.inference.migrations import Fields, migrated
from ocuscreen.resources import shipped

DESCRIPTION_FILE = "bundle.json"
CARD_FILE = "MODEL_CARD.md"
_JSON_OBJECT = TypeAdapter(Fields)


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
    weighted_by: str | None = None
    stages: list[StageRecord]


class FittedPerformance(Value):
    """How a finding did on the images that its threshold was fitted to."""

    auc: float
    diseased: int
    diseased_referred: int
    others: int
    others_referred: int


class Fitting(Value):
    """What the calibration was fitted on."""

    at_site: bool
    images: int
    diseased_patients: int
    worth: dict[Finding, FittedPerformance] = {}
    deciles: dict[str, list[float]]
    """Reference distributions, against which a site's stream can be checked for drift."""


class Migration(Value):
    """Keeps the name that stored results gave a bundle before its format was brought up to date."""

    checksum_before: str
    checksum_after: str
    """While the bundle still has this checksum, its label gives the earlier one."""


Shape = tuple[int | None, ...]
"""An array's shape for one image. None stands for any size."""


@dataclass(frozen=True)
class Signature:
    """What serving gives one graph, and what it needs back."""

    inputs: Mapping[str, Shape]
    outputs: Mapping[str, Shape]
    optional_outputs: Mapping[str, Shape] = field(default_factory=dict)


class Description(Value):
    """What every `bundle.json` holds.

    A subclass fixes `kind`, which names the bundle's folder, and the `format` that it is in.
    """

    format: int = 1
    kind: str
    version: str
    checksums: dict[str, str] = {}
    findings: dict[Finding, Calibration] = {}
    fitting: Fitting | None = None
    training: Training
    migration: Migration | None = Field(default=None, exclude_if=lambda value: value is None)

    def signatures(self) -> Mapping[str, Signature]:
        """What serving needs of each graph. It is checked when the graphs are loaded."""
        raise NotImplementedError


D = TypeVar("D", bound=Description)


@dataclass(frozen=True)
class Bundle(Generic[D]):
    description: D
    files: Mapping[str, bytes]
    """By file name."""

    @property
    def graphs(self) -> dict[str, bytes]:
        return {Path(n).stem: data for n, data in self.files.items() if n.endswith(".onnx")}

    @property
    def label(self) -> str:
        """The version, and a checksum that covers all that a result depends on."""
        checksum, migration = _content_checksum(self._sealed()), self.description.migration
        if migration and checksum == migration.checksum_after:
            checksum = migration.checksum_before
        return f"{self.description.version}+{checksum}"

    def described(self, **changes: Any) -> Self:
        return replace(self, description=self.description.model_copy(update=changes))

    def _sealed(self) -> D:
        checksums = {name: _checksum(data) for name, data in sorted(self.files.items())}
        return self.described(checksums=checksums).description

    def write(self, models_dir: Path, card: str) -> Path:
        folder = models_dir / self.description.kind
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in self.files.items():
            (folder / name).write_bytes(data)
        (folder / CARD_FILE).write_text(card, encoding="utf-8")
        description = self._sealed().model_dump_json(indent=2) + "\n"
        (folder / DESCRIPTION_FILE).write_text(description, encoding="utf-8")
        return folder


def refuse_to_overwrite(
    models_dir: Path, kind: str, advice: str = "give --out a new folder"
) -> None:
    """Refuses a folder that already holds this kind of bundle.

    Stored results name their bundle, so a bundle is never changed in place.
    """
    if (models_dir / kind / DESCRIPTION_FILE).exists():
        raise InvalidBundle(f"{models_dir} already holds a {kind} bundle; {advice}")


def _read_folder(folder: Path, described_by: type[D]) -> Bundle[D]:
    try:
        description = _read_description(folder, described_by)
        files = {name: (folder / Path(name).name).read_bytes() for name in description.checksums}
    except OSError as error:
        raise InvalidBundle(f"cannot read {error.filename}: {error.strerror}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        said = filter(None, [".".join(map(str, fault["loc"])), fault["msg"]])
        raise InvalidBundle(f"{folder / DESCRIPTION_FILE}: {': '.join(said)}") from error
    except ValueError as error:
        raise InvalidBundle(f"{folder / DESCRIPTION_FILE} is not JSON: {error}") from error
    for name, data in files.items():
        if _checksum(data) != description.checksums[name]:
            raise InvalidBundle(f"{folder / name} does not match its checksum; copy it again")
    return Bundle(description, files)


def _read_description(folder: Path, described_by: type[D]) -> D:
    kind, wanted = (described_by.model_fields[name].default for name in ("kind", "format"))
    written = _JSON_OBJECT.validate_python(json.loads((folder / DESCRIPTION_FILE).read_bytes()))
    fields = migrated(kind, written)
    if fields.get("format") != wanted:
        raise InvalidBundle(
            f"{folder} is in bundle format {fields.get('format')}; this version reads {wanted}"
        )
    description = described_by.model_validate(fields)
    if fields is written:
        return description
    before, after = _content_checksum(written), _content_checksum(description)
    if description.migration and description.migration.checksum_after == before:
        before = description.migration.checksum_before
    migration = Migration(checksum_before=before, checksum_after=after)
    return description.model_copy(update={"migration": migration})


def read_bundle(described_by: type[D], models_dir: Path | None = None) -> Bundle[D]:
    kind = described_by.model_fields["kind"].default
    if models_dir and not any(models_dir.glob(f"*/{DESCRIPTION_FILE}")):
        raise InvalidBundle(f"{models_dir} holds no bundle's folder, such as {kind}/")
    return _read_folder(folder_of(kind, models_dir), described_by)


def folder_of(kind: str, models_dir: Path | None) -> Path:
    """The site's own bundle of that kind if it has one, or else the shipped one."""
    return (models_dir if models_dir and (models_dir / kind).exists() else shipped("models")) / kind


def _content_checksum(description: Description | Fields) -> str:
    """A checksum of all that a result depends on, and of nothing that only records its making."""
    records = {"version", "fitting", "training", "migration"}
    return _checksum(to_json(description, exclude=records))[:12]


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
