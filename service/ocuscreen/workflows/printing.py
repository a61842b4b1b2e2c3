"""Makes a stored screening's one-page report."""

from contextlib import suppress

from pydicom import Dataset

from ocuscreen.domain.errors import NotFound, TooLarge, UnreadableImage
from ocuscreen.domain.results import Screening
from ocuscreen.reports.attachments import encapsulated_pdf
from ocuscreen.reports.pdf import PICTURE_PX, pdf_report, printed_images
from ocuscreen.workflows.archive import Archive
from ocuscreen.workflows.viewing import Viewing


def printed(archive: Archive, screening: Screening) -> bytes:
    """An image that is deleted or unreadable is left out."""
    viewing, jpegs = Viewing(archive), {}
    for place, image in printed_images(screening).items():
        position = screening.images.index(image)
        frame = image.amd.deciding_frames[0] if image.amd else None
        with suppress(NotFound, TooLarge, UnreadableImage):
            jpegs[place] = viewing.jpeg(screening.id, position, frame, longest_px=PICTURE_PX)
    return pdf_report(screening, jpegs)


def dicom_objects_with_pdf(archive: Archive, screening: Screening) -> list[Dataset]:
    report, *overlays = archive.dicom_objects(screening)
    return [report, *overlays, encapsulated_pdf(screening, printed(archive, screening), report)]
