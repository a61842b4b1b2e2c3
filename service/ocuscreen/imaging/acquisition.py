"""What the tags say of how an image was taken. They can rule a use out, but never in.

Each set of codes holds SNOMED CT's, and the older SRT ones that devices still send.
"""

from pydicom import Dataset, uid

from ocuscreen.imaging.tags import codes, frame_groups, items, numbers, text, words

WIDE_FIELD_CLASSES = {
    uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage,
    uid.WideFieldOphthalmicPhotography3DCoordinatesImageStorage,
}
MAX_FIELD_DEGREES = 60
NOT_COLOUR = {"REDFREE", "RED", "BLUE", "FA", "ICG", "INFRARED", "AUTOFLUORESCENCE"}
"""Image Type value 4 (PS3.3 C.8.17.2.1.4), and two more that devices write there."""
DYES = {"350086004", "C-B02CC", "7292004", "C-B0156"}
"""Fluorescein and indocyanine green (CID 4200)."""
CHANNELS = "ChannelDescriptionCodeSequence"
UNSEEN_LIGHT = {"405739002", "G-A132", "414497003", "R-102BE"}
"""Red-free and infrared (CID 4206)."""
FRONT_OF_EYE_DEVICES = {"409903006", "R-1021B", "397247004", "A-2B201"}
"""An external camera and a slit lamp (CID 4202)."""
OPTIC_NERVE_HEAD = {"81016008", "T-AA630"}
CIRCLE_PATTERNS = {"128284", "128285", "128286", "128287"}
"""Circle, concentric, circle-raster and circle-radial B-scans (CID 4272)."""
DISC_WORDS = {"disc", "disk", "onh", "rnfl", "nerve", "papilla", "peripapillary", "cprnfl"}
MACULA_WORDS = {"macula", "macular", "fovea", "wide"}
PLAUSIBLE_SPACING_UM = (0.5, 200)
"""Wider than any scanner's. Exports also write 0 or 1 mm where they do not know."""


def is_other_technique(dataset: Dataset) -> bool:
    """Whether the tags say infrared, red-free, autofluorescence, angiography or the outer eye."""
    channels = codes([dataset], CHANNELS)
    return bool(
        NOT_COLOUR.intersection(_image_type(dataset)[2:])
        or DYES & codes([dataset], "ContrastBolusAgentSequence")
        or (channels and channels <= UNSEEN_LIGHT)
        or FRONT_OF_EYE_DEVICES & codes([dataset], "AcquisitionDeviceTypeCodeSequence")
    )


def is_grey(dataset: Dataset) -> bool:
    return text(dataset, "PhotometricInterpretation").startswith("MONOCHROME")


def is_two_colour(dataset: Dataset) -> bool:
    return numbers(dataset, "SamplesPerPixelUsed") == [2]  # PS3.3 C.8.17.2


def is_wide_field(dataset: Dataset) -> bool:
    return (
        text(dataset, "SOPClassUID") in WIDE_FIELD_CLASSES
        or "MONTAGE" in _image_type(dataset)
        or any(angle > MAX_FIELD_DEGREES for angle in numbers(dataset, "HorizontalFieldOfView"))
        or text(dataset, "Manufacturer").upper().startswith("OPTOS")  # it makes no other kind
    )


def is_disc_scan(dataset: Dataset) -> bool:
    """Whether the codes name a scan of the optic disc that leaves out the macula."""
    if _protocol_words(dataset) & MACULA_WORDS:
        return False
    anatomy = [dataset, *items(frame_groups(dataset), "FrameAnatomySequence")]
    places = codes(anatomy, "AnatomicRegionSequence", "PrimaryAnatomicStructureSequence")
    paths = items(frame_groups(dataset), "OphthalmicFrameLocationSequence")
    return bool(
        places & OPTIC_NERVE_HEAD
        or codes([dataset], "ScanPatternTypeCodeSequence") & CIRCLE_PATTERNS
        or {text(path, "OphthalmicImageOrientation") for path in paths} == {"NONLINEAR"}
    )


def is_called_disc_scan(dataset: Dataset) -> bool:
    """Whether the free text speaks of the disc, and of nothing else that was scanned."""
    said = _protocol_words(dataset)
    return bool(said & DISC_WORDS and not said & {*MACULA_WORDS, "retina"})


def _protocol_words(dataset: Dataset) -> set[str]:
    return {word.lower() for word in words(dataset, "SeriesDescription", "ProtocolName")}


def camera(dataset: Dataset) -> str | None:
    """The maker, the model, and what tells this unit from others of that model."""
    unit = text(dataset, "DeviceSerialNumber") or text(dataset, "StationName")
    parts = text(dataset, "Manufacturer"), text(dataset, "ManufacturerModelName"), unit
    return " ".join(word for part in parts for word in part[:64].split()) or None


def spacing_um(dataset: Dataset) -> tuple[float, float] | None:
    least, most = PLAUSIBLE_SPACING_UM
    measures = next(items(frame_groups(dataset), "PixelMeasuresSequence"), dataset)
    spacing = [round(1000 * mm, 3) for mm in numbers(measures, "PixelSpacing")]
    if len(spacing) == 2 and all(least <= value <= most for value in spacing):
        return spacing[0], spacing[1]
    return None


def _image_type(dataset: Dataset) -> list[str]:
    return text(dataset, "ImageType").upper().replace(" ", "").split("\\")
