import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import asdict

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from demo.camera import photograph
from ocuscreen.domain.context import Context
from ocuscreen.domain.errors import InvalidBundle, InvalidRequest, InvalidSettings
from ocuscreen.evaluation.scoring import installed_gate
from ocuscreen.imaging.decode import decode
from ocuscreen.imaging.file import File, requested
from ocuscreen.inference.bundle import read_bundle
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.inference.runtime import Networks
from ocuscreen.metrics import Metrics
from ocuscreen.screening.fundus.reader import FundusReader
from ocuscreen.screening.models import read_models
from ocuscreen.screening.screener import Screener
from tests.outside import ROOT
from tests.pictures import DISC, file_of, retina_image, right_eye_jpeg, saved

RETINA = retina_image()


def test_a_healthy_left_eye_is_seen_as_one(look, retina):
    image = look(retina)
    assert (image.modality, image.eye, image.eye_source) == ("fundus", "left", "pixels")
    assert image.quality.gradable
    assert len(image.findings) == 6
    assert image.heat_maps.keys() == image.findings.keys()
    assert not any(result.positive for result in image.findings.values())
    assert np.mean(image.disc.disc_outline, axis=0) == pytest.approx(DISC, abs=30)
    assert image.disc.vertical_cdr < 0.6
    assert look(right_eye_jpeg()).eye == "right"


@pytest.mark.parametrize(
    ("spoilt", "problem"),
    [
        (lambda: RETINA.filter(ImageFilter.GaussianBlur(14)), "blur"),
        (lambda: ImageEnhance.Brightness(RETINA).enhance(0.08), "too_dark"),
        (lambda: ImageEnhance.Brightness(RETINA).enhance(3), "too_bright"),
        (lambda: RETINA.resize((128, 128)), "too_few_pixels"),
        (lambda: RETINA.convert("L"), "not_fundus"),
        (lambda: Image.effect_noise((600, 600), 60), "not_fundus"),
    ],
)
def test_a_poor_photograph_is_a_retake_with_its_reason(screener, spoilt, problem):
    screening = screener.screen([File.of("x", saved(spoilt()))], Context())
    (image,) = screening.images
    assert (screening.decision, screening.triage) == ("retake", "red")
    assert problem in image.quality.problems
    assert image.quality.score < 0.5
    assert not image.findings
    assert "not assessed" in screening.reasons[0]


def test_a_shadow_over_the_macula_rules_out_no_retinal_finding(look):
    width = RETINA.width
    patch = Image.new("L", RETINA.size)
    ImageDraw.Draw(patch).ellipse([share * width for share in (0.38, 0.32, 0.74, 0.68)], 255)
    shadow = Image.new("RGB", RETINA.size, (40, 38, 38))
    soft = patch.filter(ImageFilter.GaussianBlur(width / 50))
    quality = look(saved(Image.composite(shadow, RETINA, soft))).quality
    assert (quality.problems, quality.gradable_for) == (["shadow"], ["glaucoma"])


@pytest.mark.parametrize("light", [0.02, 0.06])
@pytest.mark.parametrize(
    ("picture", "problem"),
    [
        (RETINA, "too_dark"),
        (Image.fromarray(skimage.data.coffee()), "too_dark"),
        (RETINA.convert("L"), "not_fundus"),
    ],
)
def test_a_colour_picture_too_dark_to_recognise_is_called_too_dark(look, picture, problem, light):
    unlit = ImageEnhance.Brightness(picture.filter(ImageFilter.GaussianBlur(20))).enhance(light)
    image = look(saved(unlit))
    assert (image.quality.problems, image.findings) == ([problem], {})


