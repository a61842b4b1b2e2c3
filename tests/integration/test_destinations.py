import json
import socket
import ssl
import threading
from contextlib import suppress

import pytest
from pydicom import uid
from pynetdicom import AE
from pynetdicom.dimse import DIMSEServiceProvider

from demo.camera import photograph
from demo.peers import LOOPBACK, Emr, Fhir, Pacs
from demo.service import closed_port, wait_for
from ocuscreen.destinations import dicomweb, emr, fhir, pacs
from ocuscreen.destinations.tokens import FixedToken
from ocuscreen.destinations.web import HttpEndpoint
from ocuscreen.domain.errors import (
    DeliveryDeclined,
    DeliveryFailed,
    DeliveryRefused,
    DestinationDown,
)
from ocuscreen.reports.sr import structured_report
from ocuscreen.settings import Peer
from tests.results import image, screening

MESSAGE = b"MSH|^~\\&|||||||ORU^R01|42|P|2.5.1\r"


@pytest.fixture
def port():
    with closed_port() as port:
        yield port


def link(port):
    return pacs.PacsEndpoint(Peer(LOOPBACK, port, "PACS"), "US")


def web_of(server):
    return HttpEndpoint("it", server.url, None, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))


def outcome(send):
    try:
        send()
    except (DeliveryDeclined, DeliveryFailed, DeliveryRefused) as error:
        return type(error)


def transaction(*statuses):
    entries = [{"response": {"status": status}} for status in statuses]
    return json.dumps({"type": "transaction-response", "entry": entries}).encode()


def sent_to(host, port):
    return outcome(lambda: emr.send(emr.MllpEndpoint(Peer(host, port)), MESSAGE, "42"))


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("AA|42", None),
        ("CA|42|stored", None),
        ("AA|421", DeliveryDeclined),
        ("AA|4", DeliveryDeclined),
        ("AA|", DeliveryDeclined),
        ("AA|42 ", None),
        ("AA|42\rZAK|a segment of the EMR's own", None),
        ("AR|42", DeliveryDeclined),
        ("AE|42", DeliveryRefused),
        ("CE|42", DeliveryRefused),
        ("CR|42", DeliveryDeclined),
        ("AE|41\r\x1c\r\x0bMSH|^~\\&\rMSA|AA|42", None),
        ("AA|41\r\x1c\r\x0bMSH|^~\\&\rMSA|AE|42", DeliveryRefused),
        ("", DeliveryDeclined),
    ],
)
def test_only_an_acceptance_of_this_message_counts(answer, expected):
    with Emr() as server:
        server.answer = answer
        assert sent_to(*server.server_address) is expected


def test_a_pacs_that_takes_no_overlays_gets_the_report_once(retina, port):
    report = structured_report(screening(image("left")), None)
    with Pacs(port) as server, pytest.raises(DeliveryRefused, match="took the report"):
        pacs.store(link(port), [report, photograph(retina)])
    assert [dataset.Modality for dataset in server.received] == ["SR"]


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (b"MSH|^~\\&\rMSA|AA|42\r\x1c\r", None),
        (b"MSH|^~\\&\nMSA|AA|42\n\x1c\r", None),
        (b"MSH#^~\\&\rMSA#AA#42#stored\r\x1c\r", None),
        (b"MSH|^~\\&\rERR|no MSA|AA|42\r\x1c\r", DeliveryDeclined),
        (b"MSH|^~\\&\rMSA|AA|42", DeliveryDeclined),  # cut short: it may have gone on to 421
    ],
)
def test_an_acknowledgement_may_arrive_in_pieces_but_must_be_whole(frame, expected):
    def answer(server):
        connection, _ = server.accept()
        with connection, suppress(ConnectionError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.recv(999)
            for byte in b"\x0b" + frame:
                connection.sendall(bytes([byte]))

    with socket.create_server((LOOPBACK, 0)) as server:
        threading.Thread(target=answer, args=[server]).start()
        assert sent_to(*server.getsockname()) is expected


def test_a_silent_emr_holds_back_one_report_and_one_that_is_down_holds_all(port, monkeypatch):
    assert sent_to(LOOPBACK, port) is DestinationDown
    monkeypatch.setattr(emr, "TIMEOUT_SECONDS", 0.5)
    with socket.create_server((LOOPBACK, 0)) as server:
        assert sent_to(*server.getsockname()) is DeliveryDeclined


def test_a_pacs_that_does_not_answer_has_not_stored_it():
    assert outcome(lambda: pacs.check_status(None)) is DeliveryDeclined


def test_an_overlay_counts_as_much_as_the_report(port):
    report = structured_report(screening(image("left")), None)
    with Pacs(port) as server:
        server.statuses = [0x0000, 0xA700]
        assert outcome(lambda: pacs.store(link(port), [report, report])) is DeliveryDeclined


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (0, None),
        (0xB000, None),
        (0x0111, None),
        (0xCFFF, DeliveryRefused),
        (0xA700, DeliveryDeclined),
        (0xA900, DeliveryRefused),
        (0xC001, DeliveryRefused),
    ],
)
def test_a_busy_pacs_is_tried_again_and_one_that_rejects_the_content_is_not(status, expected, port):
    report = structured_report(screening(image("left")), None)
    with Pacs(port) as server:
        server.status = status
        assert outcome(lambda: pacs.store(link(port), [report])) is expected
    assert outcome(lambda: pacs.store(link(port), [report])) is DestinationDown


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (None, None),
        ((200, b"<html>Sign in</html>"), DeliveryFailed),
        ((201, b'{"resourceType": "Bundle", "type": "transaction"}'), DeliveryFailed),
        ((200, transaction("200 OK", "409 Conflict")), DeliveryRefused),
        ((302, transaction("200 OK")), DeliveryFailed),
        ((401, b""), DeliveryFailed),
        ((503, b""), DeliveryFailed),
        ((500, b""), DeliveryDeclined),
        ((422, b"{}"), DeliveryRefused),
    ],
)
def test_only_a_transaction_response_counts_as_delivered(answer, expected):
    with Fhir() as server:
        server.answer = answer
        assert outcome(lambda: fhir.send(web_of(server), {"entry": []})) is expected


