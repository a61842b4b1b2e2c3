"""Takes TCP connections for the DICOM node, in ways that pynetdicom's own server does not."""

import select
import socket
import ssl
import time

from pynetdicom.association import Association
from pynetdicom.transport import AssociationSocket, RequestHandler, ThreadedAssociationServer

from ocuscreen.dicom.spool import IDLE_SECONDS, Spooling

MAX_PDU_BYTES = 2**20
LONGEST_PDU_BYTES = 16 * MAX_PDU_BYTES
"""Some senders ignore the length that was agreed."""
GREETING_SECONDS = 10
STALLED_SECONDS = 60


class Listener(ThreadedAssociationServer):
    request_queue_size = 128
    daemon_threads = True
    tls: ssl.SSLContext | None = None
    """In place of `ssl_context`, with which one silent caller blocks every other's handshake."""


class Greeter(RequestHandler):
    server: Listener

    def handle(self) -> None:
        """Only a caller who speaks gets an association, so a TCP probe takes up none."""
        connection = self.request
        try:
            connection.settimeout(GREETING_SECONDS)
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

    def _create_association(self) -> Association:
        association = super()._create_association()
        association.dimse = Spooling(association)
        association.dul.socket.__class__ = _Wire
        return association


class _Wire(AssociationSocket):
    _used_at = 0.0

    @property
    def ready(self) -> bool:
        """Polls less often the longer the line has been quiet."""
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
        """In large pieces: each call waits its turn for the interpreter, and theirs is 4 kB."""
        if nr_bytes > LONGEST_PDU_BYTES or not self.socket:
            raise ConnectionAbortedError
        data, filled = bytearray(nr_bytes), 0
        while filled < nr_bytes and (count := self.socket.recv_into(memoryview(data)[filled:])):
            filled += count
        self._used_at = time.monotonic()
        del data[filled:]
        return data
