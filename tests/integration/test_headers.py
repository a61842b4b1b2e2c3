import io

import pytest
from pydicom import uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import snomed_mapping

from demo.camera import localiser, photograph
from ocuscreen.imaging.file import File
from ocuscreen.imaging.raster import save_overlay
from ocuscreen.reports.attachments import secondary_capture
from ocuscreen.reports.sr import structured_report
from tests import results
from tests.pictures import SMALL, file_of, item, saved

JPEG = saved(SMALL)
STORAGE = "1.2.840.10008.5.1.4.1.1."


def file(**tags):
    return File.of("x", file_of(photograph(JPEG, **tags)))


def in_frames(**anatomy):
    return {"SharedFunctionalGroupsSequence": item(FrameAnatomySequence=item(**anatomy))}


def region(modifier):
    return {"AnatomicRegionSequence": item(AnatomicRegionModifierSequence=item(CodeValue=modifier))}


@pytest.mark.parametrize(
    ("tags", "eye"),
    [
        ({"ImageLaterality": "R"}, "right"),
        ({"Laterality": "L"}, "left"),
        ({"Laterality": "LEFT"}, "left"),
        (in_frames(FrameLaterality="R"), "right"),
        (
            {
                "PerFrameFunctionalGroupsSequence": item(
                    FrameAnatomySequence=item(FrameLaterality="L")
                )
            },
            "left",
        ),
        (region("24028007"), "right"),
        (in_frames(**region("G-A101")), "left"),
        ({"SeriesDescription": "Colour_OS 45"}, "left"),
        ({"ImageLaterality": "R", "SeriesDescription": "OS"}, "right"),
        ({"ImageLaterality": "R", "Laterality": "L"}, None),
        ({"ImageLaterality": "B"}, None),
        ({"SeriesDescription": "OD and OS"}, None),
        ({"SeriesDescription": "IS/OS junction"}, None),
        ({"SeriesDescription": "IS-OS map", "ProtocolName": "Macula OD"}, "right"),
        ({"SeriesDescription": "OD centred"}, None),
        ({"ImageComments": "OS, centered on OD"}, "left"),
        ({"SeriesDescription": "GOOD PHOTOS", "PatientOrientation": ["L", "F"]}, None),
    ],
)
def test_the_eye_comes_from_tags_that_agree(tags, eye):
    assert file(**tags).header.eye == eye


def test_the_capture_time_keeps_the_devices_offset():
    header = file(StudyDate="20270102", StudyTime="1000", TimezoneOffsetFromUTC="+0900").header
    assert header.captured_at.isoformat() == "2027-01-02T10:00:00+09:00"


@pytest.mark.filterwarnings("ignore:Invalid value")
@pytest.mark.parametrize(
    ("age", "years"),
    [("017Y", 17), ("018M", 1), ("006W", 0), ("64", 64), ("000Y", None), ("old", None), ("", None)],
)
def test_the_age_is_read_in_any_unit(age, years):
    assert file(PatientAge=age).header.age_years == years


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_name_keeps_its_letters_when_the_device_declares_no_character_set(encoding):
    tags = {"SpecificCharacterSet": None, "PatientName": "Muñoz^José".encode(encoding)}
    assert file(**tags).header.patient.name == "Muñoz^José"


def test_the_order_number_comes_from_the_worklists_request():
    request = item(PlacerOrderNumberImagingServiceRequest="O-7")
    assert file(RequestAttributesSequence=request).header.order_number == "O-7"


@pytest.mark.parametrize(
    "kind", ["77.1.5.1", "77.1.5.2", "77.1.4", "7", "7.2", "7.3", "7.4", "77.1.5.4"]
)
def test_each_class_of_image_is_screened(kind):
    assert file(SOPClassUID=STORAGE + kind).why_not_screened is None


@pytest.mark.parametrize(
    "kind", ["104.1", "66", "80.1", "81.1", "79.1", "77.1.5.7", "77.1.5.8", "66.5"]
)
def test_a_studys_other_objects_are_named_and_not_screened(kind):
    dataset = photograph(JPEG, SOPClassUID=STORAGE + kind, EncapsulatedDocument=bytes(5 * 2**20))
    del dataset.PixelData
    name = uid.UID(STORAGE + kind).name.removesuffix(" Storage")
    assert name in File.of("x", file_of(dataset)).why_not_screened


