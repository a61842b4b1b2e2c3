"""One thing said about the patient. The verdict is the worst of them."""

from dataclasses import dataclass

from ocuscreen.domain.vocabulary import Decision, Triage


@dataclass(frozen=True)
class Reason:
    text: str
    triage: Triage = Triage.YELLOW
    decision: Decision = Decision.NO_REFERRAL
    urgent: bool = False

    @property
    def gravity(self) -> tuple[bool, int, int]:
        return self.urgent, list(Decision).index(self.decision), list(Triage).index(self.triage)
