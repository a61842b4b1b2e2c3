"""A screening as an HL7 v2.5.1 ORU^R01 message."""

import re
from collections import Counter
from dataclasses import replace
from datetime import date, datetime

from hl7apy.core import Message

from ocuscreen.domain.context import Patient
from ocuscreen.domain.errors import DeliveryRefused
from ocuscreen.domain.findings import Code
from ocuscreen.domain.results import Screening
from ocuscreen.domain.revision import RETRACTION
from ocuscreen.domain.vocabulary import Status, Urgency
from ocuscreen.reports.identifiers import control_id, filler_number
from ocuscreen.reports.observations import Observation, ObservationGroup, groups, procedure
from ocuscreen.settings import Hl7Profile

VERSION = "2.5.1"
STUDY_UID = Code("110180", "DCM", "Study Instance UID")
RESULT_STATUS = {
    Status.PRELIMINARY: "P",
    Status.FINAL: "F",
    Status.CORRECTED: "C",
    Status.WITHDRAWN: "X",
}
"""Table 0123, for OBR-25."""
OBSERVATION_STATUS = RESULT_STATUS | {Status.WITHDRAWN: "W"}
"""Table 0085, for OBX-11."""
CHARACTER_SETS = {"utf-8": "UNICODE UTF-8", "iso-8859-1": "8859/1", "ascii": "ASCII"}
"""Table 0211, for MSH-18."""
STAT = "S"
"""The highest priority, in table 0485."""
NO_NAME = "^^^^^^U"
"""PID-5 is required, so it gives only the name's type: unspecified (table 0200)."""
NULL = '""'
"""Tells the receiver to delete the value that it has, where an empty field leaves it alone."""
_ESCAPES = str.maketrans({"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "&": "\\T\\", "~": "\\R\\"})


def _field(*components: object) -> str:
    """Escapes and joins a field's components: hl7apy itself lets ^, & and line ends through."""
    texts = (re.sub(r"[\x00-\x1f\x7f]", " ", str(part or "")) for part in components)
    return "^".join(text.translate(_ESCAPES) for text in texts).rstrip("^")


def _coded(code: Code, prefix: str = "") -> str:
    return _field(code.value, prefix + code.meaning, code.scheme)


def _time(moment: date | datetime) -> str:
    if not isinstance(moment, datetime):
        return f"{moment:%Y%m%d}"
    return f"{moment if moment.tzinfo else moment.astimezone():%Y%m%d%H%M%S%z}"


def _name(dicom_name: str | None) -> str:
    """Converts the first script of a DICOM name to an XPN.

    DICOM ends with prefix^suffix and HL7 with suffix^prefix.
    """
    script = next(filter(None, (dicom_name or "").split("=")), "")
    family, given, middle, prefix, suffix = [*script.split("^"), "", "", "", ""][:5]
    return _field(family, given, middle, suffix, prefix) or NO_NAME


def oru(screening: Screening, profile: Hl7Profile = Hl7Profile()) -> bytes:  # noqa: B008 (frozen)
    """Builds the message in the profile's encoding, with segments ended by CR."""
    message = Message(version=VERSION)
    header = {
        3: "OCUSCREEN",
        4: _field(*profile.sending_facility.split("^")[:3]),
        5: _field(*profile.receiving_application.split("^")[:3]),
        6: _field(*profile.receiving_facility.split("^")[:3]),
        7: _time(screening.created_at),
        9: "ORU^R01^ORU_R01",
        10: control_id(screening),
        11: profile.processing_id,
        18: CHARACTER_SETS[profile.encoding],
    }
    for name, fields in {"MSH": header, **_order(screening, profile)}.items():
        segment = message.msh if name == "MSH" else message.add_segment(name)
        for number, value in sorted(fields.items()):
            if value:
                setattr(segment, f"{name}_{number}", value)
    notes = [f"NTE|1|L|{RETRACTION}"] if screening.status == Status.WITHDRAWN else []
    timing = [f"TQ1|1{'|' * 8}{STAT}^Stat^HL70485"] if _is_urgent(screening) else []
    status = OBSERVATION_STATUS[screening.result_status]
    ordered = _ordered_observations(screening, profile)
    results = [_obx(number, *each, status) for number, each in enumerate(ordered, 1)]
    return _encoded(
        "\r".join([message.to_er7(), *notes, *timing, *results, ""]), screening, profile
    )


def _is_urgent(screening: Screening) -> bool:
    return screening.urgency == Urgency.URGENT and screening.status != Status.WITHDRAWN


def _ordered_observations(
    screening: Screening, profile: Hl7Profile
) -> list[tuple[ObservationGroup, Observation]]:
    """Returns the summary, then what is abnormal, then the rest, and last the details.

    A receiver may key on OBX-3 and OBX-4, so a name that comes again gets a sub-ID of its own.
    """
    summary, *others = groups(screening)
    pairs = [(group, each) for group in (summary, *others) for each in group.observations]
    if screening.study_uid:  # an EMR links to the images by it
        pairs.append((summary, Observation(STUDY_UID, screening.study_uid)))
    counts, unique = Counter[tuple[str, Code]](), []
    for group, each in pairs:
        counts[group.key, each.name] += 1
        count = counts[group.key, each.name]
        if profile.form == "full" or not each.is_detail:
            place = each.is_detail, each.name == STUDY_UID, group is not summary and not each.flag
            key = f"{group.key}.{count}" if count > 1 else group.key
            unique.append((place, replace(group, key=key), each))
    return [(group, each) for _, group, each in sorted(unique, key=lambda row: row[0])]


def _order(screening: Screening, profile: Hl7Profile) -> dict[str, dict[int, str]]:
    """Returns the fields of the segments from PID to OBR."""
    patient, filler = screening.patient or Patient(), _field(filler_number(screening), "OCUSCREEN")
    # TQ1 replaced these two fields in version 2.5, but many EMRs still read only them.
    priority = f"^^^^^{STAT}" if _is_urgent(screening) else ""
    segments = {
        "PID": {
            1: "1",
            3: _field(patient.id, "", "", patient.issuer, "MR") if patient.id else "",
            5: _name(patient.name),
            7: patient.birth_date.isoformat().replace("-", "") if patient.birth_date else "",
            8: patient.sex[0].upper() if patient.sex else "",
        },
        "PV1": {1: "1", 2: "U"},
        "ORC": {1: "RE", 3: filler, 7: priority},
        "OBR": {
            1: "1",
            3: filler,
            4: _coded(procedure(screening)),
            7: _time(screening.taken),
            22: _time(screening.created_at),
            25: RESULT_STATUS[screening.result_status],
            27: priority,
            # The second part of the interpreter's name is the family name; the first is an id.
            32: f"&{_field(screening.signed.reviewer)}" if screening.signed else "",
        },
    }
    for value, places in (
        (screening.order_number, profile.order_fields),
        (screening.accession_number, profile.accession_fields),
    ):
        for name, number in (place.split("-") for place in places if value):
            segments[name][int(number)] = _field(value)
    return segments


def _encoded(text: str, screening: Screening, profile: Hl7Profile) -> bytes:
    """Encodes the message, or refuses it if an identifier cannot be encoded.

    A letter that the encoding lacks becomes ?, which in an identifier could be another chart.
    """
    patient = screening.patient or Patient()
    identifiers = patient.id, patient.issuer, screening.order_number, screening.accession_number
    try:
        "".join(filter(None, identifiers)).encode(profile.encoding)
    except UnicodeEncodeError as error:
        raise DeliveryRefused(f"an identifier cannot be written in {profile.encoding}") from error
    return text.encode(profile.encoding, "replace")


def _obx(number: int, group: ObservationGroup, observation: Observation, status: str) -> str:
    """Writes an OBX by hand: hl7apy takes as long over thirty as the networks over an image."""
    match observation.value:
        case Code() as code:
            kind, value = "CE", _coded(code)
        case str() as words:
            kind, value = "TX", _field(words)
        case ratio:
            kind, value = "NM", f"{ratio:g}"
    # Version 2.5.1 has no field for a body site, so the eye goes in the name and the sub-ID.
    name = _coded(observation.name, f"{group.title}: " if group.eye or group.image else "")
    flag = observation.flag
    if status == "W":  # what is in the wrong chart is cleared, and never said again
        value, flag = NULL, ""
    return f"OBX|{number}|{kind}|{name}|{group.key}|{value}|||{flag}|||{status}"
