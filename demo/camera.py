"""A fundus camera: wraps a JPEG as DICOM and pushes it."""

import io
from importlib.resources import files

from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate
from pynetdicom import AE

from demo.peers import LOOPBACK


def retina_jpeg() -> bytes:
    """A healthy left eye, by Mikael Häggström (CC0), as scikit-image ships it."""
    return (files("skimage") / "data" / "retina.jpg").read_bytes()


def photograph(jpeg: bytes, **attributes: object) -> Dataset:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    dataset.Modality = "OP"
    for level in ("Study", "Series", "SOP"):
        setattr(dataset, f"{level}InstanceUID", uid.generate_uid())
    dataset.Columns, dataset.Rows = Image.open(io.BytesIO(jpeg)).size
    dataset.SamplesPerPixel, dataset.PlanarConfiguration = 3, 0
    dataset.PhotometricInterpretation = "YBR_FULL_422"
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit = 8, 8, 7
    dataset.PixelRepresentation = 0
    dataset.PixelData = encapsulate([jpeg])
    dataset["PixelData"].is_undefined_length = True
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def push(port: int, *datasets: Dataset) -> list[int]:
    """Each object's C-STORE status."""
    entity = AE("CAMERA")
    for kind in {(d.SOPClassUID, d.file_meta.TransferSyntaxUID) for d in datasets}:
        entity.add_requested_context(*kind)
    association = entity.associate(LOOPBACK, port, ae_title="OCUSCREEN")
    try:
        return [association.send_c_store(dataset).Status for dataset in datasets]
    finally:
        association.release()
