"""The flags on each screening, and the identity checks that raise them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, exists, or_, select, update

from ocuscreen.domain.context import Patient
from ocuscreen.domain.identity import conflict, is_same_person, share_a_chart
from ocuscreen.domain.revision import Flag, FlagKind
from ocuscreen.store import visits
from ocuscreen.store.database import insert_if_new
from ocuscreen.store.tables import files, flags, screenings
from ocuscreen.store.visits import StoredFile, VisitRow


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


def raised_by_files(
    connection: Connection,
    visit: VisitRow,
    patient: Patient,
    stored: Sequence[StoredFile],
    *,
    pushed: bool,
) -> list[Flag]:
    """The flags that a visit earns from other patients' visits, by files that it has just taken."""
    raised = [f for file in stored for f in _of_image(connection, visit, patient, file, pushed)]
    for study_uid in {file.study_uid for file in stored if file.study_uid}:
        raised += _of_study(connection, visit, patient, study_uid, pushed)
    return raised


def _of_image(
    connection: Connection, visit: VisitRow, patient: Patient, file: StoredFile, pushed: bool
) -> Iterator[Flag]:
    """The flags that a new file earns by being stored under another patient too.

    An image is the same one if it has the same UID, or the same pixels in the same study. A file
    that is not DICOM has neither a UID nor a study, and is the same if its bytes are.
    """
    if file.why_not_screened or not patient.id:
        return
    others = _HOLDERS.where(screenings.c.id != visit.id)
    same_pixels = files.c.fingerprint == (file.fingerprint or "")
    same_image = []
    if file.sop_instance_uid:
        same_image.append(others.where(files.c.sop_instance_uid == file.sop_instance_uid))
    if file.study_uid:
        same_image.append(others.where(files.c.study_uid == file.study_uid, same_pixels))
    found = []
    for query in same_image:
        for other, is_reassigned, known in connection.execute(query.limit(MOST_COMPARED)):
            if conflict(patient, Patient.model_validate_json(known)):
                found.append(Flag(kind=FlagKind.OTHER_PATIENT, other_screening=other))
            elif is_reassigned and pushed:  # its report is in this chart already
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


def _of_study(
    connection: Connection, visit: VisitRow, patient: Patient, study_uid: str, pushed: bool
) -> Iterator[Flag]:
    """The flags that a visit earns from the others that have files of this study."""
    holders = select(files.c.screening_id).where(files.c.study_uid == study_uid).distinct()
    ids = connection.scalars(holders.where(files.c.screening_id != visit.id).limit(MOST_COMPARED))
    for other in filter(None, [visits.find(connection, each) for each in ids.all()]):
        differs = not is_same_person(patient, visits.patients_of(connection, other.id))
        if differs and not other.withdrawn:
            yield Flag(kind=FlagKind.MIXED_STUDY, other_screening=other.id)
        elif pushed and other.withdrawn and not (differs or visit.revision):
            yield Flag(kind=FlagKind.AFTER_WITHDRAWAL, other_screening=other.id)


def raised_by_identity(connection: Connection, visit: VisitRow, patient: Patient) -> list[Flag]:
    """Flags a visit whose patient fits none of the earlier visits in that chart."""
    if not patient.id:
        return []
    is_doubted = exists().where(
        flags.c.screening_id == screenings.c.id,
        flags.c.kind == FlagKind.OTHER_IDENTITY.value,
        ~flags.c.dismissed,
    )
    earlier = (
        select(screenings.c.id)
        .where(screenings.c.patient_id == patient.id, screenings.c.id != visit.id)
        .where(~screenings.c.withdrawn, screenings.c.failure.is_(None), ~is_doubted)
        .limit(MOST_COMPARED)
    )
    known = select(files.c.screening_id, files.c.patient).where(files.c.screening_id.in_(earlier))
    records = defaultdict(list)
    for other, document in connection.execute(known.distinct()):
        if document and share_a_chart(patient, record := Patient.model_validate_json(document)):
            records[other].append(record)
    differing = [other for other, own in records.items() if not is_same_person(patient, own)]
    # A visit that gave only the id says nothing of who the patient is.
    is_confirmed = any(
        record.name or record.birth_date
        for other, own in records.items()
        if other not in differing
        for record in own
    )
    if is_confirmed or not differing:
        return []
    return [Flag(kind=FlagKind.OTHER_IDENTITY, other_screening=differing[0])]
