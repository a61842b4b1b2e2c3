"""Takes TCP connections for the DICOM node, in ways that pynetdicom's own server does not."""

import select
import socket
import ssl
import time

from pynetdicom import evt
from pynetdicom.transport import AssociationSocket, RequestHandler, ThreadedAssociationServer

from ocuscreen.dicom.spool import IDLE_SECONDS, SpoolingProvider

MAX_PDU_BYTES = 2**20
LONGEST_PDU_BYTES = 16 * MAX_PDU_BYTES
"""Some senders ignore the length that was agreed."""
FIRST_BYTE_SECONDS = 10
STALLED_SECONDS = 60


class Listener(ThreadedAssociationServer):
    request_queue_size = 128
    daemon_threads = True
    tls: ssl.SSLContext | None = None
    """In place of `ssl_context`, with which one silent caller blocks every other's handshake."""


class ConnectionHandler(RequestHandler):
    server: Listener

    def handle(self) -> None:
        """Starts an association once the caller speaks, so that a TCP probe takes up none."""
        connection = self.request
        try:
            connection.settimeout(FIRST_BYTE_SECONDS)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if not connection.recv(1, socket.MSG_PEEK):
                raise ConnectionAbortedError
            if self.server.tls:
                self.request = self.server.tls.wrap_socket(connection, server_side=True)
            self.request.settimeout(STALLED_SECONDS)
        except OSError:
            self.request.close()
            return
        super().handle()


class BlockingSocket(AssociationSocket):
    """A socket that waits for data, where pynetdicom's polls a thousand times a second."""

    _used_at = 0.0

    @property
    def ready(self) -> bool:
        """Whether there is data, after a wait that grows with how long the line has been quiet."""
        if super().ready:
            return True
        if not (connection := self.socket):
            return False
        quiet = time.monotonic() - self._used_at
        try:
            select.select([connection], [], [], min(quiet / 10, IDLE_SECONDS))
        except (OSError, ValueError):  # closed, which the next look reports
            return False
        return super().ready

    def recv(self, nr_bytes: int) -> bytearray:
        """Reads in large pieces: each call waits for the interpreter, and theirs reads 4 kB."""
        if nr_bytes > LONGEST_PDU_BYTES or not self.socket:
            raise ConnectionAbortedError
        data, filled = bytearray(nr_bytes), 0
        while filled < nr_bytes and (count := self.socket.recv_into(memoryview(data)[filled:])):
            filled += count
        self._used_at = time.monotonic()
        del data[filled:]
        return data


def on_open(event: evt.Event) -> None:
    """Gives a new association our socket and our DIMSE provider, before its threads start."""
    association = event.assoc
    assert association.dul.socket
    association.dimse = SpoolingProvider(association)
    association.dul.event_queue.get_nowait()  # each socket announces the connection (Evt5) once
    association.dul.socket = BlockingSocket(association, association.dul.socket.socket)
