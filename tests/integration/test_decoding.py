import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from pydicom import Dataset, uid

from demo.camera import photograph
from ocuscreen.domain.errors import TooLarge, UnreadableImage
from ocuscreen.imaging.decode import decode, peek
from tests.outside import run
from tests.pictures import file_of, retina_image, saved

SMALL = retina_image().resize((240, 240)).crop((0, 20, 240, 220))
KINDS = ["JPEG", "PNG", "TIFF", "BMP", "WEBP", "AVIF"]


def assert_is_the_picture(data):
    picture = decode(data)
    assert (picture.width, picture.height) == SMALL.size
    assert np.abs(picture.pixels.astype(int) - np.asarray(SMALL)).mean() < 3


@pytest.mark.parametrize("kind", KINDS)
def test_each_format_is_known_by_its_content(kind):
    assert_is_the_picture(saved(SMALL, kind))


@pytest.mark.parametrize(("mode", "kind"), [("RGBA", "PNG"), ("P", "PNG"), ("CMYK", "JPEG")])
def test_each_colour_layout_gives_the_same_picture(mode, kind):
    assert_is_the_picture(saved(SMALL.convert(mode, palette=Image.Palette.ADAPTIVE), kind))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_a_phones_rotation_is_undone(kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    assert_is_the_picture(saved(SMALL.transpose(Image.Transpose.ROTATE_90), kind, exif=exif))


def test_a_second_page_is_refused_and_a_preview_is_not():
    assert_is_the_picture(saved(SMALL, "TIFF", save_all=True, append_images=[SMALL.reduce(4)]))
    with pytest.raises(UnreadableImage, match="several pictures"):
        decode(saved(SMALL, "TIFF", save_all=True, append_images=[SMALL]))


def test_the_capture_time_keeps_the_devices_offset():
    tags = {"StudyDate": "20270102", "StudyTime": "1000", "TimezoneOffsetFromUTC": "+0900"}
    header = peek(file_of(photograph(saved(SMALL), **tags))).header
    assert header.captured_at.isoformat() == "2027-01-02T10:00:00+09:00"


def test_colour_under_transparency_stays_hidden():
    assert decode(saved(Image.new("RGBA", (9, 9), (255, 0, 0, 0)), "PNG")).pixels.max() == 0


def test_a_large_jpeg_is_decoded_small_and_keeps_its_full_size():
    picture = decode(saved(SMALL.resize((3600, 3000))))
    assert (picture.pixels.shape, picture.width, picture.shrink) == ((750, 900, 3), 3600, 4)


@pytest.mark.parametrize("side", [8100, 30000])
def test_too_many_pixels_are_refused_from_the_header(side):
    jpeg = saved(SMALL)
    at = jpeg.index(b"\xff\xc0") + 5
    with pytest.raises(TooLarge, match="64 megapixels"):
        decode(jpeg[:at] + side.to_bytes(2) * 2 + jpeg[at + 4 :])


@pytest.mark.parametrize(
    "command",
    [
        ["dcmconv", "+ti"],
        ["dcmconv", "+tb"],
        ["dcmconv", "+td"],
        ["dcmconv", "-F", "+ti"],
        ["dcmcrle"],
        ["dcmcjpeg", "+e1"],
        ["dcmcjpeg", "+eb"],
        ["dcmcjpeg", "+eb", "+cr"],
        ["dcmcjpls"],
        ["dcmquant"],
    ],
    ids=" ".join,
)
def test_what_dcmtk_writes_gives_the_same_picture(tmp_path, command):
    SMALL.save(tmp_path / "in.bmp")
    run("img2dcm", "-i", "BMP", tmp_path / "in.bmp", tmp_path / "plain.dcm")
    run(*command, tmp_path / "plain.dcm", tmp_path / "out.dcm")
    assert_is_the_picture((tmp_path / "out.dcm").read_bytes())


@pytest.mark.parametrize(
    "lie", [{"PhotometricInterpretation": "RGB"}, {"PlanarConfiguration": 1}, {"Rows": 99}]
)
def test_a_jpeg_stream_outranks_wrong_tags(lie):
    jpeg = saved(SMALL)
    without_jfif = jpeg[:2] + jpeg[20:]
    assert_is_the_picture(file_of(photograph(without_jfif, **lie)))


def test_sixteen_bits_are_scaled_by_the_range_in_use():
    dataset = photograph(saved(SMALL))
    del dataset.PixelData
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.set_pixel_data(np.asarray(SMALL).astype(np.uint16) << 4, "RGB", 16)
    assert_is_the_picture(file_of(dataset))


def in_frame_anatomy(side):
    anatomy, group = Dataset(), Dataset()
    anatomy.FrameLaterality, group.FrameAnatomySequence = side, [anatomy]
    return {"SharedFunctionalGroupsSequence": [group]}


@pytest.mark.parametrize(
    ("tags", "eye"),
    [
        ({"ImageLaterality": "R"}, "right"),
        ({"Laterality": "L"}, "left"),
        (in_frame_anatomy("R"), "right"),
        ({"SeriesDescription": "Colour_OS 45"}, "left"),
        ({"ImageLaterality": "R", "SeriesDescription": "OS"}, "right"),
        ({"ImageLaterality": "R", "Laterality": "L"}, None),
        ({"ImageLaterality": "B"}, None),
        ({"SeriesDescription": "GOOD PHOTOS", "PatientOrientation": ["L", "F"]}, None),
    ],
)
def test_the_eye_comes_from_tags_that_agree(tags, eye):
    assert peek(file_of(photograph(saved(SMALL), **tags))).header.eye == eye


@pytest.mark.parametrize("kind", [*KINDS, "DICOM"])
def test_half_a_file_is_refused(kind):
    data = file_of(photograph(saved(SMALL))) if kind == "DICOM" else saved(SMALL, kind)
    with pytest.raises(UnreadableImage, match=r"truncated|damaged"):
        decode(data[: len(data) // 2])


FILES = [*(saved(SMALL.reduce(8), kind) for kind in KINDS), file_of(photograph(saved(SMALL)))]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("whole", FILES, ids=[*KINDS, "DICOM"])
@given(changes=st.dictionaries(st.integers(0, 700), st.integers(0, 255), min_size=1, max_size=6))
def test_a_damaged_file_is_a_picture_or_a_clear_error(whole, changes):
    try:
        pixels = decode(bytes(changes.get(n, byte) for n, byte in enumerate(whole))).pixels
    except (UnreadableImage, TooLarge):
        return
    assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)
