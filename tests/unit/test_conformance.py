import re

from ocuscreen.destinations.pacs import SENT_CLASSES
from ocuscreen.imaging.header import SCREENED_CLASSES
from ocuscreen.imaging.pixel_data import SYNTAXES
from tests.outside import ROOT


def uids_under(heading):
    sections = (ROOT / "docs/reference/dicom-conformance.md").read_text("utf-8").split("\n## ")
    (section,) = (section for section in sections if section.startswith(heading))
    return set(re.findall(r"1\.2\.840\.10008(?:\.\d+)+", section))


def test_the_statement_lists_the_classes_and_syntaxes_that_the_code_takes_and_makes():
    assert uids_under("Classes that are screened") == SCREENED_CLASSES
    assert uids_under("Transfer syntaxes that are decoded") == SYNTAXES
    assert uids_under("Objects that are made") == set(SENT_CLASSES)
