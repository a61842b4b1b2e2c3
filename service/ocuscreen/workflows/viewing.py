"""A stored image as it was taken, for a person to look at."""

from dataclasses import dataclass
from functools import lru_cache

from ocuscreen.domain.errors import NotFound
from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import Modality
from ocuscreen.imaging.colour import WORKING_SIDE_PX
from ocuscreen.imaging.file import series_of
from ocuscreen.reports.overlay import plain_jpeg
from ocuscreen.store import studies
from ocuscreen.store.studies import StoredFile
from ocuscreen.workflows.archive import DELETED, Archive

ZOOMED_SIDE_PX = 2048
"""A photograph is shrunk for the zoom only if its shorter side is twice this."""


@dataclass(frozen=True)
class Layout:
    files: list[int]
    """An image's, by their places among those that are screened."""
    frames: int


class Viewing:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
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
        """`frame` counts from 1. Without it, a volume gives its middle one."""
        if not (stored := self._stored(screening_id)):
            raise NotFound(DELETED)
        layouts = self._layouts(screening_id, len(stored))
        if position >= len(layouts):
            raise NotFound(f"the screening has no image {position}")
        layout = layouts[position]
        index = frame - 1 if frame else layout.frames // 2
        if index >= layout.frames:
            raise NotFound(f"the image has no frame {frame}")
        place, index = (index, 0) if len(layout.files) > 1 else (0, index)
        with self._archive.files([stored[layout.files[place]]]) as (file,), self._archive.drawing:
            picture = file.picture(ZOOMED_SIDE_PX if full else WORKING_SIDE_PX)
            return plain_jpeg(
                picture.frames[index] if picture.frames else picture.pixels, longest_px
            )

    def frame_counts(self, screening: Screening) -> list[int]:
        """A volume that could not be graded can still be looked through."""
        counts = [image.amd.frames if image.amd else 1 for image in screening.images]
        if all(image.amd or image.modality == Modality.FUNDUS for image in screening.images):
            return counts
        layouts = self._layouts(screening.id, len(self._stored(screening.id)))
        return [layout.frames for layout in layouts[: len(counts)]] or counts

    def _stored(self, screening_id: str) -> list[StoredFile]:
        with self._archive.engine.connect() as connection:
            return studies.screened_files(connection, screening_id)

    def _read_layouts(self, screening_id: str, count: int) -> list[Layout]:
        with self._archive.files(self._stored(screening_id)[:count]) as files:
            places = {id(file): place for place, file in enumerate(files)}
            return [
                Layout(
                    [places[id(file)] for file in image],
                    sum(file.header.frame_count if file.header else 1 for file in image),
                )
                for image in series_of(files)
            ]
