"""The one table of destinations: which screenings each takes, in what form, and how to test it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

from httpx import Auth

from ocuscreen.access import tls
from ocuscreen.destinations import dicomweb, emr, fhir, pacs
from ocuscreen.destinations.tokens import ClientCredentials, FixedToken
from ocuscreen.destinations.web import HttpEndpoint
from ocuscreen.domain.results import Screening
from ocuscreen.reports.fhir import fhir_bundle
from ocuscreen.reports.identifiers import control_id
from ocuscreen.reports.oru import oru
from ocuscreen.settings import Peer, Settings
from ocuscreen.workflows.rendering import Renderer

DestinationName = Literal["pacs", "emr", "fhir"]
DESTINATIONS: tuple[DestinationName, ...] = get_args(DestinationName)


@dataclass(frozen=True)
class Destination:
    send: Callable[[Renderer, Screening], None]
    probe: Callable[[], str]
    """Sends no report. It says what it found, or raises as `send` would."""
    takes: Callable[[Screening], bool] = lambda _: True


def destinations(settings: Settings) -> dict[str, Destination]:
    """The destinations that the settings name."""
    makers = {"pacs": _pacs, "emr": _emr, "fhir": _fhir}
    return {
        name: makers[name](settings, peer)
        for name in DESTINATIONS
        if (peer := getattr(settings, f"{name}_url"))
    }


def _pacs(settings: Settings, peer: Peer) -> Destination:
    if peer.url:
        web = _web(settings, "pacs", "the PACS", peer)
        store, probe = partial(dicomweb.store, web), partial(dicomweb.probe, web)
    else:
        link = pacs.PacsEndpoint(
            peer, settings.ae_title, tls.connecting(settings) if peer.tls else None
        )
        store, probe = partial(pacs.store, link), partial(pacs.probe, link, settings.pacs_pdf)
    objects = Renderer.dicom_objects_with_pdf if settings.pacs_pdf else Renderer.dicom_objects
    return Destination(
        lambda renderer, screening: store(objects(renderer, screening)),
        probe,
        takes=lambda screening: screening.study_uid is not None,
    )


def _emr(settings: Settings, peer: Peer) -> Destination:
    link = emr.MllpEndpoint(peer, tls.connecting(settings) if peer.tls else None)
    return Destination(
        lambda _, screening: emr.send(link, oru(screening, settings.hl7), control_id(screening)),
        partial(emr.probe, link),
    )


def _fhir(settings: Settings, peer: Peer) -> Destination:
    web = _web(settings, "fhir", "the FHIR server", peer)
    return Destination(
        lambda _, screening: fhir.send(web, fhir_bundle(screening)), partial(fhir.probe, web)
    )


def _web(settings: Settings, name: str, title: str, peer: Peer) -> HttpEndpoint:
    assert peer.url
    context = tls.connecting(settings)
    auth: Auth | None = None
    if client := settings.oauth_client(name):
        auth = ClientCredentials(client, context)
    elif token := getattr(settings, f"{name}_token"):
        auth = FixedToken(token.get_secret_value())
    return HttpEndpoint(title, peer.url, auth, context)
