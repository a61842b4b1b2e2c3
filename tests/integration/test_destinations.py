import socket
import threading

import pytest

from demo.camera import photograph
from demo.peers import LOOPBACK, Emr, Pacs
from demo.service import free_port
from ocuscreen.destinations import emr, pacs
from ocuscreen.domain.errors import DeliveryDeclined, DeliveryFailed, DeliveryRefused
from ocuscreen.reports.sr import structured_report
from ocuscreen.settings import Peer
from tests.results import image, screening

MESSAGE = b"MSH|^~\\&|||||||ORU^R01|42|P|2.5.1\r"


def outcome(send):
    try:
        send()
    except (DeliveryDeclined, DeliveryFailed, DeliveryRefused) as error:
        return type(error)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("AA|42", None),
        ("CA|42|stored", None),
        ("AA|421", DeliveryDeclined),
        ("AR|42", DeliveryDeclined),
        ("AE|42", DeliveryRefused),
        ("", DeliveryDeclined),
    ],
)
def test_only_an_acceptance_of_this_message_counts(answer, expected):
    with Emr() as server:
        server.answer = answer
        assert outcome(lambda: emr.send(Peer(*server.server_address), MESSAGE, "42")) is expected


def test_a_pacs_that_takes_no_overlays_gets_the_report_once(retina):
    report, port = structured_report(screening(image("left")), None), free_port()
    with Pacs(port) as server, pytest.raises(DeliveryRefused, match="took the report"):
        pacs.store(Peer(LOOPBACK, port, "PACS"), "US", [report, photograph(retina)])
    assert [dataset.Modality for dataset in server.received] == ["SR"]


def test_an_acknowledgement_may_arrive_in_pieces():
    def answer(server):
        connection, _ = server.accept()
        with connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.recv(999)
            for byte in b"\x0bMSH|^~\\&\rMSA|AA|42\r\x1c\r":
                connection.sendall(bytes([byte]))

    with socket.create_server((LOOPBACK, 0)) as server:
        threading.Thread(target=answer, args=[server]).start()
        assert outcome(lambda: emr.send(Peer(*server.getsockname()), MESSAGE, "42")) is None


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (0, None),
        (0xB000, None),
        (0xA700, DeliveryDeclined),
        (0xA900, DeliveryRefused),
        (0xC001, DeliveryRefused),
    ],
)
def test_a_busy_pacs_is_tried_again_and_one_that_rejects_the_content_is_not(status, expected):
    report, port = structured_report(screening(image("left")), None), free_port()
    with Pacs(port) as server:
        server.status = status
        assert outcome(lambda: pacs.store(Peer(LOOPBACK, port, "PACS"), "US", [report])) is expected
    assert (
        outcome(lambda: pacs.store(Peer(LOOPBACK, port, "PACS"), "US", [report])) is DeliveryFailed
    )
