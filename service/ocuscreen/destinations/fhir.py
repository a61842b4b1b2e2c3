"""Posts a transaction Bundle to a FHIR R4 server."""

import json
from collections.abc import Mapping
from typing import Any

from ocuscreen.destinations.web import HttpEndpoint
from ocuscreen.domain.errors import DeliveryFailed, DeliveryRefused
from ocuscreen.reports.fhir import MEDIA_TYPE

ACCEPT = {"Accept": MEDIA_TYPE}


def send(web: HttpEndpoint, bundle: Mapping[str, Any]) -> None:
    """Posts the transaction. It is taken whole or not at all, and its PUTs make a repeat safe."""
    headers = {"Content-Type": MEDIA_TYPE, **ACCEPT}
    answer = web.json(web.call("POST", "", content=json.dumps(bundle), headers=headers))
    if answer.get("type") != "transaction-response":
        raise DeliveryFailed("the answer is no transaction-response; give the server's base URL")
    for entry in answer.get("entry", []):
        if not str(entry.get("response", {}).get("status", "200")).startswith("2"):
            raise DeliveryRefused("the FHIR server refused a part of the report")


def probe(web: HttpEndpoint) -> str:
    version = str(web.json(web.call("GET", "/metadata", headers=ACCEPT)).get("fhirVersion"))
    if not version.startswith(("4.0", "4.3")):
        raise DeliveryFailed(f"the server's FHIR version is {version[:20]}, and reports are R4")
    return f"it serves FHIR {version[:20]}"
