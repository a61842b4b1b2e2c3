"""A screening as a FHIR R4 DiagnosticReport with its Observations, in a transaction Bundle.

Every entry is a PUT to an id that follows from the screening's. So posting the Bundle again adds
nothing, and a later revision replaces the earlier one.
"""

import re
import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any, TypeAlias

from ocuscreen import __version__
from ocuscreen.domain.context import Patient
from ocuscreen.domain.findings import PRIVATE_SCHEME, Code, Finding
from ocuscreen.domain.results import DISCLAIMER, Screening
from ocuscreen.domain.revision import RETRACTION
from ocuscreen.domain.vocabulary import Status
from ocuscreen.reports.observations import (
    EYE,
    LATERALITY,
    SIDES,
    URGENCY,
    Observation,
    ObservationGroup,
    groups,
    procedure,
)

Json: TypeAlias = dict[str, Any]

MEDIA_TYPE = "application/fhir+json"
SYSTEMS = {
    "SCT": "http://snomed.info/sct",
    "DCM": "http://dicom.nema.org/resources/ontology/DCM",
    PRIVATE_SCHEME: "urn:uuid:5b0c7c1e-6f0d-4b86-9d0a-3f1e8a27c954",
}
HL7_SYSTEM = "http://terminology.hl7.org/CodeSystem/"
REQUEST_PRIORITY = "http://hl7.org/fhir/request-priority"
UCUM = "http://unitsofmeasure.org"
AUTOMATED = "Automated image analysis"
REVIEWED = f"{AUTOMATED}, reviewed by a clinician"


def fhir_bundle(screening: Screening) -> Json:
    observations = list(_observations(screening))
    resources = [_report(screening, observations), *observations]
    bundle = {
        "resourceType": "Bundle",
        "type": "transaction",
        "timestamp": _time(screening.created_at),
        "entry": [
            {
                "fullUrl": f"urn:uuid:{resource['id']}",
                "resource": resource,
                "request": {"method": "PUT", "url": "{resourceType}/{id}".format_map(resource)},
            }
            for resource in resources
        ],
    }
    return dict(_without_empties(bundle))


def _report(screening: Screening, observations: list[Json]) -> Json:
    is_withdrawn = screening.status == Status.WITHDRAWN
    decision = screening.decision.replace("_", " ").capitalize()
    verdict = f"{decision} ({screening.urgency}; triage {screening.triage})"
    conclusion = ". ".join([verdict, *screening.reasons, DISCLAIMER])
    orders = {"PLAC": screening.order_number, "ACSN": screening.accession_number}
    # As in the SR: the PACS has a reassigned study under the wrong patient.
    study = None if screening.reassigned_from else screening.study_uid
    return _resource(screening, "DiagnosticReport", screening.id) | {
        "identifier": [{"system": "urn:ietf:rfc:3986", "value": f"urn:uuid:{screening.id}"}],
        "basedOn": [
            _logical_reference("ServiceRequest", {"type": _hl7("v2-0203", kind), "value": number})
            for kind, number in orders.items()
            if number
        ],
        "category": [_hl7("v2-0074", "OTH")],
        "code": _concept(procedure(screening)),
        "resultsInterpreter": screening.signed and [{"display": screening.signed.reviewer}],
        "result": [{"reference": f"urn:uuid:{each['id']}"} for each in observations],
        "imagingStudy": study
        and [
            _logical_reference(
                "ImagingStudy", {"system": "urn:dicom:uid", "value": f"urn:oid:{study}"}
            )
        ],
        "conclusion": RETRACTION if is_withdrawn else conclusion,
    }


def _observations(screening: Screening) -> Iterator[Json]:
    """Yields an Observation for each group: its first observation, with the rest as components."""
    counts: Counter[tuple[str, str]] = Counter()
    for group, code in _with_unassessed(groups(screening)):
        role = _place(group), code.value
        counts[role] += 1
        name = str(uuid.uuid5(uuid.UUID(screening.id), "/".join([*role, str(counts[role])])))
        is_of_an_eye = bool(group.eye or group.image)
        resource = _resource(screening, "Observation", name) | {
            "category": [_hl7("observation-category", "imaging")],
            "code": _concept(code, f"{group.title}: {code.meaning}" if is_of_an_eye else None),
            "bodySite": _concept(EYE, group.title) if is_of_an_eye else None,
            "method": {"text": REVIEWED if screening.signed else AUTOMATED},
            "device": {"display": f"ocuscreen {__version__}"},
        }
        side = [Observation(LATERALITY, SIDES[group.eye])] if group.eye else []
        observations = [] if screening.status == Status.WITHDRAWN else group.observations
        absent = "error" if screening.status == Status.WITHDRAWN else "not-performed"
        value = (
            _value(observations[0])
            if observations
            else {"dataAbsentReason": _hl7("data-absent-reason", absent)}
        )
        parts = [*side, *observations[1:]]
        yield (
            resource
            | value
            | {"component": [{"code": _concept(p.name)} | _value(p) for p in parts]}
        )


