"""The gate, volumes and findings, on logits written out by hand."""

import numpy as np
import pytest

from ocuscreen.domain.amd import Biomarker
from ocuscreen.imaging.bscan import Band
from ocuscreen.inference.bundle import Calibration, Training
from ocuscreen.inference.oct import OCT_FINDINGS, OctDescription, read_oct_bundle
from ocuscreen.reports.summary import summarise
from ocuscreen.screening.oct.findings import assess
from ocuscreen.screening.oct.pipeline import scan_result
from ocuscreen.screening.oct.reader import FrameReading, ScanReading
from tests.unit.test_staging import RULES

DETECTORS = [marker for marker in Biomarker if marker != Biomarker.GEOGRAPHIC_ATROPHY]
OUTPUTS = [*DETECTORS, *OCT_FINDINGS, "retina", "optic_disc"]
DESCRIPTION = OctDescription(
    version="0",
    width_px=320,
    height_px=128,
    outputs=OUTPUTS,
    gate=read_oct_bundle().description.gate,
    findings=dict.fromkeys(OCT_FINDINGS, Calibration(green_margin=4)),
    biomarkers=dict.fromkeys(DETECTORS, Calibration()),
    volume_allowances=dict.fromkeys([*DETECTORS, *OCT_FINDINGS], 2),
    training=Training(recipe="", summary="", seed=0, images_by_source={}, left_out=[], stages=[]),
)


def frame(seen="", logit=5, noise=8):
    logits = dict.fromkeys(OUTPUTS, -6) | {"retina": 6} | dict.fromkeys(seen.split(), logit)
    return FrameReading(
        band=Band(0, 512, np.zeros(64), 200),
        thickness_px=80,
        coverage=1,
        contrast=150,
        noise=noise,
        logits={name: np.full(50, value, np.float32) for name, value in logits.items()},
        maps={name: np.full((16, 40), value, np.float32) for name, value in logits.items()},
        novelty=1,
    )


def read(*frames, tagged_as_disc=False, **options):
    return assess(ScanReading(frames, tagged_as_disc, 512, 496), DESCRIPTION, RULES, **options)


def scan_image(eye, *frames, **options):
    result = scan_result("x", ScanReading(frames, False, 512, 496), DESCRIPTION, RULES, **options)
    return result.model_copy(update={"eye": eye})


def volume(changed, count=128):
    return read(*(changed.get(number) or frame() for number in range(1, count + 1)))


def verdicts(result):
    return [(found.positive, found.triage) for found in result.findings.values()]


GREEN, DOUBT, REFER = (False, "green"), (False, "yellow"), (True, "yellow")
DRUSEN, NOISY = "amd drusen large_drusen", frame(noise=60)


@pytest.mark.parametrize(
    ("seen", "stage", "amd", "oedema"),
    [
        ("", "none", GREEN, GREEN),
        ("amd drusen", "early", DOUBT, GREEN),
        (DRUSEN, "intermediate", REFER, GREEN),
        ("amd neovascular macular_oedema subretinal_fluid", "neovascular", REFER, DOUBT),
        ("macular_oedema intraretinal_fluid", "none", GREEN, REFER),
        ("subretinal_fluid", "none", GREEN, (True, "red")),
        ("amd", "none", (True, "red"), GREEN),
        ("neovascular", "neovascular", (True, "red"), DOUBT),
        ("hyperreflective_material", "none", DOUBT, GREEN),
    ],
)
def test_what_refers_and_what_is_green(seen, stage, amd, oedema):
    result = read(frame(seen))
    assert (result.amd.stage, verdicts(result)) == (stage, [amd, oedema])


@pytest.mark.parametrize("seen", ["amd drusen", "", "intraretinal_fluid"])
def test_whatever_is_urgent_refers(seen):
    borderline = frame(seen)
    borderline.logits["neovascular"][:] = 0.01
    result = read(borderline)
    assert (result.amd.urgency, result.findings["amd"].positive) == ("urgent", True)


