"""Sends an HL7 message over MLLP, and reads its acknowledgement."""

import re
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ocuscreen.domain.errors import (
    DeliveryDeclined,
    DeliveryFailed,
    DeliveryRefused,
    DestinationDown,
)
from ocuscreen.settings import Peer

START, END = b"\x0b", b"\x1c\r"
CONNECT_SECONDS, TIMEOUT_SECONDS = 10, 30
MAX_ANSWER_BYTES = 2**20
MAX_QUOTED = 500
ACCEPTED, BAD_CONTENT = {"AA", "CA"}, {"AE", "CE"}
MSA = re.compile(r"[\r\n]MSA(?P<bar>.)(?P<code>[AC][AER])(?P=bar)(?P<rest>.*)", re.DOTALL)


@dataclass(frozen=True)
class MllpEndpoint:
    peer: Peer
    tls: ssl.SSLContext | None = None


def send(link: MllpEndpoint, message: bytes, control_id: str) -> None:
    """Sends the message, and returns once the peer has accepted this very one."""
    fault = "the EMR sent no acknowledgement"
    with _connected(link) as connection:
        connection.sendall(START + message + END)
        for frame in _frames(connection):
            if not (found := MSA.search(frame)):
                continue
            code, answered = found["code"], found["rest"].split(found["bar"])[0]
            if re.split("[\r\n]", answered)[0].strip() != control_id:
                # An interface engine may first give what it owed to an earlier connection.
                fault = f"the EMR's acknowledgement ({code}) is for another message"
            elif code in ACCEPTED:
                return
            else:
                failure = DeliveryRefused if code in BAD_CONTENT else DeliveryDeclined
                raise failure(f"the EMR answered {code}", " ".join(found[0].split())[:MAX_QUOTED])
    raise DeliveryDeclined(fault)


def probe(link: MllpEndpoint) -> str:
    """Only connects: HL7 has no echo, and a test message would land in someone's inbox."""
    with _connected(link):
        return "it takes a connection"


@contextmanager
def _connected(link: MllpEndpoint) -> Iterator[socket.socket]:
    try:
        connection = socket.create_connection((link.peer.host, link.peer.port), CONNECT_SECONDS)
        connection.settimeout(TIMEOUT_SECONDS)
        if link.tls:
            connection = link.tls.wrap_socket(connection, server_hostname=link.peer.host)
    except OSError as error:
        raise DestinationDown(f"the EMR cannot be reached: {error}") from error
    try:
        with connection:
            yield connection
    except OSError as error:
        raise DeliveryFailed(f"the EMR broke the connection: {error}") from error


def _frames(connection: socket.socket) -> Iterator[str]:
    """The peer's MLLP frames, until it closes the connection or has had its time."""
    deadline, waiting, total = time.monotonic() + TIMEOUT_SECONDS, b"", 0
    while total < MAX_ANSWER_BYTES and (left := deadline - time.monotonic()) > 0:
        connection.settimeout(left)
        try:
            piece = connection.recv(65536)
        except TimeoutError:  # silence about one message must not hold back the others
            break
        if not piece:
            break
        total += len(piece)
        *whole, waiting = (waiting + piece).split(END[:1])
        yield from (frame.decode(errors="replace") for frame in whole)
