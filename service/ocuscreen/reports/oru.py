"""A screening as an HL7 v2.5.1 ORU^R01 message."""

import re
from datetime import datetime

from hl7apy.core import Message

from ocuscreen.domain.context import Patient
from ocuscreen.domain.findings import Code
from ocuscreen.domain.results import Screening
from ocuscreen.domain.vocabulary import Status
from ocuscreen.reports.identifiers import control_id, hl7_id
from ocuscreen.reports.observations import Group, Observation, groups

VERSION = "2.5.1"
PROCEDURE = Code("20067007", "SCT", "Ocular fundus photography")
STUDY_UID = Code("110180", "DCM", "Study Instance UID")
RESULT_STATUS = {
    Status.PRELIMINARY: "P",
    Status.FINAL: "F",
    Status.CORRECTED: "C",
    Status.WITHDRAWN: "X",
}
"""Letters that tables 0123 (OBR-25) and 0085 (OBX-11) have in common."""
_ESCAPES = str.maketrans({"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "&": "\\T\\", "~": "\\R\\"})


def _field(*components: object) -> str:
    """Every value goes through here: hl7apy itself lets ^, & and line ends through."""
    texts = (re.sub(r"[\x00-\x1f\x7f]", " ", str(part or "")) for part in components)
    return "^".join(text.translate(_ESCAPES) for text in texts).rstrip("^")


def _coded(code: Code, prefix: str = "") -> str:
    return _field(code.value, prefix + code.meaning, code.scheme)


def _time(moment: datetime) -> str:
    return f"{moment if moment.tzinfo else moment.astimezone():%Y%m%d%H%M%S%z}"


def _name(dicom_name: str | None) -> str:
    """DICOM ends with prefix^suffix and HL7 with suffix^prefix. The first script given is used."""
    script = next(filter(None, (dicom_name or "").split("=")), "")
    family, given, middle, prefix, suffix = [*script.split("^"), "", "", "", ""][:5]
    return _field(family, given, middle, suffix, prefix)


def oru(screening: Screening) -> bytes:
    """UTF-8, with segments ended by CR."""
    message = Message(version=VERSION)
    message.msh.msh_3 = "OCUSCREEN"
    message.msh.msh_7 = _time(screening.created_at)
    message.msh.msh_9 = "ORU^R01^ORU_R01"
    message.msh.msh_10 = control_id(screening)
    message.msh.msh_11 = "P"
    message.msh.msh_18 = "UNICODE UTF-8"

    def add(name: str, fields: dict[int, str]) -> None:
        segment = message.add_segment(name)
        for number, value in fields.items():
            if value:
                setattr(segment, f"{name}_{number}", value)

    patient, status = screening.patient or Patient(), RESULT_STATUS[screening.status]
    order = {2: _field(screening.order_number), 3: _field(hl7_id(screening, "order"), "OCUSCREEN")}
    add(
        "PID",
        {
            1: "1",
            3: _field(patient.id, "", "", patient.issuer, "MR") if patient.id else "",
            5: _name(patient.name),
            7: patient.birth_date.isoformat().replace("-", "") if patient.birth_date else "",
            8: patient.sex[0].upper() if patient.sex else "",
        },
    )
    add("PV1", {1: "1", 2: "U"})
    add("ORC", {1: "RE", **order})
    add(
        "OBR",
        {
            1: "1",
            **order,
            4: _coded(PROCEDURE),
            7: _time(screening.captured_at or screening.created_at),
            18: _field(screening.accession_number),
            22: _time(screening.created_at),
            25: status,
        },
    )
    said = [(group, each) for group in groups(screening) for each in group.observations]
    if screening.study_uid:
        said.insert(0, (said[0][0], Observation(STUDY_UID, screening.study_uid)))
    results = [_obx(number, *each, status) for number, each in enumerate(said, 1)]
    return "\r".join([message.to_er7(), *results, ""]).encode()


def _obx(number: int, group: Group, observation: Observation, status: str) -> str:
    """Joined directly: hl7apy takes as long over these thirty as the networks over an image."""
    match observation.value:
        case Code() as code:
            kind, value = "CE", _coded(code)
        case str() as words:
            kind, value = "TX", _field(words)
        case ratio:
            kind, value = "NM", f"{ratio:g}"
    # Version 2.5.1 has no field for a body site, so the eye goes in the name and the sub-ID.
    name = _coded(observation.name, f"{group.title}: " if group.eye or group.image else "")
    flag = "A" if observation.abnormal else ""
    return f"OBX|{number}|{kind}|{name}|{group.key}|{value}|||{flag}|||{status}"
