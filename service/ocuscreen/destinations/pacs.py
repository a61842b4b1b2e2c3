"""Sends DICOM objects by C-STORE."""

from collections.abc import Sequence

from pydicom import Dataset, uid
from pynetdicom import AE
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from ocuscreen.domain.errors import DeliveryDeclined, DeliveryFailed, DeliveryRefused
from ocuscreen.settings import Peer

CONNECT_SECONDS = 10
DUPLICATE = 0x0111
"""How some archives say that they already have the object, which is all that we want."""
BAD_CONTENT = {0xA9, *range(0xC0, 0xD0)}
"""The high bytes of "does not match the class" and "cannot understand" (PS3.4 B.2.3)."""


def store(peer: Peer, calling_title: str, datasets: Sequence[Dataset]) -> None:
    """Returns once the peer has acknowledged the report, which comes first, and each overlay."""
    entity = AE(calling_title)
    entity.connection_timeout = CONNECT_SECONDS
    for sop_class in dict.fromkeys(dataset.SOPClassUID for dataset in datasets):
        entity.add_requested_context(
            sop_class, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
        )
    try:
        association = entity.associate(peer.host, peer.port, ae_title=peer.ae_title)
    except OSError as error:
        raise DeliveryFailed(f"the PACS cannot be reached: {error}") from error
    if not association.is_established:
        cause = "rejected the association" if association.is_rejected else "cannot be reached"
        raise DeliveryFailed(f"the PACS {cause}")
    try:
        accepted = {context.abstract_syntax for context in association.accepted_contexts}
        report, *overlays = datasets
        if report.SOPClassUID not in accepted:
            raise DeliveryDeclined(f"the PACS does not accept {report.SOPClassUID.name}")
        _check(association.send_c_store(report).get("Status"))
        for overlay in overlays:
            if overlay.SOPClassUID not in accepted:  # another try would only repeat the report
                raise DeliveryRefused("the PACS took the report, but does not accept overlays")
            _check(association.send_c_store(overlay).get("Status"))
    except RuntimeError as error:
        raise DeliveryDeclined("the PACS ended the association") from error
    finally:
        association.release()


def _check(status: int | None) -> None:
    if status is None:
        raise DeliveryDeclined("the PACS did not answer")
    if status == DUPLICATE or code_to_category(status) in (STATUS_SUCCESS, STATUS_WARNING):
        return
    failure = DeliveryRefused if status >> 8 in BAD_CONTENT else DeliveryDeclined
    raise failure(f"the PACS answered with status 0x{status:04X}")
