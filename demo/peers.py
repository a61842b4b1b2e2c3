"""A PACS and an EMR that keep what they are sent."""

import socketserver
import threading
from typing import Self

from pydicom import Dataset, uid
from pynetdicom import AE, evt

LOOPBACK = "127.0.0.1"


class Pacs:
    def __init__(self, port: int = 0) -> None:
        self.received: list[Dataset] = []
        self.status = 0x0000
        entity = AE("PACS")
        for sop_class in (uid.ComprehensiveSRStorage, uid.SecondaryCaptureImageStorage):
            entity.add_supported_context(sop_class)
        handlers = [(evt.EVT_C_STORE, self._on_store)]
        self._server = entity.start_server((LOOPBACK, port), block=False, evt_handlers=handlers)
        self.url = f"dicom://PACS@{LOOPBACK}:{self._server.server_address[1]}"

    def _on_store(self, event: evt.Event) -> int:
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        self.received.append(dataset)
        return self.status

    def of_study(self, study_uid: str, modality: str) -> list[Dataset]:
        return [
            d for d in self.received if (d.StudyInstanceUID, d.Modality) == (study_uid, modality)
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()


class Emr(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True

    def __init__(self, port: int = 0) -> None:
        super().__init__((LOOPBACK, port), _Mllp)
        self.received: list[str] = []
        self.answer = "AA|{control_id}"
        self.unknown_patients: set[str] = set()
        self.url = f"mllp://{LOOPBACK}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def of_patient(self, patient_id: str) -> list[str]:
        return [message for message in self.received if _is_of(message, patient_id)]

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


def _is_of(message: str, patient_id: str) -> bool:
    return f"\rPID|1||{patient_id}^" in message


class _Mllp(socketserver.BaseRequestHandler):
    server: Emr

    def handle(self) -> None:
        frame = b""
        while not frame.endswith(b"\x1c\r"):
            if not (piece := self.request.recv(65536)):
                return
            frame += piece
        message = frame[1:-2].decode()
        is_known = not any(_is_of(message, patient) for patient in self.server.unknown_patients)
        answer = self.server.answer if is_known else "AR|{control_id}"
        answer = answer.format(control_id=message.split("|")[9])
        self.server.received.append(message)
        self.request.sendall(f"\x0bMSH|^~\\&|EMR||||||ACK|1|P|2.5.1\rMSA|{answer}\r\x1c\r".encode())