def coded(keyword, *concepts):
    """Each concept in SNOMED CT's code and in the older one."""
    values = [v for c in concepts for v in (c.value, snomed_mapping["SCT"][c.value])]
    return [{keyword: item(CodeValue=value)} for value in values]


@pytest.mark.parametrize(
    "tags",
    [
        *({"ImageType": ["ORIGINAL", "PRIMARY", "", kind]} for kind in ("REDFREE", "FA", "RED")),
        {"ImageType": ["ORIGINAL", "PRIMARY", "AUTOFLUORESCENCE"]},
        *coded(
            "ContrastBolusAgentSequence", codes.CID4200.Fluorescein, codes.CID4200.IndocyanineGreen
        ),
        *coded("ChannelDescriptionCodeSequence", codes.CID4206.RedFree, codes.CID4206.Infrared),
        *coded(
            "AcquisitionDeviceTypeCodeSequence",
            codes.CID4202.ExternalCamera,
            codes.CID4202.SlitLampBiomicroscope,
        ),
    ],
)
def test_another_technique_is_a_companion_and_never_a_colour_photograph(tags):
    special = file(**tags)
    assert "not a colour fundus photograph" in special.why_not_screened
    assert special.picture().not_colour


@pytest.mark.parametrize(
    "tags",
    [
        {"ImageType": "ORIGINAL"},
        {"ImageType": ["ORIGINAL", "PRIMARY", "", "COLOR"], "HorizontalFieldOfView": 45},
        {"HorizontalFieldOfView": None, "PixelSpacing": [0, 0]},
        *coded("ChannelDescriptionCodeSequence", codes.CID4206.FullSpectrum),
        *coded("AcquisitionDeviceTypeCodeSequence", codes.CID4202.ScanningLaserOphthalmoscope),
    ],
)
def test_ordinary_tags_rule_nothing_out(tags):
    ordinary = file(**tags)
    picture = ordinary.picture()
    assert not any([ordinary.why_not_screened, picture.not_colour, picture.is_wide_field])


def test_a_grey_secondary_capture_may_be_a_b_scan_so_its_pixels_decide():
    capture = localiser(SOPClassUID=uid.SecondaryCaptureImageStorage, Modality="OP")
    assert File.of("x", file_of(capture)).why_not_screened is None


@pytest.mark.parametrize(
    "tags",
    [
        {"SOPClassUID": STORAGE + "77.1.5.5"},
        {"SOPClassUID": STORAGE + "77.1.5.6"},
        {"HorizontalFieldOfView": 133},
        {"ImageType": ["DERIVED", "PRIMARY", "MONTAGE"]},
        {"Manufacturer": "OPTOS", "SamplesPerPixelUsed": 2},
    ],
)
def test_a_wide_field_photograph_reaches_the_screener_marked_as_one(tags):
    wide = file(**tags)
    assert (wide.why_not_screened, wide.picture().is_wide_field) == (None, True)


@pytest.mark.parametrize(
    "rewritten",
    [(), ("Manufacturer", "SeriesDescription"), ("Manufacturer", "ManufacturerModelName")],
)
def test_our_own_objects_are_not_screened_even_after_a_router_has_changed_them(rewritten):
    screening = results.screening(results.image("left"))
    for made in structured_report(screening, None), secondary_capture(screening, 0, SMALL, None):
        made.update(dict.fromkeys(rewritten, "Router") | {"SOPInstanceUID": uid.generate_uid()})
        assert File.of("x", file_of(made)).why_not_screened


def test_our_own_png_is_not_screened_and_another_is():
    save_overlay(SMALL, buffer := io.BytesIO())
    assert "ocuscreen's own" in File.of("x", buffer.getvalue()).why_not_screened
    assert File.of("x", saved(SMALL, "PNG")).why_not_screened is None
