"""Signing off a screening, from a page or over the API, and finding the next one."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import structlog

from ocuscreen.domain.errors import NotFound, WrongState
from ocuscreen.domain.results import Screening
from ocuscreen.domain.review import Opinion, Rank
from ocuscreen.review.signing import signed
from ocuscreen.review.worklist import Case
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
    archive: Archive
    publisher: Publisher

    def case(self, screening_id: str) -> Case:
        with self.archive.engine.connect() as connection:
            found = cases.find(connection, screening_id)
        if not found:
            raise NotFound(MISSING)
        return found

    def in_other_hands(self, screening_ids: list[str], actor: str) -> dict[str, str]:
        """Who else has just opened each."""
        since = datetime.now(UTC) - OPEN_FOR
        with self.archive.engine.connect() as connection:
            return audit.readers(connection, screening_ids, OPENING, since, but=actor)

    def after(
        self, case: Case, chosen: cases.Filter, actor: str, *, urgent_first: bool = False
    ) -> str | None:
        """The next case on the list, and then round again. A colleague's are left until last."""
        starts = [
            *([(cases.Filter(rank=Rank.URGENT), None)] if urgent_first else []),
            *([(chosen, cases.cursor_of(case))] if case.standing == chosen.standing else []),
            (chosen, None),
        ]
        with self.archive.engine.connect() as connection:
            found = [
                each.screening_id
                for among, cursor in starts
                for each in cases.listed(connection, among, cursor, LOOK_AHEAD)
                if each.screening_id != case.screening_id
            ]
        return min(found, key=self.in_other_hands(found, actor).__contains__, default=None)

    def sign(self, screening_id: str, opinion: Opinion, signer: Signer) -> Screening:
        """Stores the verdict as the next revision, together with its reports."""
        with self.archive.engine.begin() as connection:
            latest = changeable(connection, screening_id)
            if latest.revision != opinion.revision:
                raise WrongState(_what_changed(latest))
            case = cases.find(connection, screening_id)
            assert case, "every revision files its case"
            blind = case.is_hidden and not signer.sees_hidden
            verdict = signed(latest, opinion, signer.name, blind=blind)
            screening = self.publisher.revise(connection, verdict, latest)
            results.put_verdict(connection, screening, case.audit_probability)
            subject = screening.id, screening.revision
            audit.record(connection, signer.actor, audit.Action.SIGN, [subject], opinion.action)
        log.info("signed", screening=screening.id, revision=screening.revision)
        return screening


def _what_changed(latest: Screening) -> str:
    cause = f"{latest.signed.reviewer} has signed it" if latest.signed else "it has changed"
    return (
        f"{cause} since you opened it, so your verdict was not saved; "
        f"look at revision {latest.revision}, and sign again if you need to"
    )
