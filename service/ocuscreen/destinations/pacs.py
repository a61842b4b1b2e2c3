"""Sends DICOM objects by C-STORE."""

import socket
import ssl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydicom import Dataset, uid
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from ocuscreen.domain.errors import DUPLICATE, DeliveryDeclined, DeliveryRefused, DestinationDown
from ocuscreen.settings import Peer

CONNECT_SECONDS = 10
STALLED_SECONDS = 60
BAD_CONTENT = {0xA9, *range(0xC0, 0xD0)}
"""The high bytes of "does not match the class" and "cannot understand" (PS3.4 B.2.3)."""
DUPLICATES = {DUPLICATE, 0xB00E}
"""The second is Azure's. Its 0xB00F, "being created by another process", may yet fail."""
SENT_CLASSES = (
    uid.ComprehensiveSRStorage,
    uid.SecondaryCaptureImageStorage,
    uid.EncapsulatedPDFStorage,
)


@dataclass(frozen=True)
class PacsEndpoint:
    peer: Peer
    calling_title: str
    tls: ssl.SSLContext | None = None


def store(link: PacsEndpoint, datasets: Sequence[Dataset]) -> None:
    """Sends the report and then the other objects, and returns once each is acknowledged."""
    with _associated(link, (dataset.SOPClassUID for dataset in datasets)) as association:
        accepted = {context.abstract_syntax for context in association.accepted_contexts}
        report, *others = datasets
        if report.SOPClassUID not in accepted:
            raise DeliveryDeclined(f"the PACS does not accept {report.SOPClassUID.name}")
        _send(association, report)
        for other in others:
            if other.SOPClassUID in accepted:
                _send(association, other)
        if refused := {other.SOPClassUID for other in others} - accepted:
            kind = "PDFs" if refused == {uid.EncapsulatedPDFStorage} else "overlays"
            # Another try would only repeat the report.
            raise DeliveryRefused(f"the PACS took the report, but does not accept {kind}")


def probe(link: PacsEndpoint, with_pdf: bool = False) -> str:
    classes = [each for each in SENT_CLASSES if with_pdf or each != uid.EncapsulatedPDFStorage]
    with _associated(link, classes) as association:
        for context in association.rejected_contexts:
            kind = uid.UID(context.abstract_syntax or "").name
            raise DeliveryRefused(f"the PACS does not accept {kind}; allow that class there")
    return "it accepts reports and overlays"


def check_status(status: int | None, comment: str | None = None) -> None:
    if status is None:
        raise DeliveryDeclined("the PACS did not answer")
    if code_to_category(status) not in (STATUS_SUCCESS, STATUS_WARNING):
        check_failure(status, comment)


def check_failure(status: int, comment: str | None = None) -> None:
    """Raises for an object that was not stored, unless that is because the PACS has it already."""
    if status in DUPLICATES:
        return
    failure = DeliveryRefused if status >> 8 in BAD_CONTENT else DeliveryDeclined
    raise failure(f"the PACS answered with status 0x{status:04X}", comment)


def _send(association: Association, dataset: Dataset) -> None:
    answer = association.send_c_store(dataset)
    check_status(answer.get("Status"), str(answer.get("ErrorComment", "")) or None)


@contextmanager
def _associated(link: PacsEndpoint, classes: Iterable[uid.UID]) -> Iterator[Association]:
    peer, entity = link.peer, AE(link.calling_title)
    entity.connection_timeout = CONNECT_SECONDS
    for sop_class in dict.fromkeys(classes):
        entity.add_requested_context(
            sop_class, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
        )
    try:
        association = entity.associate(
            peer.host,
            peer.port,
            ae_title=peer.ae_title,
            tls_args=(link.tls, peer.host) if link.tls else None,
            evt_handlers=[(evt.EVT_CONN_OPEN, _tune)],
        )
    except OSError as error:
        raise DestinationDown(f"the PACS cannot be reached: {error}") from error
    if association.is_rejected:
        raise DestinationDown(
            f"the PACS rejected the association; it must be called {peer.ae_title}, "
            f"and must know {link.calling_title}"
        )
    if association.rejected_contexts and not association.accepted_contexts:
        raise DestinationDown("the PACS accepts neither reports nor overlays; allow them there")
    if not association.is_established:
        hint = ", or its certificate is not trusted" if link.tls else ""
        raise DestinationDown(f"the PACS cannot be reached{hint}")
    try:
        yield association
    except RuntimeError as error:
        raise DeliveryDeclined("the PACS ended the association") from error
    finally:
        association.release()


class AnswersOnly(DIMSEServiceProvider):
    """Keeps each answer for the sender who waits for it.

    pynetdicom pauses its own look for requests while it sends, but not always in time on a busy
    machine. That look then takes the answer, and the sender waits 30 seconds and sends again.
    """

    def get_msg(self, block: bool = False) -> Any:
        return super().get_msg(block) if block else (None, None)


def _tune(event: evt.Event) -> None:
    """Gives the socket a timeout: pynetdicom sets none, so a hung PACS would hold it for ever."""
    event.assoc.dimse = AnswersOnly(event.assoc)
    connection = event.assoc.dul.socket and event.assoc.dul.socket.socket
    if connection:
        connection.settimeout(STALLED_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
