from hypothesis import given
from hypothesis import strategies as st

from ocuscreen.domain.vocabulary import Release
from ocuscreen.review.release import released
from tests.results import image, screening


@given(st.sampled_from(Release), st.lists(st.tuples(st.booleans(), st.booleans()), max_size=5))
def test_whatever_follows_a_report_corrects_it_and_only_an_automatic_green_is_final(release, steps):
    latest, sent = None, []
    for is_green, held in steps:
        result = screening(image("left")).model_copy(
            update={"triage": "green" if is_green else "red"}
        )
        latest = released(result, latest, release, held=held)
        assert latest.replaces == sent
        assert (latest.status == "corrected") == (bool(sent) and not held)
        assert latest.is_final == (release == "auto" and is_green and not held)
        sent = sent if held else [*sent, latest.revision]
