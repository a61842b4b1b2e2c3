"""Reads a DICOM file's data set and pixels, around the traps of real devices."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import pydicom
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels.processing import apply_color_lut

from ocuscreen.domain.arrays import Pixels
from ocuscreen.domain.errors import OcuscreenError, UnreadableImage
from ocuscreen.imaging.header import Header, read_header
from ocuscreen.imaging.raster import check_size, read_raster, to_eight_bits, working_pixels

# pydicom's complaints quote the offending value, which may be a patient's name.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE


@contextmanager
def _as_unreadable() -> Iterator[None]:
    """pydicom and its decoders raise nearly every built-in exception for a damaged file."""
    try:
        yield
    except (OcuscreenError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:160]
        raise UnreadableImage(f"the DICOM file is truncated or damaged ({cause})") from error


def read_dicom(data: bytes) -> tuple[Dataset, Header]:
    with _as_unreadable():
        dataset = pydicom.dcmread(io.BytesIO(data), force=True)
        if "TransferSyntaxUID" not in dataset.file_meta:
            is_implicit, _ = dataset.original_encoding
            dataset.file_meta.TransferSyntaxUID = (
                uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
            )
        return dataset, read_header(dataset)


def read_pixels(dataset: Dataset) -> tuple[Pixels, tuple[int, int]]:
    """The picture at working size, and its full width and height."""
    with _as_unreadable():
        if not dataset.get("PixelData"):
            raise UnreadableImage("the DICOM file is truncated or has no pixel data")
        if (frames := int(dataset.get("NumberOfFrames") or 1)) > 1:
            raise UnreadableImage(
                f"the DICOM file has {frames} frames; send each photograph as its own instance"
            )
        check_size(dataset.Columns, dataset.Rows)
        syntax = dataset.file_meta.TransferSyntaxUID
        if syntax == uid.JPEGBaseline8Bit:
            # The stream knows its own colour space and layout; the tags are often wrong.
            return read_raster(get_frame(dataset.PixelData, 0, number_of_frames=1), ("JPEG",))
        if syntax.is_compressed or "PlanarConfiguration" not in dataset:
            dataset.PlanarConfiguration = 0
        samples = dataset.pixel_array
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            samples = apply_color_lut(samples, dataset)
        samples = to_eight_bits(samples)
        if dataset.PhotometricInterpretation == "MONOCHROME1":
            samples = 255 - samples
        return working_pixels(Image.fromarray(samples)), (dataset.Columns, dataset.Rows)
