"""Signing off a screening, from a page or over the API, and finding the next one."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import structlog
from sqlalchemy import Connection

from ocuscreen.domain.errors import NotFound, WrongState
from ocuscreen.domain.results import Screening
from ocuscreen.domain.review import Opinion, Rank
from ocuscreen.review.release import unsent
from ocuscreen.review.second_reading import SecondReading, after_reading, check_turn, own_reading
from ocuscreen.review.signing import signed
from ocuscreen.review.worklist import Case
from ocuscreen.settings import Settings
from ocuscreen.store import audit, cases, results
from ocuscreen.workflows.archive import MISSING, Archive
from ocuscreen.workflows.corrections import changeable
from ocuscreen.workflows.publishing import Publisher

OPENING = "case_page"
"""How the audit trail names the reading of a case by someone who may be about to sign it."""
OPEN_FOR = timedelta(minutes=5)
LOOK_AHEAD = 20
log = structlog.get_logger()


@dataclass(frozen=True)
class Signer:
    name: str
    """For the reports."""
    actor: str
    """For the audit trail."""
    sees_hidden: bool = False


@dataclass(frozen=True)
class Reviews:
    settings: Settings
    archive: Archive
    publisher: Publisher

    def case(self, screening_id: str) -> Case:
        with self.archive.engine.connect() as connection:
            found = cases.find(connection, screening_id)
        if not found:
            raise NotFound(MISSING)
        return found

    def in_other_hands(self, screening_ids: list[str], actor: str) -> dict[str, str]:
        """Finds who else has just opened each case."""
        since = datetime.now(UTC) - OPEN_FOR
        with self.archive.engine.connect() as connection:
            return audit.readers(connection, screening_ids, OPENING, since, but=actor)

    def after(
        self, case: Case, chosen: cases.Filter, actor: str, *, urgent_first: bool = False
    ) -> str | None:
        """Finds the next case on the list, and then round again.

        A colleague's are left until last.
        """
        starts = [
            *([(cases.Filter(rank=Rank.URGENT), None)] if urgent_first else []),
            *([(chosen, cases.cursor_of(case))] if case.standing == chosen.standing else []),
            (chosen, None),
        ]
        with self.archive.engine.connect() as connection:
            found = [
                each.screening_id
                for among, cursor in starts
                for each in cases.listed(
                    connection, replace(among, reader=actor), cursor, LOOK_AHEAD
                )
                if each.screening_id != case.screening_id
            ]
        return min(found, key=self.in_other_hands(found, actor).__contains__, default=None)

    def preview(self, screening_id: str, opinion: Opinion, signer: Signer) -> Screening:
        """Returns the screening as this reader would sign it, and stores nothing."""
        with self.archive.engine.connect() as connection:
            latest = results.find(connection, screening_id)
            if not latest:
                raise NotFound(MISSING)
            return self._verdict(connection, latest, opinion, signer)

    def sign(self, screening_id: str, opinion: Opinion, signer: Signer) -> Screening:
        """Stores the reading as the next revision, together with any reports that it changes."""
        with self.archive.engine.begin() as connection:
            latest = changeable(connection, screening_id)
            verdict = self._verdict(connection, latest, opinion, signer)
            screening = after_reading(latest, verdict, signer.actor, self.second_reading)
            if screening.review == latest.review:
                screening = unsent(screening)
                self.publisher.store(connection, screening)
            else:
                screening = self.publisher.revise(connection, screening, latest)
                case = cases.find(connection, screening_id)
                assert case, "every revision files its case"
                results.put_verdict(connection, screening, case.audit_probability)
            subject = screening.id, screening.revision
            audit.record(connection, signer.actor, audit.Action.SIGN, [subject], opinion.action)
        log.info("signed", screening=screening.id, revision=screening.revision)
        return screening

    @property
    def second_reading(self) -> SecondReading:
        return SecondReading(self.settings.second_reader, self.settings.second_reader_share)

    def _verdict(
        self, connection: Connection, latest: Screening, opinion: Opinion, signer: Signer
    ) -> Screening:
        if latest.revision != opinion.revision:
            raise WrongState(_what_changed(latest))
        case = cases.find(connection, latest.id)
        assert case, "every revision files its case"
        blind = case.is_hidden_from(signer.actor) and not signer.sees_hidden
        check_turn(latest, signer.actor, blind=blind)
        if not latest.programme:  # release 1.0.0 did not record it
            latest = latest.model_copy(update={"programme": list(self.settings.programme)})
        english = self.settings.english_grades
        return signed(
            own_reading(latest, signer.actor), opinion, signer.name, blind=blind, english=english
        )


def _what_changed(latest: Screening) -> str:
    review = latest.readings[-1].review if latest.readings else latest.signed
    cause = f"{review.reviewer} has signed it" if review else "it has changed"
    return (
        f"{cause} since you opened it, so your verdict was not saved; "
        f"look at revision {latest.revision}, and sign again if you need to"
    )
