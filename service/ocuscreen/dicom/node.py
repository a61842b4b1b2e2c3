"""The DICOM node: answers C-ECHO, and hands each C-STORE to the intake."""

import threading
import time
from collections.abc import Callable
from ipaddress import IPv6Address, ip_address
from pathlib import Path
from socketserver import BaseServer

import structlog
from pydicom import Dataset
from pynetdicom import AE, _config, evt

from ocuscreen.access import tls
from ocuscreen.dicom.listener import MAX_PDU_BYTES, ConnectionHandler, Listener, on_open
from ocuscreen.dicom.spool import Spool, SpoolingProvider
from ocuscreen.domain.errors import OUT_OF_RESOURCES, STORED, OcuscreenError, status_of
from ocuscreen.metrics import Metrics
from ocuscreen.settings import Settings

VERIFICATION = "1.2.840.10008.1.1"
UNKNOWN_CALLER = 1, 1, 3
"""Permanent, by the user, calling AE title not recognised (PS3.8 table 9-21)."""
MAX_ASSOCIATIONS = 64
MAX_COMMENT = 64
DRAIN_SECONDS = 10
log = structlog.get_logger()


class Node:
    def __init__(
        self, settings: Settings, accept: Callable[[Path, str], object], metrics: Metrics
    ) -> None:
        """Starts listening. `accept` returns only once the object is safely stored."""
        settings.check_network()
        _config.LOG_HANDLER_LEVEL = "none"
        # Every storage class, a vendor's own included, in the syntax that the sender puts first.
        # A refused class stalls a camera's queue, and another syntax would make it transcode.
        _config.UNRESTRICTED_STORAGE_SERVICE = True
        self._accept, self._callers, self._metrics = accept, settings.dicom_callers, metrics
        secured = tls.listening(settings, asks_certificate=True) if settings.dicom_tls else None
        entity = AE(settings.ae_title)
        entity.maximum_associations, entity.maximum_pdu_size = MAX_ASSOCIATIONS, MAX_PDU_BYTES
        entity.add_supported_context(VERIFICATION)
        self._server = entity.make_server(
            (settings.host, settings.dicom_port),
            evt_handlers=[
                (evt.EVT_CONN_OPEN, on_open),
                (evt.EVT_REQUESTED, self._on_request),
                (evt.EVT_C_STORE, self._on_store),
                (evt.EVT_CONN_CLOSE, _on_close),
            ],
            server_class=Listener,
            request_handler=ConnectionHandler,
        )
        assert isinstance(self._server, Listener)
        self._server.tls = secured
        threading.Thread(target=self._server.serve_forever, name="dicom", daemon=True).start()

    @property
    def takes_work(self) -> bool:
        listening = self._server.fileno() != -1
        return listening and len(self._server.active_associations) < MAX_ASSOCIATIONS

    def stop(self) -> None:
        """Takes no new association, and gives the open ones time to finish."""
        BaseServer.shutdown(self._server)  # pynetdicom's is only for servers that it started
        self._server.server_close()
        deadline = time.monotonic() + DRAIN_SECONDS
        for association in self._server.active_associations:
            association.join(max(0, deadline - time.monotonic()))
            if association.is_alive():
                association.abort(block=False)

    def _on_request(self, event: evt.Event) -> None:
        title, address = _caller(event)
        known = ip_address(address)
        known = known.ipv4_mapped or known if isinstance(known, IPv6Address) else known
        allowed = (c.ae_title in (title, "*") and known in c.network for c in self._callers)
        if self._callers and not any(allowed):
            self._metrics.refusals.labels("dicom", "unknown_caller").inc()
            log.warning("a caller is not in OCUSCREEN_DICOM_CALLERS", caller=f"{title}@{address}")
            event.assoc.acse.send_reject(*UNKNOWN_CALLER)
            event.assoc.kill()

    def _on_store(self, event: evt.Event) -> Dataset:
        spool = event.request.DataSet  # type: ignore[union-attr]
        assert isinstance(spool, Spool)
        try:
            self._accept(spool.path(), "{}@{}".format(*_caller(event)))
        except OcuscreenError as error:
            return self._refusal(status_of(error), error.code, str(error))
        except Exception:  # whatever it was, the sender must keep its copy and try again
            log.exception("an object could not be stored")
            return self._refusal(OUT_OF_RESOURCES, "unavailable", "not stored; send it again later")
        finally:
            spool.discard()
        answer = Dataset()
        answer.Status = STORED
        return answer

    def _refusal(self, status: int, code: str, comment: str) -> Dataset:
        self._metrics.refusals.labels("dicom", code).inc()
        log.warning("object refused", status=f"0x{status:04X}", cause=code)
        answer = Dataset()
        answer.Status = status
        plain = comment.removeprefix("the object: ").replace("\\", "/")
        answer.ErrorComment = plain.encode("ascii", "replace").decode()[:MAX_COMMENT]
        return answer


def _caller(event: evt.Event) -> tuple[str, str]:
    requestor = event.assoc.requestor
    assert requestor.primitive
    return requestor.primitive.calling_ae_title, requestor.address


def _on_close(event: evt.Event) -> None:
    if isinstance(event.assoc.dimse, SpoolingProvider):
        event.assoc.dimse.discard()
