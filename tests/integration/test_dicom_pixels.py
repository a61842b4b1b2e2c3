import io

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate

from benchmarks.variants import SAVINGS
from demo.camera import photograph
from ocuscreen.domain.errors import TooLarge, UnreadableImage
from ocuscreen.imaging.decode import decode
from ocuscreen.imaging.file import File
from tests.outside import run
from tests.pictures import SMALL, assert_is_the_picture, file_of, saved, uncompressed

RGB, YBR, GREY = np.asarray(SMALL), np.asarray(SMALL.convert("YCbCr")), np.asarray(SMALL)[..., 0]
STREAMS = {
    uid.JPEGLossless: imagecodecs.jpeg8_encode(
        RGB, lossless=True, predictor=4, outcolorspace="RGB"
    ),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode(RGB),
    uid.JPEG2000Lossless: saved(SMALL, "JPEG2000", no_jp2=True, mct=1),
    uid.JPEG2000: saved(SMALL, "JPEG2000", irreversible=True, quality_layers=[4]),
    **dict.fromkeys(
        (uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K), imagecodecs.htj2k_encode(RGB)
    ),
}


def holding(frame, syntax, fragments=1, **tags):
    dataset = photograph(saved(SMALL), **{"PhotometricInterpretation": "RGB"} | tags)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([bytes(frame)], fragments, has_bot=False)
    return file_of(dataset)


@pytest.mark.parametrize(
    "command",
    [
        "dcmconv +ti",
        "dcmconv +tb",
        "dcmconv +td",
        "dcmconv -F +ti",
        "dcmconv -F +te",
        "dcmcrle",
        "dcmcjpeg +e1",
        "dcmcjpeg +el",
        "dcmcjpeg +eb",
        "dcmcjpeg +eb +cr",
        "dcmcjpeg +eb +fs 1 -ot",
        "dcmcjpeg +ee +be",
        "dcmcjpeg +ee +bt",
        "dcmcjpls",
        "dcmcjpls +in",
        "dcmcjpls +en",
        "dcmquant",
        "dcmquant +pe",
    ],
)
def test_what_dcmtk_writes_gives_the_same_picture(tmp_path, command):
    SMALL.save(tmp_path / "in.bmp")
    run("img2dcm", "-i", "BMP", tmp_path / "in.bmp", tmp_path / "plain.dcm")
    run(*command.split(), tmp_path / "plain.dcm", tmp_path / "out.dcm")
    assert_is_the_picture(tmp_path / "out.dcm")


