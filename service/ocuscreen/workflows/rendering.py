"""Makes a stored screening's pictures, overlays and reports, on demand."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from PIL import Image
from pydicom import Dataset

from ocuscreen.domain.errors import NotFound, TooLarge, UnreadableImage
from ocuscreen.domain.findings import Finding
from ocuscreen.domain.results import Exclusion, Screening
from ocuscreen.domain.vocabulary import Modality, Status
from ocuscreen.imaging.colour import WORKING_SIDE_PX
from ocuscreen.imaging.file import picture_of_series
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.runtime import cores
from ocuscreen.reports.attachments import encapsulated_pdf, secondary_capture
from ocuscreen.reports.overlay import draw_fluorescence, draw_overlay, pacs_overlays, plain_jpeg
from ocuscreen.reports.pdf import PICTURE_PX, pdf_report, printed_images
from ocuscreen.reports.sr import structured_report
from ocuscreen.workflows.archive import DELETED, Archive, Originals, is_there

ZOOMED_SIDE_PX = 2048
"""A photograph is shrunk for the zoom only if its shorter side is twice this."""


@dataclass(frozen=True)
class Layout:
    files: list[int]
    """An image's, by their places among those that are screened."""
    frames: int


class Renderer:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._decoding = threading.Semaphore(cores())  # each holds a full-size decode
        # A volume may be a thousand files, whose headers a slider cannot read at every step.
        self._layouts = lru_cache(maxsize=256)(self._read_layouts)

    def jpeg(
        self,
        screening_id: str,
        position: int,
        frame: int | None = None,
        *,
        full: bool = False,
        longest_px: int | None = None,
    ) -> bytes:
        """An image as it was taken. `frame` counts from 1; a volume's default is its middle."""
        if not (stored := self._archive.screened_files(screening_id)):
            raise NotFound(DELETED)
        layouts = self._layouts(screening_id, len(stored))
        if position >= len(layouts):
            raise NotFound(f"the screening has no image {position}")
        layout = layouts[position]
        index = frame - 1 if frame else layout.frames // 2
        if index >= layout.frames:
            raise NotFound(f"the image has no frame {frame}")
        place, index = (index, 0) if len(layout.files) > 1 else (0, index)
        with self._archive.files([stored[layout.files[place]]]) as (file,), self._decoding:
            picture = file.picture(ZOOMED_SIDE_PX if full else WORKING_SIDE_PX)
            return plain_jpeg(
                picture.frames[index] if picture.frames else picture.pixels, longest_px
            )

    def frame_counts(self, screening: Screening) -> list[int]:
        """How many frames each image has, even a volume that could not be graded."""
        counts = [image.amd.frames if image.amd else 1 for image in screening.images]
        if all(image.amd or image.modality == Modality.FUNDUS for image in screening.images):
            return counts
        layouts = self._layouts(screening.id, len(self._archive.screened_files(screening.id)))
        return [layout.frames for layout in layouts[: len(counts)]] or counts

    def overlay(self, screening: Screening, position: int, finding: Finding) -> Image.Image:
        image = screening.image(position)
        if finding not in image.findings:
            raise NotFound(f"image {position} has no finding of {finding}")
        with self._one_picture(screening, position) as picture:
            return draw_overlay(picture, image, finding, screening.status)

    def fluorescence(self, screening: Screening, position: int) -> Image.Image:
        if screening.image(position).modality != Modality.FUNDUS:
            raise NotFound(f"image {position} is not a fundus photograph")
        with self._one_picture(screening, position) as picture:
            return draw_fluorescence(picture)

    @contextmanager
    def _one_picture(self, screening: Screening, position: int) -> Iterator[Picture]:
        stored = self._archive.screened_files(screening.id)
        if is_alone := len(stored) == len(screening.images):  # so fetch only the one
            stored, position = stored[position : position + 1], 0
        with (
            self._archive.files(stored) as files,
            self._picture(
                [files] if is_alone else self._archive.by_image(screening.id, files), position
            ) as picture,
        ):
            yield picture

    def structured_report(self, screening: Screening) -> Dataset:
        with self._archive.originals(screening) as originals:
            return structured_report(screening, _source(screening, originals))

    def capture(self, screening: Screening, position: int) -> Dataset:
        image = screening.image(position)
        if not image.findings:
            raise NotFound(f"image {position} has no finding")
        frame = image.deciding_frame
        with self._archive.originals(screening) as originals:
            return self._capture(screening, position, frame, originals)

    def dicom_objects(self, screening: Screening) -> list[Dataset]:
        """What a PACS is sent: the SR, then the overlays."""
        with self._archive.originals(screening) as originals:
            report = structured_report(screening, _source(screening, originals))
            if screening.status == Status.WITHDRAWN or not originals:
                return [report]
            shown = [each for each in pacs_overlays(screening) if is_there(originals[each[0]])]
            return [report, *(self._capture(screening, *each, originals) for each in shown)]

    def pdf(self, screening: Screening) -> bytes:
        """The one-page report. An image that is deleted or unreadable is left out."""
        jpegs = {}
        for position in chain(*printed_images(screening).values()):
            frame = screening.images[position].deciding_frame
            with suppress(NotFound, TooLarge, UnreadableImage):
                jpegs[position] = self.jpeg(screening.id, position, frame, longest_px=PICTURE_PX)
        return pdf_report(screening, jpegs)

    def dicom_objects_with_pdf(self, screening: Screening) -> list[Dataset]:
        report, *overlays = self.dicom_objects(screening)
        return [report, *overlays, encapsulated_pdf(screening, self.pdf(screening), report)]

    def _capture(
        self, screening: Screening, position: int, frame: int | None, originals: Originals
    ) -> Dataset:
        image = screening.images[position]
        with self._picture(originals, position) as picture:
            overlay = draw_overlay(picture, image, image.leading, screening.status, frame)
        return secondary_capture(screening, position, overlay, _source(screening, originals), frame)

    @contextmanager
    def _picture(self, originals: Originals, position: int) -> Iterator[Picture]:
        if not originals:
            raise NotFound(DELETED)
        with self._decoding:
            yield picture_of_series(originals[position])

    def _read_layouts(self, screening_id: str, count: int) -> list[Layout]:
        with self._archive.files(self._archive.screened_files(screening_id)[:count]) as files:
            places = {id(file): place for place, file in enumerate(files)}
            return [
                Layout(
                    [places[id(file)] for file in image],
                    sum(file.header.frame_count if file.header else 1 for file in image),
                )
                for image in self._archive.by_image(screening_id, files)
            ]


def _source(screening: Screening, originals: Originals) -> Dataset | None:
    """The study to report in. A reassigned screening's images are in the wrong patient's."""
    if screening.reassigned_from:
        return None
    images = zip(screening.images, originals, strict=False)
    kept = (files for image, files in images if image.excluded != Exclusion.REMOVED)
    return next((first.dataset for first, *_ in filter(is_there, kept) if first.dataset), None)
