"""What devices and people wrap a picture in, and what happens to it on the way."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageEnhance, ImageOps

from benchmarks.degradations import EXPORTS
from demo.camera import photograph, volume
from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import UnreadableImage
from ocuscreen.imaging.decode import decode
from ocuscreen.imaging.file import File
from ocuscreen.reports.observations import groups
from tests.pictures import SMALL, assert_is_the_picture, file_of, retina_image, saved, uncompressed
from tests.scans import public_scans

RETINA = retina_image().resize((512, 512))
END = b"\xff\xd9"


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("wrap", [bytes, lambda jpeg: file_of(photograph(jpeg))])
def test_a_jpeg_is_judged_by_its_data_and_not_by_its_end_marker(wrap, progressive):
    jpeg = saved(SMALL, progressive=progressive)
    assert_is_the_picture(wrap(jpeg.removesuffix(END)))
    with pytest.raises(UnreadableImage, match="truncated or damaged"):
        decode(wrap(jpeg[: len(jpeg) * 9 // 10] + END))


def test_a_cameras_padding_in_a_jpeg_is_no_damage():
    assert_is_the_picture(saved(SMALL).replace(b"\xff\xdb", bytes(3) + b"\xff\xdb", 1))


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(16), np.uint16(257)])
def test_a_planar_tiff_gives_the_same_picture(scale, compression):
    buffer, planes = io.BytesIO(), np.moveaxis(np.asarray(SMALL), 2, 0) * scale
    options = {"photometric": "rgb", "planarconfig": "separate", "compression": compression}
    tifffile.imwrite(buffer, planes, **options)
    assert_is_the_picture(buffer.getvalue())


def test_ycbcr_that_is_tagged_as_rgb_gives_the_same_picture():
    assert_is_the_picture(file_of(uncompressed(np.asarray(SMALL.convert("YCbCr")), "RGB")))


def test_a_missing_uid_is_named_and_is_not_called_truncation(retina):
    dataset = photograph(retina)
    del dataset.SeriesInstanceUID
    with pytest.raises(UnreadableImage, match="file has no valid SeriesInstanceUID"):
        decode(file_of(dataset))


def test_a_jpegs_second_photograph_is_asked_for_and_its_preview_is_not(look):
    def problems(second):
        return look(saved(RETINA, "MPO", save_all=True, append_images=[second])).quality.problems

    assert problems(ImageOps.mirror(RETINA)) == ["several_pictures"]
    assert problems(RETINA.reduce(4)) == []


def test_a_viewers_window_is_read_unless_it_shows_other_photographs_too(look):
    window = Image.new("RGB", (1280, 720), "#3c3c44")
    window.paste(RETINA, (500, 100))
    alone = look(saved(window))
    assert (alone.quality.problems, alone.eye) == ([], "left")
    window.paste(ImageOps.mirror(RETINA).reduce(4), (20, 20))
    assert look(saved(window)).quality.problems == ["several_pictures"]


@pytest.mark.parametrize("light", [0.03, 0.035, 0.04, 0.05])
def test_a_picture_in_which_only_the_disc_is_lit_is_too_dark(look, light):
    unlit = ImageEnhance.Brightness(RETINA).enhance(light)
    assert look(saved(unlit)).quality.problems == ["too_dark"]


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("note", ["NORMAL", "DRUSEN", "CNV"])
def test_an_exported_scan_is_staged_as_the_plain_one(look, export, note):
    scan = public_scans(note)[0]
    plain, exported = look(saved(Image.fromarray(scan))), look(EXPORTS[export](scan))
    assert exported.amd.stage == plain.amd.stage


def test_the_heat_of_a_scan_on_a_page_lies_where_the_scan_does(look):
    scan, page = Image.fromarray(public_scans("DRUSEN")[0]), Image.new("L", (1200, 1500), "white")
    page.paste(scan, (300, 400))
    plain, printed = (look(saved(each)).amd.heat_maps["drusen"] for each in (scan, page))
    assert (printed.left, np.mean(printed.top)) == pytest.approx(
        (plain.left + 300, np.mean(plain.top) + 400), abs=10
    )
    page.paste(scan, (300, 900))
    assert look(saved(page)).quality.problems == ["several_pictures"]


@pytest.mark.parametrize("name", ["Retina + Disc", "Optic Disc Cube"])
def test_a_protocols_name_does_not_refuse_a_macular_scan(look, name):
    image = look(file_of(volume(public_scans("CNV")[:1], ProtocolName=name)))
    assert image.findings["amd"].urgent


@pytest.mark.parametrize(("tag", "is_said"), [("", True), ("L", False)])
def test_a_report_says_when_the_side_was_judged_from_the_picture(screener, retina, tag, is_said):
    files = [File.of("x", file_of(photograph(retina, ImageLaterality=tag)))]
    left = next(group for group in groups(screener.screen(files, Context())) if group.key == "2")
    assert ("Side judged from the picture" in [o.value for o in left.observations]) == is_said
