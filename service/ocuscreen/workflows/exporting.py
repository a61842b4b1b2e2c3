"""Writes clinicians' verdicts as a manifest, beside copies of the images that they graded."""

import csv
import hashlib
import shutil
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from ocuscreen.domain.context import Patient
from ocuscreen.domain.errors import InvalidRequest, NotFound
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import ImageResult, Screening
from ocuscreen.domain.review import Review
from ocuscreen.evaluation.data.manifest import MOST_STOOD_FOR
from ocuscreen.monitoring.observing import camera_of, catch_up
from ocuscreen.monitoring.sampling import verdict_weights
from ocuscreen.spreadsheet import as_text
from ocuscreen.store import audit
from ocuscreen.store.database import microseconds
from ocuscreen.workflows.archive import Archive, is_there

MANIFEST = "verdicts.csv"
COLUMNS = ("path", "source", "patient", "modality", "eye", "age", "sex", "ethnicity")
GRADES = ("dr_grade", "maculopathy")
TRACE = ("stands_for", "blind", "screening")
WRITTEN, DELETED, IN_PARTS = "written", "deleted after their retention", "volumes in several files"


def export_verdicts(
    archive: Archive, out: Path, since: datetime | None, actor: str
) -> Counter[str]:
    """Writes the manifest and images. Counts those `WRITTEN`, and those left out by cause."""
    if out.exists() and any(out.iterdir()):
        raise InvalidRequest(f"{out} is not empty; give a new folder")
    now = datetime.now(UTC)
    catch_up(archive.engine, now)
    with archive.engine.connect() as connection:
        span = microseconds(since) if since else 0, microseconds(now)
        weights = verdict_weights(connection, span, MOST_STOOD_FOR)
    if not weights:
        raise NotFound("no clinician has signed a screening of that period")
    (out / "images").mkdir(mode=0o700, parents=True)
    counts: Counter[str] = Counter()
    with (out / MANIFEST).open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, [*COLUMNS, *Finding, *GRADES, *TRACE])
        writer.writeheader()
        for screening_id, weight in weights.items():
            screening = archive.screening(screening_id)
            archive.record(actor, audit.Action.EXPORT, [screening])
            for row in _rows(archive, screening, out, counts):
                cells = row | {"stands_for": round(weight, 3)}
                writer.writerow({column: as_text(cell) for column, cell in cells.items()})
    return counts


def _rows(
    archive: Archive, screening: Screening, out: Path, counts: Counter[str]
) -> Iterator[dict[str, object]]:
    if not (review := screening.settled):  # an image has just come
        return
    patient = screening.patient or Patient()
    with archive.originals(screening) as originals:
        for position, image in enumerate(screening.images):
            if image.excluded or not (labels := _labels(image, review, image.place(position))):
                continue
            is_kept = originals and is_there(originals[position])
            if not is_kept or len(originals[position]) > 1:
                counts[IN_PARTS if is_kept else DELETED] += 1
                continue
            path = f"images/{screening.id}-{position}"  # a file's own name may be the patient's
            with originals[position][0].open() as source, (out / path).open("wb") as copy:
                shutil.copyfileobj(source, copy)
            counts[WRITTEN] += 1
            yield labels | {
                "path": path,
                "source": camera_of(image),
                "patient": _pseudonym(patient) or screening.id,
                "modality": image.modality,
                "eye": image.eye,
                "age": patient.age_on(screening.taken_at),
                "sex": patient.sex,
                "ethnicity": patient.ethnicity,
                "blind": int(review.blind),
                "screening": screening.id,
            }


def _labels(image: ImageResult, review: Review, place: str) -> dict[str, object]:
    """The eye's marks and grades, as far as an image of this kind can show them."""
    shown, marks = image.modality.findings, review.findings.get(place, {})
    labels: dict[str, object] = {f: int(present) for f, present in marks.items() if f in shown}
    if (grade := review.grades.get(place)) and Finding.DIABETIC_RETINOPATHY in shown:
        values = zip(GRADES, (grade.retinopathy, grade.maculopathy), strict=True)
        labels |= {column: int(value) for column, value in values if value is not None}
    return labels


def _pseudonym(patient: Patient) -> str | None:
    """A stable stand-in for the id, so that a patient stays on one side of every split."""
    digest = hashlib.sha256(f"{patient.issuer}\n{patient.id}".encode()).hexdigest()
    return f"p-{digest[:16]}" if patient.id else None