@pytest.mark.parametrize("syntax", STREAMS, ids=lambda syntax: syntax.keyword)
def test_each_compression_gives_the_same_picture_and_half_of_it_none(syntax):
    assert_is_the_picture(holding(STREAMS[syntax], syntax, fragments=3))
    with pytest.raises(UnreadableImage, match="truncated"):
        decode(holding(STREAMS[syntax][: len(STREAMS[syntax]) // 2], syntax))


@pytest.mark.parametrize(
    "lie",
    [
        {"PhotometricInterpretation": "RGB"},
        {"PhotometricInterpretation": "YBR_FULL_422"},
        {"PlanarConfiguration": 1},
        {"Rows": 99},
        {"NumberOfFrames": 0},
    ],
    ids=str,
)
def test_a_stream_outranks_wrong_tags(lie):
    jpeg = saved(SMALL)
    assert_is_the_picture(file_of(photograph(jpeg[:2] + jpeg[20:], **lie)))  # with no JFIF marker
    for syntax in (uid.JPEGLossless, uid.JPEG2000Lossless):
        assert_is_the_picture(holding(STREAMS[syntax], syntax, **lie))


def halved_chroma():
    pairs = np.dstack([YBR[:, ::2, 0], YBR[:, 1::2, 0], YBR[:, ::2, 1:]])
    return uncompressed(YBR, PhotometricInterpretation="YBR_FULL_422", PixelData=pairs.tobytes())


def without(dataset, keyword):
    del dataset[keyword]
    return dataset


LAYOUTS = {
    "planar": uncompressed(RGB, PlanarConfiguration=1, PixelData=RGB.transpose(2, 0, 1).tobytes()),
    "no planar configuration": without(uncompressed(RGB), "PlanarConfiguration"),
    "YBR": uncompressed(YBR, "YBR_FULL"),
    "YBR in 16 bits": uncompressed(YBR * np.uint16(256), "YBR_FULL"),
    "YBR 4:2:2": halved_chroma(),
    "YBR under a JPEG's tag": uncompressed(YBR, PhotometricInterpretation="YBR_FULL_422"),
    "RGB under a JPEG's tag": uncompressed(RGB, PhotometricInterpretation="YBR_FULL_422"),
    "8 bits in 16": uncompressed(RGB.astype(np.uint16)),
    "12 bits, as stated": uncompressed(RGB * np.uint16(16), BitsStored=12, HighBit=11),
    "one frame, stated": uncompressed(RGB, NumberOfFrames=1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_picture(layout):
    assert_is_the_picture(file_of(LAYOUTS[layout]))


def test_a_colour_profile_in_the_header_is_applied():
    wide = Image.open(io.BytesIO(SAVINGS["TIFF in Adobe RGB"](SMALL)))
    assert_is_the_picture(
        file_of(uncompressed(np.asarray(wide), ICCProfile=wide.info["icc_profile"]))
    )


def test_monochrome1_is_inverted_and_a_sign_is_kept():
    tags = {"PhotometricInterpretation": "MONOCHROME1", "SamplesPerPixel": 1}
    signed = GREY.astype(np.int16) * 16 - 2048
    in_twelve_bits = imagecodecs.jpeg8_encode(
        signed.view(np.uint16) & 0xFFF, lossless=True, bitspersample=12
    )
    for data in (
        file_of(uncompressed(255 - GREY, "MONOCHROME1")),
        file_of(photograph(saved(Image.fromarray(255 - GREY)), **tags)),
        file_of(uncompressed(signed, "MONOCHROME2")),
        holding(in_twelve_bits, uid.JPEGLossless, PixelRepresentation=1, BitsAllocated=16),
    ):
        assert np.abs(decode(data).pixels[..., 1].astype(int) - GREY).mean() < 1


def bare(frame):
    """As Cirrus writes a single frame: no fragments, and junk after the number of frames."""
    data = holding(frame, uid.JPEG2000Lossless, NumberOfFrames=11111111)
    start = data.rindex(b"\xe0\x7f\x10\x00") + 8
    return (
        data[:start].replace(b"11111111", b"1\0\x7fjunk!")
        + len(frame).to_bytes(4, "little")
        + frame
    )


def test_a_scrambled_export_is_accepted_and_told_what_to_export_instead():
    frame = bytearray(STREAMS[uid.JPEG2000])
    assert_is_the_picture(bare(bytes(frame)))
    frame[::7] = bytes(byte ^ 0x5A for byte in frame[::7])
    scrambled = bytes(frame[len(frame) // 2 :] + frame[: len(frame) // 2])
    for data in (holding(scrambled, uid.JPEG2000Lossless), bare(scrambled)):
        file = File.of("x", data)
        with pytest.raises(UnreadableImage, match=r"scrambled.*export the scan again as standard"):
            file.picture()


def test_video_is_refused_by_name():
    with pytest.raises(UnreadableImage, match=r"MPEG2.*export the image as"):
        decode(holding(b"\0\0\1\xb3", uid.MPEG2MPML))


def test_several_photographs_in_one_instance_are_refused():
    with pytest.raises(UnreadableImage, match="send each photograph as its own instance"):
        decode(file_of(uncompressed(RGB, NumberOfFrames=2, PixelData=RGB.tobytes() * 2)))


def test_the_digest_follows_the_pixels_and_not_the_header():
    def digest(data):
        return File.of("x", data).pixel_digest()

    frame, syntax = STREAMS[uid.HTJ2K], uid.HTJ2K
    assert digest(holding(frame, syntax)) == digest(holding(frame, syntax, 3, PatientID="B"))
    assert digest(file_of(uncompressed(RGB))) == digest(file_of(uncompressed(RGB, PatientID="B")))
    assert digest(file_of(uncompressed(RGB))) != digest(file_of(uncompressed(YBR)))


def in_rle():
    dataset = dcmread(io.BytesIO(file_of(uncompressed(RGB[::8, ::8]))))
    dataset.compress(uid.RLELossless)
    return file_of(dataset)


WHOLE = [in_rle(), *(holding(STREAMS[syntax], syntax) for syntax in list(STREAMS)[:5])]


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=200)
@given(
    whole=st.sampled_from(range(len(WHOLE))),
    changes=st.dictionaries(st.integers(-120, 160), st.integers(0, 255), min_size=1, max_size=3),
)
def test_a_damaged_stream_is_a_picture_or_a_clear_error_and_ends_no_process(whole, changes):
    data = bytearray(WHOLE[whole])
    start = data.index(b"\xe0\x7f\x10\x00")
    for offset, byte in changes.items():
        data[start + offset] = byte
    try:
        pixels = decode(bytes(data)).pixels
    except (UnreadableImage, TooLarge):
        return
    assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)
