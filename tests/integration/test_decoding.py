import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms

from benchmarks.variants import SAVINGS
from demo.camera import photograph
from ocuscreen.domain.errors import TooLarge, UnreadableImage
from ocuscreen.imaging.decode import decode
from tests.outside import run
from tests.pictures import SMALL, assert_is_the_picture, file_of, saved

KINDS = ["JPEG", "PNG", "TIFF", "BMP", "WEBP", "AVIF"]
GREY = np.asarray(SMALL)[..., 0]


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


def test_colour_under_transparency_stays_hidden():
    assert decode(saved(Image.new("RGBA", (9, 9), (255, 0, 0, 0)), "PNG")).pixels.max() == 0


def test_a_large_jpeg_is_decoded_small_and_keeps_its_full_size():
    picture = decode(saved(SMALL.resize((3600, 3000))))
    assert (picture.pixels.shape, picture.width, picture.shrink) == ((750, 900, 3), 3600, 4)


@pytest.mark.parametrize("saving", SAVINGS)
def test_what_cameras_and_editors_save_gives_the_same_picture(saving):
    assert_is_the_picture(SAVINGS[saving](SMALL))


def test_a_phones_heic_gives_the_same_picture(tmp_path):
    SMALL.save(tmp_path / "in.png")
    run("heif-enc", "-q", 90, "-t", 64, "-o", tmp_path / "out.jpg", tmp_path / "in.png")
    assert (tmp_path / "out.jpg").read_bytes()[4:11] == b"ftyphei"
    assert_is_the_picture(tmp_path / "out.jpg")


def test_a_picture_in_adobe_rgb_would_look_duller_without_its_profile():
    stripped = saved(
        Image.fromarray(np.asarray(Image.open(io.BytesIO(SAVINGS["TIFF in Adobe RGB"](SMALL))))),
        "BMP",
    )
    with pytest.raises(AssertionError):
        assert_is_the_picture(stripped)


@pytest.mark.parametrize(
    "profile",
    [
        ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
        imagecodecs.cms_profile("gray"),
        b"damaged",
    ],
    ids=["sRGB", "of another mode", "damaged"],
)
def test_an_ordinary_or_useless_profile_changes_no_pixel(profile):
    assert np.array_equal(decode(saved(SMALL, "PNG", icc_profile=profile)).pixels, SMALL)


def test_broken_exif_does_not_spoil_a_sound_picture():
    assert_is_the_picture(saved(SMALL, "PNG", exif=b"Exif\0\0not TIFF at all"))


@pytest.mark.parametrize(
    "samples",
    [GREY * np.uint16(257), GREY * np.uint16(4), GREY.astype(np.int32), GREY / np.float32(255)],
    ids=["16 bits", "10 bits", "32 bits", "0 to 1"],
)
def test_deep_grey_is_neither_clipped_nor_black(samples):
    assert np.array_equal(decode(saved(Image.fromarray(samples), "TIFF")).pixels[..., 0], GREY)


def test_a_dark_picture_stays_dark_in_sixteen_bits():
    dark = SMALL.point(lambda level: level // 3)
    assert np.array_equal(decode(SAVINGS["16-bit PNG"](dark)).pixels, dark)


def raw_file():
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, np.asarray(SMALL), subfiletype=1)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("data", "kind"),
    [(saved(SMALL, "PDF"), "a PDF"), (b"CMDb" + bytes(99), "Heidelberg"), (raw_file(), "raw file")],
    ids=["PDF", "E2E", "raw"],
)
def test_another_kind_of_file_is_named_with_what_to_export(data, kind):
    with pytest.raises(UnreadableImage, match=f"{kind}.*export the image as"):
        decode(data)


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