def test_one_frame_in_128_refers_and_is_named():
    result = volume({40: frame(DRUSEN)})
    assert (result.amd.stage, verdicts(result)) == ("intermediate", [REFER, GREEN])
    assert result.amd.deciding_frames == [40]
    assert result.amd.heat_maps["drusen"].frame == 40


def test_lesions_in_different_frames_are_all_named():
    result = volume({7: frame(DRUSEN), 90: frame("macular_oedema intraretinal_fluid", 6)})
    assert result.amd.deciding_frames == [90, 7]


def test_stray_weak_frames_do_not_add_up_but_are_shown_to_a_clinician():
    weak = frame(DRUSEN, 1)
    assert read(weak).findings["amd"].positive
    result = volume(dict.fromkeys(range(5, 128, 10), weak))
    assert verdicts(result)[0] == DOUBT
    assert result.amd.deciding_frames == [5]


def test_weak_frames_side_by_side_refer():
    assert volume(dict.fromkeys((60, 61, 62), frame(DRUSEN, 1))).findings["amd"].positive


def test_only_a_volume_covers_the_macula():
    assert [volume({}, count).amd.covers_macula for count in (1, 5, 25)] == [False, False, True]


@pytest.mark.parametrize(("spoilt", "expected"), [(6, [GREEN] * 2), (25, [DOUBT] * 2), (40, [])])
def test_spoilt_frames_first_cost_the_green_and_then_the_volume(spoilt, expected):
    result = volume(dict.fromkeys(range(1, spoilt + 1), NOISY))
    assert verdicts(result) == expected
    assert result.quality.problems == ([] if expected else ["low_signal"])


def test_disease_in_the_readable_frames_of_a_spoilt_volume_refers():
    result = volume(dict.fromkeys(range(1, 100), NOISY) | {110: frame("amd neovascular")})
    assert (result.quality.gradable, result.amd.urgency) == (True, "urgent")
    assert (result.amd.frames_graded, verdicts(result)[1]) == (29, DOUBT)


def test_a_poor_scan_has_findings_only_for_research():
    assert read(NOISY).amd is None
    graded = read(NOISY, grade_all=True)
    assert graded.amd
    assert not graded.quality.gradable
    assert read(frame("retina", -3), grade_all=True).amd is None


def test_an_optic_disc_scan_is_never_staged():
    disc = frame(f"optic_disc {DRUSEN}")
    for result in (
        read(disc, grade_all=True),
        read(frame(), tagged_as_disc=True),
        volume(dict.fromkeys(range(50, 80), disc)),
    ):
        assert (result.quality.problems, result.amd, result.findings) == (["disc_scan"], None, {})
    assert volume({3: frame("optic_disc")}).quality.gradable


def test_nine_frames_in_ten_are_enough_for_green():
    assert verdicts(volume(dict.fromkeys((1, 2), NOISY), count=20)) == [GREEN] * 2


def test_drusen_of_unknown_size_refer():
    unsized = DESCRIPTION.model_copy(update={"biomarkers": {Biomarker.DRUSEN: Calibration()}})
    result = assess(ScanReading([frame("amd drusen")], False, 512, 496), unsized, RULES)
    assert (result.amd.stage, verdicts(result)[0]) == ("early", REFER)


@pytest.mark.parametrize(("seen", "urgent"), [("amd neovascular", True), (DRUSEN, False)])
def test_only_neovascular_amd_is_urgent(seen, urgent):
    assert scan_image(None, frame(seen)).findings["amd"].urgent == urgent


def test_only_a_good_volume_rules_anything_out():
    def rules_out(*frames, **options):
        return scan_image(None, *frames, **options).quality.gradable_for

    assert rules_out(*[frame()] * 12) == ["amd", "macular_oedema"]
    assert rules_out(*[frame()] * 11) == rules_out(NOISY) == []
    assert rules_out(*[NOISY] * 12, grade_all=True) == []


@pytest.mark.parametrize("count", [1, 128])
def test_fluid_beside_neovascularisation_is_never_called_unseen(count):
    wet = frame("amd neovascular macular_oedema intraretinal_fluid")
    oedema = summarise([scan_image("right", *[wet] * count)])["macular_oedema"]
    assert "Neovascular AMD would account for any fluid" in oedema.reason
