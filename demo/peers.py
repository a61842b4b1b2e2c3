"""A PACS, an EMR and a FHIR server that keep what they are sent."""

import json
import socket
import socketserver
import ssl
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from pydicom import Dataset, uid
from pynetdicom import AE, evt

LOOPBACK = "127.0.0.1"
RESET, SILENCE = "reset", "silence"
"""What an `Emr` can do in place of an answer."""


class Pacs:
    def __init__(
        self, port: int = 0, tls: ssl.SSLContext | None = None, received: list | None = None
    ) -> None:
        self.received: list[Dataset] = [] if received is None else received
        self.status = 0x0000
        self.statuses: list[int] = []
        """In place of `status`, for the next objects."""
        entity = AE("PACS")
        for sop_class in (
            uid.ComprehensiveSRStorage,
            uid.SecondaryCaptureImageStorage,
            uid.EncapsulatedPDFStorage,
        ):
            entity.add_supported_context(sop_class)
        handlers = [(evt.EVT_C_STORE, self._on_store)]
        self._server = entity.start_server(
            (LOOPBACK, port), block=False, ssl_context=tls, evt_handlers=handlers
        )
        self.url = f"dicom{'s' * bool(tls)}://PACS@{LOOPBACK}:{self._server.server_address[1]}"

    def _on_store(self, event: evt.Event) -> int:
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        self.received.append(dataset)
        return self.statuses.pop(0) if self.statuses else self.status

    def of_study(self, study_uid: str, modality: str) -> list[Dataset]:
        return [
            d for d in self.received if (d.StudyInstanceUID, d.Modality) == (study_uid, modality)
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.ae.shutdown()


class Emr(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = 128

    def __init__(
        self, port: int = 0, tls: ssl.SSLContext | None = None, received: list | None = None
    ) -> None:
        super().__init__((LOOPBACK, port), _Mllp)
        self.received: list[str] = [] if received is None else received
        self.answer = "AA|{control_id}"
        self.answers: dict[str, str] = {}
        """In place of `answer`, by patient id."""
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"mllp{'s' * bool(tls)}://{LOOPBACK}:{self.server_address[1]}"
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
        special = (text for id_, text in self.server.answers.items() if _is_of(message, id_))
        answer = next(special, self.server.answer).format(control_id=message.split("|")[9])
        self.server.received.append(message)
        if answer == RESET:
            self.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.request.close()
            return
        if answer == SILENCE:
            self.request.recv(1)  # until the sender gives up
            return
        self.request.sendall(f"\x0bMSH|^~\\&|EMR||||||ACK|1|P|2.5.1\rMSA|{answer}\r\x1c\r".encode())


class Fhir(ThreadingHTTPServer):
    """Takes transactions, and keeps each resource under the address that it was PUT to."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__((LOOPBACK, 0), _Transactions)
        self.resources: dict[str, dict] = {}
        self.authorization: str | None = None
        self.answer: tuple[int, bytes] | None = None
        self.forbidden: set[str] = set()
        """The ids of the patients whose reports get a 403."""
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://{LOOPBACK}:{self.server_address[1]}/fhir"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def reports_of(self, patient_id: str) -> list[dict]:
        return [
            resource
            for resource in list(self.resources.values())
            if resource["resourceType"] == "DiagnosticReport" and patient_id in str(resource)
        ]

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class _Transactions(BaseHTTPRequestHandler):
    server: Fhir

    def do_GET(self) -> None:
        self._answer({"resourceType": "CapabilityStatement", "fhirVersion": "4.0.1"})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if any(f'"{patient_id}"'.encode() in body for patient_id in self.server.forbidden):
            return self.send_error(403)
        entries = [] if self.server.answer else json.loads(body)["entry"]
        self.server.authorization = self.headers["Authorization"]
        self.server.resources |= {e["request"]["url"]: e["resource"] for e in entries}
        outcomes = [{"response": {"status": "200 OK"}}] * len(entries)
        return self._answer(
            {"resourceType": "Bundle", "type": "transaction-response", "entry": outcomes}
        )

    def _answer(self, resource: dict) -> None:
        status, body = self.server.answer or (200, json.dumps(resource).encode())
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass
