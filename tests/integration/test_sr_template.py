"""PixelMed checks the tree of TID 1500, which dciodvfy does not."""

from pathlib import Path

import pytest

from demo.camera import photograph, volume
from ocuscreen.domain.context import Context
from ocuscreen.imaging.file import File
from ocuscreen.reports.sr import structured_report
from tests.outside import missing, run
from tests.pictures import SMALL, file_of, saved
from tests.scans import public_scans

PIXELMED = Path("/usr/share/java/pixelmed.jar")
XPATH_LIMITS = [f"-Djdk.xml.xpath{kind}Limit=0" for kind in ("TotalOp", "ExprOp", "ExprGrp")]
"""Its compiled templates are larger than Java allows by default."""


def errors(report, path):
    """It exits with 0 after an error, and after a crash too."""
    if not PIXELMED.exists():
        missing("PixelMed (.ci/run lists the packages)")
    path.write_bytes(file_of(report))
    validator = "com.pixelmed.validate.DicomSRValidator"
    said = run("java", "-XX:TieredStopAtLevel=1", *XPATH_LIMITS, "-cp", PIXELMED, validator, path)
    lines = (said.stdout + said.stderr).splitlines()
    assert any("TID_1500" in line for line in lines), lines
    assert "IOD validation complete" in lines
    return [line for line in lines if "Error" in line]


@pytest.fixture(scope="module")
def report(screener, retina):
    """Of a photograph, a volume, an ungradable image and one of unknown side."""
    blank = saved(SMALL.point(lambda _: 0))
    study = {"PatientID": "1", "StudyInstanceUID": "1.2.3"}
    datasets = [
        photograph(jpeg, ImageLaterality=side, **study)
        for jpeg, side in [(retina, "L"), (blank, "R"), (blank, "")]
    ]
    datasets.append(volume([public_scans("DRUSEN")[0]] * 2, ImageLaterality="L", **study))
    screening = screener.screen([File.of("x", file_of(d)) for d in datasets], Context())
    assert screening.images[0].findings
    assert screening.images[-1].amd
    return lambda: structured_report(screening, datasets[0])


def test_pixelmed_finds_no_error_in_the_sr(report, tmp_path):
    assert errors(report(), tmp_path / "sr.dcm") == []


def test_pixelmed_does_find_a_broken_tree(report, tmp_path):
    broken = report()
    del broken.ContentSequence[-1]  # the measurements
    assert errors(broken, tmp_path / "sr.dcm")
