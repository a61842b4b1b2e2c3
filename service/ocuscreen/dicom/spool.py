"""Receives a C-STORE's data set into a temporary file.

pynetdicom's own spooling has no limit, leaves the file behind after an abort, and drops the
connection when the disk is full, where the sender should get a status.
"""

import queue
import tempfile
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from pydicom.filewriter import write_file_meta_info
from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.dimse_messages import DIMSEMessage
from pynetdicom.dsutils import create_file_meta
from pynetdicom.pdu_primitives import P_DATA

from ocuscreen.domain.errors import TooLarge
from ocuscreen.imaging.content import check_bytes

MAX_COMMAND_BYTES = 2**16
IDLE_SECONDS = 0.02


class Spool(BytesIO):
    """What pynetdicom writes a data set to. After a fault it discards the rest."""

    def __init__(self, start: Callable[[IO[bytes]], None]) -> None:
        super().__init__()
        self._start = start
        self._file: IO[bytes] | None = None
        self._fault: OSError | TooLarge | None = None

    def write(self, piece: Any) -> int:
        try:
            if not self._fault:
                file = self._opened()
                check_bytes(file.tell() + len(piece))
                file.write(piece)
        except (OSError, TooLarge) as error:
            self._fault = error
            self.discard()
        return len(piece)

    def path(self) -> Path:
        """The object as a DICOM file."""
        if self._fault:
            raise self._fault
        file = self._opened()
        file.flush()
        return Path(file.name)

    def discard(self) -> None:
        if self._file:
            with suppress(OSError):  # closing flushes, which fails on a full disk
                self._file.close()
            Path(self._file.name).unlink(missing_ok=True)

    def _opened(self) -> IO[bytes]:
        if not self._file:
            self._file = tempfile.NamedTemporaryFile(delete=False)  # noqa: SIM115 (see `discard`)
            self._start(self._file)
        return self._file


class SpoolingProvider(DIMSEServiceProvider):
    """A DIMSE provider that gives each incoming message a `Spool`."""

    def receive_primitive(self, primitive: P_DATA) -> None:
        if self.message is None:
            self.message = DIMSEMessage()
            self.message.data_set = Spool(self._write_file_meta)
        if self.message.encoded_command_set.tell() > MAX_COMMAND_BYTES:
            self.dul.event_queue.put("Evt19")  # an invalid PDU (PS3.8 table 9-10)
            return
        super().receive_primitive(primitive)

    def get_msg(self, block: bool = False) -> Any:
        """The next message, after a short wait that keeps an idle association from spinning."""
        try:
            return self.msg_queue.get(timeout=self.dimse_timeout if block else IDLE_SECONDS)
        except queue.Empty:
            return None, None

    def discard(self) -> None:
        """Frees the object that was arriving when the connection closed."""
        if self.message and isinstance(self.message.data_set, Spool):
            self.message.data_set.discard()

    def _write_file_meta(self, file: IO[bytes]) -> None:
        assert self.message
        command = self.message.command_set
        context = next(
            c for c in self.assoc.accepted_contexts if c.context_id == self.message.context_id
        )
        meta = create_file_meta(
            sop_class_uid=command.AffectedSOPClassUID,
            sop_instance_uid=command.AffectedSOPInstanceUID,
            transfer_syntax=context.transfer_syntax[0],
        )
        file.write(bytes(128) + b"DICM")
        write_file_meta_info(file, meta)  # type: ignore[arg-type]