def _with_unassessed(given: list[ObservationGroup]) -> Iterator[tuple[ObservationGroup, Code]]:
    """Adds an empty group for each finding that an eye lacks.

    So no Observation outlives the revision that gave it.
    """
    coded = [(group, group.observations[0].name) for group in given]
    yield from coded
    assessed = {(_place(group), code) for group, code in coded}
    for eye in (group for group in given if group.key.isdigit() and (group.eye or group.image)):
        for finding in Finding:
            if (eye.key, finding.code) not in assessed:
                yield ObservationGroup(eye.key, eye.title, [], eye.eye, eye.image), finding.code


def _place(group: ObservationGroup) -> str:
    return group.key.partition(".")[0]


def _resource(screening: Screening, kind: str, name: str) -> Json:
    is_withdrawn = screening.status == Status.WITHDRAWN
    return {
        "resourceType": kind,
        "id": name,
        "status": "entered-in-error" if is_withdrawn else str(screening.result_status),
        "subject": _subject(screening.patient or Patient()),
        "effectiveDateTime": _time(screening.taken),
        "issued": _time(screening.created_at),
    }


def _subject(patient: Patient) -> Json | None:
    """Refers to the patient by record number.

    The server's own id is not known, and its Patient is not ours to write.
    """
    if not patient.id:
        return None
    issuer = patient.issuer or ""
    system = f"urn:oid:{issuer}" if re.fullmatch(r"[012](\.(0|[1-9]\d*))+", issuer) else issuer
    identifier = {
        "type": _hl7("v2-0203", "MR"),
        "system": system if re.fullmatch(r"(https?|urn):\S+", system) else None,
        "value": patient.id,
        "assigner": {"display": issuer},
    }
    script = next(filter(None, (patient.name or "").split("=")), "")
    family, *given = script.split("^")[:3]
    return _logical_reference("Patient", identifier) | {
        "display": " ".join(filter(None, [*given, family]))
    }


def _logical_reference(kind: str, identifier: Json) -> Json:
    return {"type": kind, "identifier": identifier}


def _value(observation: Observation) -> Json:
    flag = {"interpretation": [_hl7("v3-ObservationInterpretation", observation.flag)]}
    match observation.value:
        case Code() as code:
            value: Json = {"valueCodeableConcept": _concept(code)}
            if observation.name == URGENCY:  # its two values are also FHIR's own
                standard = {"system": REQUEST_PRIORITY, "code": code.value.lower()}
                value["valueCodeableConcept"]["coding"].append(standard)
        case str() as words:
            value = {"valueString": words}
        case ratio:
            value = {"valueQuantity": {"value": ratio, "system": UCUM, "code": "1"}}
    return value | flag if observation.flag else value


def _concept(code: Code, text: str | None = None) -> Json:
    coding = {"system": SYSTEMS[code.scheme], "code": code.value, "display": code.meaning}
    return {"coding": [coding], "text": text}


def _hl7(system: str, code: str) -> Json:
    return {"coding": [{"system": HL7_SYSTEM + system, "code": code}]}


def _time(moment: date | datetime) -> str:
    if not isinstance(moment, datetime):
        return moment.isoformat()
    return (moment if moment.tzinfo else moment.astimezone()).isoformat(timespec="seconds")


def _without_empties(value: Any) -> Any:
    """Drops what FHIR's JSON forbids: nulls, empty values and control characters."""
    if isinstance(value, dict):
        members = ((key, _without_empties(member)) for key, member in value.items())
        return {key: member for key, member in members if member not in (None, "", [], {})}
    if isinstance(value, list):
        return [_without_empties(member) for member in value]
    return re.sub(r"[\x00-\x1f]", " ", value).strip() if isinstance(value, str) else value
