"""The flags on each screening, and the identity checks that raise them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, or_, select, update

from ocuscreen.domain.context import Patient
from ocuscreen.domain.revision import Flag, FlagKind
from ocuscreen.screening.identity import conflict, is_same_person
from ocuscreen.store import studies
from ocuscreen.store.database import insert_if_new
from ocuscreen.store.studies import StoredFile, Study
from ocuscreen.store.tables import files, flags, screenings


def add(connection: Connection, screening_id: str, flag: Flag) -> bool:
    """Raises a flag; false if it was open already. New evidence reopens a dismissed one."""
    values = {**flag.model_dump(mode="json"), "dismissed": False}
    if insert_if_new(connection, flags, screening_id=screening_id, **values):
        return True
    own = flags.c.screening_id == screening_id, flags.c.kind == flag.kind.value
    reopening = update(flags).where(*own, flags.c.dismissed).values(values)
    return connection.execute(reopening).rowcount == 1


def still_open(connection: Connection, screening_ids: Sequence[str]) -> dict[str, list[Flag]]:
    query = select(flags).where(flags.c.screening_id.in_(screening_ids), ~flags.c.dismissed)
    found = defaultdict(list)
    for row in connection.execute(query.order_by(flags.c.kind)):
        found[row.screening_id].append(Flag(kind=row.kind, other_screening=row.other_screening))
    return found


def dismiss(connection: Connection, screening_id: str) -> None:
    connection.execute(
        update(flags).where(flags.c.screening_id == screening_id).values(dismissed=True)
    )


MOST_COMPARED = 50
"""Real images have one or two holders. A test picture may have thousands."""
_HOLDERS = (
    select(screenings.c.id, screenings.c.reassigned, files.c.patient)
    .join_from(files, screenings)
    .where(~screenings.c.withdrawn, files.c.patient_id.is_not(None))
)


def raised_by_image(
    connection: Connection, study: Study, patient: Patient, file: StoredFile
) -> Iterator[Flag]:
    """The flags that a new file earns by being stored under another patient too.

    An image is the same one if it has the same UID, or the same pixels in the same study. A file
    that is not DICOM has neither a UID nor a study, and is the same if its bytes are.
    """
    if file.why_not_screened or not patient.id:
        return
    others = _HOLDERS.where(screenings.c.id != study.id)
    same_pixels = files.c.fingerprint == (file.fingerprint or "")
    same_image = []
    if file.sop_instance_uid:
        same_image.append(others.where(files.c.sop_instance_uid == file.sop_instance_uid))
    if study.study_uid:
        in_study = select(screenings.c.id).where(screenings.c.study_uid == study.study_uid)
        # As an expression, so that the database starts from the study and not from the pixels.
        digest = files.c.fingerprint.concat("") == (file.fingerprint or "")
        same_image.append(others.where(files.c.screening_id.in_(in_study), digest))
    found = []
    for query in same_image:
        for other, is_reassigned, known in connection.execute(query.limit(MOST_COMPARED)):
            if conflict(patient, Patient.model_validate_json(known)):
                found.append(Flag(kind=FlagKind.OTHER_PATIENT, other_screening=other))
            elif is_reassigned and study.push_key:  # its report is in this chart already
                found.append(Flag(kind=FlagKind.AFTER_WITHDRAWAL, other_screening=other))
    yield from found
    if not found:
        # Two ranges, since an index cannot serve "not equal".
        under_other_id = or_(
            same_pixels & (files.c.patient_id < patient.id),
            same_pixels & (files.c.patient_id > patient.id),
        )
        if other := connection.scalar(others.where(under_other_id).limit(1)):
            kind = FlagKind.SAME_PIXELS if file.sop_instance_uid else FlagKind.OTHER_PATIENT
            yield Flag(kind=kind, other_screening=other)


def raised_by_study(connection: Connection, study: Study, patient: Patient) -> Iterator[Flag]:
    """The flags that a new pushed screening earns from the others of its study UID."""
    for other in studies.where(
        connection,
        screenings.c.study_uid == study.study_uid,
        screenings.c.push_key.is_not(None),
        screenings.c.id != study.id,
    )[:MOST_COMPARED]:
        differs = not is_same_person(patient, studies.patients_of(connection, other.id))
        if differs and not other.withdrawn:
            yield Flag(kind=FlagKind.MIXED_STUDY, other_screening=other.id)
        elif other.withdrawn and not differs:
            yield Flag(kind=FlagKind.AFTER_WITHDRAWAL, other_screening=other.id)