def test_each_half_of_an_eye_is_graded_for_what_it_shows(screener):
    halves = {
        "disc": RETINA.crop((0, 350, 560, 950)),
        "macula": RETINA.crop((380, 250, 1280, 1150)),
    }
    files = [File.of(name, saved(half)) for name, half in halves.items()]
    screening = screener.screen(files, Context(eyes=dict.fromkeys(halves, "left")))
    disc, macula = (image.quality for image in screening.images)
    assert (disc.problems, disc.gradable_for) == (["macula_out_of_frame"], ["glaucoma"])
    assert macula.problems == ["disc_out_of_frame"]
    assert "glaucoma" not in screening.images[1].findings
    assert screening.eyes["left"].not_assessed == ["disc_haemorrhage", "macular_oedema"]


@pytest.mark.parametrize(
    "name", ["astronaut", "chelsea", "coffee", "immunohistochemistry", "rocket"]
)
def test_a_picture_unlike_any_that_it_was_shown_gets_no_finding(look, name):
    image = look(saved(Image.fromarray(getattr(skimage.data, name)())), grade_all=True)
    assert (image.modality, image.findings) == ("other", {})


@pytest.mark.parametrize("gap", [-40, 60])
def test_two_eyes_in_one_picture_are_asked_for_one_by_one(screener, gap):
    montage = Image.new("RGB", (2 * RETINA.width + gap, RETINA.height))
    montage.paste(RETINA)
    montage.paste(ImageOps.mirror(RETINA), (RETINA.width + gap, 0))
    screening = screener.screen([File.of("x", saved(montage))], Context())
    assert (screening.decision, screening.triage) == ("retake", "red")
    assert screening.images[0].quality.problems == ["several_pictures"]


@pytest.mark.parametrize(
    ("tags", "is_child"),
    [
        ({"PatientBirthDate": "20090103", "StudyDate": "20270102"}, True),
        ({"PatientBirthDate": "20090102", "StudyDate": "20270102"}, False),
        ({"PatientAge": "012Y"}, True),
    ],
)
def test_a_childs_age_is_read_from_the_tags_even_of_a_lone_file(screener, retina, tags, is_child):
    screening = screener.screen([File.of("x", file_of(photograph(retina, **tags)))], None)
    assert ("Patients under 18 are outside the intended use" in screening.reasons) == is_child


@pytest.mark.parametrize("size", [(1, 1), (3, 4000), (640, 480)])
@pytest.mark.parametrize("colour", ["black", "white", "#a04020"])
def test_a_blank_picture_of_any_shape_is_ungradable(look, size, colour):
    image = look(saved(Image.new("RGB", size, colour), "PNG"))
    assert (image.quality.gradable, image.findings) == (False, {})


def test_grade_all_adds_findings_and_changes_no_decision(screener):
    files = [File.of("x", saved(RETINA.filter(ImageFilter.GaussianBlur(14))))]
    plain, graded = (screener.screen(files, Context(), grade_all=on) for on in (False, True))
    assert graded.images[0].findings
    assert (graded.decision, graded.triage, graded.reasons) == ("retake", "red", plain.reasons)


def test_tags_can_veto_a_photograph(screener, retina):
    angiogram = file_of(photograph(retina, ImageType=["ORIGINAL", "PRIMARY", "", "FA"]))
    (image,) = screener.screen(requested([File.of("x", angiogram)]), Context()).images
    assert (image.modality, image.findings) == ("other", {})


def test_the_caller_outranks_the_tags_and_the_tags_the_pixels(screener, retina):
    files = [File.of("a", file_of(photograph(retina, ImageLaterality="R")))]
    tagged, told = (
        screener.screen(files, c).images[0] for c in (Context(), Context(eyes={"a": "left"}))
    )
    assert (tagged.eye, tagged.eye_source, tagged.eye_in_picture) == ("right", "tags", "left")
    assert (told.eye, told.eye_source) == ("left", "caller")


