"""What a DICOM sender is told of an object, by C-STORE and by STOW-RS."""

from ocuscreen.domain.errors import Busy, ConflictingInstance, OcuscreenError

# PS3.4 B.2.3, and PS3.7 C.5.8 for the duplicate.
STORED, DUPLICATE, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0000, 0x0111, 0xA700, 0xC000


def status_of(error: OcuscreenError) -> int:
    """A sender tries again only after "out of resources"."""
    statuses = {ConflictingInstance: DUPLICATE, Busy: OUT_OF_RESOURCES}
    return statuses.get(type(error), CANNOT_UNDERSTAND)
