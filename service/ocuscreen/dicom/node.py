"""The DICOM node: answers C-ECHO, and hands each C-STORE to the intake."""

from collections.abc import Callable

import structlog
from pydicom import Dataset
from pynetdicom import AE, _config, evt

from ocuscreen.domain.errors import ConflictingInstance, UnreadableImage

# PS3.4 B.2.3, and PS3.7 C.5.8 for the duplicate.
STORED, DUPLICATE, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0000, 0x0111, 0xA700, 0xC000
VERIFICATION = "1.2.840.10008.1.1"
MAX_ASSOCIATIONS = 64
MAX_PDU_BYTES = 2**20
MAX_COMMENT = 64
log = structlog.get_logger()


class Node:
    def __init__(self, title: str, host: str, port: int, accept: Callable[[bytes], None]) -> None:
        """Starts listening. `accept` returns only once the object is safely stored."""
        _config.LOG_HANDLER_LEVEL = "none"
        # Every storage class, a vendor's own included, in the syntax that the sender puts first.
        # A refused class stalls a camera's queue, and another syntax would make it transcode.
        _config.UNRESTRICTED_STORAGE_SERVICE = True
        self._accept = accept
        self._entity = entity = AE(title)
        entity.maximum_associations, entity.maximum_pdu_size = MAX_ASSOCIATIONS, MAX_PDU_BYTES
        entity.add_supported_context(VERIFICATION)
        server = entity.start_server(
            (host, port), block=False, evt_handlers=[(evt.EVT_C_STORE, self._on_store)]
        )
        assert server
        self._server = server

    @property
    def takes_work(self) -> bool:
        listening = self._server.fileno() != -1
        return listening and len(self._server.active_associations) < MAX_ASSOCIATIONS

    def stop(self) -> None:
        self._entity.shutdown()

    def _on_store(self, event: evt.Event) -> Dataset:
        try:
            self._accept(event.encoded_dataset())
        except UnreadableImage as error:
            return _refusal(CANNOT_UNDERSTAND, error.code, str(error))
        except ConflictingInstance as error:
            return _refusal(DUPLICATE, error.code, str(error))
        except Exception:  # whatever it was, the sender must keep its copy and try again
            log.exception("an object could not be stored")
            return _refusal(OUT_OF_RESOURCES, "unavailable", "not stored; send it again later")
        answer = Dataset()
        answer.Status = STORED
        return answer


def _refusal(status: int, code: str, comment: str) -> Dataset:
    log.warning("object refused", status=f"0x{status:04X}", cause=code)
    answer = Dataset()
    answer.Status = status
    answer.ErrorComment = comment.encode("ascii", "replace").decode()[:MAX_COMMENT]
    return answer