@pytest.mark.parametrize(
    ("other", "refusal"),
    [
        ({"PatientID": "B"}, "patient id"),
        ({"IssuerOfPatientID": "Y"}, "patient issuer"),
        ({"PatientBirthDate": "19900101"}, "patient birth_date"),
        ({"PatientName": "Roe^Al"}, "patient name"),
        ({"PatientID": "", "PatientName": "Muñoz^Ana"}, "patient name"),
        ({"StudyDate": "20190101"}, "different days"),
        ({"PatientName": "MUNOZ^J", "IssuerOfPatientID": "", "PatientBirthDate": ""}, None),
    ],
)
def test_two_patients_or_visits_are_never_merged(screener, retina, other, refusal):
    first = {
        "PatientID": "A",
        "IssuerOfPatientID": "X",
        "PatientName": "Muñoz^José",
        "PatientBirthDate": "19500101",
        "StudyDate": "20270102",
    }
    files = [File.of("x", file_of(photograph(retina, **tags))) for tags in (first, first | other)]
    with pytest.raises(InvalidRequest, match=refusal) if refusal else nullcontext():
        assert screener.screen(files, Context()).patient.name == "Muñoz^José"


def test_a_picture_is_read_the_same_with_a_free_helper_a_busy_one_or_none(retina):
    bundle, picture, release = read_bundle(FundusDescription), decode(retina), threading.Event()
    read = FundusReader(
        Networks(bundle, "cpu"), bundle.description, installed_gate("cpu"), Metrics()
    )
    alone = read(picture)
    assert alone.disc.logits.shape == (50,)
    assert alone.disc.logits.std() > 0
    with ThreadPoolExecutor(1) as helpers:
        helped = read(picture, helpers)
        helpers.submit(release.wait, 60)
        unhelped = read(picture, helpers)
        release.set()
    for reading in (helped, unhelped):
        np.testing.assert_equal(asdict(reading), asdict(alone))


def test_concurrent_callers_each_get_their_own_answer(look, retina):
    files = [retina, right_eye_jpeg()]
    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(look, files * 6)) == list(map(look, files)) * 6


def test_cuda_is_used_or_refused_and_never_a_silent_cpu(look, retina):
    try:
        on_gpu = Screener(read_models(), "cuda")
    except InvalidSettings as error:
        refusal = str(error)
    else:
        with on_gpu:
            found = on_gpu.screen([File.of("photo", retina)], Context()).images[0].findings
        expected = look(retina).findings["glaucoma"].probability
        assert found["glaucoma"].probability == pytest.approx(expected, abs=0.02)
        return
    assert refusal.startswith("OCUSCREEN_DEVICE is cuda, but")
    assert Networks(read_bundle(FundusDescription), "auto").device == "cpu"


def test_a_damaged_bundle_is_refused_and_an_edited_one_has_another_label(tmp_path):
    folder = shutil.copytree(ROOT / "models/fundus", tmp_path / "fundus")
    description = folder / "bundle.json"
    description.write_text(description.read_text().replace('"threshold": 0.', '"threshold": 0.0'))
    assert read_bundle(FundusDescription, tmp_path).label != read_bundle(FundusDescription).label
    (folder / "disc.onnx").write_bytes(b"x")
    with pytest.raises(InvalidBundle, match=r"disc\.onnx does not match its checksum"):
        read_bundle(FundusDescription, tmp_path)


def test_an_images_features_follow_the_picture(look, retina):
    plain = look(retina).features
    dim = look(saved(ImageEnhance.Brightness(RETINA).enhance(0.5))).features
    soft = look(saved(RETINA.filter(ImageFilter.GaussianBlur(6)))).features
    assert dim.brightness == pytest.approx(plain.brightness / 2, rel=0.05)
    assert soft.sharpness < 0.9 * plain.sharpness
    assert plain.disc_size == pytest.approx(205 / 1411, rel=0.2)


def test_the_camera_is_named_by_the_caller_or_else_by_the_tags(screener, retina):
    tags = {"Manufacturer": "Acme", "ManufacturerModelName": "NW  8", "DeviceSerialNumber": "71"}
    files = [File.of("x", file_of(photograph(retina, **tags)))]
    assert screener.screen(files, Context()).images[0].camera == "Acme NW 8 71"
    assert screener.screen(files, Context(camera="Van 2")).images[0].camera == "Van 2"
