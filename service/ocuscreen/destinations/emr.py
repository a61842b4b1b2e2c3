"""Sends an HL7 message over MLLP, and reads its acknowledgement."""

import re
import socket

from ocuscreen.domain.errors import DeliveryDeclined, DeliveryFailed, DeliveryRefused
from ocuscreen.settings import Peer

START, END = b"\x0b", b"\x1c\r"
TIMEOUT_SECONDS = 30
MAX_ANSWER_BYTES = 2**20
ACCEPTED, BAD_CONTENT = {"AA", "CA"}, {"AE", "CE"}


def send(peer: Peer, message: bytes, control_id: str) -> None:
    """Returns once the peer has accepted this very message."""
    answer = b""
    try:
        with socket.create_connection((peer.host, peer.port), TIMEOUT_SECONDS) as connection:
            connection.sendall(START + message + END)
            while END not in answer and len(answer) < MAX_ANSWER_BYTES:
                if not (piece := connection.recv(65536)):
                    break
                answer += piece
    except OSError as error:
        raise DeliveryFailed(f"the EMR cannot be reached: {error}") from error

    # Only the code and the id are read: the rest of an acknowledgement may quote the patient.
    found = re.search(rb"[\r\n]MSA\|([AC][AER])\|([^|\r\n\x1c]*)", answer)
    if not found:
        raise DeliveryDeclined("the EMR sent no acknowledgement")
    code = found[1].decode()
    if found[2] != control_id.encode():
        raise DeliveryDeclined(f"the EMR's acknowledgement ({code}) is for another message")
    if code not in ACCEPTED:
        failure = DeliveryRefused if code in BAD_CONTENT else DeliveryDeclined
        raise failure(f"the EMR answered {code}")
