"""Errors that a user can act on. Each message says what to do."""

from typing import ClassVar


class OcuscreenError(Exception):
    """The root of every expected failure."""

    code: ClassVar[str] = "error"


class UnreadableImage(OcuscreenError):
    """The file cannot be read as an image."""

    code = "unreadable_image"


class TooLarge(OcuscreenError):
    """The input is past a stated limit."""

    code = "too_large"


class InvalidRequest(OcuscreenError):
    """The request contradicts itself or cannot be screened as one patient."""

    code = "invalid_request"


class ConflictingInstance(OcuscreenError):
    """Another image is already stored under this identifier."""

    code = "conflicting_instance"


class NotFound(OcuscreenError):
    """Nothing is stored under that name."""

    code = "not_found"


class Unauthorised(OcuscreenError):
    """The request has no valid key."""

    code = "unauthorised"


class Forbidden(OcuscreenError):
    """The key's role does not allow this."""

    code = "forbidden"


class WrongState(OcuscreenError):
    """The change cannot be made to the screening, or the key, as it now stands."""

    code = "wrong_state"


class Misdirected(OcuscreenError):
    """This replica's role leaves the request to another."""

    code = "misdirected"


class Busy(OcuscreenError):
    """The service is past its capacity. The same request can succeed later."""

    code = "busy"


class InvalidSettings(OcuscreenError):
    """The service cannot start as it is set up."""

    code = "invalid_settings"


class InvalidBundle(OcuscreenError):
    """A model bundle is missing, damaged or of another format."""

    code = "invalid_bundle"


class InvalidManifest(OcuscreenError):
    """A manifest of labelled images cannot be used as it is."""

    code = "invalid_manifest"


class DeliveryError(OcuscreenError):
    """A report was not delivered."""

    def __init__(self, message: str, answer: str | None = None) -> None:
        super().__init__(message)
        self.answer = answer
        """The destination's own words. They may quote the patient, so they are never logged."""


class DeliveryFailed(DeliveryError):
    """The destination is in trouble, with this report or with all. It is tried without end."""

    code = "delivery_failed"


class DestinationDown(DeliveryFailed):
    """The destination failed before it was sent any of the report, so none can go to it now."""


class DeliveryDeclined(DeliveryError):
    """The destination did not take this report, but may later, and may take others now."""

    code = "delivery_declined"


class DeliveryRefused(DeliveryError):
    """The destination rejected the report's content, so another try cannot help."""

    code = "delivery_refused"


# PS3.4 B.2.3, and PS3.7 C.5.8 for the duplicate.
STORED, DUPLICATE, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0000, 0x0111, 0xA700, 0xC000


def status_of(error: OcuscreenError) -> int:
    """The DICOM status for an error. A sender tries again only after "out of resources"."""
    statuses = {ConflictingInstance: DUPLICATE, Busy: OUT_OF_RESOURCES}
    return statuses.get(type(error), CANNOT_UNDERSTAND)
