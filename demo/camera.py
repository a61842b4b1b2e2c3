"""A fundus camera and an OCT scanner: wraps pictures as DICOM and pushes them."""

import io
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate
from pynetdicom import AE

from demo.peers import LOOPBACK
from ocuscreen.destinations.pacs import AnswersOnly


def retina_jpeg() -> bytes:
    """Returns a healthy left eye, by Mikael Häggström (CC0), as scikit-image ships it."""
    return (files("skimage") / "data" / "retina.jpg").read_bytes()


def photograph(jpeg: bytes, **attributes: object) -> Dataset:
    dataset = _instance(uid.OphthalmicPhotography8BitImageStorage, "OP")
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    dataset.Columns, dataset.Rows = Image.open(io.BytesIO(jpeg)).size
    dataset.SamplesPerPixel, dataset.PlanarConfiguration = 3, 0
    dataset.PhotometricInterpretation = "YBR_FULL_422"
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit = 8, 8, 7
    dataset.PixelRepresentation = 0
    dataset.PixelData = encapsulate([jpeg])
    dataset["PixelData"].is_undefined_length = True
    dataset.update(attributes)
    return dataset


def volume(
    frames: Sequence[np.ndarray],
    spacing_um: tuple[float, float] | None = (3.9, 11.7),
    **attributes: object,
) -> Dataset:
    """Wraps grey B-scans of one size, in 8 or 16 bits, as one multi-frame instance."""
    dataset = _instance(uid.OphthalmicTomographyImageStorage, "OPT")
    _set_grey(dataset, np.stack(frames) if len(frames) > 1 else frames[0])
    dataset.NumberOfFrames = len(frames)
    if spacing_um:
        measures, shared = Dataset(), Dataset()
        measures.PixelSpacing = [f"{um / 1000:.6f}" for um in spacing_um]
        shared.PixelMeasuresSequence = [measures]
        dataset.SharedFunctionalGroupsSequence = [shared]
    dataset.update(attributes)
    return dataset


def b_scans(frames: Sequence[np.ndarray], **attributes: Any) -> list[Dataset]:
    """Wraps the same volume as one series, with an instance for each frame."""
    series = {f"{level}InstanceUID": uid.generate_uid() for level in ("Study", "Series")}
    return [
        volume([frame], InstanceNumber=number, **series | attributes)
        for number, frame in enumerate(frames, 1)
    ]


def localiser(**attributes: object) -> Dataset:
    """Makes the grey picture of the fundus that a scanner sends with a volume."""
    dataset = _instance(uid.OphthalmicPhotography8BitImageStorage, "OP")
    _set_grey(dataset, np.asarray(Image.open(io.BytesIO(retina_jpeg())).convert("L").reduce(3)))
    dataset.update(attributes)
    return dataset


def file_of(dataset: Dataset) -> bytes:
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def _instance(sop_class: str, modality: str) -> Dataset:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.SOPClassUID, dataset.Modality = sop_class, modality
    for level in ("Study", "Series", "SOP"):
        setattr(dataset, f"{level}InstanceUID", uid.generate_uid())
    return dataset


def _set_grey(dataset: Dataset, samples: np.ndarray) -> None:
    dataset.set_pixel_data(samples, "MONOCHROME2", 8 * samples.itemsize)


def push(port: int, *datasets: Dataset) -> list[int]:
    """Sends objects by C-STORE, and returns each one's status."""
    entity = AE("CAMERA")
    for kind in {(d.SOPClassUID, d.file_meta.TransferSyntaxUID) for d in datasets}:
        entity.add_requested_context(*kind)
    association = entity.associate(LOOPBACK, port, ae_title="OCUSCREEN")
    association.dimse = AnswersOnly(association)
    try:
        return [association.send_c_store(dataset).Status for dataset in datasets]
    finally:
        association.release()
