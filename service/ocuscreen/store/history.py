"""One patient's screenings."""

from itertools import islice

from sqlalchemy import Engine, exists, select

from ocuscreen.domain.context import Patient
from ocuscreen.domain.results import Screening
from ocuscreen.domain.revision import FlagKind
from ocuscreen.store.tables import flags, revisions, screenings

MOST_COMPARED = 20
"""A new screening looks back on no more, so that it costs the same for any patient."""


def history_of(engine: Engine, patient: Patient, most: int = MOST_COMPARED) -> list[Screening]:
    """The latest revisions that stand, newest first. Id and issuer must match; a name never counts.

    An id with no issuer matches only others with none: it may be another hospital's.
    """
    if not patient.id:
        return []
    maybe_anothers = exists().where(
        flags.c.screening_id == screenings.c.id,
        flags.c.kind == FlagKind.OTHER_PATIENT.value,
        ~flags.c.dismissed,
    )
    query = (
        select(revisions.c.document)
        .join_from(screenings, revisions)
        .where(revisions.c.revision == screenings.c.revision)
        .where(screenings.c.patient_id == patient.id, ~screenings.c.withdrawn)
        .where(~maybe_anothers)
        .order_by(screenings.c.revised_at_us.desc())
        .execution_options(yield_per=most)
    )
    with engine.connect() as connection, connection.scalars(query) as documents:
        found = map(Screening.model_validate_json, documents)
        own = (each for each in found if each.patient and each.patient.issuer == patient.issuer)
        return list(islice(own, most))
