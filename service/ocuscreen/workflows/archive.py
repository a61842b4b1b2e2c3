"""Reads stored screenings, and makes their reports and overlays on demand."""

from dataclasses import dataclass

from PIL import Image
from pydicom import Dataset
from sqlalchemy import Engine

from ocuscreen.domain.errors import NotFound
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import Screening, by_eye, deciding
from ocuscreen.imaging.decode import decode
from ocuscreen.imaging.dicom import read_dicom
from ocuscreen.reports.capture import secondary_capture
from ocuscreen.reports.overlay import draw_overlay
from ocuscreen.reports.sr import structured_report
from ocuscreen.store import deliveries, results, studies
from ocuscreen.store.folder import Folder


@dataclass(frozen=True)
class Archive:
    engine: Engine
    folder: Folder

    def screening(self, screening_id: str, revision: int | None = None) -> Screening:
        with self.engine.connect() as connection:
            found = results.find(connection, screening_id, revision)
        if not found:
            raise NotFound("there is no such screening, or no such revision of it")
        return found

    def newest(
        self, search: results.Search, after: results.Cursor | None, limit: int
    ) -> list[Screening]:
        with self.engine.connect() as connection:
            return results.newest(connection, search, after, limit)

    def deliveries(self, screening_id: str) -> list[deliveries.Delivery]:
        with self.engine.connect() as connection:
            return deliveries.of_screening(connection, screening_id)

    def overlay(self, screening: Screening, position: int, finding: Finding) -> Image.Image:
        if position >= len(screening.images) or finding not in screening.images[position].findings:
            raise NotFound(f"the screening has no image {position} with a finding of {finding}")
        picture = decode(self._original(screening, position))
        return draw_overlay(picture, screening.images[position], finding, screening.status)

    def structured_report(self, screening: Screening) -> Dataset:
        return structured_report(screening, self._source(screening))

    def capture(self, screening: Screening, position: int) -> Dataset:
        overlay = self.overlay(screening, position, Finding.GLAUCOMA)
        return secondary_capture(screening, position, overlay, self._source(screening))

    def dicom_objects(self, screening: Screening) -> list[Dataset]:
        """The SR, then an overlay for each graded eye."""
        graded = [image for image in map(deciding, by_eye(screening.images)) if image.findings]
        captures = [self.capture(screening, screening.images.index(image)) for image in graded]
        return [self.structured_report(screening), *captures]

    def _original(self, screening: Screening, position: int) -> bytes:
        with self.engine.connect() as connection:
            stored = studies.files_of(connection, screening.id)
        return self.folder.get([file for file in stored if not file.why_not_screened][position].key)

    def _source(self, screening: Screening) -> Dataset | None:
        first = next((n for n, image in enumerate(screening.images) if image.dicom), None)
        return None if first is None else read_dicom(self._original(screening, first))[0]
