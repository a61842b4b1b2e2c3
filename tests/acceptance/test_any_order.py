"""Arrivals, retakes, verdicts and corrections, in any order, against the real process."""

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from pydicom import uid

from demo.service import Service
from tests.visiting import Patient, outcome, picture, said_in

EYES = st.sampled_from(["right", "left"])
KINDS = st.sampled_from(["healthy", "healthy", "blurred", "proliferative"])
has_result = precondition(lambda visit: visit.latest)


@pytest.fixture(scope="module")
def service(tmp_path_factory, pacs, emr):
    picture("left", "proliferative")  # which skips here, if the public images are missing
    waits = {"study_quiet_seconds": 0.1, "study_incomplete_seconds": 0.1}
    folder = tmp_path_factory.mktemp("any-order")
    with Service(folder, pacs_url=pacs.url, emr_url=emr.url, release="auto", **waits) as service:
        yield service


def in_report(dataset):
    """The decision, the urgency and the colour in an SR."""
    coded = {
        item.ConceptNameCodeSequence[0].CodeValue: item.ConceptCodeSequence[0].CodeValue.lower()
        for element in dataset.iterall()
        if element.keyword == "ContentSequence"
        for item in element.value
        if item.ValueType == "CODE"
    }
    return tuple(coded[name] for name in ("DECISION", "URGENCY", "TRIAGE"))


class Visit(RuleBasedStateMachine):
    def __init__(self, service, client, pacs, emr):
        super().__init__()
        self.patient, self.pacs, self.emr = Patient(service, client), pacs, emr
        self.latest, self.images = None, 0

    def after(self, *, by_reader=False):
        """Takes the new result, and checks that no referral has ended without a cause."""
        before, results = self.latest, self.patient.results(self.images)
        (self.latest,) = [each for each in results if each["status"] != "withdrawn"] or [None]
        if not (before and self.latest) or by_reader:
            return
        newly_superseded = any(
            now["excluded"] and any(result["positive"] for result in then["findings"].values())
            for then, now in zip(before["images"], self.latest["images"], strict=False)
        )
        for field, value in (("decision", "refer"), ("urgency", "urgent")):
            assert before[field] != value or self.latest[field] == value or newly_superseded

    def act(self, path, said):
        answer = self.patient.client.post(f"/v1/screenings/{self.latest['id']}/{path}", json=said)
        assert answer.status_code in (200, 409, 422), answer.text
        return answer.is_success

    @rule(eye=EYES, kind=KINDS, way=st.sampled_from(["push", "post", "add"]))
    def a_picture_comes(self, eye, kind, way):
        if way == "add" and self.latest:
            self.patient.add(self.latest, **{eye: kind})
        elif way == "post" and self.images:
            self.patient.screen({"order_number": "O-1"}, **{eye: kind})
        else:
            own = {"order": "O-1", "StudyInstanceUID": uid.generate_uid()}
            self.patient.push(self.patient.photograph(eye, kind, **own))
        self.images += 1
        self.after()

    @has_result
    @rule(eyes=st.sets(EYES, min_size=1))
    def a_reader_asks_for_a_retake(self, eyes):
        self.patient.sign(self.latest, "retake", eyes=sorted(eyes)).raise_for_status()
        self.after()

    @has_result
    @rule(
        said=st.sampled_from(
            [
                {"action": "agree"},
                {"action": "ungradable"},
                {"action": "override", "decision": "no_referral", "comment": "Under care"},
                {"action": "override", "decision": "refer", "urgency": "urgent"},
                {"action": "override", "findings": {"left": {"amd": True}}},
            ]
        )
    )
    def a_reader_signs(self, said):
        self.act("review", {"revision": self.latest["revision"], **said})
        self.after(by_reader=said["action"] == "agree" or said.get("decision") == "no_referral")

    @has_result
    @rule(position=st.integers(0, 3))
    def a_reader_removes_a_picture(self, position):
        self.act(f"images/{position % len(self.latest['images'])}/remove", {"reason": "Stray"})
        self.after(by_reader=True)

    @has_result
    @rule(correction=st.sampled_from(["release", "release", "withdraw"]))
    def an_administrator_corrects_it(self, correction):
        self.act(correction, {"reason": "Checked"})
        self.after()

    @has_result
    @invariant()
    def each_destination_has_what_the_page_says(self):
        page = self.latest
        self.patient.delivered(page)
        messages = self.emr.of_patient(self.patient.id)
        charted = [said_in(messages[-1])]
        if page["study_uid"] and (reports := self.pacs.of_study(page["study_uid"], "SR")):
            charted.append(in_report(reports[-1]))
        for said in charted:
            if page["held"]:  # the page then says that the signed verdict stands
                assert said[:2] == (page["review"]["decision"], page["review"]["urgency"])
            else:
                assert said == outcome(page)


def test_a_visit_has_one_result_that_keeps_its_referral_and_is_the_one_reported(
    service, client, pacs, emr
):
    run_state_machine_as_test(
        lambda: Visit(service, client, pacs, emr),
        settings=settings(
            max_examples=12,
            stateful_step_count=10,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