@pytest.mark.parametrize(
    ("status", "sequence", "reason", "expected"),
    [
        (200, "00081199", None, None),
        (409, "00081198", 0x0111, None),
        (409, "00081198", 45070, None),
        (409, "00081198", 45071, DeliveryDeclined),
        (202, "00081198", 0xB000, DeliveryDeclined),
        (409, "00081198", 0xA700, DeliveryDeclined),
        (202, "00081198", 0xC000, DeliveryRefused),
        (202, "00081198", None, DeliveryDeclined),
        (200, "0008119A", None, DeliveryDeclined),
    ],
)
def test_a_stow_receipt_is_read_object_by_object(status, sequence, reason, expected):
    report = structured_report(screening(image("left")), None)
    item = {"00081155": {"vr": "UI", "Value": [report.SOPInstanceUID]}}
    item |= {"00081197": {"vr": "US", "Value": [reason]}} if reason else {}
    with Fhir() as server:
        server.answer = status, json.dumps({sequence: {"vr": "SQ", "Value": [item]}}).encode()
        assert outcome(lambda: dicomweb.store(web_of(server), [report])) is expected


def test_the_pacs_answer_reaches_the_sender_even_if_pynetdicom_looks_for_requests(monkeypatch):
    send = DIMSEServiceProvider.send_msg

    def send_and_look(dimse, *message):
        send(dimse, *message)
        if dimse.assoc.is_requestor:
            wait_for(dimse.msg_queue.qsize)
            dimse.get_msg(block=False)  # as its reactor does, when it is paused too late

    monkeypatch.setattr(DIMSEServiceProvider, "send_msg", send_and_look)
    with Pacs() as peer:
        port = int(peer.url.rpartition(":")[2])
        pacs.store(link(port), [structured_report(screening(image("right")), None)])
    assert len(peer.received) == 1


def test_a_stow_receipt_must_list_every_object(retina):
    sent = [photograph(retina), photograph(retina)]
    item = {"00081155": {"vr": "UI", "Value": [sent[0].SOPInstanceUID]}}
    with Fhir() as server:
        server.answer = 200, json.dumps({"00081199": {"vr": "SQ", "Value": [item]}}).encode()
        assert outcome(lambda: dicomweb.store(web_of(server), sent)) is DeliveryDeclined


def test_a_web_server_that_is_down_or_hangs_up_is_tried_again_and_the_token_stays_secret(port):
    web = HttpEndpoint(
        "it",
        f"http://{LOOPBACK}:{port}",
        FixedToken("s3cret"),
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
    )
    with pytest.raises(DeliveryFailed, match="cannot be reached"):
        fhir.send(web, {})
    with socket.create_server((LOOPBACK, port)) as server:
        threading.Thread(target=lambda: server.accept()[0].close(), daemon=True).start()
        with pytest.raises(DeliveryFailed, match="did not answer") as failure:
            fhir.send(web, {})
    assert "s3cret" not in str(failure.value)


@pytest.mark.parametrize(
    ("takes", "failure", "says"),
    [
        (uid.CTImageStorage, DeliveryFailed, "neither reports nor overlays"),
        (uid.ComprehensiveSRStorage, DeliveryRefused, "not accept Secondary Capture"),
    ],
)
def test_a_probe_names_what_the_pacs_does_not_take(takes, failure, says):
    entity = AE("PACS")
    entity.add_supported_context(takes)
    server = entity.start_server((LOOPBACK, 0), block=False)
    try:
        with pytest.raises(failure, match=says):
            pacs.probe(link(server.server_address[1]))
    finally:
        entity.shutdown()
