"""OCT through each way in and out, on volumes put together from held-out B-scans."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from demo.camera import b_scans, localiser, photograph, push, volume
from tests.calling import until_idle
from tests.outside import dicom_errors, ocuscreen, public_rows
from tests.pictures import file_of, saved

LESION_FRAME = 9


def scans(note):
    rows = [r for r in public_rows() if (r.source, r.split) == ("kermany", "test")]
    return [row.path for row in rows if dict(row.cells)["note"] == note]


def grey(path):
    return np.asarray(Image.open(path).convert("L"))


@pytest.fixture(scope="module")
def healthy():
    return [grey(path) for path in scans("NORMAL")[:16]]


@pytest.fixture(scope="module")
def wet(healthy):
    return [*healthy[: LESION_FRAME - 1], grey(scans("CNV")[0]), *healthy[LESION_FRAME:]]


@pytest.mark.parametrize("packed", [lambda frames, **tags: [volume(frames, **tags)], b_scans])
def test_a_pushed_volume_and_photograph_give_one_urgent_report(
    service, pacs, emr, patient_id, retina, wet, packed, tmp_path
):
    study = uid.generate_uid()
    tags = {"StudyInstanceUID": study, "PatientID": patient_id, "ImageLaterality": "L"}
    sent = [photograph(retina, **tags), localiser(**tags), *packed(wet, **tags)[::-1]]
    assert set(push(service.dicom_port, *sent)) == {0}
    until_idle(service)

    (screening,) = service.screenings(study)
    assert (screening["decision"], screening["urgency"]) == ("refer", "urgent")
    assert [image["modality"] for image in screening["images"]] == ["fundus", "oct"]
    assert (len(screening["not_screened"]), set(screening["models"])) == (1, {"fundus", "oct"})
    assert "Left eye: AMD is seen in OCT, and not in the photograph" in screening["reasons"]
    assert "macular_oedema" not in screening["eyes"]["left"]["not_assessed"]
    scan = screening["images"][1]
    assert scan["amd"]["stage"] == "neovascular"
    assert scan["amd"]["deciding_frames"][0] == LESION_FRAME
    assert Image.open(io.BytesIO(service.fetch(scan["overlays"]["amd"]))).format == "PNG"

    overlays = pacs.of_study(study, "OT")
    assert len({each.SOPInstanceUID for each in overlays}) == 1 + len(
        scan["amd"]["deciding_frames"]
    )
    for received in (*pacs.of_study(study, "SR"), overlays[-1]):
        (tmp_path / "received.dcm").write_bytes(file_of(received))
        assert dicom_errors(tmp_path / "received.dcm") == []
    (message,) = emr.of_patient(patient_id)
    assert "Left eye: Amd stage^99OCUSCREEN|2|NEOVASCULAR^".lower() in message.lower()


def test_one_b_scan_never_releases_a_named_patient(client, healthy, patient_id):
    def screened(**context):
        files = {"images": ("scan.png", saved(Image.fromarray(healthy[0]), "PNG"))}
        context |= {"eyes": {"scan.png": "right"}, "absent_eye": "left"}
        return client.post("/v1/screen", files=files, data={"context": json.dumps(context)}).json()

    anonymous, named = screened(), screened(patient={"id": patient_id})
    assert (anonymous["triage"], anonymous["images"][0]["amd"]["stage"]) == ("green", "none")
    assert (named["decision"], named["triage"]) == ("retake", "yellow")
    assert any("too few B-scans" in reason for reason in named["reasons"])


def test_the_command_line_stages_scans_and_draws_them(tmp_path):
    paths = [scans(note)[0] for note in ("DME", "CNV")]
    finished = ocuscreen("screen", *paths, "--json", "--overlays", tmp_path)
    oedema, neovascular = (json.loads(line) for line in finished.stdout.splitlines())
    assert oedema["images"][0]["findings"]["macular_oedema"]["positive"]
    assert (oedema["urgency"], neovascular["urgency"]) == ("routine", "urgent")
    assert len(list(tmp_path.glob("*.png"))) == 4
