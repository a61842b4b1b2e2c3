import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ocuscreen
from demo.camera import b_scans, file_of, photograph
from tests.manual import code_blocks
from tests.pictures import right_eye_jpeg, saved
from tests.scans import public_scans


@pytest.fixture(autouse=True)
def _among_photographs(tmp_path, monkeypatch, retina):
    monkeypatch.chdir(tmp_path)
    Path("left.jpg").write_bytes(retina)
    Path("right.jpg").write_bytes(right_eye_jpeg())


def test_the_examples_on_the_python_page_run(capsys):
    names = {}
    exec("\n".join(code_blocks("docs/getting-started/python.md", "python")), names)
    assert capsys.readouterr().out.startswith("no_referral ")
    assert (names["result"].decision, names["result"].urgency) == ("refer", "urgent")
    assert [each.images[0].eye for each in names["results"]] == ["right", "left"]
    assert Image.open("evidence.png").width > 500


def test_a_path_and_its_bytes_give_the_pipelines_own_result(retina, look):
    for image in ("left.jpg", Path("left.jpg"), retina):
        result = ocuscreen.screen(image)
        assert isinstance(result, ocuscreen.Screening)
        assert result.images[0].findings == look(retina).findings


def test_two_patients_are_not_screened_as_one(retina):
    files = [file_of(photograph(retina, PatientID=name)) for name in ("P-1", "P-2")]
    with pytest.raises(ocuscreen.OcuscreenError, match="patient"):
        ocuscreen.screen(*files)


@pytest.mark.parametrize(
    ("images", "options", "error", "says"),
    [
        ([], {}, ocuscreen.OcuscreenError, "no image"),
        ([b"a letter"], {}, ocuscreen.OcuscreenError, "image-1"),
        (["absent.jpg"], {}, OSError, "absent.jpg"),
        ([["left.jpg"]], {}, TypeError, r"screen\(\*files\)"),
        ([np.zeros((9, 9, 3))], {}, TypeError, "ndarray"),
        (["left.jpg"], {"context": {"patiente": {}}}, ValueError, "patiente"),
        (["left.jpg"], {"models": "."}, ocuscreen.OcuscreenError, "no bundle"),
    ],
)
def test_a_mistake_is_named(images, options, error, says):
    with pytest.raises(error, match=says):
        ocuscreen.screen(*images, **options)


def test_overlays_follow_the_results_images():
    frames = [file_of(frame) for frame in b_scans(public_scans("DRUSEN")[:1] * 3)]
    files = [*frames, saved(Image.new("RGB", (600, 600)))]
    volume, blank = ocuscreen.overlays(ocuscreen.screen(*files), *files)
    assert "amd" in volume
    assert blank == {}


def test_evidence_is_not_drawn_on_the_other_eye():
    result = ocuscreen.screen("right.jpg", "left.jpg")
    with pytest.raises(ocuscreen.OcuscreenError, match=r"right\.jpg, left\.jpg"):
        ocuscreen.overlays(result, "left.jpg", "right.jpg")


def test_a_forked_child_screens_too_and_python_then_exits():
    script = """
import multiprocessing, ocuscreen
ocuscreen.screen("left.jpg")
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(ocuscreen.screen, ["right.jpg"]).images[0].eye)
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=120) == b"right\n"
